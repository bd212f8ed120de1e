"""Checks a rubric's `inputSchema`, without fetching anything or running any of its patterns."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from verdict_shared.documents.sections import KeyPath
from verdict_shared.rubric.expansion import expanded_sizes
from verdict_shared.rubric.limits import MAX_SCHEMA_ID_CHARS, MAX_SCHEMA_VALUES

if TYPE_CHECKING:
    from jsonschema.protocols import Validator
    from referencing._core import Resolver

# Keywords whose subschemas apply to the same value as their parent. A circle of these never reaches the input's end.
_IN_PLACE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_IN_PLACE_BY_NAME = ("dependentSchemas", "dependencies")


def validator_class(schema: dict[str, Any]) -> "type[Validator]":
    """The validator for the draft that the schema names, else for 2020-12."""
    from jsonschema import Draft202012Validator, validators  # heavy, and most rubrics have no schema

    named = isinstance(schema.get("$schema"), str)
    return validators.validator_for(schema, default=Draft202012Validator) if named else Draft202012Validator


def schema_problems(schema: dict[str, Any]) -> list[tuple[KeyPath, str]]:
    values = list(itertools.islice(_values_in(schema), MAX_SCHEMA_VALUES + 1))
    if len(values) > MAX_SCHEMA_VALUES:
        return [((), f"may hold at most {MAX_SCHEMA_VALUES:,} values; check less of the input")]
    ids = (value.get(key) for value in values if isinstance(value, dict) for key in ("$id", "id"))
    if any(isinstance(uri, str) and len(uri) > MAX_SCHEMA_ID_CHARS for uri in ids):
        return [((), f"an $id may have at most {MAX_SCHEMA_ID_CHARS} characters; shorten it")]
    try:
        return _keyword_problems(schema) or [((), problem) for problem in _ref_problems(schema)]
    except (ValueError, TypeError, AttributeError):  # the libraries trust ids, and subschemas that name another draft
        return [((), "not valid JSON Schema: check each $id and $schema, and write it all in one draft")]


def schema_patterns(schema: dict[str, Any]) -> Iterator[str]:
    """Every pattern in a valid schema."""
    for subschema, _ in _subschemas(schema):
        yield from subschema.get("patternProperties", {})
        if "pattern" in subschema:
            yield subschema["pattern"]


def _values_in(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _values_in(inner)


def _keyword_problems(schema: dict[str, Any]) -> list[tuple[KeyPath, str]]:
    validator = validator_class(schema)
    errors = validator(validator.META_SCHEMA).iter_errors(schema)
    problems = {tuple(error.absolute_path): f"not valid JSON Schema: {error.message[:200]}" for error in errors}
    return list(problems.items())


def _subschemas(schema: dict[str, Any]) -> Iterator[tuple[dict[str, Any], "Resolver[Any]"]]:
    """The schema and each one inside it, with what resolves its `$ref`s."""
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012, specification_with

    draft = specification_with(schema.get("$schema", ""), default=DRAFT202012)
    root = draft.create_resource(schema)
    # Crawled once, or each look-up of an anchor would do it again.
    uri = root.id() or ""
    waiting = [(root, Registry().with_resource(uri, root).crawl().resolver(uri))]
    while waiting:
        resource, resolver = waiting.pop()
        if isinstance(resource.contents, dict):
            yield resource.contents, resolver
            # In the root's draft, which is the one that their keywords were checked against.
            for inner in map(draft.create_resource, draft.subresources_of(resource.contents)):
                waiting.append((inner, resolver.in_subresource(inner)))


def _ref_problems(schema: dict[str, Any]) -> Iterator[str]:
    subschemas = list(_subschemas(schema))
    applied: dict[int, list[int]] = {id(subschema): [] for subschema, _ in subschemas}
    for subschema, resolver in subschemas:
        targets = list(_in_place(subschema))
        for ref in (subschema[keyword] for keyword in ("$ref", "$dynamicRef") if keyword in subschema):
            targets.append(target := _look_up(ref, resolver))
            if not isinstance(target, bool) and id(target) not in applied:
                yield f"the $ref {str(ref)[:100]!r} is no subschema here, and nothing is fetched; put it under $defs"
        applied[id(subschema)] = [id(target) for target in targets if id(target) in applied]
    sizes = expanded_sizes(dict.fromkeys(applied, 1), applied, ceiling=MAX_SCHEMA_VALUES + 1)
    if len(sizes) < len(applied):
        yield "a $ref leads back to itself without going into a property or an item; break the circle"
    elif max(sizes.values()) > MAX_SCHEMA_VALUES:
        yield f"its $refs apply more than {MAX_SCHEMA_VALUES:,} subschemas to one value; repeat less"


def _in_place(schema: dict[str, Any]) -> Iterator[Any]:
    for value in map(schema.get, _IN_PLACE):
        yield from value if isinstance(value, list) else [value]
    for value in map(schema.get, _IN_PLACE_BY_NAME):
        yield from value.values() if isinstance(value, dict) else ()


def _look_up(ref: str, resolver: "Resolver[Any]") -> Any:
    from referencing.exceptions import Unresolvable

    try:
        return resolver.lookup(ref).contents
    except (Unresolvable, LookupError, ValueError, TypeError):  # a pointer may step into text, or index with a word
        return None
