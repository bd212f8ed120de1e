"""From a service's store to a cases file that `check` reads."""

import json
from pathlib import Path

import msgspec
import pytest

from tests.client.engine.inputs import samples
from tests.client.rubrics import criterion, decision, gives, write_cases, write_rubric, yes_as_written, yes_no
from verdict_client import evaluate, lines
from verdict_client.engine.inputs.reading import read_inputs
from verdict_client.engine.permissions import OWN_INPUTS
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import resolve
from verdict_client.runs.cases import CaseSource, check_cases
from verdict_client.store import evaluations, store_at
from verdict_client.workspace.cases.table_cases import Columns

UNSURE = decision(minConfidence=0.5, onLowConfidence="human")
STORE = ".verdict"


@pytest.fixture
def polite(verdict, jev):
    """The model's probability of a yes is the last word of the text."""
    jev.answer = yes_as_written
    write_rubric(yes_no("polite", UNSURE))


@pytest.fixture
def rated(verdict):
    def evaluate_and_rate(inputs, question="polite", **labels):
        found = evaluate("rubric.json", inputs, store=STORE, keep_inputs=True).id
        for rater, label in labels.items():
            verdict("rate", found, question, label, "--rater", rater)
        return found

    return evaluate_and_rate


@pytest.fixture
def export(verdict):
    def cases_and_notes(options="--rated"):
        result = verdict(f"cases export {options}")
        return [json.loads(line) for line in result.stdout.split("\n") if line], result.stderr

    return cases_and_notes


def texts(cases):
    return [case["inputs"][0]["text"] for case in cases]


def digests_in(path):
    """Of what judges would see, for each case of a file."""
    rubric = resolve(ProjectContext(), "rubric.json").version.rubric
    with check_cases(rubric, CaseSource(Path(path), Columns())) as cases:
        assert cases.warnings == []
        return [cases.load_inputs(each).digest() for each in cases]


@pytest.mark.parametrize("kind", ["folder", "postgresql"])
def test_audited_and_escalated_evaluations_become_cases_that_check_reads(verdict, polite, request, kind):
    place = "reviews" if kind == "folder" else request.getfixturevalue("postgres").new_database()
    audited = evaluate("rubric.json", "sure 0.9", store=place, audit=1, metadata={"trace_id": "4bf9"})
    escalated = evaluate("rubric.json", "unsure 0.6", store=place, keep_inputs=True)
    evaluate("rubric.json", "never rated 0.9", store=place, keep_inputs=True)
    verdict(f"rate {audited.id} polite no --rater ada --comment Curt --store", place)
    verdict(f"rate {escalated.id} polite yes --rater bo --store", place)

    summary = verdict.json("cases export --rated -o gold.jsonl --store", place)
    assert (summary["cases"], summary["labelSources"], summary["leftOut"]) == (2, {"human": 2}, {})
    first, second = map(json.loads, Path("gold.jsonl").read_text().splitlines())
    assert (first["expected"], second["expected"]) == ({"polite": "no"}, {"polite": "yes"})
    [source] = first["provenance"]["evaluations"]
    assert (source["evaluationId"], source["versionId"]) == (audited.id, audited.version_id)
    assert (source["auditShare"], source["metadata"]) == (1, {"trace_id": "4bf9"})
    assert [(each["rater"], each["sampling"], each["comment"]) for each in source["ratings"]] == [
        ("ada", "audited", "Curt")
    ]
    assert second["provenance"]["evaluations"][0]["ratings"][0]["sampling"] == "escalated"

    assert "warning" not in verdict("run -r rubric.json -d gold.jsonl").stderr
    run = verdict.json("run -r rubric.json -d gold.jsonl")
    assert (run["cases"], run["labelled"], run["agreed"], run["labelSources"]) == (2, 1, 0, {"human": 2})
    assert len(verdict.json("cases export --store", place)) == 3


def test_a_judges_answer_is_never_a_label(polite, rated, export):
    rated("sure 0.9")
    [case], notes = export("")
    assert (case.keys(), "Labelled: none" in notes) == ({"id", "inputs", "provenance"}, True)
    assert export("--rated") == ([], "There is no case to export.\n")


def test_disagreed_compares_with_the_models_own_answer_even_where_a_person_replaced_it(polite, rated, export):
    for text, label in {"right 0.9": "yes", "wrong 0.9": "no", "lucky 0.6": "yes", "unlucky 0.6": "no"}.items():
        rated(text, ada=label)
    cases, _ = export("--disagreed")
    assert texts(cases) == ["wrong 0.9", "unlucky 0.6"]
    assert [case["provenance"]["disagreed"] for case in cases] == [["polite"]] * 2


def test_an_outcome_is_a_label_too(verdict, rated, export):
    outcomes = [{"key": "send", "tone": "pass"}, {"key": "block", "tone": "fail"}]
    rules = [{"when": [{"q": "a", "op": "gte", "value": 5}], "then": "send"}]
    write_rubric(criterion("a", gives(1)), outcomes=outcomes, rules=rules, fallback="block")
    rated("right", "outcome", ada="send")
    rated("wrong", "outcome", ada="block")
    assert [case["expected"] for case in export("--disagreed")[0]] == [{"outcome": "block"}]


def test_raters_need_a_majority(polite, rated, export):
    rated("split 0.9", ada="yes", bo="no")
    rated("settled 0.9", ada="yes", bo="no", cy="no")
    [case], notes = export()
    assert (texts([case]), case["expected"]) == (["settled 0.9"], {"polite": "no"})
    assert "Left out 1 evaluation: no answer has a majority" in notes
    assert export("")[0][0]["provenance"]["ratersDisagree"] == ["polite"]


def test_models_are_not_called_human_and_never_outvote_a_person(verdict, polite, rated, export):
    alone, overruled = rated("alone 0.9"), rated("overruled 0.9", ada="yes")
    for found, rater in [(alone, "bot"), (overruled, "bot"), (overruled, "bot2")]:
        verdict(f"rate {found} polite no --rater {rater} --label-source ai_unreviewed")
    labels = [(case["expected"]["polite"], case["labelSource"]) for case in export()[0]]
    assert labels == [("no", "ai_unreviewed"), ("yes", "human")]


def test_equal_inputs_are_one_case_whose_id_stays(polite, rated, export):
    rated("same 0.9", ada="yes")
    [before], _ = export()
    rated("same 0.9", ADA="no")
    for _ in range(7):
        rated("same 0.9")
    [after], notes = export("")
    assert (after["id"], after["expected"]) == (before["id"], {"polite": "no"})
    assert (len(after["provenance"]["evaluations"]), after["provenance"]["moreEvaluations"]) == (7, 2)
    assert "Merged 8 evaluations" in notes


@pytest.mark.parametrize(
    ("fields", "inputs"),
    [
        ([], '{\n  "looks": "like JSON"\n}'),
        ([], " two\r\nlines \u2028 \x1b[2J 日本語 "),
        ([], {"b": [1.0, 1e300, 10**30, None], "a": "é"}),
        ([], [{"type": "text", "text": "x", "tags": ["a", "b"]}, {"type": "json", "data": "y", "label": "a"}]),
        ([], [Path("photo.png"), Path("notes.md")]),
        (["reply", "call"], {"call": {"n": 1}, "reply": " Hi ", "secret": "dropped"}),
        (["type", "url"], {"type": "url", "url": "not fetched", "other": 1}),
        (["photo", "text"], [{"type": "image", "path": "photo.png", "label": "photo"}, {"text": "Hi"}]),
    ],
)
def test_inputs_are_read_back_exactly_as_they_were_judged(verdict, rated, fields, inputs):
    Path("photo.png").write_bytes(samples.picture())
    Path("notes.md").write_text("# Notes")
    write_rubric(criterion("a", {"type": "human"}), fields=[{"key": key} for key in fields])
    judged = read_inputs(inputs, OWN_INPUTS, resolve(ProjectContext(), "rubric.json").version.rubric.fields)
    rated(inputs, "a", ada="2.5")
    Path("photo.png").unlink()
    verdict("cases export --rated -o elsewhere/gold.jsonl")
    assert digests_in("elsewhere/gold.jsonl") == [judged.digest()]
    assert "dropped" not in Path("elsewhere/gold.jsonl").read_text()


def test_what_is_not_whole_is_left_out_with_its_remedy(verdict, polite, export, monkeypatch):
    monkeypatch.setattr(evaluations, "MAX_STORED_CHARS", 8)
    dropped = evaluate("rubric.json", "unsure 0.6", store=STORE).id
    cut, whole = (verdict.json("eval -r rubric.json -i", f"text:{text}")["id"] for text in ("too long 0.9", "ok 0.9"))
    second = lines("rubric.json", "one 0.9\ntwo 0.9", before=True, store=STORE, keep_inputs=True).lines[1]
    for found in (dropped, cut, whole, second.evaluation.id):
        verdict(f"rate {found} polite no --rater ada")
    cases, notes = export()
    assert texts(cases) == ["ok 0.9"]
    assert "Left out 1 evaluation: the inputs were not kept. For later ones, have the service pass keep_inputs" in notes
    assert ("an image, or text past" in notes, "the lines before" in notes) == (True, True)


def test_an_earlier_releases_inputs_are_exported_where_they_are_not_ambiguous(polite, rated, export):
    found = [rated(given, ada="no") for given in ("plain 0.9", {"type": "json", "data": 0.9})]
    store = store_at(STORE)
    for each in found:
        untyped = [msgspec.structs.replace(given, type=None) for given in evaluations.load_inputs(store, each)]
        with store.writing() as connection:
            connection.execute(
                "UPDATE evaluations SET inputs = ? WHERE id = ?", [msgspec.msgpack.encode(untyped), each]
            )
    cases, notes = export()
    assert (texts(cases), "1 evaluation: an earlier release" in notes) == (["plain 0.9"], True)


def test_a_runs_rated_cases_get_their_text_from_its_file(verdict, polite, export):
    Path("data").mkdir()
    Path("data/note.txt").write_text("from a file 0.9")
    filed = ("filed", {"inputs": [{"type": "file", "path": "note.txt"}]})
    write_cases("sure 0.9", "unsure 0.6", "unrated 0.9", filed, path="data/cases.jsonl")
    run = verdict.json("run -r rubric.json -d data/cases.jsonl")["runId"]
    for case in ("sure 0.9", "unsure 0.6", "filed"):
        verdict("rate", run, "polite", "no", "--rater", "ada", "--case", case)
    verdict("cases export -o gold.jsonl")
    original = digests_in("data/cases.jsonl")
    assert sorted(digests_in("gold.jsonl")) == sorted(original[:2] + original[3:])
    sources = [case["provenance"]["evaluations"][0] for case in export()[0]]
    assert {(each["runId"], each["case"]) for each in sources} == {
        (run, "sure 0.9"),
        (run, "unsure 0.6"),
        (run, "filed"),
    }

    write_cases("sure 0.9", path="data/cases.jsonl")
    cases, notes = export()
    assert (texts(cases), "2 evaluations: the run's file no longer has" in notes) == (["sure 0.9"], True)


def test_one_file_is_for_one_rubric(verdict, rated, export):
    for name in ("First", "Second"):
        write_rubric(criterion("a", gives(1)), name=name)
        rated(name, "a", ada="3")
    assert "Give --rubric: 'First', 'Second'" in verdict("cases export", exit_code=2).stderr
    assert (texts(export("-r First")[0]), texts(export("-r rubric.json")[0])) == (["First"], ["Second"])
    assert "did you mean 'First'" in verdict("cases export -r Frist", exit_code=2).stderr


def test_a_rating_that_the_newest_version_would_misread_is_left_out(rated, export):
    for top in (10, 100):
        write_rubric(criterion("a", gives(1), scale={"type": "numeric", "min": 0, "max": top}))
        rated(f"out of {top}", "a", ada="9")
    cases, notes = export()
    assert (texts(cases), "an answer that this version does not offer" in notes) == (["out of 100"], True)


def test_a_file_is_never_overwritten_by_accident(verdict, polite, rated):
    rated("sure 0.9", ada="yes")
    Path("gold.jsonl").write_text("precious")
    assert "--force" in verdict("cases export -o gold.jsonl", exit_code=2).stderr
    assert "was not written" in verdict("cases export --disagreed -o gold.jsonl --force", exit_code=1).stdout
    assert Path("gold.jsonl").read_text() == "precious"
    assert "name the file gold.jsonl" in verdict("cases export -o gold.csv", exit_code=2).stderr
    verdict("cases export -o gold.jsonl --force")
    assert Path("gold.jsonl").read_text() == verdict("cases export").stdout


def test_a_tenant_exports_only_its_own(verdict, polite, rated, export):
    rated("sure 0.9", ada="yes")
    verdict("serve key create --tenant other --name theirs")
    assert (len(export("--tenant default")[0]), export("--tenant other")[0]) == (1, [])
