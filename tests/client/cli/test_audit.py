"""`verdict audit`, and the names and reasons that commands leave there and in history."""

import csv
import io
import re

import pytest

from tests.support.programs import ROOT
from tests.support.team import write_rubric
from tools.command_reference import leaves
from verdict_client import Verdict
from verdict_client.cli import main
from verdict_client.remote import audit
from verdict_server.cli.commands import group as server_commands
from verdict_shared.wire.audit import AUDIT_KINDS


def test_the_docs_list_every_kind():
    section = (ROOT / "docs/reference/audit.md").read_text().partition("\n## Kinds")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)) == sorted(AUDIT_KINDS)


def test_csv_has_the_filtered_events_and_no_formula(team, verdict):
    verdict("project create spare --reason", "=1+1,\ntwo")
    [event] = verdict.json("audit --kind create_project --limit 1")["events"]
    [row] = csv.DictReader(io.StringIO(verdict("audit --kind create_project --limit 1 --csv").stdout, newline=""))
    assert (row["id"], row["project"], row["reason"]) == (str(event["id"]), "spare", "'=1+1,\ntwo")
    assert "not both" in verdict("audit --csv --json", exit_code=2).stderr


def test_each_event_is_one_line_that_users_text_cannot_forge(team, verdict):
    verdict("login --with-key", stdin=verdict.json("key create --name 'a b' --role admin")["key"])
    team.freeze("sorry")
    verdict("promote reply --env prod --yes --reason", "\x1b[2Jone\ntwo\u202e")
    [line] = verdict("audit --kind promote").stdout.splitlines()
    moved = r"support: key a b \(made by key alice\) promoted reply \(unset → rv_\w+\) to prod"
    assert re.fullmatch(rf"[-0-9]+ [:0-9]+Z  promote +{moved}, saying '\\x1b\[2Jone\\ntwo\\u202e'", line)

    printed_time = line[:20]
    assert verdict("audit --kind promote --since", printed_time, "--until", printed_time).stdout == f"{line}\n"
    assert "No event matches" in verdict("audit --until 1h").stderr


def test_what_follows_the_kind_is_in_one_column(team, verdict):
    team.ship("first")
    assert len({line.index("support: ") for line in verdict("audit --limit 4").stdout.splitlines()}) == 1


def test_the_limit_spans_pages_and_the_cursor_goes_on(team, verdict, monkeypatch):
    team.ship("first")
    team.ship("second")
    whole = verdict.json("audit")
    monkeypatch.setattr(audit, "MAX_PAGE", 2)
    first = verdict.json("audit --limit 3")
    rest = verdict.json("audit --cursor", first["next"])
    assert (len(first["events"]), first["events"] + rest["events"], rest["next"]) == (3, whole["events"], None)
    assert "Raise --limit" in verdict("audit --limit 1").stderr


def test_what_cannot_be_answered_is_an_error(team, verdict):
    assert "The kinds are: promote, rollback" in verdict("audit --kind promotions", exit_code=2).stderr
    assert "such as 2h or 7d" in verdict("audit --since yesterday", exit_code=2).stderr
    assert "a handle, or a key's name or id" in verdict("audit --actor ''", exit_code=2).stderr
    verdict("login --with-key", stdin=team.key("promoter"))
    assert "needs the admin role" in verdict("audit", exit_code=4).stderr


def test_commands_pass_their_reasons_on(team, verdict, tmp_path):
    (cases := tmp_path / "cases.csv").write_text("text,polite\nsorry,yes\n")
    verdict("push --reason 'one & two?'", write_rubric("sorry"))
    verdict("push --reason both", write_rubric("a", "a.yaml"), write_rubric("b", "b.yaml"))
    Verdict().push(write_rubric("c", "c.yaml"), reason="sdk")
    run_id = verdict.json("run -r reply --report --reason run -d", cases)["runId"]
    verdict("report --reason report", run_id)
    verdict("diff --base reply.yaml --head a.yaml --report --reason diff -d", cases)
    verdict("project create spare --reason new")
    verdict("project delete spare --yes --reason 'old #1'")
    reasons = [event["reason"] for event in reversed(verdict.json("audit")["events"]) if event["reason"]]
    assert reasons == ["one & two?", "both", "sdk", "run", "report", "diff", "new", "old #1"]


@pytest.mark.parametrize("command", ["project create spare", "run -r reply -d cases.csv --report", "withdraw pub_0"])
@pytest.mark.parametrize("reason", ["x" * 2001, "caf\udce9"], ids=["long", "undecodable"])
def test_a_reason_that_cannot_be_stored_is_refused_before_any_work(verdict, command, reason):
    assert "A reason is text of up to 2,000 characters" in verdict(command, "--reason", reason, exit_code=2).stderr


def test_history_conflicts_and_the_sdk_show_the_key_and_who_made_it(team, verdict):
    verdict("login --with-key", stdin=verdict.json("key create --name erin --role promoter")["key"])
    first, _ = team.ship("first"), team.ship("second")
    who = "key erin (made by key alice)"
    assert who in verdict("env history").stdout
    assert f"{who} promoted reply" in verdict("rollback reply --env prod --yes --expect", first, exit_code=3).stderr
    verdict("rollback reply --env prod --yes")
    assert f"{who} rolled back reply" in verdict("promote reply --env prod --yes", exit_code=3).stderr
    with Verdict() as sdk:
        assert {event.who for event in sdk.environment(environment="prod").history()} == {who}


def test_every_command_that_changes_a_server_takes_a_reason():
    flags = {
        path: {flag for parameter in context.command.params for flag in parameter.opts}
        for program in (main, server_commands)
        for path, context in leaves(program)
    }
    changing = {path for path, each in flags.items() if each & {"--yes", "--report"}} | {
        "verdict login",
        "verdict logout",
    }
    changing -= {"verdict serve key revoke", "verdict prune", "verdict study delete"}  # these change the local store
    assert {"verdict promote", "verdict-server withdraw"} < changing
    assert sorted(path for path in changing if "--reason" not in flags[path]) == []
