"""A rating that an evaluation does not wait for is a label, and changes nothing."""

import pytest

from tests.client.rubrics import criterion, decision, gives, write_cases, write_rubric, yes_as_written, yes_no
from verdict_client import evaluate, load_evaluation
from verdict_client.review.own_ratings import load_own_ratings
from verdict_client.review.rating_forms import rating_form_for
from verdict_client.store import evaluations, schema, store_at

UNSURE = decision(minConfidence=0.5, onLowConfidence="human")


@pytest.fixture(autouse=True)
def polite(verdict, jev):
    jev.answer = yes_as_written
    write_rubric(yes_no("polite", UNSURE), aggregation={"passThreshold": 50})


def own(rater, place=".verdict"):
    page = load_own_ratings(store_at(place), rater, 50)
    return [(each.criterion, each.answer, each.sampling) for ratings in page.items for each in ratings]


def test_a_label_leaves_the_result_as_it_was_and_can_be_corrected(verdict):
    result = evaluate("rubric.json", "sure 0.9", store=".verdict")
    assert "saved as a label" in verdict(f"rate {result.id} polite no --rater ada").stdout
    assert (load_evaluation(result.id, store=".verdict"), own("Ada")) == (result, [("polite", "no", "chosen")])
    form = rating_form_for(store_at(".verdict"), result.id, "polite", "ada")
    assert (form.label_only, form.own_answer) == (True, "no")
    verdict(f"rate {result.id} polite yes --rater ADA")
    assert (own("ada"), own("bo"), verdict.json("inbox")) == ([("polite", "yes", "chosen")], [], [])


def test_a_second_opinion_is_a_label_only_when_the_rater_says_so(verdict):
    found = evaluate("rubric.json", "unsure 0.6", store=".verdict").id
    assert verdict.json(f"rate {found} polite no --rater bo --label-only")["status"] == "pending_human"
    settled = verdict.json(f"rate {found} polite yes --rater ada")
    assert "--label-only" in verdict(f"rate {found} polite no --rater cy", exit_code=3).stderr
    assert verdict.json(f"rate {found} polite no --rater cy --label-only") == settled
    assert verdict.json(f"rate {found} polite yes --rater cy") == settled
    assert own("cy") == [("polite", "yes", "chosen")]


def test_a_check_can_be_rated_even_if_a_criterion_has_its_id(verdict):
    write_rubric(yes_no("safe"), checks=[{"id": "safe", "question": "Is it safe?"}])
    found = evaluate("rubric.json", "sure 0.9", store=".verdict").id
    verdict(f"rate {found} safe yes --rater ada")
    verdict(f"rate {found} check:safe no --rater ada")
    assert own("ada") == [("check:safe", "no", "chosen"), ("safe", "yes", "chosen")]
    figures = verdict.json("calibrate rubric.json")["criteria"]
    assert {each["kind"]: each["agreed"] for each in figures} == {"check": 0, "criterion": 1}


def test_a_case_of_a_run_is_rated_by_its_id(verdict):
    write_cases("sure 0.9", ("labelled 0.6", {"expected": {"polite": "yes"}}))
    run = verdict.json("run -r rubric.json -d cases.jsonl")["runId"]
    assert "has no case 'nope'" in verdict(f"rate {run} polite no --rater ada --case nope", exit_code=2).stderr
    assert "--case" in verdict(f"rate {run} polite no --rater ada", exit_code=2).stderr
    for case in ("sure 0.9", "labelled 0.6"):
        verdict(f"rate {run} polite no --rater ada --label-only --case", case)
    assert (len(own("ada")), verdict.json("inbox")) == (2, [])
    rows = [(row["case"], row["judge"], row["answer"]) for row in verdict.json("export", run) if row["rater"]]
    assert rows == [("sure 0.9", "label", "no"), ("labelled 0.6", "label", "no")]


def test_a_runs_export_lists_labels_of_checks_and_outcomes(verdict):
    keys = {"checks": [{"id": "safe", "question": "Is it safe?"}], "outcomes": [{"key": "send", "tone": "pass"}]}
    write_rubric(yes_no("polite"), fallback="send", **keys)
    write_cases("0.9")
    run = verdict.json("run -r rubric.json -d cases.jsonl")["runId"]
    for rating in ("safe no", "outcome send"):
        verdict(f"rate {run} {rating} --rater ada --case 0.9")
    rows = [(row["kind"], row["question"], row["answer"]) for row in verdict.json("export", run) if row["rater"]]
    assert rows == [("check", "safe", "no"), ("outcome", "outcome", "send")]


def test_a_label_outlasts_a_later_run_that_sends_its_case_to_the_inbox(verdict, jev):
    write_cases("case 0.9")
    run = verdict.json("run -r rubric.json -d cases.jsonl")["runId"]
    verdict(f"rate {run} polite no --rater ada --case", "case 0.9")
    jev.answer = lambda state, key, question: [0.4, 0.6]
    verdict("run -r rubric.json -d cases.jsonl --rerun")
    assert (len(verdict.json("inbox")), own("ada")) == (1, [("polite", "no", "chosen")])


@pytest.mark.parametrize("kind", ["folder", "postgresql"])
def test_an_upgrade_finds_the_ratings_that_a_store_has(verdict, request, kind):
    place = "reviews" if kind == "folder" else request.getfixturevalue("postgres").new_database()
    write_rubric(criterion("a", {"type": "human"}), criterion("b", gives(1)))
    found, _ = (evaluate("rubric.json", text, store=place).id for text in ("rated", "unrated"))
    verdict(f"rate {found} a 4 --rater ada --store", place)
    store = store_at(place)
    [fill] = (each for each in schema.STEPS[2] if each.startswith("INSERT INTO rated"))
    with store.connect() as connection:
        connection.execute("DELETE FROM rated")
        getattr(connection, "connection", connection).execute(fill.format_map(store.column_types))
        assert [row[0] for row in connection.execute("SELECT evaluation_id FROM rated")] == [found]
    assert [stored.evaluation.id for _, stored in evaluations.rated(store)] == [found]
