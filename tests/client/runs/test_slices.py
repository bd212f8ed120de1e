import random
from pathlib import Path

import pytest

from tests.client.diffs.samples import says
from tests.client.rubrics import document, write_cases, write_rubric, yes_no
from verdict_client.runs import slices

CHECK = "check -r rubric.json -g cases.csv"
DIFF = "diff --base rubric.json --head head.json -d cases.csv"


def write_rows(rows):
    lines = (
        f"{text} {number},yes,{lang},{'dev' if number % 2 else 'test'},x\n" for number, (text, lang) in enumerate(rows)
    )
    Path("cases.csv").write_text("text,polite,Lang,split,note\n" + "".join(lines))


@pytest.fixture(autouse=True)
def _cases(verdict):
    """The rubric misses French, and the head also loses German."""
    write_rubric(says("sorry"))
    Path("head.json").write_text(document(says("please")))
    spellings = ["en"] * 10 + ["EN", " en "]
    english = [("sorry please", each) for each in spellings]
    write_rows([*english, *[("pardon", "fr")] * 8, *[("sorry", "de")] * 9, ("sorry please", "")])


def test_check_gives_each_slice_weakest_first(verdict):
    found = verdict.json(f"{CHECK} --by LANG")["slices"]["LANG"]
    assert [(each["value"], each["cases"], each["answers"]["agreed"], each["weaker"]) for each in found] == [
        ("fr", 8, 0, True),
        ("en", 12, 12, False),
        ("de", 9, 9, False),
        ("", 1, 1, False),
    ]
    result = verdict(f"{CHECK} --by lang")
    assert "fr 8 0 of 8 0.0% 0.0% to 32.4% weaker (p = " in " ".join(result.stdout.split())
    assert "(empty)" in result.stdout
    assert "reach no judge: note\n" in result.stderr


def test_diff_tests_each_slice(verdict):
    found = verdict.json(f"{DIFF} --by lang --by split")["slices"]
    assert [(each["value"], each["conclusion"], each["regressions"]) for each in found["lang"]][:2] == [
        ("de", "worse", 9),
        ("", "inconclusive", 0),
    ]
    assert found["lang"][0]["pValue"] == 2 / 2**9
    assert {each["value"]: each["cases"] for each in found["split"]} == {"dev": 15, "test": 15}
    assert "de 9 100.0% 0.0% 0 9 0.0039 worse" in " ".join(verdict(f"{DIFF} --by lang").stdout.split())


def test_a_slice_that_is_worse_fails_no_gate(verdict):
    write_rows([*[("please", "fr")] * 9, *[("sorry", "de")] * 9])
    result = verdict.json(f"{DIFF} --by lang --fail-on worse")
    found = [(each["conclusion"], each["pValue"]) for each in result["slices"]["lang"]]
    assert found == [("worse", 2 * 2 / 2**9), ("better", 2 * 2 / 2**9)]


def test_many_slices_of_mere_noise_raise_no_alarm(verdict):
    rng = random.Random(1)
    write_rows([(rng.choice(["sorry", "please"]), f"lang{number % 80}") for number in range(800)])
    changes = verdict.json(f"{DIFF} --by lang")["slices"]["lang"]
    assert any(each["regressedCases"] >= 9 for each in changes)
    assert {each["conclusion"] for each in changes} == {"inconclusive"}
    assert not any(each["weaker"] for each in verdict.json(f"{CHECK} --by lang")["slices"]["lang"])


def test_two_runs_are_sliced_from_the_file_that_they_remember(verdict):
    first = verdict.json(f"{DIFF} --by lang")
    runs = f"diff --base {first['base']['runId']} --head {first['head']['runId']}"
    assert verdict.json(f"{runs} --by lang")["slices"] == first["slices"]
    Path("cases.csv").unlink()
    assert "is gone" in verdict(f"{runs} --by lang", exit_code=2).stderr
    assert [each["value"] for each in verdict.json(f"{runs} --by label_source")["slices"]["label_source"]] == [
        "unknown"
    ]
    assert len(verdict.json(f"{runs} --by split")["slices"]["split"]) == 2


@pytest.mark.parametrize("command", [CHECK, DIFF])
def test_a_missing_column_names_those_that_exist_before_any_call(verdict, jev, command):
    write_rubric(yes_no("polite"))
    said = verdict(f"{command} --by country", exit_code=2).stderr
    assert "has no column 'country'; use one of: text, polite, Lang, split, note" in said
    assert not jev.requests


def test_a_json_case_is_sliced_by_a_key_a_path_or_a_label(verdict):
    write_cases(
        ("sorry", {"expected": {"polite": "Y"}, "tier": 1, "meta": {"lang": "en"}}),
        ("no", {"expected": {"polite": True}}),
    )
    command = "check -r rubric.json -g cases.jsonl --by tier --by meta.lang --by polite"
    values = {name: [each["value"] for each in found] for name, found in verdict.json(command)["slices"].items()}
    assert values == {"tier": ["", "1"], "meta.lang": ["", "en"], "polite": ["yes"]}
    assert "not used" not in verdict(command).stderr


def test_rare_values_past_the_limit_share_a_slice(verdict, monkeypatch):
    monkeypatch.setattr(slices, "MAX_SLICES", 2)
    found = verdict.json(f"{CHECK} --by lang")["slices"]["lang"]
    assert {each["value"]: each["cases"] for each in found} == {"en": 12, "de": 9, None: 9}


def test_slicing_changes_neither_the_run_nor_its_evidence(verdict):
    plain = verdict.json("run -r rubric.json -d cases.csv")
    assert verdict.json(f"{DIFF} --by lang")["base"]["runId"] == plain["runId"]
    assert verdict.json("run -r rubric.json -d cases.csv")["evidenceHash"] == plain["evidenceHash"]


def test_a_value_stays_text(verdict):
    write_rows([("sorry", "\x1b[2J|<b>@team`")])
    assert "\x1b" not in verdict(f"{CHECK} --by lang").stdout + verdict(f"{DIFF} --by lang").stdout
    assert "\\|<b>@team` `` |" in verdict(f"{DIFF} --by lang --markdown").stdout
