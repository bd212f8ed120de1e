"""Reads a table of search results, and keeps page one of each keyword."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date

from verdict_client.studies.dates import AmbiguousDate, DateOrder, DateReader
from verdict_client.studies.numbers import NumberReader
from verdict_client.studies.rows import Keyword, KeywordTable, SearchResult
from verdict_client.studies.tables import MAX_ROWS, StudyTable, TableRow, folded, target
from verdict_shared.formatting import counted

PAGE_ONE = 10

KEYWORD_COLUMNS = (
    target(
        "keyword", "Keyword", "keyword, keywords, query, search query, search term, keyphrase, search", required=True
    ),
    target("title", "Title", "title, page title, result title, serp title, meta title, title tag", required=True),
    target("link", "Link", "link, url, result url, page url, ranking url, address, page", required=True),
    target("position", "Position", "position, rank, pos, pos., serp position, organic position, ranking, rank group"),
    target("snippet", "Snippet", "snippet, description, meta description, summary"),
    target("published", "Publish date", "published, publish date, date published, published at, last updated, date"),
    target("domain_rating", "Domain rating", "domain rating, dr, domain authority, da, authority score, domain as"),
    target(
        "volume", "Search volume", "search volume, volume, monthly searches, avg. monthly searches, monthly volume, sv"
    ),
    target("country", "Country", "country, country code, location, market, database"),
)

_BELOW = f"below the top {PAGE_ONE}"
_NO_LINK = "with no link"
# Tools give a result's site links rows of their own, at its position.
_REPEATED = "at a position that is already taken"


@dataclass
class _Page:
    """`first` is the keyword's first row, and `rows` has those of its page one by position."""

    first: TableRow
    rows: dict[int, TableRow] = field(default_factory=dict)
    with_volume: TableRow | None = None


def read_keywords(table: StudyTable, order: DateOrder | None, as_of: date) -> KeywordTable:
    if not (pages := _read_pages(table)):
        table.stop(f"has no results in the top {PAGE_ONE}")
    rows = [row for page in pages for row in page.rows.values()]
    dates = DateReader((row.cells.get("published", "") for row in rows), order)
    ratings = NumberReader(row.cells.get("domain_rating", "") for row in rows)
    volumes = NumberReader(page.with_volume.cells["volume"] for page in pages if page.with_volume)
    keywords = (
        Keyword(
            keyword=" ".join(page.first.cells["keyword"].split()),
            country=page.first.value("country"),
            volume=table.read(page.with_volume, "volume", volumes.count) if page.with_volume else None,
            results=tuple(_result(table, row, position, dates, ratings) for position, row in sorted(page.rows.items())),
        )
        for page in pages
    )
    return KeywordTable(year=as_of.year, keywords=tuple(keywords))


def _read_pages(table: StudyTable) -> list[_Page]:
    """Rows below page one are dropped as they come, so a deep export is never held whole."""
    pages: dict[tuple[str, str], _Page] = {}
    positions, kept, left_out = NumberReader(()), 0, Counter[str]()
    for row in table.rows():
        if "keyword" not in row.cells:
            table.refuse(row, "keyword", "is empty; give each result its keyword")
            continue
        page = pages.setdefault((folded(row.cells["keyword"]), folded(row.value("country"))), _Page(row))
        page.with_volume = page.with_volume or (row if row.value("volume") else None)
        if not row.value("link"):
            left_out[_NO_LINK] += 1
        elif (position := _position(table, row, page, positions)) is None:
            continue
        elif position > PAGE_ONE or position in page.rows:
            left_out[_BELOW if position > PAGE_ONE else _REPEATED] += 1
        else:
            page.rows[position] = row
            if (kept := kept + 1) > MAX_ROWS:
                table.refuse_size(MAX_ROWS, f"results in the top {PAGE_ONE}")
    table.warnings += (f"{table.name}: left out {counted(count, 'row')} {why}" for why, count in left_out.items())
    return [page for page in pages.values() if page.rows]


def _position(table: StudyTable, row: TableRow, page: _Page, numbers: NumberReader) -> int | None:
    if "position" not in table.headers:
        return len(page.rows) + 1
    if not row.value("position"):
        table.refuse(row, "position", "is empty; fill it in, or remove the row")
    return table.read(row, "position", numbers.position)


def _result(table: StudyTable, row: TableRow, position: int, dates: DateReader, ratings: NumberReader) -> SearchResult:
    def published(text: str) -> str:
        try:
            return dates.read(text).isoformat()
        except AmbiguousDate:
            raise
        except ValueError:
            return text  # only the judge reads it, and can make sense of "2 years ago"

    if "title" not in row.cells:
        table.refuse(row, "title", "is empty; fill it in, or remove the row")
    return SearchResult(
        line=row.line,
        position=position,
        title=row.cells.get("title", ""),
        link=row.cells["link"],
        snippet=row.value("snippet"),
        published=table.read(row, "published", published),
        domain_rating=table.read(row, "domain_rating", ratings.rating),
    )
