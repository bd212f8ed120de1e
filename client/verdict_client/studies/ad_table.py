"""Reads a table of ads: how long each has been live, whether it has stopped, and which rows are one ad's variants."""

import itertools
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date

import msgspec

from verdict_client.studies.dates import DateOrder, DateReader
from verdict_client.studies.numbers import NumberReader
from verdict_client.studies.rows import Ad, AdTable
from verdict_client.studies.tables import MAX_ROWS, StudyTable, TableRow, folded, target

AD_COLUMNS = (
    target(
        "text",
        "Ad's text",
        "ad text, primary text, ad copy, ad creative body, ad creative bodies, body text, ad body, "
        "snapshot.body.text, text, copy, body, caption, message, ad",
        required=True,
    ),
    target("days", "Days live", "days live, days running, days active, running days, active days, days, run days"),
    target(
        "start",
        "Start date",
        "start date, started, started running, started running on, ad delivery start time, start time, start, "
        "first seen, first shown, launch date, launched, live since, running since, starts",
    ),
    target("end", "End date", "end date, ended, stopped, stop date, ad delivery stop time, end time, end, ends"),
    target("last_seen", "Last seen", "last seen, last shown, last active"),
    target("status", "Status", "status, ad status, is active, active, delivery status, ad delivery, still running"),
    target("brand", "Brand", "brand, brand name, advertiser, advertiser name, page name, company, page"),
    target("variants", "Variants", "variants, variant count, variations, versions, collation count, duplicates"),
    target("headline", "Headline", "headline, ad headline, ad creative link title, ad creative link titles, title"),
    target("visual", "Picture or video, in words", "visual, image description, creative description, media type"),
    target("call_to_action", "Button's text", "call to action, cta, cta text, cta type, button"),
    target("link", "Link", "link, url, ad url, ad link, ad library url, ad snapshot url, landing page"),
)

# A tool does not see every ad each day.
UNSEEN_DAYS = 7
_MAX_DAYS = 36_500

_DATES = ("start", "end", "last_seen")
_RUNNING = {"active", "running", "live", "delivering", "learning", "enabled", "on", "yes", "true", "1"}
_STOPPED = {"inactive", "stopped", "ended", "paused", "completed", "archived", "deleted", "expired", "removed"}
_STOPPED |= {"disabled", "not active", "not delivering", "off", "no", "false", "0"}
_NO_END = {"present", "ongoing", "now", "active", "running", "live", "still running"}


def read_ads(table: StudyTable, order: DateOrder | None, as_of: date) -> AdTable:
    if not {"days", "start"} & table.headers.keys():
        table.stop(
            "no column says how long each ad has been live; name one with --column days=HEADER or --column start=HEADER"
        )
    rows = list(itertools.islice(table.rows(), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        table.refuse_size(MAX_ROWS, "ads")
    if not rows:
        table.stop("has no ads")
    reader = _AdReader(table, rows, order, as_of)
    has_dates = any(row.value(key) for row in rows for key in _DATES)
    return AdTable(as_of=as_of if has_dates else None, ads=_join_variants(filter(None, map(reader.read, rows))))


class _AdReader:
    def __init__(self, table: StudyTable, rows: Sequence[TableRow], order: DateOrder | None, as_of: date) -> None:
        self._table, self._as_of = table, as_of
        self._dates = DateReader((row.cells[key] for row in rows for key in _DATES if key in row.cells), order)
        self._days = NumberReader(row.cells.get("days", "") for row in rows)
        self._variants = NumberReader(row.cells.get("variants", "") for row in rows)
        self._seen = {row.cells.get("last_seen"): table.read(row, "last_seen", self._dates.read) for row in rows}
        self._newest_seen = max(filter(None, self._seen.values()), default=as_of)
        self._brands: dict[str, str] = {}

    def read(self, row: TableRow) -> Ad | None:
        """None if the row has a problem, which is reported."""
        table, headline, visual = self._table, _first_text(row.cells.get("headline")), row.cells.get("visual")
        if not (text := _first_text(row.cells.get("text")) or headline):
            table.refuse(row, "text", "is empty; fill it in, or remove the row")
            return None
        start, seen = table.read(row, "start", self._dates.read), self._seen[row.cells.get("last_seen")]
        end = None if folded(row.value("end")) in _NO_END else table.read(row, "end", self._dates.read)
        stopped = table.read(row, "status", _has_stopped)
        if stopped is None:
            stopped = end < self._as_of if end else bool(seen and (self._newest_seen - seen).days > UNSEEN_DAYS)
        if (days := self._days_live(row, start, end or seen, stopped=stopped)) is None:
            return None
        brand = row.value("brand")
        return Ad(
            line=row.line,
            text=text,
            headline=headline,
            visual=visual,
            call_to_action=row.cells.get("call_to_action"),
            brand=brand and self._brands.setdefault(folded(brand), brand),
            link=row.cells.get("link"),
            days=days,
            age=(self._as_of - start).days if start else None,
            stopped=stopped,
            variants=table.read(row, "variants", self._variants.count) or 1,
        )

    def _days_live(self, row: TableRow, start: date | None, last: date | None, *, stopped: bool) -> int | None:
        table = self._table
        if row.value("days"):
            if ((days := table.read(row, "days", self._days.days)) or 0) <= _MAX_DAYS:
                return days
            table.refuse(row, "days", "is over a hundred years; if these are dates, use them as the start")
        elif not row.value("start"):
            table.refuse(
                row, "start" if "start" in table.headers else "days", "is empty; fill it in, or remove the row"
            )
        elif start and start > self._as_of:
            table.refuse(row, "start", f"is after {self._as_of}, the day of the study; remove the row, or give --as-of")
        elif start and last and last < start:
            table.refuse(row, "start", "is after the ad's last day")
        elif stopped and not (row.value("end") or row.value("last_seen")):
            table.refuse(
                row, "status", "says that the ad has stopped, but not when; give its end date or its days live"
            )
        elif start:
            return (min(last or self._as_of, self._as_of) - start).days
        return None


def _has_stopped(status: str) -> bool:
    if (word := folded(status.replace("_", " "))) not in _RUNNING | _STOPPED:
        raise ValueError("does not say whether the ad is running; write active or inactive")
    return word in _STOPPED


def _first_text(cell: str | None) -> str | None:
    """An ad library gives a list of texts, one for each card."""
    if cell and cell.startswith("["):
        with suppress(msgspec.DecodeError):
            return next(filter(None, map(str.strip, msgspec.json.decode(cell, type=list[str]))), None)
    return cell


def _join_variants(rows: Iterable[Ad]) -> tuple[Ad, ...]:
    """Otherwise one ad that runs in thirty sizes would count as thirty successes of its patterns."""
    groups: dict[tuple[str, str], list[Ad]] = {}
    for row in rows:
        groups.setdefault((folded(row.brand), folded(row.text)), []).append(row)
    return tuple(_joined(group) if len(group) > 1 else group[0] for group in groups.values())


def _joined(variants: Sequence[Ad]) -> Ad:
    """A library repeats an ad's count of variants on each of its rows, so counts are not added up."""
    return msgspec.structs.replace(
        variants[0],
        days=max(each.days for each in variants),
        age=max((each.age for each in variants if each.age is not None), default=None),
        stopped=all(each.stopped for each in variants),
        variants=max(len(variants), *(each.variants for each in variants)),
    )
