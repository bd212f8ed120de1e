"""A comment quotes a case only to those who could read it in the repository."""

import pytest

from tests.system.action.project import CASES, RUBRIC_FILE, WORSE

TEXT = "Sorry, it is refunded."


@pytest.mark.parametrize(
    ("is_fetched", "inputs", "is_quoted"),
    [(False, {}, True), (True, {}, False), (True, {"text": "true"}, True)],
)
def test_only_a_committed_file_is_quoted_by_default(project, github, is_fetched, inputs, is_quoted):
    project.propose({RUBRIC_FILE: WORSE})
    job = project.checked_out()
    if is_fetched:
        (job.workspace / "fetched.jsonl").write_text(CASES)
        inputs = inputs | {"cases": "fetched.jsonl"}
    project.review(job, **inputs)
    assert "`refund`" in job.summary
    assert (TEXT in github.comments[0].body, TEXT in job.log) == (is_quoted, is_quoted)
