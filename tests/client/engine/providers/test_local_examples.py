"""The local model learns from examples: through a rubric, with the real model, and on vectors with known classes."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.support.local_models import require_default_model, write_toy
from verdict_client import evaluate
from verdict_client.engine.calls.retrying import Stopped
from verdict_client.engine.providers.local import classifier
from verdict_client.engine.providers.local.answers import KnownAnswer
from verdict_client.engine.providers.local.classifier import LearnedClassifier, NearestMeaning
from verdict_client.engine.providers.local.embedder import Embedder
from verdict_client.engine.providers.local.model import LocalModel
from verdict_client.engine.providers.local.sources import ModelFolder
from verdict_client.runs.results import load_scored_cases
from verdict_client.runs.storage import load_summary
from verdict_client.store import store_at

YES_NO = {"scale": {"type": "binary"}, "anchors": {"yes": "red", "no": "green"}}
LEVELS = {"scale": {"type": "ordinal", "labels": ["red", "green", "blue"]}}
DESKS = {
    "1": ["You charged my card twice", "Where is my invoice?", "The amount on my bill is wrong", "Refund this fee"],
    "2": ["My parcel has not come", "When is my delivery?", "The courier lost my package", "Track my shipment"],
    "3": ["I forgot my password", "I cannot sign in", "My account is locked", "The login code never arrives"],
}


@pytest.fixture
def toy(tmp_path):
    return write_toy(tmp_path / "toy")


def rubric(model, **criterion):
    judge = {"type": "decision", "provider": "local"} | ({"model": model} if model else {})
    return {"name": "R", "defaultJudge": judge, "criteria": [{"id": "q", "name": "Q", **criterion}]}


def answer(model, text, **criterion):
    return evaluate(rubric(model, **criterion), text).criteria[0]


@pytest.mark.parametrize(
    "criterion",
    [YES_NO, YES_NO | {"examples": {"yes": ["red"]}}, LEVELS, LEVELS | {"examples": {"red": ["red", "red red"]}}],
)
def test_a_yes_no_or_score_question_without_examples_is_an_error_that_names_the_remedy(verdict, toy, criterion):
    result = answer(toy, "red", **criterion)
    assert (result.status, result.score) == ("error", None)
    assert "`verdict rubric examples`" in result.error

    Path("r.yaml").write_text(yaml.safe_dump(rubric(toy, **criterion)))
    assert f"r.yaml: q: {result.error}" in " ".join(verdict("rubric validate r.yaml").stderr.split())


def test_the_examples_decide_and_not_the_descriptions(toy):
    swapped = {"examples": {"yes": ["green", "green green blue"], "no": ["red", "red red blue"]}}
    assert [answer(toy, text, **YES_NO, **swapped).score for text in ("green green", "red red")] == [1, 0]


def test_a_check_and_a_score_learn_too(toy):
    examples = {
        "red": [f"{'blue ' * n}green" for n in range(5, 12)],
        "blue": [f"{'red ' * n}green" for n in range(5, 12)],
    }
    assert [answer(toy, text, **LEVELS, examples=examples).label for text in ("blue", "red")] == ["red", "blue"]

    check = {"id": "c", "question": "Is it calm?", "examples": {"yes": examples["red"], "no": examples["blue"]}}
    checked = rubric(toy, choices=["red", "blue"]) | {"checks": [check]}
    assert [evaluate(checked, text).checks[0].probability > 0.5 for text in ("blue", "red")] == [True, False]


def test_the_real_model_learns_options_with_no_meaning_and_doubts_what_is_like_none():
    require_default_model()
    asked = {"choices": list(DESKS), "examples": DESKS}
    familiar = [answer(None, text, **asked) for text in ("I was billed twice", "Where is my package?", "Can't log in")]
    strange = [answer(None, text, **asked) for text in ("Jupiter has many moons", "Simmer the onions in butter")]
    assert [each.choice for each in familiar] == ["1", "2", "3"]
    assert min(each.confidence for each in familiar) > 0.6
    assert max(each.confidence for each in strange) < 0.1


@pytest.mark.parametrize("threshold", [0.1, 0.5, 0.9])
def test_an_unfamiliar_input_is_handed_on_whatever_the_threshold(threshold):
    require_default_model()
    asked = rubric(None, scale={"type": "binary"}, threshold=threshold, examples={"yes": DESKS["1"], "no": DESKS["2"]})
    asked["defaultJudge"] |= {"minConfidence": 0.2, "onLowConfidence": "human"}
    result = evaluate(asked, "Jupiter has many moons", on_pending=lambda _: None)
    assert result.criteria[0].confidence < 0.05
    assert [wait.reason for wait in result.waiting] == ["low_confidence"]


def test_a_score_is_the_likeliest_level_unless_the_input_is_unfamiliar():
    require_default_model()
    asked = {"scale": {"type": "numeric", "min": 1, "max": 5}, "examples": {"1": DESKS["1"], "5": DESKS["2"]}}
    billed, parcel, strange = (
        answer(None, text, **asked) for text in ("I was billed twice", "Where is my package?", "Jupiter has many moons")
    )
    assert (billed.score, billed.unsnapped, parcel.score) == (1, 1, 5)
    assert strange.score == pytest.approx(3, abs=0.1)


def test_questions_without_examples_are_explained_once(verdict, toy):
    asked = rubric(toy) | {"criteria": [{"id": name, "name": name, **YES_NO} for name in "abc"]}
    Path("r.yaml").write_text(yaml.safe_dump(asked))
    [warning] = [line for line in verdict("rubric validate r.yaml").stderr.splitlines() if "needs examples" in line]
    assert "a, b, c: " in warning
    table = verdict("eval -r r.yaml -i text:red", exit_code=1).stdout
    assert (table.count("needs examples"), table.count("error: the same as for a")) == (1, 2)


def test_questions_are_remembered_by_their_size_and_not_their_number(toy, monkeypatch):
    model, stop = LocalModel(ModelFolder(Path(toy)).fetch()), threading.Event()
    questions = [(KnownAnswer("", ("red",)), KnownAnswer("", (f"green {number}",))) for number in range(500)]
    learned = [model.learn(each, stop) for each in questions]
    assert all(model.learn(each, stop) is first for each, first in zip(questions, learned, strict=True))

    monkeypatch.setattr("verdict_client.engine.providers.local.model._REMEMBERED_BYTES", 10_000)
    model.learn((KnownAnswer("red", ()), KnownAnswer("blue", ())), stop)
    assert model.learn(questions[-1], stop) is learned[-1]
    assert model.learn(questions[0], stop) is not learned[0]


def test_a_text_has_one_vector_whatever_it_is_read_with():
    embedder, stop = LocalModel(require_default_model()).embedder, threading.Event()
    tokens = [embedder.tokenize(text) for texts in DESKS.values() for text in texts]
    alone = np.concatenate([embedder.embed([each], stop) for each in tokens])
    assert np.array_equal(embedder.embed(tokens, stop), alone)


def test_threads_learn_a_question_once_and_an_interrupted_lesson_is_taken_again(monkeypatch):
    model, stop = LocalModel(require_default_model()), threading.Event()
    answers = tuple(KnownAnswer("", tuple(texts)) for texts in DESKS.values())
    [vector] = model.embedder.embed([model.embedder.tokenize("I was billed twice")], stop)
    (stopped := threading.Event()).set()
    with pytest.raises(Stopped):
        model.weigh(vector, answers, stopped)

    lessons, embed = [], model.embedder.embed
    monkeypatch.setattr(model.embedder, "embed", lambda texts, stop: lessons.append(texts) or embed(texts, stop))
    with ThreadPoolExecutor(8) as threads:
        [given] = set(threads.map(lambda _: model.weigh(vector, answers, stop), range(16)))
    assert len(lessons) == 1
    assert given == LocalModel(require_default_model()).weigh(vector, answers, stop)


def test_a_run_reads_its_cases_in_batches_and_answers_as_eval_does(verdict, toy, monkeypatch):
    texts = [" ".join(words) for words in itertools.product(["red", "green", "blue"], repeat=4)]
    asked = rubric(toy, choices=["red", "green", "blue"], examples={"red": ["red green"], "blue": ["blue green"]})
    Path("r.yaml").write_text(yaml.safe_dump(asked))
    Path("cases.csv").write_text("\n".join(["id,text", *(f"{text},{text}" for text in texts)]))
    batches, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda *arguments: batches.append(len(arguments[1])) or embed(*arguments))

    run = verdict.json("run -r r.yaml -d cases.csv")
    assert (run["calls"], sum(batches) - len(texts)) == (len(texts), 5), "two examples and three names, once"
    assert len(batches) < 10
    store = store_at(".verdict")
    scored = load_scored_cases(store, load_summary(store, run["runId"]))
    in_run = {case.id: result.criteria[0].probabilities for case, result in scored}
    assert in_run == {text: evaluate(asked, text).criteria[0].probabilities for text in texts}


class Topics:
    """Texts of 20 overlapping topics, as unit vectors. All share a style, which the topics' names lack."""

    COUNT = 20

    def __init__(self):
        self._random = np.random.default_rng(1)
        self._centres, self._style = self._random.normal(size=(self.COUNT, 48)), self._random.normal(size=48)
        self.meanings = self.unit(self._centres + 0.5 * self._random.normal(size=self._centres.shape))

    @staticmethod
    def unit(vectors):
        return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)

    def texts(self, counts):
        labels = np.repeat(np.arange(self.COUNT), counts)
        noise = 1.7 * self._random.normal(size=(len(labels), 48))
        return self.unit(self._centres[labels] + 2 * self._style + noise), labels

    def learn(self, vectors, labels):
        return LearnedClassifier(
            np.concatenate([vectors, self.meanings]),
            [*labels, *range(self.COUNT)],
            examples=len(labels),
            answers=self.COUNT,
        )


def judged(model, vectors, labels):
    """Whether each answer is right, and its probability."""
    shares = np.array([model.weigh(vector).probabilities for vector in vectors])
    assert shares.sum(axis=1) == pytest.approx(1)
    return shares.argmax(axis=1) == labels, shares.max(axis=1)


def calibration_error(right, probability):
    buckets = np.minimum(probability * 10, 9).astype(int)
    return np.abs(np.bincount(buckets, probability - right)).sum() / len(right)


def test_probabilities_are_calibrated_on_the_examples_alone():
    topics = Topics()
    right, probability = judged(topics.learn(*topics.texts(20)), *topics.texts(100))
    assert 0.6 < right.mean() < 0.95, "the topics must overlap for this to mean anything"
    assert calibration_error(right, probability) < 0.05


@pytest.mark.parametrize("landmarks", [3_000, 500])
@pytest.mark.parametrize("copied", [200, 160])
def test_near_copies_of_examples_leave_the_probabilities_calibrated(monkeypatch, copied, landmarks):
    monkeypatch.setattr(classifier, "MAX_LANDMARKS", landmarks)
    topics, random = Topics(), np.random.default_rng(2)
    vectors, labels = topics.texts(10)
    rows = np.sort([*range(200), *np.tile(random.permutation(200)[:copied], 4)])
    copies = topics.unit(vectors[rows] + random.normal(scale=0.015, size=(len(rows), 48)))
    assert calibration_error(*judged(topics.learn(copies, labels[rows]), *topics.texts(100))) < 0.07


def test_an_answer_with_nearly_all_the_examples_is_not_given_with_confidence():
    topics = Topics()
    vectors, labels = topics.texts([100, 2] + [0] * 18)
    model = LearnedClassifier(vectors, labels, examples=102, answers=2)
    right, probability = judged(model, *topics.texts([0, 100] + [0] * 18))
    assert right.mean() < 0.5, "the rare answer must be missed for this to mean anything"
    assert probability[~right].mean() < 0.75


def test_examples_that_tell_nothing_apart_give_no_confidence():
    vectors, _ = Topics().texts(10)
    model = LearnedClassifier(vectors[:100], [0, 1] * 50, examples=100, answers=2)
    assert max(max(model.weigh(vector).probabilities) for vector in vectors[100:]) < 0.6


def test_examples_of_some_options_do_not_starve_the_others():
    topics = Topics()
    cases = topics.texts(50)
    by_name, _ = judged(NearestMeaning(topics.meanings), *cases)
    learned, _ = judged(topics.learn(*topics.texts([10] * 4 + [0] * 16)), *cases)
    assert learned.mean() > by_name.mean() - 0.03


def test_more_examples_than_landmarks_are_all_learned_from(monkeypatch):
    topics = Topics()
    (vectors, labels), cases = topics.texts(60), topics.texts(100)
    whole, _ = judged(topics.learn(vectors, labels), *cases)
    only_landmarks, _ = judged(topics.learn(vectors[::12], labels[::12]), *cases)
    monkeypatch.setattr(classifier, "MAX_LANDMARKS", 100)
    right, probability = judged(topics.learn(vectors, labels), *cases)
    assert right.mean() > max(whole.mean() - 0.03, only_landmarks.mean() + 0.05)
    assert calibration_error(right, probability) < 0.05


@pytest.mark.parametrize("landmarks", [3_000, 4])
def test_examples_with_one_vector_are_no_fault(monkeypatch, landmarks):
    monkeypatch.setattr(classifier, "MAX_LANDMARKS", landmarks)
    vectors = np.eye(2, dtype=np.float32)[[0] * 5 + [1] * 5]
    model = LearnedClassifier(vectors, [0] * 5 + [1] * 5, examples=10, answers=2)
    assert [np.argmax(model.weigh(vector).probabilities) for vector in vectors[4:6]] == [0, 1]
