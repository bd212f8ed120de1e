"""What differs between the two kinds of study, up to their arithmetic."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

from verdict_client.batches.matching import Target
from verdict_client.studies.ad_table import AD_COLUMNS, read_ads
from verdict_client.studies.ads import DEFAULT_SURVIVOR_DAYS, MAX_SURVIVOR_DAYS
from verdict_client.studies.dates import DateOrder
from verdict_client.studies.keyword_table import KEYWORD_COLUMNS, read_keywords
from verdict_client.studies.keywords import BARS, DEFAULT_BAR
from verdict_client.studies.rows import AdTable, KeywordTable
from verdict_client.studies.storage import Kind
from verdict_client.studies.tables import StudyTable, TableSource, open_table


class StudyKind(NamedTuple):
    """`row` is what one judgment is about."""

    row: str
    template: str
    columns: Sequence[Target]
    read: Callable[[StudyTable, DateOrder | None, date], AdTable | KeywordTable]
    bars: range
    default_bar: int


KINDS: dict[Kind, StudyKind] = {
    "ads": StudyKind("ad", "ad-anatomy", AD_COLUMNS, read_ads, range(1, MAX_SURVIVOR_DAYS + 1), DEFAULT_SURVIVOR_DAYS),
    "keywords": StudyKind("search result", "serp-beatability", KEYWORD_COLUMNS, read_keywords, BARS, DEFAULT_BAR),
}


class ReadTable(NamedTuple):
    """`headers` has the column that was read for each target."""

    table: AdTable | KeywordTable
    headers: dict[str, str]
    warnings: list[str]


def read_table(kind: Kind, source: TableSource) -> ReadTable:
    """Raises all of the file's problems at once."""
    with open_table(source, KINDS[kind].columns, f"table of {KINDS[kind].row}s") as table:
        return ReadTable(KINDS[kind].read(table, source.date_order, source.as_of), table.headers, table.warnings)


def kind_of(table: AdTable | KeywordTable) -> Kind:
    return "ads" if isinstance(table, AdTable) else "keywords"
