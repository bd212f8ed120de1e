import asyncio
import inspect

import pytest

from verdict_client import AsyncVerdict, Verdict


class Awaited:
    """Lets one test drive either twin."""

    def __init__(self, twin):
        self._twin = twin

    def __getattr__(self, name):
        def call(*arguments, **options):
            result = getattr(self._twin, name)(*arguments, **options)
            if inspect.iscoroutine(result):
                return asyncio.run(result)
            return Awaited(result) if name == "environment" else result

        return call


@pytest.fixture(params=["sync", "async"])
def client(request, team):
    """Makes a `Verdict` or an `AsyncVerdict` for the team's server."""
    made = []

    def make(key=team.org.admin_key, **options):
        twin = Verdict if request.param == "sync" else AsyncVerdict
        made.append(Awaited(twin(server=team.proxy.url, key=key, **options)))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def service(client, team):
    """Starts a service that holds prod with a reader's key. Unless told otherwise, it asks on every call."""
    reader = team.key("reader", "--project", "support", "--env", "prod")

    def start(key=reader, **options):
        return client(key).environment(project="support", environment="prod", **{"refresh": 0, "timeout": 10} | options)

    return start
