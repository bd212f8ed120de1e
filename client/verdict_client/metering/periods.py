"""The UTC months that quotas and reports go by."""

import calendar
import re
from contextlib import suppress
from datetime import date

from verdict_shared.errors import InvalidInput


def parse_month(text: str) -> date:
    """Its first day."""
    if re.fullmatch(r"2[0-9]{3}-[0-9]{2}", text):
        with suppress(ValueError):
            return date.fromisoformat(f"{text}-01")
    raise InvalidInput(f"{text[:40]!r} is not a month. Write it as in 2027-01.")


def month_around(day: date) -> tuple[date, date]:
    """The first and last day of its month."""
    return day.replace(day=1), day.replace(day=calendar.monthrange(day.year, day.month)[1])
