import pytest


@pytest.fixture
def calls(verdict, jev):
    """Runs a command, and gives the number of requests that the stand-in got."""

    def calls(command="run -r rubric.json -d cases.jsonl", **options):
        before = len(jev.requests)
        verdict(command, **options)
        return len(jev.requests) - before

    return calls
