"""The last release's own server and client, taken from git history, against this server."""

import json
import os
import subprocess
import sys
from contextlib import closing
from datetime import timedelta
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.server.api_calls import SHOP, A, Api, B, C, connect, ok
from tests.server.console.browsing import Visitor
from tests.server.fleet_calls import confirmations, listed
from tests.server.hub.authors import Author, key_with_handle
from tests.server.hub.publishers import Publisher, as_parent, new_version
from tests.server.protection_calls import POLICY, REQUESTS, account_key, approve, protect, reject
from tests.server.rollout_steps import guard_aborts, rollouts, set_share, start
from tests.server.rows import execute
from tests.support.programs import ROOT, SCRIPTS, require
from tests.support.proxy import Proxy, Reply
from tests.support.server import Server
from tests.support.team import Team, write_rubric
from tests.support.waiting import eventually
from tools.bench.released import COMMIT, VERDICT, released_checkout, variables_for
from verdict_client import Verdict
from verdict_server.db import now
from verdict_server.registry.tables import requests


@pytest.fixture(scope="module")
def release():
    """The variable with which a process runs the release."""
    asked = subprocess.run([require("git"), "rev-parse", "--is-shallow-repository"], cwd=ROOT, capture_output=True)
    if asked.stdout.strip() != b"false":
        pytest.skip(f"this needs commit {COMMIT}, and so a clone with its whole history")
    with released_checkout() as folder:
        yield {"PYTHONPATH": variables_for(folder)["PYTHONPATH"]}


def make_history(alice, bob):
    """Every kind of change that the release had, by a person and by a key that she made. Returns that key."""
    erin = alice.new_project().new_key("promoter", name="erin")
    ok(erin.promote(intent=A, tone=B, reason="First"))
    ok(erin.promote(intent=B))
    ok(alice.roll_back("intent", reason="INC-7", gitCommit="c0ffee0"))
    ok(alice.unset("tone"))
    ok(protect(alice, approvals=1, reason="Audit"))
    ok(approve(bob, ok(erin.promote(tone=C), 202)["request"]), 201)
    ok(alice.move("promotions", {"tone": {"versionId": B}}, override=True, reason="Now"))
    ok(alice.delete(POLICY))
    ok(alice.delete(f"{SHOP}/environments/staging"))
    return erin


def changes(api):
    """The log's events about history, less what differs from one org to the next."""
    events = [event for event in api.audit() if "revision" in event["details"] and event["kind"] != "approve"]
    for event in events:
        del event["id"], event["at"], event["identity"]["keyId"]
        event["details"]["requestId"] = "requestId" in event["details"]
    return events


@pytest.fixture
def released_key(release, database_url):
    def create(handle):
        words = f"key create --org acme --name laptop --role admin --handle {handle}".split()
        variables = os.environ | release | {"VERDICT_DATABASE_URL": database_url}
        return subprocess.check_output([SCRIPTS / "verdict-server", *words], env=variables, text=True).strip()

    return create


def test_the_releases_database_opens_with_all_its_history_which_is_in_the_audit_log(
    release, released_key, database_url, tmp_path
):
    with Server(database_url, tmp_path, fork=False, **release) as released, connect(released) as http:
        alice, bob = Api(http, released_key("alice")), Api(http, released_key("bob"))
        assert alice.get("/v1/audit").status_code == 404, "this is not the release"
        erin = make_history(alice, bob)
        history, pointers = alice.history(), alice.pointers()

    with Server(database_url, tmp_path) as server, connect(server) as http:
        alice, erin = Api(http, alice.key), Api(http, erin.key)
        upgraded = alice.history()
        assert [{field: event[field] for field in history[0]} for event in upgraded] == history
        assert upgraded[-1]["identity"].items() >= {"kind": "key", "name": "erin", "madeBy": "alice"}.items()
        assert alice.pointers() == pointers

        logged = [event for event in alice.audit() if event["kind"] != "override"]
        revisions = [next(events) for _, events in groupby(upgraded, lambda event: event["revision"])]
        assert [(each["details"]["revision"], each["at"], each["identity"]) for each in logged] == [
            (each["revision"], each["createdAt"], each["identity"]) for each in revisions
        ]
        assert len(alice.audit(actor="erin")) == len(alice.audit(actor=erin.key_id)) == 3
        assert alice.audit(actor="alice") == alice.audit()

        twin = Api(http, key_with_handle(server, "alice"))
        make_history(twin, account_key(server, twin, "bob"))
        assert changes(alice) == changes(twin)
        ok(erin.roll_back("tone"), 201)

        with closing((visitor := Visitor(alice)).http):
            assert "erin" in visitor.open("/console/audit").text
            assert "These older keys stay" in visitor.open(f"/console/keys/{alice.key_id}/revoke").text


def test_the_releases_requests_can_be_approved_unless_they_are_too_old(release, released_key, database_url, tmp_path):
    with Server(database_url, tmp_path, fork=False, **release) as released, connect(released) as http:
        alice, bob = Api(http, released_key("alice")).new_project(), Api(http, released_key("bob"))
        ok(protect(alice, approvals=2))
        rejected, old, fresh = (ok(alice.promote(**{name: A}), 202)["request"] for name in ("one", "two", "three"))
        ok(reject(bob, rejected))
        ok(approve(bob, fresh), 202)

    with Server(database_url, tmp_path) as server, connect(server) as http:
        alice = Api(http, alice.key)
        execute(server, requests.update().filter_by(public_id=old["id"]).values(created_at=now() - timedelta(days=8)))
        [listed] = alice.pages(REQUESTS)
        assert [each["state"] for each in listed] == ["pending", "expired", "rejected"]
        assert [each["identity"]["name"] for each in (listed[0], *listed[0]["approvals"])] == ["alice", "bob"]
        assert ok(approve(account_key(server, alice, "cy"), fresh), 201)["events"][0]["approvers"] == ["bob", "cy"]


def test_the_released_client_promotes_and_rolls_back(release, sqlite_server, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("verdict.yaml").write_text("project: shop\n")
    monkeypatch.setenv("VERDICT_SERVER", sqlite_server.url)
    with connect(sqlite_server) as http:
        admin = Api(http, sqlite_server.new_org().admin_key).new_project()
        for name, value in (release | {"VERDICT_KEY": admin.new_key("promoter", name="ci").key}).items():
            monkeypatch.setenv(name, value)

        def released(command):
            return json.loads(subprocess.check_output([*VERDICT, *command.split(), "--json"]))

        assert subprocess.run([*VERDICT, "audit", "--help"], capture_output=True).returncode, "this is not the release"
        shipped = []
        for word in ("first", "second"):
            released(f"push {write_rubric(word)}")
            shipped.append(released("promote reply --env prod --yes")["events"][0]["toVersionId"])
            assert admin.running() == {"reply": shipped[-1]}
        ok(admin.pause())
        with pytest.raises(subprocess.CalledProcessError, match="exit status 3"):
            released("env unset reply --env prod --yes")
        released("rollback --env prod --reason INC-7 --yes")

        assert admin.running() == {"reply": shipped[0]}
        kinds = [event["kind"] for event in released("env history")["events"]]
        assert kinds == ["rollback", "pause", "promote", "promote"]
        assert [event["reason"] for event in admin.audit(actor="ci", kind="rollback")] == ["INC-7"]

        # It knows of no rollouts, yet cannot promote over one, aborts one by a rollback, and reads every step.
        ok(admin.resume())
        ok(start(admin, A, name="reply"), 201)
        assert guard_aborts(sqlite_server, admin, rollouts(admin)["reply"])
        ok(start(admin, B, name="reply"), 201)
        ok(set_share(admin, 50, name="reply"), 201)
        with pytest.raises(subprocess.CalledProcessError, match="exit status 3"):
            released("promote reply --env prod --again --yes")
        [aborted] = released("rollback reply --env prod --yes")["events"]
        assert (aborted["fromVersionId"], admin.running(), rollouts(admin)) == (B, {"reply": shipped[0]}, {})
        kinds = [event["kind"].removesuffix("_rollout") for event in released("env history --limit 5")["events"]]
        assert kinds == ["abort", "change", "start", "abort", "start"]


RELEASED_SERVICE = """
import sys
from verdict_client import Verdict

prod = Verdict(refresh=0, timeout=60).environment(project="shop", environment="prod")
for _ in sys.stdin:
    print(prod.rubric("intent").version_id, flush=True)
"""


RELEASED_READER = """
from verdict_client import Verdict, VerdictError

prod = Verdict(timeout=60, on_error=lambda error: None).environment(project="support", environment="prod")
print(prod.rubric("reply").version_id)
try:
    prod.rubric("taught")
except VerdictError as error:
    print(error.code)
"""


def test_a_version_with_examples_is_too_new_for_the_released_sdk_which_reads_the_others(release, team):
    plain = team.ship("please")
    Path("taught.yaml").write_text("name: Taught\ncriteria: [{id: q, name: Q, examples: {1: [a], 9: [b]}}]\n")
    team.verdict("version freeze taught.yaml")
    team.verdict("promote taught.yaml --env prod --yes")
    variables = os.environ | release | {"VERDICT_SERVER": team.proxy.url, "VERDICT_KEY": team.key("reader")}
    printed = subprocess.check_output([sys.executable, "-c", RELEASED_READER], env=variables, text=True)
    assert printed.split() == [plain, "version_too_new"]


def test_the_released_sdk_is_in_the_fleet_under_its_keys_name_with_what_it_was_last_sent(release, sqlite_server):
    with connect(sqlite_server) as http:
        admin = Api(http, sqlite_server.new_org().admin_key).new_project()
        admin.promote_each("intent", A, B)
        reader = admin.new_key("reader", name="legacy")
        variables = os.environ | release | {"VERDICT_SERVER": sqlite_server.url, "VERDICT_KEY": reader.key}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-c", RELEASED_SERVICE], env=variables, **pipes) as service:

            def ask_for_its_version():
                print(file=service.stdin, flush=True)
                return service.stdout.readline().strip()

            def fleet():
                return [(each["service"], each["state"], each["revision"]) for each in listed(admin).values()]

            assert (ask_for_its_version(), fleet()) == (B, [("legacy", "current", 2)])
            ok(admin.roll_back("intent"))
            assert (fleet(), confirmations(admin, 3)["confirmed"]) == ([("legacy", "behind", 2)], 0)
            eventually(lambda: ask_for_its_version() == A, 60)
            assert (fleet(), confirmations(admin, 3)["confirmed"]) == ([("legacy", "current", 3)], 1)


@pytest.fixture
def team_on_the_release(release, verdict, tmp_path):
    url = f"sqlite:///{tmp_path / 'released.db'}"
    words = ["key", "create", "--org", "acme", "--name", "laptop", "--role", "admin"]
    variables = os.environ | release | {"VERDICT_DATABASE_URL": url}
    key = subprocess.check_output([SCRIPTS / "verdict-server", *words], env=variables, text=True)
    with Server(url, tmp_path, fork=False, **release) as released, Proxy(released.url) as proxy:
        yield Team(verdict, SimpleNamespace(admin_key=key), proxy)


def test_the_sdk_is_quiet_when_the_releases_server_takes_no_check_in(team_on_the_release, caplog):
    team, errors = team_on_the_release, []
    with Verdict(refresh=0, timeout=60, rollouts=True, on_error=errors.append) as sdk:
        prod = sdk.environment(environment="prod")
        for word in ("old", "new"):
            assert team.ship(word) == prod.evaluate("reply", word).version_id
            eventually(lambda: any("/check-ins" in request.path for request in team.proxy.requests), 60)
    assert (errors, caplog.records) == ([], [])


def test_the_releases_server_is_said_to_have_no_console(team_on_the_release, verdict):
    assert "too old to have a console" in verdict("console --print", exit_code=2).stderr


def test_a_request_on_the_releases_server_has_no_page(team_on_the_release, verdict):
    verdict("env protect prod --approvals 1 --yes")
    team_on_the_release.freeze("new")
    asked = verdict("promote reply --env prod --yes", exit_code=6)
    assert ("In the console" in asked.output, verdict.json("requests")[0]["url"]) == (False, None)


def test_a_rollout_is_refused_by_the_releases_server_and_never_becomes_a_promotion(team_on_the_release, verdict):
    team, proxy = team_on_the_release, team_on_the_release.proxy
    stable, _ = team.ship("please"), team.freeze("thanks")
    for command in ("start reply --percent 5 --yes", "status"):
        assert "too old for rollouts" in verdict(f"rollout {command} --env prod", exit_code=2).stderr

    # As when a newer replica answers the question, and the release then gets the write.
    found = b'{"rollouts": [], "takingPart": 0, "notTakingPart": 0}'
    proxy.intercept = lambda request, forward: Reply(200, found) if "/rollouts" in request.path else forward()
    refused = verdict("rollout start reply --env prod --percent 5 --yes", exit_code=2)
    assert "rollout" in refused.stderr.split("error:")[1]
    assert team.running() == {"reply": stable}


def test_the_releases_cards_keep_their_order_and_its_copies_get_their_parents(
    release, released_key, database_url, tmp_path, verdict
):
    copied, regretted, later = new_version(), new_version(), new_version()
    with Server(database_url, tmp_path, fork=False, **release) as released, connect(released) as http:
        ann, bob = (Publisher(released, http, released_key(handle), handle) for handle in ("ann", "bob"))
        original = ann.publish(copied, license="CC-BY-SA-4.0")
        ann.withdraw(ann.publish(later))
        ann.withdraw(ann.publish(regretted))
        ann.publish(later)
        bob.publish(copied, slug="moved")
        bob.publish(regretted, slug="saved")
        bob.publish(new_version(), slug="fork", license="CC-BY-SA-4.0", parent=as_parent(original, "CC-BY-SA-4.0"))
        before = ann.card()
        assert bob.card("moved")["parent"] is None, "this is not the release"

        verdict(f"hub login --hub {released.url} --with-key", stdin=bob.key)
        verdict("fork hub:bob/fork --to mine.yaml")
        assert "Published" in verdict("publish mine.yaml --slug mine --license MIT --yes").stdout
        assert "hub:ann/reply" in verdict("hub search kind").stdout

    with Server(database_url, tmp_path) as server, connect(server) as http:
        ann.http = bob.http = http
        card = ann.card()
        assert {key: card[key] for key in before} == before
        found = http.get("/v1/hub", params={"q": f'"is it kind" {copied.id}'}).json()["items"]
        assert [each["slug"] for each in found] == ["moved", "reply"]
        assert [each["versionId"] for each in card["history"]] == [later.id, regretted.id, copied.id]
        assert [each["slug"] for each in card["forks"]["items"]] == ["fork", "saved", "moved"]
        assert bob.card("moved")["parent"] == as_parent(original, "CC-BY-SA-4.0")
        for said in (bob.page("moved").text, verdict(f"pull hub:bob/moved --hub {server.url}").stderr):
            assert "exact copy of hub:ann/reply, so it must keep that card's licence, CC-BY-SA-4.0" in said
        assert f"An exact copy of ann/reply {regretted.id[:15]} Withdrawn" in bob.page("saved").text
        assert bob.send(copied, slug="moved").status_code == 200
        assert ann.publish(new_version())["isNewest"]


def test_the_released_client_pulls_a_card_and_its_moved_copy_is_found(release, verdict, sqlite_server):
    with connect(sqlite_server) as http:
        original = Publisher(sqlite_server, http).publish(new_version())
    author = Author(verdict, sqlite_server, sqlite_server.url)
    variables = os.environ | release | {"VERDICT_SERVER": sqlite_server.url, "VERDICT_KEY": author.key}

    def released(command):
        return subprocess.run([*VERDICT, *command.split()], env=variables, capture_output=True, text=True)

    assert released(f"pull hub:{original['owner']}/reply --to pulled.yaml").returncode == 0
    assert f"hub:{original['owner']}/reply" in released(f"hub search {original['versionId']}").stdout
    Path("pulled.yaml").rename("moved.yaml")
    refused = released("publish moved.yaml --slug reply --license CC0-1.0 --yes")
    assert (refused.returncode, "--license MIT" in refused.stderr) == (3, True)
    assert released("publish moved.yaml --slug reply --license MIT --yes").returncode == 0
    assert author.card().json()["parent"] == as_parent(original)
