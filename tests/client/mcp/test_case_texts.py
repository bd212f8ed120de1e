"""A case's text goes only to a caller who sent it, or could read its file."""

import json

from tests.client.mcp.samples import cases

TEXT = "Sorry, account 4711 is closed."


def test_a_check_gives_back_the_text_and_line_of_each_disagreement(agent):
    report = agent.call("check_against_humans", rubric="tone", cases=cases("kind", {"sorry": "yes", "No.": "yes"}))
    assert [(each["text"], each["location"]) for each in report["disagreements"]] == [("No.", "cases:2")]


def test_a_diff_of_runs_is_quoted_only_to_a_caller_who_may_read_their_file(project, owner, operator):
    (file := project.folder / "private-cases.csv").write_text(f'text,polite\n"{TEXT}",yes\n')
    try:
        base, head = (
            owner.call("check_against_humans", rubric="reply", environment=each, cases=file.name)["runId"]
            for each in ("prod", "staging")
        )
        [case] = owner.call("diff", base=base, head=head)["cases"]
        assert (case["text"], case["location"]) == (TEXT, "private-cases.csv:2")
        withheld = operator.call("diff", base=base, head=head)
    finally:
        file.unlink()
    assert len(withheld["cases"]) == 1
    assert "4711 is" not in json.dumps(withheld)
    assert "private-cases" not in json.dumps(withheld)
    assert any("may not be read here" in each for each in withheld["warnings"])
