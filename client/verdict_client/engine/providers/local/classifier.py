"""Turns an input's vector into a probability for each answer. Nothing in it is random.

With examples, that is kernel ridge regression. The constants were chosen on held-out data of six kinds, and only the
confidence is fitted to each question: to what the regression says of each example when that one is left out.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Table = NDArray[np.float64]

TEMPERATURE = 0.05
# Every example is learned from, but compared with at most this many others, so that time grows only linearly.
MAX_LANDMARKS = 3_000

_KERNEL_SCALE = 3.0
_RIDGE = 0.1
_JITTER = 1e-6  # examples that differ only in letter case have one vector, which would make the system singular
_BLOCK_ROWS = 1_024
_SAME_TEXT = 0.999
# An input is familiar if it is as near to an example as all but this share of the examples are to another.
_UNFAMILIAR_SHARE = 0.05
# The share of that nearness at which no confidence is left.
_UNRELATED = 0.6
_LEAST_TRUST = 0.01  # not 0, so that the likeliest answer stays the likeliest


class NearestMeaning:
    """For a question without examples: the softmax of the cosines with what each answer means."""

    def __init__(self, meanings: Vectors) -> None:
        self._meanings = meanings

    def probabilities(self, vectors: Vectors) -> Table:
        return _softmax((vectors @ self._meanings.T).astype(np.float64) / TEMPERATURE)


class LearnedClassifier:
    """`vectors` are those of the examples and then of the meanings, and `labels` say which answer each belongs to.

    An answer has at most one meaning, which counts as one more example.
    """

    def __init__(self, vectors: Vectors, labels: Sequence[int], *, examples: int, answers: int) -> None:
        right = np.array(labels)
        self._answers = answers
        self._described = right[examples:]
        self._by_meaning = NearestMeaning(vectors[examples:])
        # Inputs resemble examples more than meanings, so an answer with few examples needs a head start.
        self._head_start = 1 / np.bincount(right)[self._described] ** 2

        spread = np.linspace(0, examples - 1, min(examples, MAX_LANDMARKS)).round().astype(int)
        self._landmarks = np.concatenate([vectors[spread], vectors[examples:]])
        cosines = self._landmarks @ self._landmarks.T
        targets = np.eye(answers)[right]
        self._weights, errors = self._regress(vectors, _kernel(cosines), targets - self._prior(vectors))
        self._sharpness = _fit_sharpness(_evened(targets - errors)[:examples], right[:examples])
        nearest = cosines[: len(spread)].max(axis=1, where=cosines[: len(spread)] < _SAME_TEXT, initial=0.1)
        self._familiar = float(np.quantile(nearest, _UNFAMILIAR_SHARE))

    def probabilities(self, vector: Vectors) -> Table:
        # einsum, since the threads that BLAS would start keep spinning afterwards, and slow the embedder.
        cosines = np.einsum("ij,j->i", self._landmarks, vector)
        scores = np.einsum("i,ij->j", _kernel(cosines), self._weights) + self._prior(vector)
        nearness = float(cosines.max()) / self._familiar
        trust = min(1.0, max(_LEAST_TRUST, (nearness - _UNRELATED) / (1 - _UNRELATED)))
        return trust * _softmax(self._sharpness * _evened(scores)) + (1 - trust) / self._answers

    def _prior(self, vectors: Vectors) -> Table:
        prior = np.zeros((*vectors.shape[:-1], self._answers))
        if len(self._described):
            prior[..., self._described] = self._head_start * self._by_meaning.probabilities(vectors)
        return prior

    def _regress(self, vectors: Vectors, among_landmarks: Table, targets: Table) -> tuple[Table, Table]:
        """The landmarks' weights, and the error that each row would have had if it had been left out."""
        identity = np.eye(len(among_landmarks))
        if len(vectors) == len(among_landmarks):  # what follows would give the same, in over twice the time
            inverse = np.linalg.inv(among_landmarks + _RIDGE * identity)
            weights = inverse @ targets
            return weights, weights / inverse.diagonal()[:, None]
        system = _RIDGE * among_landmarks + _JITTER * identity
        moments = np.zeros((len(system), self._answers))
        for rows, kernel in self._blocks(vectors):
            system += kernel.T @ kernel
            moments += kernel.T @ targets[rows]
        inverse = np.linalg.inv(system)
        weights, errors = inverse @ moments, np.empty_like(targets)
        for rows, kernel in self._blocks(vectors):
            leverage = np.einsum("ij,ij->i", kernel @ inverse, kernel)
            errors[rows] = (targets[rows] - kernel @ weights) / (1 - leverage[:, None])
        return weights, errors

    def _blocks(self, vectors: Vectors) -> Iterator[tuple[slice, Table]]:
        for start in range(0, len(vectors), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            yield rows, _kernel(vectors[rows] @ self._landmarks.T)


def _kernel(cosines: Vectors) -> Table:
    return np.exp(_KERNEL_SCALE * (cosines.astype(np.float64) - 1))


def _evened(scores: Table) -> Table:
    """A lead among low scores says more than the same lead among high ones."""
    return np.arcsinh(10 * scores)


def _softmax(scores: Table) -> Table:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Table = weights / weights.sum(axis=-1, keepdims=True)
    return shares


def _fit_sharpness(scores: Table, labels: NDArray[np.int_]) -> float:
    """The softmax's factor under which the labels are likeliest.

    As in Platt scaling, a label counts as slightly uncertain, so that a few easy examples cannot justify certainty.
    """
    doubt = 2 / (len(labels) + 2)
    expected = (1 - doubt) * scores[np.arange(len(labels)), labels].sum() + doubt * scores.mean(axis=1).sum()
    low, high = 0.01, 100.0
    for _ in range(14):  # the likelihood is concave, so bisection finds its top
        middle = (low * high) ** 0.5
        low, high = (middle, high) if (_softmax(middle * scores) * scores).sum() < expected else (low, middle)
    return low
