"""Matches inputs to a rubric's fields. Each field that has a value becomes an exhibit labelled with its key."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import msgspec

from verdict_client.engine.inputs.conversion import as_list
from verdict_client.engine.inputs.exhibits import Exhibit, JudgeInputs
from verdict_client.engine.inputs.formats import Caption, json_exhibit, text_exhibit
from verdict_client.records import Inputs, JsonInput
from verdict_client.records.inputs import InputLike, is_field_mapping
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.schema import Field


def as_field_inputs(inputs: Inputs, fields: Sequence[Field]) -> Inputs:
    """Treats a dict of fields as JSON data, even if it has a `type` key, and drops its other keys unread."""
    if not fields:
        return inputs
    keys = {field.key for field in fields}

    def as_data(given: InputLike) -> InputLike:
        if isinstance(given, Mapping) and is_field_mapping(given, keys):
            return JsonInput({key: value for key, value in given.items() if key in keys})
        return given

    return list(map(as_data, as_list(inputs)))


def assign_fields(fields: Sequence[Field], judge_inputs: JudgeInputs) -> JudgeInputs:
    """An exhibit fills the field that its label or tag names, else the fields in its object, else the only field."""
    keys = dict.fromkeys(field.key for field in fields)
    given: dict[str, list[Exhibit]] = {}
    sources: dict[str, str] = {}
    for exhibit in judge_inputs.exhibits:
        for key, value in _field_values(exhibit, keys):
            # One input may be several exhibits, as a page is with its screenshot.
            if sources.setdefault(key, exhibit.source) != exhibit.source:
                raise _invalid_fields(
                    f"The field {key!r} is given by both {sources[key]} and {exhibit.source}. Keep one."
                )
            given.setdefault(key, []).extend(filter(None, [_trimmed(value)]))
    if missing := [field.key for field in fields if field.required and not given.get(field.key)]:
        subject = f"fields {_quote_keys(missing)} are" if len(missing) > 1 else f"field {_quote_keys(missing)} is"
        unknown = [
            each.names[0][:100] for each in judge_inputs.exhibits if each.names and keys.keys().isdisjoint(each.names)
        ]
        ignored = f" No field is called {_quote_keys(unknown[:5], ' or ')}." if unknown else ""
        raise _invalid_fields(f"The required {subject} missing or empty.{ignored}")
    if not (exhibits := tuple(exhibit for key in keys for exhibit in given.get(key, ()))):
        raise _invalid_fields(f"There is nothing to judge. Give a value for {_quote_keys(keys, ' or ')}.")
    return JudgeInputs(exhibits, of_fields=True)


def _field_values(exhibit: Exhibit, keys: Collection[str]) -> Iterator[tuple[str, Exhibit]]:
    if key := next((name for name in exhibit.names if name in keys), None):
        yield key, msgspec.structs.replace(exhibit, label=key, tags=())
    elif isinstance(exhibit.data, dict):
        for key in keys:
            if (value := exhibit.data.get(key)) is not None:
                caption = Caption(key, (), f"the field {key}")
                part = text_exhibit(value, caption) if isinstance(value, str) else json_exhibit(value, caption)
                yield key, msgspec.structs.replace(part, location=exhibit.location)
    elif exhibit.names:
        return  # an unknown key
    elif len(keys) == 1:
        [key] = keys
        yield key, msgspec.structs.replace(exhibit, label=key)
    else:
        raise _invalid_fields(
            f"This rubric has the fields {_quote_keys(keys)}, and {exhibit.source} does not say which it is. "
            "Give an object keyed by field, or label each input with its field."
        )


def _trimmed(exhibit: Exhibit) -> Exhibit | None:
    """None if the value is blank or null. An empty list or object counts as a value, as a call's arguments may."""
    if exhibit.type == "text" or isinstance(exhibit.data, str):
        text = (exhibit.text if exhibit.type == "text" else exhibit.data).strip()
        return msgspec.structs.replace(exhibit, type="text", text=text, data=msgspec.UNSET) if text else None
    return None if exhibit.data is None else exhibit


def _quote_keys(keys: Collection[str], separator: str = ", ") -> str:
    return separator.join(map(repr, keys))


def _invalid_fields(message: str) -> InvalidInput:
    return InvalidInput(message, code="invalid_fields")
