"""The text of a file input."""

import base64
from pathlib import Path, PurePath
from typing import BinaryIO

from verdict_client.records import FileInput
from verdict_shared.errors import InvalidInput, TooLarge

MAX_INPUT_BYTES = 10_000_000

_TYPE_BY_SUFFIX = {
    ".json": "application/json",
    ".pdf": "application/pdf",
    ".html": "text/html",
    ".htm": "text/html",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".webp": "image/webp",
}
# Markup and PDF can be valid UTF-8, and would otherwise be judged by their source.
_NOT_READ_YET = {"application/pdf": "PDF files", "text/html": "HTML files", "image/": "images"}


def read_file(item: FileInput, folder: Path) -> tuple[str, bool]:
    """The file's text, and whether it is JSON. Its type is `mimeType`, else that of its name, else text."""
    suffix = PurePath(item.filename or item.path or "").suffix.lower()
    mime_type = (item.mime_type or _TYPE_BY_SUFFIX.get(suffix, "")).partition(";")[0].strip().lower()
    content = _content(item, folder)
    for prefix, kind in _NOT_READ_YET.items():
        if mime_type.startswith(prefix):
            raise not_read_yet(kind)
    return _decoded(content), mime_type.endswith(("/json", "+json"))


def read_stream(stream: BinaryIO) -> str:
    """The text of a stream, such as standard input."""
    return _decoded(stream.read(MAX_INPUT_BYTES + 1))


def not_read_yet(kind: str) -> InvalidInput:
    return InvalidInput(
        f"{kind} cannot be read yet; give text, JSON, or a Markdown, text, CSV or JSON file", code="unsupported_input"
    )


def too_large() -> TooLarge:
    return TooLarge(f"larger than the limit of {MAX_INPUT_BYTES // 1_000_000} MB for one input")


def _content(item: FileInput, folder: Path) -> bytes:
    if item.path is not None and item.base64 is None:
        try:
            with (folder / item.path).open("rb") as file:
                return file.read(MAX_INPUT_BYTES + 1)
        except OSError as error:
            raise InvalidInput(f"cannot be read: {error.strerror}", code="unreadable_input") from None
        except ValueError:
            raise InvalidInput("not a usable path") from None
    if item.base64 is not None and item.path is None:
        try:
            return base64.b64decode("".join(item.base64.split()), validate=True)
        except ValueError:
            raise InvalidInput("`base64` is not valid base64") from None
    raise InvalidInput("a file input needs either `path` or `base64`")


def _decoded(content: bytes) -> str:
    if len(content) > MAX_INPUT_BYTES:
        raise too_large()
    if content.startswith(b"%PDF-"):
        raise not_read_yet("PDF files")
    try:
        if b"\0" not in content:
            return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    raise InvalidInput("not UTF-8 text; save it as UTF-8 Markdown, text, CSV or JSON", code="unreadable_input")
