"""Items, ordered by their relevance to a query."""

from typing import Any, Literal

from verdict_client.records.answers import Model
from verdict_client.records.base import Fault, Record
from verdict_client.records.evaluations import Usage
from verdict_client.records.printable import Printable

Relevance = Literal["irrelevant", "tangential", "partial", "relevant", "exact"]


class RankedItem(Record, frozen=True, kw_only=True):
    """`index` is its place among the items given, from 0.

    `score` is the expected level, from 0 to 4, and `level` the one nearest to that.
    """

    index: int
    item: Any
    score: float
    level: Relevance
    confidence: float


class UnrankedItem(Record, frozen=True, kw_only=True):
    """The model gave no usable answer, so it may belong anywhere."""

    index: int
    item: Any
    error: Fault


class RankedItems(Printable, frozen=True, kw_only=True):
    """`ranking` has the most relevant first. It has `failed` if any is `unranked`, and `topK` hides none of those."""

    status: Literal["completed", "failed"]
    ranking: tuple[RankedItem, ...]
    unranked: tuple[UnrankedItem, ...]
    models: tuple[Model, ...]
    usage: Usage
