"""The installed package, against a real registry and a real `verdict serve`."""

import json
import os
import subprocess

from tests.support.marked_keys import marked_keys
from tests.support.programs import require
from tests.support.serve import Serve
from tests.support.waiting import eventually
from tests.system.typescript import versions
from tests.system.typescript.package import blocks, run
from tools.typescript_contracts import FOLDER, contracts
from verdict_client import evaluate
from verdict_client.gateway.context import MAX_BODY_BYTES
from verdict_client.sdk.rollouts.buckets import SubjectKey

TENANTS = 60


def members(candidate_id, subject_key):
    keys = [subject_key(f"subject-{number}") for number in range(20)]
    return {
        percent: [number for number, key in enumerate(keys) if key.is_chosen("reply", candidate_id, percent)]
        for percent in (30, 60)
    }


def test_the_types_are_generated_from_what_the_servers_say_now(sqlite_server, keyless_serve):
    committed = {file.name: file.read_text() for file in FOLDER.iterdir()}
    current = contracts(sqlite_server.url, keyless_serve.url)
    assert [name for name, text in current.items() if committed.get(name) != text] == [], "Run `make types`."


def test_its_own_tests_pass(package, sqlite_server, serve, team, verdict, tmp_path):
    words, ruled = versions.words(), versions.ruled()
    team.ship("please"), team.ship("café", "other")
    bundled = verdict.json("pull --all --env prod --to", tmp_path / "bundle")["rubrics"]
    stage = {
        "registry": {"url": sqlite_server.url, "adminKey": sqlite_server.new_org().admin_key},
        "serve": {
            "url": serve.url,
            "keys": [serve.new_key().key for _ in range(TENANTS)],
            "maxBodyBytes": MAX_BODY_BYTES,
        },
        "words": words,
        "awkward": versions.awkward(),
        "drawn": versions.drawn(),
        "tooNew": versions.too_new(),
        "ruled": ruled,
        "unusual": versions.unusual(),
        "policies": versions.policies(),
        "pythonsMembers": {
            "byKey": members(ruled["new"]["id"], lambda text: SubjectKey(text, "")),
            "byInputs": members(ruled["new"]["id"], lambda text: SubjectKey(None, text)),
        },
        "bundle": {"folder": str(tmp_path / "bundle"), "rubrics": bundled},
        "pythonsEvaluation": evaluate(json.loads(words["please"]["frozen"]), "Hold, please").to_dict(),
    }
    (file := tmp_path / "stage.json").write_text(json.dumps(stage))
    report = run("node", "--test-reporter=spec", "index.js", cwd=package.service, STAGE=str(file), NO_COLOR="1")
    assert all(f" {file.name} (" in report for file in package.service.glob("*.test.js"))


def test_a_rubric_has_no_key_sent_to_the_address_that_it_names(package, locked, tmp_path):
    program = """
        import { Verdict } from "verdict-rubrics";
        const request = { rubric: JSON.parse(process.env.RUBRIC), inputs: "Hello" };
        await new Verdict().evaluations.create(request).catch((error) => console.log(error.code));
    """
    with marked_keys() as keys, Serve(locked, store=tmp_path / "store", **keys.variables) as serve:
        variables = keys.variables | {"VERDICT_SERVE_URL": serve.url, "RUBRIC": json.dumps(keys.rubric)}
        printed = run("node", "--input-type=module", "--eval", program, cwd=package.service, **variables)
    assert printed == "endpoint_not_allowed\n"
    keys.assert_none_arrived(reached=False)


def test_a_rollback_waits_for_a_live_service_which_leaves_the_fleet_when_it_ends(package, team, verdict):
    old, new = team.ship("old"), team.ship("new")
    program = """
        import { Verdict } from "verdict-rubrics";
        const prod = new Verdict({ live: true, timeout: 60 }).environment({ project: "support", environment: "prod" });
        const show = async () => console.log((await prod.rubric("reply")).versionId);
        await show();
        process.stdin.on("end", show).resume();
    """
    variables = {"VERDICT_SERVER": team.org.server.url, "VERDICT_KEY": team.key("reader"), "VERDICT_SERVICE": "node"}
    command = [require("node"), "--input-type=module", "--eval", program]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def fleet():
        return [(each["service"], each["state"]) for each in verdict.json("fleet --env prod")["instances"]]

    with subprocess.Popen(command, cwd=package.service, env=os.environ | variables, **pipes) as service:
        assert service.stdout.readline().strip() == new
        eventually(lambda: fleet() == [("node", "current")], 60)
        verdict("rollback reply --env prod --yes --wait")
        assert service.communicate(timeout=60)[0].strip() == old
    eventually(lambda: fleet() == [], 60)


def test_the_samples_in_the_docs_print_what_they_say(package, team, keyless_serve):
    team.ship("sorry")
    variables = {
        "VERDICT_SERVER": team.org.server.url,
        "VERDICT_KEY": team.key("reader"),
        "VERDICT_SERVE_URL": keyless_serve.url,
    }
    samples = blocks("ts")
    assert samples
    for number, sample in enumerate(samples):
        promised = [line.partition("); // ")[2] for line in sample.splitlines() if line.startswith("console.log(")]
        assert (
            run("node", f"sample-{number}.js", cwd=package.service, NO_COLOR="1", **variables).splitlines() == promised
        )
