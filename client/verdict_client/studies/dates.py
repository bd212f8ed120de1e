"""Reads dates as tools and spreadsheets write them. One that could be two days is refused, and never guessed."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import Literal

DateOrder = Literal["dmy", "mdy"]

_MONTHS = ["january", "february", "march", "april", "may", "june", "july", "august", "september", "october"]
_MONTHS += ["november", "december"]
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = r"(?:(?:t|,? (?:at )?)\d{1,2}:\d\d.*)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH_NAME = r"(?P<month>[a-z]{3,9})\.?"


def _form(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?:started running on )?{_WEEKDAY}{pattern}{_TIME}")


_CLEAR_FORMS = (
    _form(r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)"),
    _form(r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)"),
    _form(rf"{_MONTH_NAME}[ -]{_DAY},?[ -]{_YEAR}"),
    _form(rf"{_DAY}\.?[ /-]{_MONTH_NAME},?[ /-]{_YEAR}"),
)
_YEAR_LAST = _form(rf"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?{_YEAR}")
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3}|\.\d+)?")
# A spreadsheet's count of days, which shows where a cell has lost its format. These are from 1982 to 2064.
_SERIAL = re.compile(r"([345]\d{4})(?:[.,]\d+)?")
_SERIAL_START = date(1899, 12, 30)


class AmbiguousDate(ValueError):
    pass


class DateReader:
    """Reads a table's dates. Unless the `order` is given, its `cells` must show whether the day comes first."""

    def __init__(self, cells: Iterable[str], order: DateOrder | None) -> None:
        pairs = [
            (int(each["first"]), int(each["second"])) for each in map(_YEAR_LAST.fullmatch, map(_tidy, cells)) if each
        ]
        self._shown: set[DateOrder] = {
            "dmy" if first > 12 else "mdy" for first, second in pairs if max(first, second) > 12
        }
        self._order = order or (next(iter(self._shown)) if len(self._shown) == 1 else None)

    def read(self, text: str) -> date:
        """Raises `ValueError` with what is wrong."""
        text = _tidy(text)
        for form in _CLEAR_FORMS:
            if (found := form.fullmatch(text)) and (month := _month(found["month"])) is not None:
                return _date(found["year"], month, int(found["day"]))
        if found := _YEAR_LAST.fullmatch(text):
            return self._read_year_last(found)
        if found := _UNIX_TIME.fullmatch(text):
            return datetime.fromtimestamp(int(found[1]), UTC).date()
        if found := _SERIAL.fullmatch(text):
            return _SERIAL_START + timedelta(int(found[1]))
        raise ValueError("is not a date; write it as in 2026-03-25")

    def _read_year_last(self, found: re.Match[str]) -> date:
        first, second, year = int(found["first"]), int(found["second"]), found["year"]
        # No country writes the month first with dots.
        order = self._order or ("dmy" if found["mark"] == "." and not self._shown else None)
        if order is None and first != second and max(first, second) <= 12:
            one, other = _date(year, second, first), _date(year, first, second)
            raise AmbiguousDate(
                f"could be {one.day} {one:%B} or {other.day} {other:%B}; write it as {one} or {other}, "
                "or give the order of dates (--date-order dmy or mdy)"
            )
        is_day_first = order == "dmy" if order else first > 12
        return _date(year, second, first) if is_day_first else _date(year, first, second)


def _tidy(text: str) -> str:
    return " ".join(text[:100].casefold().split())


def _month(text: str) -> int | None:
    if text.isdecimal():
        return int(text)
    return next((number for number, name in enumerate(_MONTHS, start=1) if name.startswith(text)), None)


def _date(year: str, month: int, day: int) -> date:
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900  # as POSIX reads two digits
    try:
        return date(century + int(year), month, day)
    except ValueError:
        raise ValueError(f"is not in the calendar, as day {day} of month {month}") from None
