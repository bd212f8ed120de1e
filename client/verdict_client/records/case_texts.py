"""A case as people are shown it. No text or place is ever stored."""

from typing import Literal, Self

from msgspec.structs import replace

from verdict_client.records.base import Record
from verdict_shared.formatting import excerpt

EXCERPT_CHARS = 80
# A result may name every case, and is held in memory. `verdict export` streams, and gives whole texts.
MAX_TEXT_CHARS = 2_000


class CaseText(Record, frozen=True, kw_only=True):
    """A case's inputs as text, and where its file has them now. `line` is a row's number if `unit` says so."""

    text: str
    file: str
    line: int
    unit: Literal["line", "row"] = "line"
    sheet: str | None = None

    @property
    def excerpt(self) -> str:
        """The start of the text, on one line."""
        return excerpt_of(self.text)

    @property
    def place(self) -> str:
        """Where it is in the file, such as "line 12"."""
        return f"{self.unit} {self.line}"

    @property
    def location(self) -> str:
        """The file and the place. For a text file, in the form that editors and terminals follow."""
        if self.unit == "line":
            return f"{self.file}:{self.line}"
        return f"{self.file}, {f'sheet {self.sheet}, ' if self.sheet else ''}{self.place}"


class CaseMention(Record, frozen=True, kw_only=True):
    """A case that a result names, by its id and the `digest` of its inputs.

    The rest is read from its file when the result is shown, and is null if the file no longer has the case.
    `location` is the file and the place in it, for people to read.
    """

    case: str
    digest: str = ""
    text: str | None = None
    file: str | None = None
    line: int | None = None
    location: str | None = None

    def found_as(self, found: CaseText) -> Self:
        text = excerpt(found.text, MAX_TEXT_CHARS)
        return replace(self, text=text, file=found.file, line=found.line, location=found.location)


def excerpt_of(text: str, chars: int = EXCERPT_CHARS) -> str:
    line = " ".join(text.lstrip()[: 100 * chars].split())
    return excerpt(line, chars)
