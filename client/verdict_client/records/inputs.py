"""What can be judged."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from verdict_client.records.base import Record


class BaseInput(Record, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A criterion's `inputs` selects by `label` or by any of `tags`."""

    label: str | None = None
    tags: tuple[str, ...] = ()


class TextInput(BaseInput, frozen=True, tag="text"):
    text: str


class JsonInput(BaseInput, frozen=True, tag="json"):
    data: Any


class FileInput(BaseInput, frozen=True, kw_only=True, tag="file"):
    """A file's content, from either `path` or `base64`."""

    path: str | None = None
    base64: str | None = None
    filename: str | None = None
    mime_type: str | None = None


class ImageInput(FileInput, frozen=True, kw_only=True, tag="image"):
    pass


class UrlInput(BaseInput, frozen=True, tag="url"):
    url: str
    screenshot: bool = False


class YouTubeInput(BaseInput, frozen=True, tag="youtube"):
    url: str
    lang: str | None = None


Input = TextInput | JsonInput | FileInput | ImageInput | UrlInput | YouTubeInput

# A str is always text, a Path is a file, and a mapping is JSON data unless its `type` is that of an input.
InputLike = str | Path | Input | Mapping[str, Any]
Inputs = InputLike | Sequence[InputLike]
