"""Chooses part of a file's cases: the first few, or a sample."""

import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from blake3 import blake3

from verdict_client.records import Part
from verdict_shared.errors import InvalidInput

T = TypeVar("T")


@dataclass(frozen=True)
class PartWanted:
    """The first `limit` cases, or a `sample` of that many. With neither, all of them."""

    limit: int | None = None
    sample: int | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        if self.limit is not None and self.sample is not None:
            raise InvalidInput("Choose one of --limit and --sample.")
        if self.seed is not None and self.sample is None:
            raise InvalidInput("--seed chooses a sample, so it goes with --sample.")
        if any(size is not None and size < 1 for size in (self.limit, self.sample)):
            raise InvalidInput("--limit and --sample take a number of cases, from 1.")

    def out_of(self, count: int) -> Part | None:
        """None if it comes to all of the `count` cases."""
        if (size := self.limit or self.sample or count) >= count:
            return None
        return Part(cases=size, of=count, seed=(self.seed or 0) if self.sample else None)


def choose(part: Part, cases: Iterable[T], digest_and_id: Callable[[T], tuple[str, str]]) -> Iterator[T]:
    """The chosen cases, in their order. `cases` may be iterated twice.

    A sample is the cases whose inputs hash lowest with the seed. So it does not depend on the order of the rows, a
    larger one includes a smaller one, and a new row displaces at most one case.
    """
    if part.seed is None:
        return itertools.islice(cases, part.cases)

    def rank(case: T) -> bytes:
        return blake3("\0".join((str(part.seed), *digest_and_id(case))).encode()).digest(length=16)

    highest = heapq.nsmallest(part.cases, map(rank, cases))[-1]
    return itertools.islice((case for case in cases if rank(case) <= highest), part.cases)
