"""A loaded local model, which remembers what it has learned of each question. Importing this is slow."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from verdict_client.engine.providers.local.answers import KnownAnswer
from verdict_client.engine.providers.local.classifier import LearnedClassifier, NearestMeaning, Vectors
from verdict_client.engine.providers.local.embedder import Embedder
from verdict_client.engine.providers.local.sources import ModelFiles

_REMEMBERED_QUESTIONS = 256
_RUNS_AT_ONCE = 4

T = TypeVar("T")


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


class LocalModel:
    """Safe to share between threads. While one learns a question, only those that ask the same one wait."""

    def __init__(self, files: ModelFiles) -> None:
        self.identity = files.identity
        self.embedder = Embedder(files)
        self._classifier = functools.lru_cache(_REMEMBERED_QUESTIONS)(
            lambda answers: _Once(functools.partial(self._learn, answers))
        )
        self._batches = functools.lru_cache(_RUNS_AT_ONCE)(lambda texts: _Once(lambda stop: self._plan_batches(texts)))

    def embed(self, text: str, tokens: Sequence[int], upcoming: tuple[str, ...], stop: threading.Event) -> Vectors:
        """A text that is among the `upcoming` ones is read together with others of its length."""
        batch, row = self._batches(upcoming).get(stop).get(text, (None, 0)) if upcoming else (None, 0)
        vector: Vectors = (batch.get(stop) if batch else self.embedder.embed([tokens], stop))[row]
        return vector

    def weigh(self, vector: Vectors, answers: tuple[KnownAnswer, ...], stop: threading.Event) -> tuple[float, ...]:
        return tuple(self._classifier(answers).get(stop).probabilities(vector).tolist())

    def _plan_batches(self, texts: Sequence[str]) -> dict[str, tuple[_Once[Vectors], int]]:
        """Each text's batch and row. A batch is read only when it is needed, since most answers may be stored."""
        tokens = [self.embedder.tokenize(text) for text in texts]
        places: dict[str, tuple[_Once[Vectors], int]] = {}
        for members in self.embedder.batches(tokens):
            batch = _Once(functools.partial(self.embedder.embed, [tokens[each] for each in members]))
            places |= {texts[each]: (batch, row) for row, each in enumerate(members)}
        return places

    def _learn(self, answers: Sequence[KnownAnswer], stop: threading.Event) -> LearnedClassifier | NearestMeaning:
        examples = [(text, label) for label, answer in enumerate(answers) for text in answer.examples]
        meanings = [(answer.meaning, label) for label, answer in enumerate(answers) if answer.meaning]
        texts, labels = zip(*examples, *meanings, strict=True)
        vectors = self.embedder.embed([self.embedder.tokenize(text) for text in texts], stop)
        if not examples:
            return NearestMeaning(vectors)
        return LearnedClassifier(vectors, labels, examples=len(examples), answers=len(answers))
