import pytest

from tests.client.rubrics import write_rubric, yes_as_written, yes_no


@pytest.fixture(autouse=True)
def _project(verdict, jev):
    """A rubric with one question, to which the last word of a case is the probability of a yes."""
    jev.answer = yes_as_written
    write_rubric(yes_no("polite"))
