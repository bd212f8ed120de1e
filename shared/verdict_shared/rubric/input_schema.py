"""Checks a rubric's `inputSchema`, without fetching anything or running any of its patterns."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from verdict_shared.documents.sections import KeyPath

if TYPE_CHECKING:
    from jsonschema.protocols import Validator
    from referencing import Resource
    from referencing._core import Resolver


def validator_class(schema: dict[str, Any]) -> "type[Validator]":
    """The validator for the draft that the schema names, else for 2020-12."""
    from jsonschema import Draft202012Validator, validators  # heavy, and most rubrics have no schema

    named = isinstance(schema.get("$schema"), str)
    return validators.validator_for(schema, default=Draft202012Validator) if named else Draft202012Validator


def schema_problems(schema: dict[str, Any]) -> list[tuple[KeyPath, str]]:
    from referencing import Registry

    validator = validator_class(schema)
    errors = validator(validator.META_SCHEMA).iter_errors(schema)
    problems = {tuple(error.absolute_path): f"not valid JSON Schema: {error.message[:200]}" for error in errors}
    if problems:
        return list(problems.items())
    root = _resource(schema)
    return [((), problem) for problem in _ref_problems(root, Registry().resolver_with_root(root))]


def schema_patterns(schema: dict[str, Any]) -> Iterator[str]:
    """Every pattern in a valid schema."""
    waiting = [_resource(schema)]
    while waiting:
        resource = waiting.pop()
        waiting.extend(resource.subresources())
        if isinstance(resource.contents, dict):
            yield from resource.contents.get("patternProperties", {})
            if "pattern" in resource.contents:
                yield resource.contents["pattern"]


def _resource(schema: dict[str, Any]) -> "Resource[Any]":
    from referencing.jsonschema import DRAFT202012, specification_with

    return specification_with(schema.get("$schema", ""), default=DRAFT202012).create_resource(schema)


def _ref_problems(resource: "Resource[Any]", resolver: "Resolver[Any]") -> Iterator[str]:
    from referencing.exceptions import Unresolvable

    for keyword in ("$ref", "$dynamicRef"):
        if isinstance(resource.contents, dict) and (ref := resource.contents.get(keyword)) is not None:
            try:
                resolver.lookup(ref)
            except (Unresolvable, ValueError, TypeError, AttributeError):
                yield f"{keyword} {str(ref)[:100]!r} is not in this schema, and nothing is fetched; put it under $defs"
    for inner in resource.subresources():
        yield from _ref_problems(inner, resolver.in_subresource(inner))
