"""The arithmetic of a keyword study. It does no I/O. docs/reference/studies.md defines each term."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from verdict_client.engine.scoring.scales import round_off_noise
from verdict_client.records import Record
from verdict_client.studies.rows import JudgedRow, Keyword, SearchResult

DEFAULT_BAR = 3
BARS = range(2, 6)
# The model is split if the probability of a yes is between these, as in the template's `split` outcome.
SPLIT = (0.4, 0.6)


class Weakness(NamedTuple):
    """A result has the weakness if its question gets this `answer`."""

    answer: str
    words: str


# By the id of the question in `serp-beatability`.
WEAKNESSES = {
    "answers_search": Weakness("no", "misses the search"),
    "forum": Weakness("yes", "forum thread"),
    "thin": Weakness("yes", "thin page"),
    "outdated": Weakness("yes", "out of date"),
    "strong_site": Weakness("no", "weak site"),
}


class StudiedResult(SearchResult, frozen=True, kw_only=True):
    """`fails` has the questions that make it `beatable`, which is null after an error."""

    case: str
    beatable: bool | None
    fails: tuple[str, ...]
    rated: tuple[str, ...]
    error: str | None


class PageOne(Record, frozen=True, kw_only=True):
    """`takeable` is null if it depends on the results that have errors."""

    keyword: str
    country: str | None
    volume: int | None
    beatable: int
    errors: int
    takeable: bool | None
    results: tuple[StudiedResult, ...]

    @property
    def name(self) -> str:
        return f"{self.keyword} ({self.country})" if self.country else self.keyword


class SplitAnswer(Record, frozen=True, kw_only=True):
    """`probability` is that of a yes. It `decides` if no other question makes its result beatable."""

    case: str
    keyword: str
    position: int
    question: str
    probability: float
    decides: bool
    rating: str | None
    rater: str | None


class KeywordFindings(Record, frozen=True, kw_only=True):
    """`keywords` are in the order to go after them, so `first` is the first of them if that is takeable."""

    bar: int
    errors: int
    first: str | None
    takeable: tuple[str, ...]
    splits: tuple[SplitAnswer, ...]
    keywords: tuple[PageOne, ...]


def study_keywords(keywords: Sequence[Keyword], judged: Sequence[JudgedRow], bar: int) -> KeywordFindings:
    """`judged` has a row for each result of each keyword, in order."""
    rows, by_case = iter(judged), {row.case: row for row in judged}
    pages = [_page_one(each, [_studied(result, next(rows)) for result in each.results], bar) for each in keywords]
    pages.sort(key=_priority)
    takeable = tuple(page.name for page in pages if page.takeable)
    splits = (split for page in pages for each in page.results for split in _splits(page, each, by_case[each.case]))
    return KeywordFindings(
        bar=bar,
        errors=sum(page.errors for page in pages),
        first=next(iter(takeable), None),
        takeable=takeable,
        splits=tuple(sorted(splits, key=lambda split: not split.decides)),
        keywords=tuple(pages),
    )


def _studied(result: SearchResult, row: JudgedRow) -> StudiedResult:
    fails = tuple(
        name for name, weakness in WEAKNESSES.items() if not row.error and row.labels[name].value == weakness.answer
    )
    return StudiedResult(
        **{name: getattr(result, name) for name in SearchResult.__struct_fields__},
        case=row.case,
        beatable=None if row.error else bool(fails),
        fails=fails,
        rated=tuple(question for question, label in row.labels.items() if label.rating),
        error=row.error,
    )


def _page_one(keyword: Keyword, results: Sequence[StudiedResult], bar: int) -> PageOne:
    beatable, errors = sum(bool(each.beatable) for each in results), sum(bool(each.error) for each in results)
    return PageOne(
        keyword=keyword.keyword,
        country=keyword.country,
        volume=keyword.volume,
        beatable=beatable,
        errors=errors,
        takeable=None if beatable < bar <= beatable + errors else beatable >= bar,
        results=tuple(results),
    )


def _priority(page: PageOne) -> tuple[int, ...]:
    """Takeable ones first. Then the most searched, the most beatable results, and the highest-ranking of those."""
    highest = min((each.position for each in page.results if each.beatable), default=0)
    return (True, None, False).index(page.takeable), page.volume is None, -(page.volume or 0), -page.beatable, highest


def _splits(page: PageOne, result: StudiedResult, row: JudgedRow) -> Iterator[SplitAnswer]:
    for question, label in row.labels.items():
        if label.probabilities and SPLIT[0] < (yes := round_off_noise(label.probabilities["yes"])) < SPLIT[1]:
            yield SplitAnswer(
                case=row.case,
                keyword=page.name,
                position=result.position,
                question=question,
                probability=yes,
                decides=not set(result.fails) - {question},
                rating=label.rating,
                rater=label.rater,
            )
