"""Versions: a rubric's one canonical form, and the id that is its hash.

Invariants:
- A `Version` comes only from `freeze` or `open_version`, so its id, bytes and rubric always agree.
- Its rubric is what the frozen bytes read as, so a file and its fetched version judge alike, key order included.
- Foreign bytes are checked against their id before they are decoded.
"""

import functools
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
import rfc8785
from blake3 import blake3
from msgspec.structs import replace

from verdict_shared.documents.nodes import MAX_BYTES, MAX_NESTING
from verdict_shared.documents.writing import to_plain, with_sorted_keys
from verdict_shared.documents.yaml_text import write_yaml
from verdict_shared.errors import TooLarge, VerificationFailed
from verdict_shared.names import short_id
from verdict_shared.rubric.examples import with_canonical_examples
from verdict_shared.rubric.reading import accepts_low_confidence, read_frozen_rubric
from verdict_shared.rubric.scales import OrdinalScale
from verdict_shared.rubric.schema import Criterion, Rubric

ScaleOwner = TypeVar("ScaleOwner", Rubric, Criterion)


@dataclass(frozen=True, slots=True)
class Version:
    """An immutable rubric, named by its content."""

    id: str
    frozen: bytes = field(repr=False, compare=False)
    rubric: Rubric = field(repr=False, compare=False)

    def to_yaml(self) -> str:
        """A readable rubric file that freezes to this version."""
        return self._within_limit(write_yaml(file_document(self.rubric)))

    def to_json(self) -> str:
        return self._within_limit(msgspec.json.format(self._compact_json()) + "\n")

    def _within_limit(self, text: str) -> str:
        # Indentation can push a rubric that is near the limit over it. JSON is YAML too.
        return text if len(text.encode()) <= MAX_BYTES else self._compact_json()

    def _compact_json(self) -> str:
        return msgspec.json.encode(file_document(self.rubric)).decode()


def freeze(rubric: Rubric, file: str | None = None) -> Version:
    """`rubric` is a valid one, from `read_rubric` or `read_frozen_rubric`."""
    canonical = with_sorted_keys(_without_extras(rubric))
    frozen = rfc8785.dumps(document := to_plain(canonical))
    if len(frozen) > MAX_BYTES:
        raise TooLarge(f"{file or 'The rubric'} freezes to {len(frozen):,} bytes, and the limit is 1 MB. Shorten it.")
    # Reading the bytes back would double the cost, so it is done only where it could fail: writing a shorthand out
    # adds a level, and the order of a schema's keys decides between anchors of one name.
    if rubric.input_schema or _nesting(document) > MAX_NESTING:
        canonical = read_frozen_rubric(frozen, file)
    return Version(_id_of(frozen), frozen, canonical)


# Keyed by the bytes too, so that a cache hit never skips checking different bytes.
@functools.lru_cache(maxsize=32)
def open_version(version_id: str, frozen: bytes) -> Version:
    """The version in bytes that came from a server or a disk, if they are what the id promises."""
    if _id_of(frozen) != version_id:
        raise VerificationFailed(f"The content given for {short_id(version_id)} does not hash to that id.")
    rubric = read_frozen_rubric(frozen, short_id(version_id))
    if rfc8785.dumps(frozen_document(rubric)) != frozen:
        raise VerificationFailed(f"The content of {short_id(version_id)} is not a rubric's frozen form.")
    return Version(version_id, frozen, rubric)


def frozen_document(rubric: Rubric) -> dict[str, Any]:
    """The frozen form as plain values, with its keys in reading order."""
    document: dict[str, Any] = to_plain(_without_extras(rubric))
    return document


def _without_extras(rubric: Rubric) -> Rubric:
    """The rubric without its `id`, and without the defaults that the schema cannot declare or other spellings."""
    rubric = with_canonical_examples(rubric)
    return replace(
        _without_default_values(rubric),
        id=None,
        metadata=None if rubric.metadata in ({}, []) else rubric.metadata,
        criteria=tuple(map(_without_default_values, rubric.criteria)),
    )


def _without_default_values(owner: ScaleOwner) -> ScaleOwner:
    """An ordinal scale's default `values` depend on its labels."""
    if isinstance(scale := owner.scale, OrdinalScale) and scale.values == tuple(range(len(scale.labels))):
        return replace(owner, scale=replace(scale, values=()))
    return owner


def _nesting(collection: dict[str, Any] | list[Any]) -> int:
    items = collection.values() if isinstance(collection, dict) else collection
    return 1 + max([_nesting(item) for item in items if type(item) in (dict, list)], default=0)


def file_document(rubric: Rubric) -> dict[str, Any]:
    """The frozen form, with the one default that a file must write out."""
    document = frozen_document(rubric)
    for path in accepts_low_confidence(rubric):
        judge: Any = document
        for step in path:
            judge = judge[step]
        judge["onLowConfidence"] = "accept"
    return document


def _id_of(frozen: bytes) -> str:
    return "rv_" + blake3(frozen).hexdigest()[:40]
