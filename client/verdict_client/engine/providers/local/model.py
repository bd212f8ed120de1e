"""A loaded local model, which remembers what it has learned of each question. Importing this is slow."""

import functools
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from verdict_client.engine.providers.local.answers import KnownAnswer
from verdict_client.engine.providers.local.classifier import LearnedClassifier, NearestMeaning, Vectors
from verdict_client.engine.providers.local.embedder import Embedder
from verdict_client.engine.providers.local.sources import ModelFiles
from verdict_client.engine.providers.protocol import Distribution

# More than the largest rubric needs, or each of its evaluations would learn every question again.
_REMEMBERED_BYTES = 256 * 2**20
_RUNS_AT_ONCE = 4

T = TypeVar("T")
_Question = tuple[KnownAnswer, ...]
_Classifier = LearnedClassifier | NearestMeaning


class _Once(Generic[T]):
    """A value that the first thread to want it makes, while the others wait. If that one is stopped, the next does."""

    def __init__(self, make: Callable[[threading.Event], T]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self._value: T | None = None

    def get(self, stop: threading.Event) -> T:
        with self._lock:
            if self._value is None:
                self._value = self._make(stop)
            return self._value


def _text_bytes(answer: KnownAnswer) -> int:
    return sum(map(sys.getsizeof, (answer.meaning, *answer.examples)))


class _RecentClassifiers:
    """Learns each question once, and past `_REMEMBERED_BYTES` forgets those that were asked longest ago."""

    def __init__(self, learn: Callable[[_Question, threading.Event], _Classifier]) -> None:
        self._learn = learn
        self._lock = threading.Lock()
        self._entries: OrderedDict[_Question, tuple[_Once[_Classifier], int]] = OrderedDict()
        self._bytes = 0

    def get(self, question: _Question, stop: threading.Event) -> _Classifier:
        with self._lock:
            if entry := self._entries.get(question):
                self._entries.move_to_end(question)
            else:
                entry = _Once(functools.partial(self._learn_and_count, question)), 0
                self._entries[question] = entry
                self._count(question, sum(map(_text_bytes, question)))
        return entry[0].get(stop)

    def _learn_and_count(self, question: _Question, stop: threading.Event) -> _Classifier:
        classifier = self._learn(question, stop)
        with self._lock:
            self._count(question, classifier.size_in_bytes)
        return classifier

    def _count(self, question: _Question, more_bytes: int) -> None:
        if entry := self._entries.get(question):
            self._entries[question] = entry[0], entry[1] + more_bytes
            self._bytes += more_bytes
        while self._bytes > _REMEMBERED_BYTES:
            self._bytes -= self._entries.popitem(last=False)[1][1]


class LocalModel:
    """Safe to share between threads. While one learns a question, those that it has learned are still answered."""

    def __init__(self, files: ModelFiles) -> None:
        self.identity = files.identity
        self.embedder = Embedder(files)
        self._classifiers = _RecentClassifiers(self._learn)
        # A regression takes hundreds of megabytes while it runs, and every core.
        self._one_regression = threading.Lock()
        self._batches = functools.lru_cache(_RUNS_AT_ONCE)(lambda texts: _Once(lambda stop: self._plan_batches(texts)))

    def embed(self, text: str, tokens: Sequence[int], upcoming: tuple[str, ...], stop: threading.Event) -> Vectors:
        """A text that is among the `upcoming` ones is read together with others of its length."""
        batch, row = self._batches(upcoming).get(stop).get(text, (None, 0)) if upcoming else (None, 0)
        vector: Vectors = (batch.get(stop) if batch else self.embedder.embed([tokens], stop))[row]
        return vector

    def weigh(self, vector: Vectors, answers: _Question, stop: threading.Event) -> Distribution:
        return self.learn(answers, stop).weigh(vector)

    def learn(self, answers: _Question, stop: threading.Event) -> _Classifier:
        return self._classifiers.get(answers, stop)

    def _plan_batches(self, texts: Sequence[str]) -> dict[str, tuple[_Once[Vectors], int]]:
        """Each text's batch and row. A batch is read only when it is needed, since most answers may be stored."""
        tokens = [self.embedder.tokenize(text) for text in texts]
        places: dict[str, tuple[_Once[Vectors], int]] = {}
        for members in self.embedder.batches(tokens):
            batch = _Once(functools.partial(self.embedder.embed, [tokens[each] for each in members]))
            places |= {texts[each]: (batch, row) for row, each in enumerate(members)}
        return places

    def _learn(self, answers: _Question, stop: threading.Event) -> _Classifier:
        examples = [(text, label) for label, answer in enumerate(answers) for text in answer.examples]
        meanings = [(answer.meaning, label) for label, answer in enumerate(answers) if answer.meaning]
        texts, labels = zip(*examples, *meanings, strict=True)
        vectors = self.embedder.embed([self.embedder.tokenize(text) for text in texts], stop)
        if not examples:
            return NearestMeaning(vectors)
        with self._one_regression:
            return LearnedClassifier(vectors, labels, examples=len(examples), answers=len(answers))
