"""What `verdict publish` sends, and what it refuses to send."""

import json
from pathlib import Path

import pytest

from tests.server.hub.authors import everything_stored
from tests.server.hub.samples import REPLY
from verdict_client.hub.preview import find_sensitive

PUBLISH = "publish reply.yaml --slug reply --license MIT"
MARKER = "zqxmarkerzqx"


def test_nothing_of_an_unnamed_case_or_of_an_answer_leaves_the_machine(author, verdict, proxy):
    # The second criterion errs on every case, and its error quotes the input.
    Path("reply.yaml").write_text(
        "name: R\ncriteria:\n"
        "  - {id: short, name: Short, judge: {type: benchmark, method: length, max: 1}}\n"
        "  - {id: kind, name: Kind, judge: {type: benchmark, method: jsonpath, path: kind, map: {known: 1}}}\n"
    )
    inputs = [
        {"type": "text", "text": f"{MARKER} too long", "label": MARKER},
        {"type": "json", "data": {"kind": MARKER}},
    ]
    private = {"id": f"{MARKER}-id", "name": MARKER, "inputs": inputs, "expected": {"short": 10, MARKER: MARKER}}
    public = {"id": "shared", "inputs": ["Zebra"], "expected": {"short": 10}, "note": MARKER}
    Path("cases.jsonl").write_text(f"{json.dumps(private)}\n{json.dumps(public)}\n")
    run = verdict.json("run -r reply.yaml -d cases.jsonl", exit_code=1)
    assert MARKER in str(run["firstFailures"][0]["message"])
    assert MARKER in str(run["firstDisagreements"])

    author.publish(options=f"--cases cases.jsonl --case shared --run {run['runId']}")
    replies = [
        author.get(f"{prefix}/hub{path}").text for prefix in ("", "/v1") for path in ("", f"/{author.handle}/reply")
    ]
    everything = repr([proxy.requests, everything_stored(author.server), replies])
    assert everything.count("Zebra") == 4  # the request, the row, the page and the JSON
    assert MARKER not in everything
    assert run["runId"] not in everything


def test_what_is_published_equals_the_preview(author_on_each_database, verdict):
    author = author_on_each_database
    Path("reply.yaml").write_text(REPLY + f"metadata: {{team: payments, by: {author.handle}}}\n")
    options = f"--cases cases.jsonl --case c3 c0 --case c7 --run {author.run()}"
    preview = verdict.json(f"{PUBLISH} {options} --dry-run")
    done = author.publish(options=options)

    card = author.card().json()
    added = {"id": done["id"], "owner": author.handle, "publishedAt": done["publishedAt"]}
    others = {key: card[key] for key in ("versions", "history", "previous", "formerLicense", "parentOnHub", "forks")}
    assert card == preview | added | others
    assert [case["id"] for case in card["cases"]] == ["c3", "c0", "c7"]
    assert card["runs"][0]["reportedBy"] == "author"
    assert card["runs"][0]["criteria"]["courteous"] == {
        "labelled": 30,
        "agreed": 24,
        "share": 0.8,
        "low": 0.6269,
        "high": 0.9049,
    }
    shown = verdict(f"{PUBLISH} {options} --dry-run").stdout
    for part in ("team: payments", "Sorry about that. Read the manual.", "24 of 30", done["versionId"]):
        assert part in shown


@pytest.mark.parametrize(
    ("flag", "answers", "exit_code"), [("", "n\n", 1), ("", None, 2), ("--dry-run --yes", None, 0)]
)
def test_declining_or_a_dry_run_sends_nothing(author, verdict, proxy, flag, answers, exit_code):
    proxy.requests.clear()
    verdict(f"{PUBLISH} --cases cases.jsonl --case c0 {flag}", answers=answers, exit_code=exit_code)
    assert proxy.requests == []


def test_a_dry_run_needs_no_hub_and_no_key(verdict):
    Path("reply.yaml").write_text(REPLY)
    assert "Cases: none" in verdict(f"{PUBLISH} --dry-run").stdout


def test_a_case_of_a_table_is_published_without_its_other_columns(author):
    Path("cases.csv").write_text(f"id;Message;Nice;customer\na;Thank you;YES;{MARKER}\n")
    author.publish(options="--cases cases.csv --input-column message --expect courteous=nice --case a")
    expected = {"id": "a", "inputs": [{"type": "text", "text": "Thank you"}], "expected": {"courteous": "yes"}}
    assert author.card().json()["cases"] == [expected | {"labelSource": "unknown"}]


def test_a_flat_case_is_published_with_any_split(author):
    Path("cases.jsonl").write_text(f'{{"id": "a", "out": {{"text": "Thanks", "by": "{MARKER}"}}, "split": "Train"}}')
    author.publish(options="--cases cases.jsonl --input-column out.text --case a")
    expected = {"id": "a", "inputs": [{"type": "text", "text": "Thanks"}], "labelSource": "unknown", "split": "train"}
    assert author.card().json()["cases"] == [expected]


def test_examples_are_announced_scanned_shown_and_left_out_of_the_results(author, verdict):
    criterion = {"id": "q", "name": "Q", "judge": {"type": "benchmark", "method": "keywords", "keywords": ["ann"]}}
    examples = {"10": ["Write to ann@example.com", author.handle]}
    Path("reply.yaml").write_text(json.dumps({"name": "Taught", "criteria": [criterion | {"examples": examples}]}))
    Path("cases.csv").write_text("text,q\nwrite to ann@example.com,10\nAsk Ann,10\n")
    options = f"--run {verdict.json('run -r reply.yaml -d cases.csv')['runId']}"
    assert "2 examples are part of this version, so the hub holds" in verdict(f"{PUBLISH} --dry-run").stdout
    assert "examples.10[0] holds what looks like an e-mail" in verdict(f"{PUBLISH} --yes", exit_code=3).stderr
    verdict(f"{PUBLISH} {options} --yes --allow-sensitive")
    (run,) = author.card().json()["runs"]
    assert (run["examples"], run["agreement"]["labelled"]) == (1, 1)
    page = author.get(f"/hub/{author.handle}/reply").text
    assert "Write to ann@example.com" in page
    assert "Left out of agreement: 1 case" in page


def test_what_looks_sensitive_is_pointed_out(author, verdict):
    Path("reply.yaml").write_text(REPLY + "metadata: {contact: ann@example.com}\n")
    Path("cases.jsonl").write_text('{"id": "a", "inputs": ["Call +44 20 7946 0958"]}')
    warnings = verdict(f"{PUBLISH} --cases cases.jsonl --case a --dry-run").stderr
    assert "rubric.metadata.contact holds what looks like an e-mail address" in warnings
    assert "cases[0].inputs[0].text holds what looks like a phone number" in warnings


@pytest.mark.parametrize(("words", "answers"), [("--yes --allow-sensitive", None), ("", "y\n")])
def test_what_looks_sensitive_is_published_only_by_a_person_or_with_the_flag(author, verdict, words, answers):
    Path("reply.yaml").write_text(REPLY + f"metadata: {{note: sk-{MARKER}{MARKER}, by: {author.handle}}}\n")
    assert "rubric.metadata.note holds what looks like a key" in verdict(f"{PUBLISH} --yes", exit_code=3).stderr
    assert author.card().status_code == 404
    assert "looks like a key" in verdict(f"{PUBLISH} {words}", answers=answers).stderr
    verdict("withdraw --yes", author.card().json()["id"])


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("vk_acme_" + "a1" * 24, "a key"),
        ("use sk-proj-abcdefghijklmnopqrstuvwx", "a key"),
        ({"apiKey": "0123456789abcdef0123"}, "a key"),
        ("(415) 555-0132", "a phone number"),
        ("07700 900123", "a phone number"),
        ({"bob@example.org": 1}, "an e-mail address"),
        ("Order 4417 on 2026-03-01 cost 1,250.00", None),
        ("Never ask for a password or a token", None),
        ("reply@latest", None),
        ("rv_" + "0123456789" * 4, None),
    ],
)
def test_the_kinds_of_sensitive_text(value, kind):
    assert [line.partition("looks like ")[2] for line in find_sensitive(value)] == ([kind] if kind else [])


@pytest.mark.parametrize(
    ("case", "options", "message"),
    [
        ({}, "--cases cases.jsonl", "together"),
        ({}, "--case a", "together"),
        ({}, "--cases cases.jsonl --case a b", "has no case 'b'"),
        (
            {"inputs": [{"type": "file", "path": "reply.yaml"}]},
            "--cases cases.jsonl --case a",
            "only text, JSON and URL",
        ),
        ({"inputs": [{"type": "url", "url": "file:///etc/hosts"}]}, "--cases cases.jsonl --case a", "not a usable URL"),
        ({"inputs": ["x" * 5_000_001]}, "--cases cases.jsonl --case a", "limit is 5 MB"),
        ({}, "--cases cases.jsonl --case " + " ".join(map(str, range(501))), "at most 500"),
        ({}, "--run run_0123", "holds no run"),
        ({}, "--slug ../up", "not a valid slug"),
        ({}, "--license GPL-3.0", "is not one of"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_cannot_be_published_is_refused_before_anything_is_sent(author, verdict, proxy, case, options, message):
    Path("cases.jsonl").write_text(json.dumps({"id": "a", "inputs": ["Hello"]} | case))
    proxy.requests.clear()
    assert message in verdict(f"{PUBLISH} --yes {options}", exit_code=2).stderr
    assert proxy.requests == []


def test_a_run_of_another_version_is_refused(author, verdict):
    run = author.run()
    Path("reply.yaml").write_text(REPLY.replace("max: 12", "max: 13"))
    assert "Run the cases on this file" in verdict(f"{PUBLISH} --run {run} --yes", exit_code=2).stderr
