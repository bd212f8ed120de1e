"""A dry run of questions that the local model will not answer."""

from tests.client.rubrics import write_cases, write_rubric, yes_no

DRY_RUN = "run -r rubric.json -d cases.jsonl --dry-run"


def test_they_are_named_and_count_as_no_call(verdict):
    local = {"type": "decision", "provider": "local"}
    write_rubric(yes_no("polite", local), yes_no("clear", local))
    write_cases("a", "b")
    estimate = verdict.json(DRY_RUN)
    assert (estimate["calls"], estimate["atMost"]["calls"], len(estimate["refused"])) == (0, 0, 1)
    assert "will be refused, and is not counted: polite, clear: for a yes/no question" in verdict(DRY_RUN).stdout
