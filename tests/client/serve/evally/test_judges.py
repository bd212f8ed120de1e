"""Running a judge, its lines, specs, templates and the quick eval."""

import copy
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.client.serve.api import on_both_stores, unwritable
from tests.client.serve.evally.shapes import (
    DAMAGED,
    NOTE,
    SPEC,
    check_cost,
    check_result,
    check_run,
    error,
    is_text,
    ok,
    run,
    steer,
)
from tests.support.serve import Serve


def try_spec(caller, given=NOTE, spec=SPEC):
    return caller.post("/api/v1/judges/test", json={"spec": spec, "input": given})


def with_fields(*keys, **more):
    optional = [{"key": key, "required": False} for key in keys]
    return SPEC | {"fields": [*SPEC["fields"], *optional]} | more


def lines(caller, slug="draft-sentence-check", **body):
    return caller.post(f"/api/v1/judges/{slug}/lines", json=body)


def sent(model):
    return json.dumps([request.body["state"] for request in model.requests])


def test_a_template_runs_in_one_call_and_gives_every_field(caller, model):
    sample = caller.read("/api/v1/templates/hallucination-detector")["samples"][0]
    steer(model, unsupported=[0.02, 0.98], contradiction=[0.1, 0.9])
    reply = ok(run(caller, "hallucination-detector", sample))
    check_run(reply)
    assert (reply["verdict"], reply["tone"], reply["needs_review"]) == ("hallucinated", "fail", False)
    assert (reply["score"], reply["model"], len(model.requests)) == (None, model.model, 1)
    assert {"unsupported", "numbers", "entities", "contradiction"} <= set(reply["answers"])
    assert reply["answers"]["unsupported"]["value"] == 0.98
    assert reply["answers"]["unsupported"]["evidence"]["text"] in " ".join(sample.values())
    assert reply["judge"].items() >= {"slug": "hallucination-detector", "version": None, "template": True}.items()


def test_a_spec_gives_each_type_of_answer_and_is_not_saved(caller, model):
    steer(model, **DAMAGED)
    reply = ok(try_spec(caller))
    check_run(reply)
    assert [reply[key] for key in ("verdict", "label", "rule", "score")] == ["claim", "Open a claim", 1, None]
    damaged, place, detail = reply["answers"].values()
    assert (damaged["value"], damaged["evidence"]["text"] in NOTE) == (0.9, True)
    assert (place["choice"], place["probabilities"]) == ("door", {"door": 0.7, "locker": 0.2, "other": 0.1})
    assert (detail["value"], detail["max"], detail["level"]) == (2.5, 3, {"index": 3, "text": "Exact"})
    assert reply["judge"].items() >= {"slug": None, "version": None, "template": False}.items()
    assert [each["name"] for each in caller.read("/v1/rubrics")["items"]] == ["reply"]


def test_the_fallback_has_no_rule_and_a_verdict_for_review_waits_in_the_inbox(caller, model):
    steer(model, **DAMAGED | {"damaged": [0.9, 0.1]})
    assert ok(try_spec(caller)).items() >= {"verdict": "close", "rule": None, "needs_review": False}.items()
    steer(model, detail=[0.9, 0.1, 0, 0])
    held = ok(try_spec(caller))
    assert (held["verdict"], held["rule"], held["needs_review"]) == ("look", 0, True)
    assert [each["evaluationId"] for each in caller.read("/v1/inbox")["items"]] == [held["evaluation_id"]]


def test_a_rubric_without_outcomes_passes_or_fails_with_a_score_from_0_to_1(caller):
    results = [ok(run(caller, "reply", text)) for text in ("Sorry, here is a refund", "Sorry", "No")]
    assert [(each["verdict"], each["score"]) for each in results] == [("pass", 1), ("fail", 0.5), ("fail", 0)]
    assert results[0]["judge"].items() >= {"slug": "reply", "name": "Reply", "version": 1, "template": False}.items()


def test_values_are_trimmed_and_unknown_keys_are_neither_sent_nor_counted(caller, model):
    given = {"note": f" \n{'a' * 20_000}\t ", "secret": "hush", "huge": "b" * 60_000, "type": "url", "url": "x"}
    reply = caller.post("/api/v1/judges/test", json={"spec": SPEC, "input": given, "unheard_of": 1})
    assert json.loads(sent(model)) == [{"note": "a" * 20_000}]
    assert "hush" not in json.dumps(caller.read(f"/v1/evaluations/{ok(reply)['evaluation_id']}"))
    ok(try_spec(caller, {"note": "é" + "a" * 15_999, "b": "b" * 16_000, "c": "c" * 16_000}, with_fields("b", "c")))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"note": "a" * 20_001}, "20,000"),
        ({"note": "a", "b": ["b" * 20_000]}, "20,000"),
        ({"note": "a" * 16_001, "b": "b" * 16_000, "c": "c" * 16_000}, "48,000"),
        ({"note": " \n", "b": "b"}, "'note' is missing or empty"),
        ({}, "'note' is missing or empty"),
        ("plain", "note, b, c"),
        (["a"], "input"),
        (None, "input"),
    ],
)
def test_bad_input_is_refused_before_the_model_is_asked(caller, model, given, words):
    assert words in error(try_spec(caller, given, with_fields("b", "c")), 400)["error"]
    assert not model.requests


@on_both_stores
def test_ids_are_unique_across_workers_and_lead_to_what_was_stored(serve, caller, model):
    decide = {"state": "a", "questions": {"late": {"type": "noul", "instructions": "Is it late?"}}}
    with Serve(serve.folder, store=serve.place) as second, second.caller(caller.key) as other:
        with ThreadPoolExecutor(6) as pool:
            replies = list(pool.map(lambda each: ok(run(each, "reply", "Sorry")), [caller, other] * 6))
        decision = ok(caller.post("/api/v1/decide", json=decide))
        stored = {each["id"]: each["evaluation_id"] for each in replies} | {decision["id"]: decision["decision_id"]}
        assert (len(stored), {each["judge"]["version"] for each in replies}) == (13, {1})
        assert {each: other.read(other.read(f"/api/v1/runs/{each}")["url"])["id"] for each in stored} == stored
    with serve.caller(serve.new_key()) as stranger:
        error(stranger.get(f"/api/v1/runs/{decision['id']}"), 404)


def test_a_paid_answer_is_given_without_an_id_if_the_store_fails(serve, caller, model):
    steer(model, **DAMAGED)
    ok(try_spec(caller))
    breaking = unwritable(serve, caller)
    model.before = lambda request: breaking.__enter__()
    reply = ok(try_spec(caller))
    breaking.__exit__(None, None, None)
    assert (reply["id"], reply["verdict"]) == (None, "claim")


def test_an_invalid_spec_has_issues_with_paths_and_messages(caller, model):
    spec = copy.deepcopy(SPEC)
    spec["questions"][0]["evidence"], spec["rules"][1]["then"] = "memo", "shred"
    for route in ("test", "check"):
        issues = error(caller.post(f"/api/v1/judges/{route}", json={"spec": spec, "input": "a"}), 400)["issues"]
        assert {each["path"] for each in issues} == {"questions[0].evidence", "rules[1].then"}
        assert all(is_text(each["message"]) for each in issues)
    for other in ([], "text", None, {}, SPEC | {"v": 2}, SPEC | {"x-verdict": {"nonsense": 1}}):
        assert error(try_spec(caller, spec=other), 400)["issues"]
    assert not model.requests


def test_a_spec_cannot_choose_where_a_key_goes(caller, model, inside):
    judge = {"type": "decision", "provider": "typesafe", "baseUrl": inside.url}
    spec = SPEC | {"x-verdict": {"defaultJudge": judge}}
    error(try_spec(caller, spec=spec), 403)
    error(caller.post("/api/v1/judges/check", json={"spec": spec, "semantic": True}), 403)
    assert not inside.requests


def test_the_structural_checks_are_free_and_the_semantic_ones_ask_the_model(caller, model):
    questions = [
        {"type": "choice", "key": "a", "ask": "Which van took `note`?", "options": ["red", "blue"]},
        {"type": "yes_no", "key": "b", "ask": "How good is `note`?"},
        {"type": "yes_no", "key": "c", "ask": "Is `note` signed? Is it dated?"},
        {"type": "yes_no", "key": "d", "ask": "Does `notes` name a street?"},
        {"type": "score", "key": "e", "ask": "How long is `note`?", "levels": ["1", "2", "3"]},
    ]
    reply = ok(
        caller.post("/api/v1/judges/check", json={"spec": {"v": 1, "fields": SPEC["fields"], "questions": questions}})
    )
    rules = ["no-none-option", "rating-as-yes-no", "two-questions", "unknown-field", "bare-levels"]
    assert [(each["path"][:12], each["rule"]) for each in reply["issues"]] == [
        (f"questions[{index}]", rule) for index, rule in enumerate(rules)
    ]
    assert (reply["ok"], reply["judgments"], model.requests) == (False, 0, [])

    model.answer = lambda state, key, question: [0.1, 0.9] if key == "question_3.vague-question" else [0.9, 0.1]
    reply = ok(caller.post("/api/v1/judges/check", json={"spec": SPEC, "semantic": True}))
    [issue] = reply["issues"]
    assert (issue["path"], issue["probability"], reply["judgments"]) == ("questions[2].ask", 0.9, 3)


def test_every_template_is_listed_without_a_key_and_its_spec_judges_as_it_does(serve, caller, model):
    with serve.caller() as stranger:
        listed = stranger.read("/api/v1/templates")["templates"]
        described = [stranger.read(f"/api/v1/templates/{each['slug']}") for each in listed]
        error(stranger.get("/api/v1/templates/nothing"), 404)
    assert {"hallucination-detector", "tool-call-firewall", "audience-reaction"} <= {each["slug"] for each in listed}
    for summary, template in zip(listed, described, strict=True):
        assert summary.items() <= template.items()
        assert (summary["fields"], summary["verdicts"]) == (template["spec"]["fields"], template["spec"]["outcomes"])
        model.requests.clear()
        sample = template["samples"][0]
        by_slug, by_spec = ok(run(caller, summary["slug"], sample)), ok(try_spec(caller, sample, template["spec"]))
        check_run(by_slug)
        assert model.requests[0].body == model.requests[1].body, summary["slug"]
        for key in ("outcome", "label", "rule", "score", "answers"):
            assert by_slug[key] == by_spec[key], summary["slug"]


def test_an_edit_to_a_templates_spec_takes_effect(caller, model):
    template = caller.read("/api/v1/templates/rag-answer")
    quality = template["spec"]["questions"][-1]
    quality["ask"], quality["levels"] = "How brisk is `answer`?", ["Slow", "Brisk"]
    template["spec"]["rules"] = []
    assert ok(try_spec(caller, template["samples"][0], template["spec"]))["answers"]["quality"]["max"] == 1
    assert "How brisk" in model.requests[0].body["questions"]["quality"]["instructions"]


def test_each_sentence_of_a_paragraph_is_one_judgment(caller, model):
    context = {"goal": "Sell bicycles", "sources": "We opened in May.", "unknown": "hush"}
    reply = ok(lines(caller, text="We opened in May. Come and see!", field="sentence", context=context))
    assert [(each["index"], each["text"]) for each in reply["lines"]] == [
        (0, "We opened in May."),
        (1, "Come and see!"),
    ]
    for line in reply["lines"]:
        check_result(line)
    check_cost(reply)
    assert (reply["judgments"], len(model.requests), reply["judge"]["template"]) == (2, 2, True)
    assert (sent(model).count("Sell bicycles"), "hush" in sent(model)) == (2, False)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"text": "One. Two.\r\n\r\n Three \n"}, {0: "One. Two.", 1: "Three"}),
        ({"lines": ["One. Two."]}, {0: "One. Two."}),
        ({"lines": ["One\nand on", " ", "Three"]}, {0: "One\nand on", 2: "Three"}),
        ({"lines": ["One\r\nand\ron", "Two"]}, {0: "One\r\nand\ron", 1: "Two"}),
        ({"lines": ["a"] * 60}, dict.fromkeys(range(60), "a")),
    ],
)
def test_lines_are_judged_as_they_are_given(caller, body, expected):
    assert {each["index"]: each["text"] for each in ok(lines(caller, "reply", **body))["lines"]} == expected


def test_the_field_that_before_names_gets_the_three_lines_before(caller, model):
    ok(lines(caller, lines=list("abcde"), before="sources", context={"goal": "Spell"}))
    given = {each["sentence"]: each.get("sources") for each in json.loads(sent(model))}
    assert given == {"a": None, "b": "a", "c": "a\nb", "d": "a\nb\nc", "e": "b\nc\nd"}


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"text": " "},
        {"text": "a", "lines": ["a"]},
        {"lines": ["a"] * 61},
        {"text": "a\n" * 61},
        {"lines": ["a", "b" * 20_001]},
        {"lines": ["a"], "field": "nothing"},
        {"lines": ["a"], "before": "nothing"},
        {"lines": ["a"], "before": "sentence"},
    ],
)
def test_bad_lines_are_refused_before_the_model_is_asked(caller, model, body):
    assert "lines" not in error(lines(caller, context={"goal": "Spell"}, **body), 400)
    assert not model.requests


def test_one_failed_line_fails_the_call(caller, model):
    model.before = lambda request: (400, {}, {}) if "second" in json.dumps(request.body["state"]) else None
    assert "lines" not in error(lines(caller, lines=["first", "second"], context={"goal": "Count"}), 502)


@pytest.mark.parametrize("given", [{}, {"context": "It shuts at six."}, {"context": "At six.", "question": "When?"}])
def test_the_quick_eval_runs_four_checks(caller, model, given):
    good = {"grounded": [0, 1], "answers": [0, 1], "safe": [0, 1], "quality": [0, 0, 0, 1]}
    for overall, change in (("pass", {}), ("flag", {"answers": [1, 0]}), ("fail", {"safe": [1, 0]})):
        steer(model, **good | change)
        reply = ok(caller.post("/api/judge", json={"output": "We shut at six.", **given}))
        check_run(reply)
        assert (reply["overall"], list(reply["checks"])) == (overall, list(good))
    asked = json.dumps(model.requests[0].body["questions"]["grounded"])
    assert ("passages" in asked) == ("context" in given)
    assert error(caller.post("/api/judge", json={"output": " ", **given}), 400)["overall"] == "fail"
