"""Reads inputs into evidence. Nothing is cut or dropped: an input is read whole, or refused by name."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import msgspec

from verdict_client.engine.inputs.evidence import Evidence, Exhibit
from verdict_client.engine.inputs.files import MAX_INPUT_BYTES, not_read_yet, read_file, too_large
from verdict_client.engine.permissions import Reach
from verdict_client.records import (
    FileInput,
    ImageInput,
    Input,
    Inputs,
    JsonInput,
    TextInput,
    UrlInput,
    YouTubeInput,
)
from verdict_shared.documents.nodes import MAX_NESTING, TOO_DEEP
from verdict_shared.errors import InvalidInput, TooLarge

MAX_EVIDENCE_CHARS = 50_000_000

_INPUT_TYPES = tuple(kind.__struct_config__.tag for kind in get_args(Input))


def check_inputs(inputs: Inputs, reach: Reach) -> str:
    """Refuse what `read_inputs` would, short of fetching anything. The digest changes whenever an input does."""
    return read_inputs(inputs, reach).digest()


def is_fetched(inputs: Inputs) -> bool:
    """Whether reading may wait on the network, and give other evidence next time."""
    items = inputs if isinstance(inputs, Sequence) and not isinstance(inputs, str | bytes) else [inputs]
    return any(isinstance(_as_record(given), UrlInput | YouTubeInput) for given in items)


def read_inputs(inputs: Inputs, reach: Reach) -> Evidence:
    folder = reach.folder or Path()
    items = inputs if isinstance(inputs, Sequence) and not isinstance(inputs, str | bytes) else [inputs]
    exhibits, chars = [], 0
    for number, given in enumerate(items, start=1):
        place = f"Input {number}"
        try:
            item = _as_record(given)
            place += f" ({name[:200]})" if (name := _name_of(item)) else ""
            exhibits.append(_read(item, folder))
        except InvalidInput as error:
            raise type(error)(f"{place}: {error.message}.", code=error.code) from None
        if (chars := chars + len(exhibits[-1].text)) > MAX_EVIDENCE_CHARS:
            raise TooLarge(f"Together the inputs are over the limit of {MAX_EVIDENCE_CHARS:,} characters.")
    if not exhibits:
        raise InvalidInput("There is nothing to judge. Give at least one input.")
    return Evidence(tuple(exhibits))


def _as_record(given: object) -> Input:
    if isinstance(given, Input):  # building a record checks no types, and tags="cv" would be two tags
        fields = zip(given.__struct_encode_fields__, msgspec.structs.astuple(given), strict=True)
        return _checked({"type": given.__struct_config__.tag, **dict(fields)})
    match given:
        case str():
            return TextInput(given)
        case Path():
            return FileInput(path=str(given))
        case Mapping():
            return _checked(given) if given.get("type") in _INPUT_TYPES else JsonInput(dict(given))
    raise InvalidInput(f"expected text, a Path, a dict or an input record, and got {type(given).__name__}")


def _checked(fields: Mapping[str, Any]) -> Input:
    if isinstance(fields.get("path"), Path):
        fields = {**fields, "path": str(fields["path"])}
    try:
        record: Input = msgspec.convert(fields, Input)
    except (msgspec.ValidationError, UnicodeError) as error:
        remedy = 'if it is data, pass {"type": "json", "data": ...}'
        raise InvalidInput(f"not a valid {fields['type']} input: {error}; {remedy}") from None
    return record


def _name_of(item: Input) -> str | None:
    match item:
        case FileInput():
            return item.path or item.filename or item.label
        case UrlInput() | YouTubeInput():
            return item.url
    return item.label


def _read(item: Input, folder: Path) -> Exhibit:
    for name in (item.label or "", *item.tags):
        _encoded(name)
    match item:
        case TextInput():
            return _text_exhibit(item, item.text)
        case JsonInput():
            return _json_exhibit(item, _serialized(item.data))
        case ImageInput():
            raise not_read_yet("images")
        case FileInput():
            text, is_json = read_file(item, folder)
            return _json_exhibit(item, _serialized(parse_json(text))) if is_json else _text_exhibit(item, text)
        case UrlInput():
            raise not_read_yet("web pages")
        case YouTubeInput():
            raise not_read_yet("YouTube videos")


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise InvalidInput(TOO_DEEP) from None
    except ValueError as error:
        raise InvalidInput(f"not valid JSON: {error}") from None


def _text_exhibit(item: Input, text: str) -> Exhibit:
    _encoded(text)
    # The system that saved a text must not change its length, or what `$` matches in it.
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return Exhibit(type="text", label=item.label, tags=item.tags, text=text)


def _json_exhibit(item: Input, compact: bytes) -> Exhibit:
    """Decoded afresh, so that judges see plain JSON values and the caller's own objects are not held."""
    try:
        data = msgspec.json.decode(compact)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidInput(f"not JSON data: {error}") from None
    _check_nesting(data)
    text = msgspec.json.format(compact, indent=2).decode()
    return Exhibit(type="json", label=item.label, tags=item.tags, text=text, data=data)


def _serialized(data: object) -> bytes:
    try:
        # msgspec would write NaN as null.
        return _encoded(json.dumps(data, allow_nan=False, ensure_ascii=False, separators=(",", ":")))
    except RecursionError:
        raise InvalidInput(TOO_DEEP) from None
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"not JSON data: {error}") from None


def _encoded(text: str) -> bytes:
    try:
        encoded = text.encode()
    except UnicodeEncodeError:
        raise InvalidInput("not valid Unicode: it holds half a character, or bytes that are not UTF-8") from None
    if len(encoded) > MAX_INPUT_BYTES:
        raise too_large()
    return encoded


def _check_nesting(data: object) -> None:
    level = [data]
    for _ in range(MAX_NESTING + 1):
        containers = [value for value in level if isinstance(value, dict | list)]
        if not containers:
            return
        level = [value for each in containers for value in (each.values() if isinstance(each, dict) else each)]
    raise InvalidInput(TOO_DEEP)
