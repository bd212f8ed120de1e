"""The bytes of a file or a download, and what kind of thing they are."""

import re
from dataclasses import dataclass
from email.message import Message
from pathlib import PurePath
from typing import Literal

from verdict_shared.errors import InvalidInput, TooLarge

MAX_INPUT_BYTES = 10_000_000

Kind = Literal["text", "json", "html", "pdf", "image"]

_SIGNATURE = re.compile(rb"(?P<pdf>%PDF-)|(?P<image>\x89PNG|\xff\xd8\xff|RIFF....WEBP)", re.DOTALL)
_KIND_BY_TYPE: dict[str, Kind] = {"application/pdf": "pdf", "text/html": "html", "application/xhtml+xml": "html"}
_KIND_BY_SUFFIX: dict[str, Kind] = {
    ".json": "json",
    ".pdf": "pdf",
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".heic", ".avif"), "image"),
}
_SAYS_NOTHING = ("", "application/octet-stream", "binary/octet-stream")


@dataclass(frozen=True, slots=True)
class Content:
    """`content_type` is a `mimeType` or a Content-Type header, with any parameters."""

    body: bytes
    name: str = ""
    content_type: str = ""

    def __post_init__(self) -> None:
        if len(self.body) > MAX_INPUT_BYTES:
            raise too_large()

    @property
    def kind(self) -> Kind:
        """By how the bytes start, else by the stated type, else by the name."""
        if signature := _SIGNATURE.match(self.body):
            return "pdf" if signature["pdf"] else "image"
        media_type = self.content_type.partition(";")[0].strip().lower()
        if media_type in _SAYS_NOTHING:
            return _KIND_BY_SUFFIX.get(PurePath(self.name).suffix.lower(), "text")
        if media_type.endswith(("/json", "+json")):
            return "json"
        return "image" if media_type.startswith("image/") else _KIND_BY_TYPE.get(media_type, "text")

    @property
    def charset(self) -> str | None:
        headers = Message()
        headers["Content-Type"] = self.content_type
        return headers.get_content_charset()

    def text(self, encoding: str | None = None) -> str:
        encoding = encoding or self.charset or "UTF-8"
        try:
            text = self.body.decode(encoding)
        except (LookupError, ValueError):
            raise _not_text(encoding) from None
        if "\0" in text:
            raise _not_text(encoding)
        return text.removeprefix("\ufeff")


def too_large() -> TooLarge:
    return TooLarge(f"larger than the limit of {MAX_INPUT_BYTES // 1_000_000} MB for one input")


def unreadable(cause: str) -> InvalidInput:
    return InvalidInput(cause, code="unreadable_input")


def unavailable(cause: str) -> InvalidInput:
    """For what may work when it is tried again."""
    return InvalidInput(cause, code="input_unavailable")


def _not_text(encoding: str) -> InvalidInput:
    return unreadable(
        f"not {encoding[:40].upper()} text; give Markdown, text, CSV, JSON or HTML saved as UTF-8, "
        "a PDF, or a PNG, JPEG or WebP image"
    )
