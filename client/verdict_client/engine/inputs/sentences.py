"""A text's sentences."""

import re
import string
from collections.abc import Iterator

_LIST_NUMBER = re.compile(r"\s*(\d{1,3}\.)+\s+(?=\S)")
_MARKS = string.punctuation + " \t"


def sentences_of(text: str, language: str | None = None) -> list[str]:
    """Trimmed, and in order. A line break always ends one, and marks alone, such as `---`, are none.

    `language` is a code such as `de` or `pt-BR`.
    """
    code = (language or "en").partition("-")[0].lower()
    parts = (part.strip() for line in text.split("\n") for part in _parts_of(line, code))
    return [part for part in parts if part.strip(_MARKS)]


def _parts_of(line: str, language: str) -> Iterator[str]:
    import sentencex  # most rubrics never split a text

    number = found[0] if (found := _LIST_NUMBER.match(line)) else ""
    for part in sentencex.segment(language, line.removeprefix(number)):
        yield number + part
        number = ""
