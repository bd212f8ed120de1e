"""A loaded local model, which remembers what it has learned of each question. Importing this is slow."""

import functools
import threading
from collections.abc import Sequence

from verdict_client.engine.providers.local.answers import KnownAnswer
from verdict_client.engine.providers.local.classifier import LearnedClassifier, NearestMeaning, Vectors
from verdict_client.engine.providers.local.embedder import Embedder
from verdict_client.engine.providers.local.sources import ModelFiles

_REMEMBERED_QUESTIONS = 256

Classifier = LearnedClassifier | NearestMeaning


class _CacheEntry:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.classifier: Classifier | None = None


class LocalModel:
    """Safe to share between threads. One of them learns a new question, and only those that ask the same one wait."""

    def __init__(self, files: ModelFiles) -> None:
        self.identity = files.identity
        self.embedder = Embedder(files)
        self._entry = functools.lru_cache(_REMEMBERED_QUESTIONS)(lambda answers: _CacheEntry())

    def weigh(self, vector: Vectors, answers: tuple[KnownAnswer, ...], stop: threading.Event) -> tuple[float, ...]:
        entry = self._entry(answers)
        with entry.lock:
            entry.classifier = entry.classifier or self._learn(answers, stop)
        return tuple(entry.classifier.probabilities(vector).tolist())

    def _learn(self, answers: Sequence[KnownAnswer], stop: threading.Event) -> Classifier:
        examples = [(text, label) for label, answer in enumerate(answers) for text in answer.examples]
        meanings = [(answer.meaning, label) for label, answer in enumerate(answers) if answer.meaning]
        texts, labels = zip(*examples, *meanings, strict=True)
        vectors = self.embedder.embed([self.embedder.tokenize(text) for text in texts], stop)
        if not examples:
            return NearestMeaning(vectors)
        return LearnedClassifier(vectors, labels, examples=len(examples), answers=len(answers))
