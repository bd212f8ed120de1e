"""Inputs as they are typed after `-i`."""

import re
from collections.abc import Sequence
from typing import BinaryIO

from verdict_client.engine.inputs.files import read_stream
from verdict_client.engine.inputs.reading import parse_json
from verdict_client.operations.references import is_file
from verdict_client.records import FileInput, Input, JsonInput, TextInput, UrlInput
from verdict_shared.errors import InvalidInput

_TAGGED = re.compile(r"([^=:/\\]+)=(.+)", re.DOTALL)


def inputs_from(words: Sequence[str], stdin: BinaryIO | None) -> list[Input]:
    if sum(_split_tag(word)[1] == "-" for word in words) > 1:
        raise InvalidInput("Standard input (-) can be given only once.")
    return [_input(word, stdin) for word in words]


def _split_tag(word: str) -> tuple[tuple[str, ...], str]:
    tagged = None if is_file(word) else _TAGGED.fullmatch(word)
    return ((tagged[1],), tagged[2]) if tagged else ((), word)


def _input(word: str, stdin: BinaryIO | None) -> Input:
    tags, source = _split_tag(word)
    try:
        if source == "-":
            if stdin is None:
                raise InvalidInput("standard input is closed")
            return TextInput(read_stream(stdin), tags=tags)
        if source.startswith("text:"):
            return TextInput(source.removeprefix("text:"), tags=tags)
        if source.startswith("json:"):
            return JsonInput(parse_json(source.removeprefix("json:")), tags=tags)
    except InvalidInput as error:
        raise InvalidInput(f"Input {word[:60]!r}: {error.message}.", code=error.code) from None
    if source.lower().startswith(("http://", "https://")):
        return UrlInput(source, tags=tags)
    if not is_file(source):
        raise InvalidInput(f"There is no file {source[:200]!r}. To judge it as text, put text: in front.")
    return FileInput(path=source, tags=tags)
