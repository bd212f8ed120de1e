"""Turns an input's vector into a probability for each answer. Nothing in it is random.

With examples, that is kernel ridge regression. The constants were chosen on held-out data of six kinds, and only the
confidence is fitted to each question: to what the regression says of each example when that one is left out, along
with its near copies.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from verdict_client.engine.providers.protocol import Distribution

Vectors = NDArray[np.float32]
Table = NDArray[np.float64]
Positions = NDArray[np.int_]

TEMPERATURE = 0.05
# Every example is learned from, but compared with at most this many others, so that time grows only linearly.
MAX_LANDMARKS = 3_000

_KERNEL_SCALE = 3.0
_RIDGE = 0.1
_JITTER = 1e-6  # examples that differ only in letter case have one vector, which would make the system singular
_BLOCK_ROWS = 1_024
_SAME_TEXT = 0.999
# Near copies have one answer, and are within this share of the distance to the nearest example of another.
_NEAR_COPY = 0.2
# An input is familiar if it is as near to an example as all but this share of the examples are to another.
_UNFAMILIAR_SHARE = 0.05
# The share of that nearness at which no confidence is left.
_UNRELATED = 0.6
_LEAST_TRUST = 0.01  # not 0, so that the likeliest answer stays the likeliest


class NearestMeaning:
    """For a question without examples: the softmax of the cosines with what each answer means."""

    def __init__(self, meanings: Vectors) -> None:
        self._meanings = meanings

    @property
    def size_in_bytes(self) -> int:
        return self._meanings.nbytes

    def weigh(self, vector: Vectors) -> Distribution:
        return Distribution(tuple(self.probabilities(vector).tolist()))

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
        self._by_meaning = NearestMeaning(vectors[examples:].copy())  # a view would keep every example in memory
        # Inputs resemble examples more than meanings, so an answer with few examples needs a head start.
        self._head_start = 1 / np.bincount(right)[self._described] ** 2

        spread = np.linspace(0, examples - 1, min(examples, MAX_LANDMARKS)).round().astype(int)
        self._landmarks = np.concatenate([vectors[spread], vectors[examples:]])
        cosines = self._landmarks @ self._landmarks.T
        copies = _near_copies(vectors[:examples], right[:examples], spread)
        targets = np.eye(answers)[right]
        self._weights, errors = self._regress(vectors, _kernel(cosines), targets - self._prior(vectors), copies)
        self._sharpness = _fit_sharpness(_evened(targets - errors)[:examples], right[:examples])
        self._familiar = _familiar_cosine(cosines[: len(spread)], [np.isin(spread, group) for group in copies])

    @property
    def size_in_bytes(self) -> int:
        return self._landmarks.nbytes + self._weights.nbytes + self._by_meaning.size_in_bytes

    def weigh(self, vector: Vectors) -> Distribution:
        """Its `confidence` is how familiar the input is."""
        # einsum, since the threads that BLAS would start keep spinning afterwards, and slow the embedder.
        cosines = np.einsum("ij,j->i", self._landmarks, vector)
        scores = np.einsum("i,ij->j", _kernel(cosines), self._weights) + self._prior(vector)
        nearness = float(cosines.max()) / self._familiar
        trust = min(1.0, max(_LEAST_TRUST, (nearness - _UNRELATED) / (1 - _UNRELATED)))
        shares = trust * _softmax(self._sharpness * _evened(scores)) + (1 - trust) / self._answers
        return Distribution(tuple(shares.tolist()), round(trust, 4))

    def _prior(self, vectors: Vectors) -> Table:
        prior = np.zeros((*vectors.shape[:-1], self._answers))
        if len(self._described):
            prior[..., self._described] = self._head_start * self._by_meaning.probabilities(vectors)
        return prior

    def _regress(
        self, vectors: Vectors, among_landmarks: Table, targets: Table, copies: Sequence[Positions]
    ) -> tuple[Table, Table]:
        """The landmarks' weights, and the error that each row would have had if it and its `copies` were left out."""
        identity = np.eye(len(among_landmarks))
        if len(vectors) == len(among_landmarks):  # what follows would give the same, in over twice the time
            inverse = np.linalg.inv(among_landmarks + _RIDGE * identity)
            weights = inverse @ targets
            errors = weights / inverse.diagonal()[:, None]
            for group in copies:
                errors[group] = np.linalg.solve(inverse[np.ix_(group, group)], weights[group])
            return weights, errors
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
        for group in copies:
            kernel = _kernel(vectors[group] @ self._landmarks.T)
            leverages = kernel @ inverse @ kernel.T
            errors[group] = np.linalg.solve(np.eye(len(group)) - leverages, targets[group] - kernel @ weights)
        return weights, errors

    def _blocks(self, vectors: Vectors) -> Iterator[tuple[slice, Table]]:
        for start in range(0, len(vectors), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            yield rows, _kernel(vectors[rows] @ self._landmarks.T)


def _near_copies(vectors: Vectors, labels: NDArray[np.int_], centres: Positions) -> list[Positions]:
    """Groups of examples that say nearly the same. One predicts another too easily to show how new inputs will fare.

    Nearness is relative, since texts that share a long preamble are all near each other.
    """
    groups, is_free = [], np.ones(len(labels), dtype=bool)
    for block in np.array_split(centres, 1 + len(centres) // _BLOCK_ROWS):
        for centre, distances in zip(block, 1 - vectors[block] @ vectors.T, strict=True):
            is_alike = labels == labels[centre]
            if is_free[centre] and not is_alike.all():
                is_near = is_alike & (distances < _NEAR_COPY * distances[~is_alike].min())
                group = np.flatnonzero(is_free & is_near)[:_BLOCK_ROWS]
                is_free[group] = False
                if 1 < len(group) < is_alike.sum():  # an answer cannot be predicted without any of its examples
                    groups.append(group)
    return groups


def _familiar_cosine(cosines: Vectors, copies: Sequence[NDArray[np.bool_]]) -> float:
    """How near nearly every example, a row of `cosines`, is to some text that is not one of its `copies`."""
    is_other = cosines < _SAME_TEXT
    for is_copy in copies:
        is_other[np.ix_(is_copy, is_copy)] = False
    return float(np.quantile(cosines.max(axis=1, where=is_other, initial=0.1), _UNFAMILIAR_SHARE))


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
    No answer counts for more than twice all the others, or always giving the commonest would look reliable.
    """
    doubt = 2 / (len(labels) + 2)
    alike = np.bincount(labels)[labels]
    weights = np.clip(2 * (len(labels) - alike) / alike, 1 / alike, 1)
    expected = weights @ ((1 - doubt) * scores[np.arange(len(labels)), labels] + doubt * scores.mean(axis=1))
    low, high = 0.01, 100.0
    for _ in range(14):  # the likelihood is concave, so bisection finds its top
        middle = (low * high) ** 0.5
        predicted = weights @ (_softmax(middle * scores) * scores).sum(axis=1)
        low, high = (middle, high) if predicted < expected else (low, middle)
    return low
