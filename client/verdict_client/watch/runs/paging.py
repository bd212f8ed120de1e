"""A page of a list of cases."""

import math
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from verdict_shared.errors import NotFound

T = TypeVar("T")

CASES_PER_PAGE = 25


class Page(NamedTuple, Generic[T]):
    """`number` is from 1 to `last`, and `total` counts the items of every page."""

    items: Sequence[T]
    number: int
    last: int
    total: int

    @property
    def before(self) -> int:
        """How many items are on earlier pages."""
        return (self.number - 1) * CASES_PER_PAGE


def page_of(items: Sequence[T], number: int, *, may_shrink: bool = False) -> Page[T]:
    """A list that `may_shrink` while it is open gives its last page in place of one that it no longer has."""
    last = max(1, math.ceil(len(items) / CASES_PER_PAGE))
    if number < 1 or (number > last and not may_shrink):
        raise NotFound(f"These cases start on page 1 and end on page {last:,}.", code="page_not_found")
    number = min(number, last)
    return Page(items[(number - 1) * CASES_PER_PAGE : number * CASES_PER_PAGE], number, last, len(items))
