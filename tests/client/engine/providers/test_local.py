"""What the local provider answers, with the real model and with a toy whose answers can be worked out."""

import math
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.local_models import TABLE, require_default_model, write_toy
from verdict_client import evaluate
from verdict_client.engine.calls.retrying import Hopeless, RetryingCall, Stopped
from verdict_client.engine.inputs.exhibits import Exhibit, Image, JudgeInputs
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.providers.local import DEFAULT_MODEL, MAX_TOKENS, local_decider
from verdict_client.engine.providers.protocol import ModelQuestion, Option
from verdict_shared.errors import InvalidInput, NotAllowed, TooLarge
from verdict_shared.rubric.judges import DecisionJudge


def decider(model=None, *, written_here=True, **keys):
    return local_decider(DecisionJudge(provider="local", model=model, **keys), Permissions(written_here))


def question(kind, **descriptions):
    return ModelQuestion("q", kind, "Which?", tuple(Option(*pair) for pair in descriptions.items()))


def texts(*contents):
    return JudgeInputs(
        tuple(
            Exhibit(type="text", label=None, tags=(), text=text, source=f"input {number}")
            for number, text in enumerate(contents, start=1)
        )
    )


def pick(model, asked, text):
    probabilities = model.decide([asked], texts(text), RetryingCall()).answers[0].probabilities
    return asked.options[probabilities.index(max(probabilities))].id


COLOUR = question("choice", red=None, green=None, blue=None)
DESK = question("choice", late_delivery=None, forgotten_password=None, b7="Invoices, charges and refunds")


@pytest.fixture
def real():
    require_default_model()
    return decider()


@pytest.fixture
def toy(tmp_path):
    return decider(write_toy(tmp_path / "toy"))


@pytest.mark.parametrize(
    ("text", "desk"),
    [
        ("My parcel was due on Monday and has still not come.", "late_delivery"),
        ("I cannot sign in to my account.", "forgotten_password"),
        ("You billed me twice, and I want the money back.", "b7"),
    ],
)
def test_the_default_model_routes_by_topic(real, text, desk):
    assert pick(real, DESK, text) == desk


def test_a_decision_names_the_commit_that_answered(real):
    assert real.model == DEFAULT_MODEL
    assert re.fullmatch(f"{DEFAULT_MODEL}@[0-9a-f]{{12}}", real.decide([DESK], texts("Hello"), RetryingCall()).model)


def test_text_beyond_the_real_models_window_counts(real):
    opening = "I cannot sign in to my account. " * 16
    assert pick(real, DESK, opening) == "forgotten_password"
    assert pick(real, DESK, opening + "My parcel is late and has not been delivered. " * 45) == "late_delivery"


@pytest.mark.parametrize("text", ["พัสดุของฉันยังไม่มาถึง", "Order 7: 我的包裹还没有送到，请帮忙查询", "👍"])  # noqa: RUF001
def test_text_that_the_model_has_no_tokens_for_is_not_judged_on_the_rest(real, text):
    with pytest.raises(InvalidInput, match="has no tokens for much of the inputs"):
        pick(real, DESK, text)


def test_a_name_or_an_emoji_that_the_model_lacks_is_no_error(real):
    assert pick(real, DESK, "My parcel for สมชาย is late 😡😡😡 😡 😡") == "late_delivery"


def test_threads_get_the_answers_that_one_caller_gets(real):
    def decide(number):
        return real.decide([DESK], texts(f"Order {number} is {'very ' * number}late"), RetryingCall())

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(decide, range(16))) == list(map(decide, range(16)))


def test_probabilities_are_a_softmax_of_cosines_over_every_token(toy):
    """The text fills six of the toy's windows."""
    [answer] = toy.decide([COLOUR], texts("red " * 20, "green " * 21), RetryingCall()).answers
    weights = [math.exp(cosine / 0.05) for cosine in (20 / 29, 21 / 29, 0)]
    assert answer.probabilities == pytest.approx([weight / sum(weights) for weight in weights], rel=1e-4)


def test_a_request_is_one_call_and_reads_the_inputs_and_each_option_once(toy, monkeypatch):
    toy.decide([question("choice", a="blue blue", b="blue red")], texts("red"), RetryingCall())
    from verdict_client.engine.providers.local.embedder import Embedder

    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, ids, stop: embedded.extend(ids) or embed(self, ids, stop))
    call = RetryingCall()
    for _ in range(2):
        assert len(toy.decide([COLOUR] * 20, texts("red green"), call).answers) == 20
    assert embedded == [[1, 2], [1], [2], [3], [1, 2]]
    assert (call.calls, call.input_tokens) == (2, 4)


def test_an_option_with_no_meaning_fails_only_its_own_question(toy):
    asked = question("choice", **{"red": None, "404": None})
    fault, answer = toy.decide([asked, COLOUR], texts("red"), RetryingCall()).answers
    assert (fault.code, "describe it in `choices`" in fault.message) == ("undescribed_answer", True)
    assert answer.probabilities[0] > 0.99


def test_no_model_is_loaded_for_questions_that_it_cannot_answer(tmp_path):
    call = RetryingCall()
    decision = decider(str(tmp_path)).decide([question("noul", false=None, true=None)], texts("red"), call)
    assert (decision.answers[0].code, call.calls) == ("needs_examples", 0)


def test_too_much_text_names_the_longest_input(toy):
    assert pick(toy, COLOUR, "blue " * MAX_TOKENS) == "blue"
    with pytest.raises(TooLarge, match="shorten input 2"):
        toy.decide([COLOUR], texts("red", "blue " * MAX_TOKENS), RetryingCall())


def test_an_image_or_a_blank_is_refused(toy):
    image = Image(media_type="image/png", content=b"", width=1, height=1)
    photo = Exhibit(type="image", label=None, tags=(), text="", image=image, source="input 1 (cat.png)")
    with pytest.raises(InvalidInput, match=r"cat\.png\) is an image"):
        toy.decide([COLOUR], JudgeInputs((photo,)), RetryingCall())
    with pytest.raises(InvalidInput, match="no text"):
        toy.decide([COLOUR], texts(" \n"), RetryingCall())


def test_an_interrupted_run_stops_reading(toy):
    (call := RetryingCall()).stop.set()
    with pytest.raises(Stopped):
        toy.decide([COLOUR], texts("red"), call)


def test_a_folder_is_known_by_its_contents(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in [("a", TABLE), ("b", TABLE), ("c", TABLE[16:] + TABLE[:16])]:
        write_toy(tmp_path / name / "toy", table=table)
    a, b, c = (decider(f"./{name}/toy").decide([COLOUR], texts("red"), RetryingCall()).model for name in "abc")
    assert re.fullmatch("toy@[0-9a-f]{12}", a)
    assert a == b != c


def test_a_folder_that_was_missing_or_broken_is_tried_again(tmp_path):
    model = decider(str(tmp_path / "toy"))
    with pytest.raises(Hopeless, match=r"needs tokenizer\.json"):
        pick(model, COLOUR, "red")
    write_toy(tmp_path / "toy")
    weights = (tmp_path / "toy/onnx/model.onnx").rename(tmp_path / "toy/model.onnx")
    (broken := weights.parent / "onnx/model.onnx").write_text("not a model")
    with pytest.raises(Hopeless, match="not a sentence-embedding model"):
        pick(model, COLOUR, "red")
    broken.unlink()
    assert pick(model, COLOUR, "red") == "red"


@pytest.mark.parametrize(
    "model",
    ["./toy", "../toy", "/srv/toy", "~/toy", "toy", "a/b/c", "a/..", "a/b@../../c", "a/b@..", r"C:\toy", "a/b\n"],
)
def test_a_fetched_rubric_names_only_hub_models(model):
    with pytest.raises(NotAllowed, match="not written on this machine"):
        decider(model, written_here=False)


def test_a_name_that_is_neither_hub_model_nor_path_says_how_to_write_one():
    with pytest.raises(InvalidInput, match="OWNER/NAME"):
        decider("minilm")


@pytest.mark.parametrize("keys", [{"base_url": "http://127.0.0.1"}, {"api_key_env": "KEY"}, {"options": {"a": 1}}])
def test_settings_that_would_do_nothing_are_refused(keys):
    with pytest.raises(InvalidInput, match="takes no baseUrl"):
        decider(**keys)


def test_it_does_not_pass_off_a_typical_sentence_as_evidence(tmp_path):
    judge = {"type": "decision", "provider": "local", "model": write_toy(tmp_path / "toy")}
    criterion = {"id": "colour", "name": "Colour", "choices": ["red", "green"], "judge": judge, "evidence": "text"}
    rubric = {"name": "R", "fields": [{"key": "text"}], "criteria": [criterion]}
    [result] = evaluate(rubric, "red red\n\nred green").criteria
    assert (result.status, result.evidence.sentence) == ("scored", None)
    assert "cannot pick a sentence" in result.evidence.error
