"""What kind of comparison a diff is, and what it costs."""

from pathlib import Path

import pytest

from tests.client.diffs.samples import changed_answers, labelled, nonzero, says
from tests.client.rubrics import criterion, decision, write_cases, write_rubric, yes, yes_as_written, yes_no

POLITE = yes_no("polite")
REWORDED = yes_no("polite", description="Counts a thank-you too")
TONE = {"choices": ["warm", "cold"], "values": {"warm": 10, "cold": 0}}
CHECK = {"id": "english", "question": "Is it English?", "action": "abort"}


@pytest.fixture(autouse=True)
def _cases(verdict, jev):
    write_cases(labelled("a 0.9", polite="yes"), labelled("b 0.6", polite="yes"))


@pytest.mark.parametrize(
    ("base", "head", "kind", "causes", "calls"),
    [
        (POLITE, POLITE, "same_conditions", [], 2),
        (POLITE, [POLITE, {"description": "Renamed"}], "same_conditions", [], 2),
        (POLITE, REWORDED, "rubric_change", ["questions"], 4),
        (POLITE, POLITE | {"threshold": 0.7, "weight": 3}, "policy_change", ["policy"], 2),
        (
            POLITE,
            yes_no("polite", decision(minConfidence=0.5, onLowConfidence="accept")),
            "policy_change",
            ["policy"],
            2,
        ),
        (POLITE, yes_no("polite", decision(model="jev-1.13.0")), "model_change", ["model"], 4),
        (POLITE, REWORDED | {"weight": 2}, "mixed", ["questions", "policy"], 4),
        # What is added or removed brings no policy or model of its own.
        (
            POLITE,
            [
                POLITE,
                yes_no("brief", {"type": "ref", "ref": "old"}, weight=5),
                {"judges": {"old": decision(model="jev-1.13.0")}},
            ],
            "rubric_change",
            ["questions"],
            4,
        ),
        ([POLITE, says("x", "brief", weight=2), {}], POLITE, "rubric_change", ["questions"], 2),
        (
            criterion("tone", decision(), **TONE),
            criterion("tone", decision(), choices=["warm", "cold", "flat"], values=TONE["values"] | {"flat": 5}),
            "rubric_change",
            ["questions"],
            4,
        ),
        # It makes no difference where a judge is written.
        (
            {"id": "polite", "name": "Polite", "scale": {"type": "binary"}},
            yes_no("polite", decision(minConfidence=0.1, onLowConfidence="accept")),
            "policy_change",
            ["policy"],
            2,
        ),
    ],
)
def test_the_kind_names_what_differs(diff, jev, base, head, kind, causes, calls):
    result = diff(base, head)
    assert (result["kind"], result["causes"], result["calls"], len(jev.requests)) == (kind, causes, calls, calls)


def test_a_policy_change_is_scored_from_the_stored_run(diff, verdict, jev):
    jev.answer = yes_as_written
    write_rubric(POLITE)
    run = verdict.json("run -r rubric.json -d cases.jsonl")
    jev.requests.clear()

    result = diff(POLITE, POLITE | {"threshold": 0.7}, "--json")
    assert (result["kind"], result["calls"], jev.requests) == ("policy_change", 0, [])
    assert (result["base"]["runId"], result["base"]["reused"]) == (run["runId"], True)
    assert changed_answers(result) == [("b 0.6", "polite", "regressed")]


def test_a_policy_change_uses_a_named_runs_answers_even_if_there_are_newer_ones(verdict, jev):
    jev.answer = yes_as_written
    write_rubric(POLITE)
    base = verdict.json("run -r rubric.json -d cases.jsonl")["runId"]
    jev.answer = lambda *_: yes(0.1)
    write_rubric(POLITE | {"weight": 2})
    verdict("run -r rubric.json -d cases.jsonl --rerun")
    result = verdict.json(f"diff --base {base} --head rubric.json -d cases.jsonl")
    assert (nonzero(result["counts"]), result["calls"]) == ({"kept_match": 2}, 0)
    assert verdict.json("run -r rubric.json -d cases.jsonl")["agreed"] == 0


def test_a_policy_change_between_versions_scores_the_newest_answers_on_both_sides(diff, verdict, jev):
    jev.answer = yes_as_written
    diff(POLITE, POLITE)
    jev.answer = lambda *_: yes(0.1)
    write_rubric(POLITE | {"weight": 2})
    verdict("run -r rubric.json -d cases.jsonl --rerun")
    result = diff(POLITE, POLITE | {"weight": 2})
    assert (nonzero(result["counts"]), result["calls"]) == ({"kept_miss": 2}, 0)
    assert diff(POLITE, POLITE | {"weight": 2}, "--json --rerun")["calls"] == 2


def test_only_an_answer_that_an_abort_left_unasked_costs_a_call(diff, jev):
    jev.answer = yes_as_written
    strict = [POLITE, {"checks": [CHECK | {"threshold": 0.7}]}]
    assert diff(strict, strict)["calls"] == 3
    result = diff(strict, [POLITE, {"checks": [CHECK]}])
    assert (result["kind"], result["calls"]) == ("policy_change", 1)
    assert changed_answers(result) == [("b 0.6", "polite", "fixed"), ("b 0.6", None, "changed")]


def test_a_weight_change_that_flips_a_verdict_is_seen(diff):
    write_cases(labelled("sorry", passed=True), labelled("sorry, soon", passed=True))
    bar = {"aggregation": {"passThreshold": 50}}
    base, head = ([says("sorry"), says("soon", "prompt", weight=weight), bar] for weight in (1, 3))
    result = diff(base, head, "--json --fail-on regressed", exit_code=1)
    assert (result["kind"], nonzero(result["counts"])) == ("policy_change", {"same": 4})
    assert nonzero(result["verdicts"]) == {"regressed": 1, "kept_match": 1}
    assert result["failures"] == ["regressed: 1 case"]


def test_stored_runs_are_reused_unless_told_otherwise(diff, jev):
    assert [diff(POLITE, REWORDED, f"--json {flag}")["calls"] for flag in ("", "", "--rerun")] == [4, 0, 4]


def test_a_rerun_of_one_version_shows_the_models_own_noise(diff, jev):
    jev.answer = lambda *_: yes(0.9 if len(jev.requests) <= 2 else 0.1)
    result = diff(POLITE, POLITE, "--json --rerun")
    assert (result["kind"], nonzero(result["counts"])) == ("same_conditions", {"regressed": 2})


def test_an_alias_that_moved_is_a_model_change(verdict, jev):
    write_rubric(POLITE)
    before = verdict.json("run -r rubric.json -d cases.jsonl")["runId"]
    jev.model = "jev-2.0.0"
    result = verdict.json(f"diff --base {before} --head rubric.json -d cases.jsonl --rerun")
    assert (result["kind"], result["differences"], result["calls"]) == ("model_change", [], 2)


@pytest.mark.parametrize("head", [REWORDED, yes_no("another")])
def test_an_alias_that_moved_is_not_blamed_on_the_rubric(diff, verdict, jev, head):
    jev.answer = yes_as_written
    before = diff(POLITE, POLITE)["base"]["runId"]
    jev.model, jev.answer = "jev-2.0.0", lambda *_: yes(0.1)
    result = diff(POLITE, head)
    assert (result["kind"], result["calls"], result["counts"]["regressed"]) == ("rubric_change", 4, 0)
    assert result["base"]["models"] == result["head"]["models"]

    # A run that is named keeps its own answers.
    result = verdict.json(f"diff --base {before} --head head.json -d cases.jsonl")
    assert (result["kind"], result["causes"]) == ("mixed", ["questions", "model"])
    assert "answered by jev-1.14.0 in the base and by jev-2.0.0 in the head" in result["warnings"][0]


def test_a_named_runs_old_answers_do_not_hide_what_the_head_does_with_a_newer_model(diff, verdict, jev):
    jev.answer = yes_as_written
    before = diff(POLITE, POLITE)["base"]["runId"]
    jev.model, jev.answer = "jev-2.0.0", lambda *_: yes(0.1)
    write_rubric(POLITE | {"weight": 2})
    verdict("run -r rubric.json -d cases.jsonl --rerun")
    result = verdict.json(f"diff --base {before} --head rubric.json -d cases.jsonl")
    assert (result["causes"], result["calls"], nonzero(result["counts"])) == (["policy", "model"], 0, {"regressed": 2})


def test_two_old_runs_are_compared_with_a_warning_that_their_model_has_gone(diff, verdict, jev):
    old = diff(POLITE, POLITE | {"weight": 2})
    assert old["warnings"] == []
    jev.model = "jev-2.0.0"
    verdict("run -r base.json -d cases.jsonl --rerun")
    result = verdict.json(f"diff --base {old['base']['runId']} --head {old['head']['runId']}")
    assert (result["kind"], result["calls"]) == ("policy_change", 0)
    assert "from jev-1.14.0, and typesafe:jev-latest has since been answered by jev-2.0.0" in result["warnings"][0]
    assert verdict.json("calibrate head.json")["criteria"][0]["model"] == "jev-2.0.0"


def test_two_models_runs_need_no_cases_and_no_calls(verdict, jev):
    write_rubric(POLITE)
    rows = verdict.json("run -r rubric.json -d cases.jsonl --models jev,jev-preview")["models"]
    jev.requests.clear()
    result = verdict.json(f"diff --base {rows[0]['runId'][:12]} --head {rows[1]['runId']}")
    assert (result["kind"], result["calls"], jev.requests) == ("model_change", 0, [])


def test_runs_over_other_cases_are_paired_by_their_inputs(verdict):
    write_rubric(says("sorry"))
    write_cases("sorry", "gone", "twice", ("twice", {"id": "again"}))
    base = verdict.json("run -r rubric.json -d cases.jsonl")["runId"]
    write_cases("twice", "new", ("sorry", {"id": "renamed"}))
    result = verdict.json(f"diff --base {base} --head rubric.json -d cases.jsonl")
    assert (result["kind"], result["causes"]) == ("mixed", ["cases"])
    assert nonzero(result["counts"]) == {"same": 2, "incomparable": 3}
    assert {case["case"] for case in result["cases"]} == {"new", "gone", "again"}


def test_either_side_may_be_what_an_environment_runs(team, verdict):
    write_cases(labelled("please", polite="yes"))
    prod, staging = team.ship("please"), team.ship("thanks", env="staging")
    locked = team.freeze("kindly")

    def sides(options):
        result = verdict.json(f"diff -d cases.jsonl {options}")
        return result["base"]["versionId"], result["head"]["versionId"]

    assert sides("--base reply --env prod") == (prod, locked)
    assert sides("--base reply --env prod --head-env staging") == (prod, staging)
    assert sides(f"--base {staging[:12]} --head reply --head-env prod") == (staging, prod)

    Path("reply.yaml").write_text(Path("reply.yaml").read_text().replace("kindly", "edited"))
    assert "give the file as --head" in verdict("diff -d cases.jsonl --base reply --env prod").stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--base rubric.json --head rubric.json", "Name the cases to judge, with -d"),
        ("--base rubric.json -d cases.jsonl", "by --head"),
        ("--base run_ff --head rubric.json -d cases.jsonl", "holds no run run_ff"),
        ("--base rubric.json --head rubric.json -d cases.jsonl --fail-on regresed", "did you mean 'regressed'"),
        ("--base rubric.json --head rubric.json -d cases.jsonl --fail-on ''", "--fail-on does not take ''"),
        ("--base rubric.json --head rubric.json -d cases.jsonl --labels none.jsonl", "none.jsonl does not exist"),
        ("--base rubric.json --head rubric.json -d cases.jsonl --json --markdown", "Choose one"),
    ],
)
def test_bad_usage_is_refused_before_any_call(verdict, jev, options, message):
    write_rubric(POLITE)
    assert message in verdict(f"diff {options}", exit_code=2).stderr
    assert jev.requests == []
