"""What a study reads from its tables, and what the judges said about each row. The arithmetic needs nothing else."""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from verdict_client.records import Record


class Ad(Record, frozen=True, kw_only=True):
    """An ad with all its variants. `line` is that of the first.

    `days` is how long it has been live, and `age` how long ago it started, where that is known. They differ for an ad
    that has `stopped`.
    """

    line: int
    text: str
    headline: str | None = None
    visual: str | None = None
    call_to_action: str | None = None
    brand: str | None = None
    link: str | None = None
    days: int
    age: int | None = None
    stopped: bool = False
    variants: int = 1


class Brief(Record, frozen=True, kw_only=True):
    """An idea for an ad, and the facts that its claims are held to."""

    name: str
    text: str
    facts: str
    brand: str | None = None


class SearchResult(Record, frozen=True, kw_only=True):
    """`published` is an ISO date, or else the table's own words, such as "2 years ago"."""

    line: int
    position: int
    title: str
    link: str
    snippet: str | None = None
    published: str | None = None
    domain_rating: float | None = None


class Keyword(Record, frozen=True, kw_only=True):
    """A search in one `country`, and its page one in order."""

    keyword: str
    country: str | None = None
    volume: int | None = None
    results: tuple[SearchResult, ...]


class AdTable(Record, frozen=True, kw_only=True, tag="ads", tag_field="kind"):
    """`as_of` is the day that dates were held against, if the table has any. Days never change after that."""

    as_of: date | None
    ads: tuple[Ad, ...]


class KeywordTable(Record, frozen=True, kw_only=True, tag="keywords", tag_field="kind"):
    """`year` is what a page's date is held against."""

    year: int
    keywords: tuple[Keyword, ...]


class RowLabel(NamedTuple):
    """The model's `answer` to one question, and the one that counts: a person's `rating`, if there is one."""

    answer: str
    probabilities: Mapping[str, float] | None = None
    rating: str | None = None
    rater: str | None = None

    @property
    def value(self) -> str:
        return self.rating or self.answer


class JudgedRow(NamedTuple):
    """A row's `labels` by question. One with an `error` has none. `case` is its id in the run."""

    case: str
    labels: Mapping[str, RowLabel]
    error: str | None = None
