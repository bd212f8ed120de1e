"""Version numbers, which never change once they are given out."""

import shutil

from tests.client.serve.api import RULES
from tests.client.serve.evally.shapes import error, ok, run
from tests.support.rollouts import prod_of
from tests.support.serve import Serve
from tests.support.team import write_rubric
from tests.support.waiting import eventually


def ran(caller, version=None):
    judge = ok(run(caller, "reply", "hello", version=version))["judge"]
    return judge["version"], judge["version_id"]


def freeze(verdict, word):
    write_rubric(word)
    return verdict.json("version freeze reply.yaml")[0]["versionId"]


def test_versions_are_numbered_as_they_were_frozen_and_keep_their_numbers(verdict, tmp_path):
    (tmp_path / "verdict.yaml").write_text("project: support\n")
    ids = [freeze(verdict, word) for word in ("one", "two", "three")]
    with Serve(tmp_path, store=tmp_path / "store") as serve, serve.caller(serve.new_key("default")) as caller:
        posted = caller.evaluate(RULES | {"id": "reply"}, "hello")["versionId"]
        assert ran(caller) == (3, ids[2])
        assert [ran(caller, each) for each in (1, "2", ids[0], ids[1][:15])] == [(1, ids[0]), (2, ids[1])] * 2
        for version, status in ((4, 404), (posted, 404), (0, 400), (1.5, 400), (True, 400), ("latest", 400)):
            error(run(caller, "reply", "hello", version=version), status)
        assert "init --template" in error(run(caller, "prompt-injection-guard", "hello", version=1), 400)["error"]

        shutil.rmtree(tmp_path / ".verdict")  # as in a fresh clone
        ids.append(freeze(verdict, "four"))
        with serve.caller(serve.new_key()) as other:
            assert [ran(other, each) for each in (None, 1, 2, 3)] == [(n, ids[n - 1]) for n in (4, 1, 2, 3)]
            freeze(verdict, "one")
            assert ran(other) == (1, ids[0])


def test_a_promoted_name_is_numbered_as_it_was_uploaded_on_a_server_with_a_new_store(team, tmp_path):
    ids = [team.ship(word) for word in ("one", "two", "three")]
    shutil.rmtree(tmp_path / ".verdict")
    with Serve(tmp_path, "--env", "prod") as serve, serve.caller() as caller:
        assert [ran(caller, each) for each in (None, 1, ids[1])] == [(3, ids[2]), (1, ids[0]), (2, ids[1])]
        team.freeze("other", "prompt-injection-guard")
        assert error(run(caller, "prompt-injection-guard", "hello"), 404)["code"] == "not_promoted"


def test_a_rollout_applies_unless_the_caller_pins_a_version(team, tmp_path):
    with prod_of(team) as prod:
        stable, candidate = prod.ship(RULES), prod.start(RULES | {"aggregation": {"passThreshold": 0}}, 100)
        with Serve(tmp_path, "--env", "prod", VERDICT_ROLLOUTS="1") as serve, serve.caller() as caller:
            eventually(lambda: ran(caller) == (2, candidate), 60)
            assert ran(caller, 1) == (1, stable)
