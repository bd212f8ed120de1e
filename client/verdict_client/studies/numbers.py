"""Reads numbers as SEO tools, ad tools and spreadsheets write them: 1,200, 1 200, 1.2K, "1K - 10K" and "45 days"."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

_UNITS = {"": 1, "k": 1_000, "m": 1_000_000}
_DAY_UNITS = {"": 1, "d": 1, "day": 1, "days": 1, "w": 7, "week": 7, "weeks": 7}

# A range, or a number with a plus, counts as its lower end.
_QUANTITY = re.compile(
    r"(?P<sign>[#~<>]?)\s*(?P<digits>\d[\d.,'\u2019\s]{0,24}?)\.?\s*(?P<unit>[a-z]*)\+?(\s*[-\u2013]\s*\d[\d.,\s]*[km]?)?"
)
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}((\{mark}\d\d)*\{mark}\d{{3}})+") for mark in ",."}
_SPACED = re.compile(r"(?<=\d)['\u2019\s](?=\d{3}(?!\d))")
# As a spreadsheet saves a number that is too wide for its column.
_SCIENTIFIC = re.compile(r"\d([.,]\d+)?e\+0?\d")
_PLAIN = re.compile(r"\d+(\.\d+)?")


class NumberReader:
    """Reads one column, whose other `cells` say whether 1.200 is more than a thousand."""

    def __init__(self, cells: Iterable[str]) -> None:
        dotted = [cell for cell in cells if "." in cell]
        # A program that pads whole numbers with decimals writes only zeros.
        self._dots_group = all(map(_GROUPED["."].fullmatch, dotted)) and any(
            cell.count(".") > 1 or not cell.endswith(".000") for cell in dotted
        )

    def count(self, text: str) -> int:
        """Raises `ValueError` with what is wrong, as the other methods do."""
        return int(self._read(text, _UNITS, "1200, 1,200 or 1.2K"))

    def days(self, text: str) -> int:
        """Whole days, so part of one is dropped."""
        return int(self._read(text, _DAY_UNITS, "45 or 45 days"))

    def position(self, text: str) -> int:
        if (number := self._read(text, {"": 1}, "3")) < 1 or number % 1:
            raise ValueError("is no place on a page; number the results from 1")
        return int(number)

    def rating(self, text: str) -> float:
        if (number := self._read(text, {"": 1}, "42")) > 100:
            raise ValueError("is no domain rating, which is from 0 to 100")
        return float(number)

    def _read(self, text: str, units: dict[str, int], example: str) -> Decimal:
        text = unicodedata.normalize("NFKC", text[:60]).casefold()
        if _SCIENTIFIC.fullmatch(text):
            return Decimal(text.replace(",", "."))
        found = _QUANTITY.fullmatch(text)
        if found and found["unit"] in units and _PLAIN.fullmatch(digits := self._plain(found["digits"], found["unit"])):
            return Decimal(0) if found["sign"] == "<" else Decimal(digits) * units[found["unit"]]
        raise ValueError(f"is not a number of zero or more; write it as in {example}")

    def _plain(self, digits: str, unit: str) -> str:
        """Without marks between the thousands, and with a decimal point."""
        digits = _SPACED.sub("", digits)
        if "," in digits and "." in digits:
            mark, point = ",." if digits.rindex(",") < digits.rindex(".") else ".,"
            whole, _, fraction = digits.rpartition(point)
            return f"{whole.replace(mark, '')}.{fraction}" if _GROUPED[mark].fullmatch(whole) else digits
        if _GROUPED[","].fullmatch(digits):
            return digits.replace(",", "")
        if _GROUPED["."].fullmatch(digits) and unit not in ("k", "m"):
            if not (self._dots_group or digits.count(".") > 1):
                raise ValueError(
                    f"could be {digits.replace('.', '')} or {float(digits):g}; write the one that is meant"
                )
            return digits.replace(".", "")
        return digits.replace(",", ".")
