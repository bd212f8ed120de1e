"""A rollout with a marker in every input, key, answer and error, for any kind of service to judge in."""

import base64

from tests.client.flows.samples import write
from tests.server.rows import all_rows
from tests.support.llm import Anthropic, Refusal
from verdict_shared.wire.fleet import CHECK_IN_HEADER, NO_CHECK_IN

# Its own, since tests share a server, and those of the hub publish theirs on purpose.
MARKER = "zqxrolloutzqx"
MODES = ["--shadow", "--percent 50"]


def assert_the_marker_stays_out(team, monkeypatch, mode, judge):
    """Runs a service while the candidate works, and again while it fails, until the guard aborts it.

    `judge(subjects, until)` judges them all, and closes once `until()` is true. It returns its results and its log,
    both as text. This returns the results of the second run.
    """
    verdict = team.verdict

    def answer(request):
        if is_broken and "courteous" in request.system + request.text:
            raise Refusal(400, f"Cannot judge {MARKER}")

    subjects = [f"{MARKER} {number}" for number in range(80)]
    with Anthropic().serving(monkeypatch) as model:
        model.answer, model.rationale, model.quotes = answer, f"It says {MARKER}.", [MARKER]
        _freeze_asking(verdict, "Is polite")
        verdict("promote reply.json --env prod --yes")
        _freeze_asking(verdict, "Is courteous")
        verdict(f"rollout start reply.json --env prod {mode} --max-shift 50 --yes")
        is_broken = False
        answered, first_log = judge(subjects[:10], until=lambda: _candidate_evaluations(verdict))
        while_in_progress = all_rows(team.org.server)
        is_broken = True
        failed, second_log = judge(subjects, until=lambda: team.history()[0]["kind"] == "abort_rollout")

    assert model.rationale in answered
    assert mode == "--shadow" or f"Cannot judge {MARKER}" in failed
    assert "error rate" in team.history()[0]["reason"]
    headers = [each.headers.get(CHECK_IN_HEADER.lower(), NO_CHECK_IN) for each in team.proxy.requests]
    check_ins = [base64.b64decode(each) for each in headers if each != NO_CHECK_IN]
    assert check_ins
    assert while_in_progress["rollout_counts"]
    places = {
        "requests": repr([team.proxy.requests, check_ins]),
        "rows": repr([[tuple(row) for row in rows] for rows in while_in_progress.values()]),
        "database files": repr([each.read_bytes() for each in team.org.server.log.parent.glob("verdict.db*")]),
        "server's log": team.org.server.log.read_text(),
        "service's log": first_log + second_log,
    }
    assert "/rollout-counts" in places["requests"]
    assert "/rollout-counts" in places["server's log"]
    assert "error rate" in places["database files"]
    assert [place for place, text in places.items() if MARKER in text] == []
    return failed


def _freeze_asking(verdict, question):
    criterion = {"id": "polite", "name": question, "scale": {"type": "binary"}, "judge": {"type": "llm"}}
    rubric = {"name": "Reply", "criteria": [criterion], "aggregation": {"passThreshold": 50}}
    verdict("version freeze", write("reply.json", rubric))


def _candidate_evaluations(verdict):
    return verdict.json("rollout status --env prod")["rollouts"][0]["candidate"]["evaluations"]
