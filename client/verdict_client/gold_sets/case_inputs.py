"""Writes an evaluation's inputs as a case has them.

Invariant: inputs are read back as `check` would read them, and are given out only if they are what was judged.
"""

import base64
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import msgspec

from verdict_client.engine.inputs.content import read_file
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.inputs.formats import Caption, json_exhibit, parse_json
from verdict_client.engine.inputs.reading import check_inputs, is_fetched, read_inputs
from verdict_client.engine.permissions import STRANGERS_INPUTS, InputAccess
from verdict_client.gold_sets.records import LeftOutReason
from verdict_client.judging.evaluate import to_stored_inputs
from verdict_client.records import (
    FileInput,
    ImageInput,
    Input,
    JsonInput,
    JudgedCase,
    StoredEvaluation,
    StoredInput,
    TextInput,
)
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.workspace.cases.written import MAX_CHARS, WrittenCase
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.schema import Field

# Leaves room on the line for the labels and the provenance.
_MAX_BYTES = MAX_CHARS * 9 // 10


class CaseInputs(NamedTuple):
    """`written` is the JSON of a case's `inputs`. `digest` is that of what the target version's judges would see."""

    written: bytes
    digest: str


def from_store(
    stored: StoredEvaluation, inputs: Sequence[StoredInput], fields: Sequence[Field], target_fields: Sequence[Field]
) -> CaseInputs | LeftOutReason:
    """`fields` are those of the version that judged it."""
    if not inputs:
        return "inputs_dropped"
    if any(each.cut or (each.media_type and not each.image) for each in inputs):
        return "inputs_cut"
    if stored.had_lead_in:
        return "context_not_stored"
    typed = [known for each in inputs if (known := _with_type(each, has_fields=bool(fields)))]
    if len(typed) < len(inputs):
        return "earlier_release"
    for written in _ways_to_write([_to_input(each) for each in typed], fields):
        with suppress(InvalidInput):
            read = _read_back(written, fields)
            if list(map(_content, to_stored_inputs(read))) == list(map(_content, typed)):
                return _for_target(written, read if fields == target_fields else _read_back(written, target_fields))
    return "inputs_do_not_fit"


def from_file(
    texts: CaseTexts, judged: JudgedCase, fields: Sequence[Field], target_fields: Sequence[Field]
) -> CaseInputs | LeftOutReason:
    """A run's case as its file has it, with the content of any file that it names, so that it can go anywhere."""
    if not ((case := texts.case(judged.id, judged.digest)) and texts.file):
        return "not_in_file"
    if is_fetched(case.inputs):
        return "fetched"
    access = InputAccess(Path(texts.file).parent, private_addresses=False, no_secrets=True)
    with suppress(InvalidInput):
        for written in _ways_to_write([_embedded(each, access) for each in case.inputs], ()):
            if check_inputs(_to_records(written, fields), STRANGERS_INPUTS, fields) == judged.digest:
                return _for_target(written, _read_back(written, target_fields))
    return "inputs_do_not_fit"


def _for_target(written: bytes, read: JudgeInputs) -> CaseInputs | LeftOutReason:
    return CaseInputs(written, read.digest()) if len(written) <= _MAX_BYTES else "inputs_do_not_fit"


def _with_type(given: StoredInput, *, has_fields: bool) -> StoredInput | None:
    """Earlier releases stored neither an input's type nor which name was its label. None if they cannot be told."""
    if given.type:
        return given
    if (given.names and not has_fields) or _may_be_json(given.text):
        return None
    label = given.names[0] if given.names else None
    return msgspec.structs.replace(given, type="image" if given.image else "text", label=label)


def _may_be_json(text: str) -> bool:
    try:
        return json_exhibit(parse_json(text), Caption(None, (), "")).text == text
    except InvalidInput:
        return False


def _to_input(given: StoredInput) -> Input:
    label, tags = given.label, given.names[1:] if given.label else given.names
    if given.image:
        return ImageInput(base64=base64.b64encode(given.image).decode(), label=label, tags=tags)
    if given.type == "json":
        return JsonInput(parse_json(given.text), label=label, tags=tags)
    return TextInput(given.text, label=label, tags=tags)


def _embedded(given: Input, access: InputAccess) -> Input:
    if not (isinstance(given, FileInput) and given.path):
        return given
    content, name = base64.b64encode(read_file(given, access).body).decode(), PurePath(given.path).name
    return msgspec.structs.replace(given, path=None, base64=content, filename=given.filename or name)


def _ways_to_write(inputs: Sequence[Input], fields: Sequence[Field]) -> Iterator[bytes]:
    """The most readable comes first: an object of fields, as a service would pass it, and then a list of inputs."""
    values: dict[str | None, Any] = {
        each.label: each.text if isinstance(each, TextInput) else each.data
        for each in inputs
        if isinstance(each, TextInput | JsonInput)
    }
    if fields and len(values) == len(inputs) and None not in values:
        yield msgspec.json.encode(values)
    yield msgspec.json.encode(inputs)


def _to_records(written: bytes, fields: Sequence[Field]) -> tuple[Input, ...]:
    try:
        return WrittenCase(inputs=msgspec.json.decode(written)).input_records([field.key for field in fields])
    except msgspec.DecodeError as error:
        raise InvalidInput(str(error)) from None


def _read_back(written: bytes, fields: Sequence[Field]) -> JudgeInputs:
    """An object of fields may happen to look like a URL or a file, and nothing may be fetched for it."""
    if is_fetched(records := _to_records(written, fields)):
        raise InvalidInput("it would be fetched")
    return read_inputs(records, STRANGERS_INPUTS, fields)


def _content(given: StoredInput) -> object:
    return given.type, given.label, given.names, given.text, given.image
