"""Assigns each key of a rubric to one of four parts, so that a comparison can say what kind of change it sees.

- `questions`: what the judges are asked. A change needs new answers.
- `policy`: how answers are scored. Stored answers can be scored again.
- `model`: which model is asked, and where.
- `meta`: names and notes, which change no result.

Every key must be listed here. Importing this module fails until a new key is.
"""

import functools
import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal, get_args

import msgspec
import rfc8785
from blake3 import blake3

from verdict_shared.documents.sections import KeyPath, Section, kind_keys
from verdict_shared.rubric.frozen import frozen_document
from verdict_shared.rubric.judges import Judge
from verdict_shared.rubric.schema import Check, Criterion, Field, Rubric

Part = Literal["questions", "policy", "model", "meta"]

# Raise this when a key moves to another part; hashes of different schemes are not comparable.
SCHEME = 1


def declare_parts(sections: Iterable[type[Section]], keys_by_part: dict[Part, str]) -> dict[str, Part]:
    """Maps each key of these sections to its part. Keys are separated by spaces, and each must appear exactly once."""
    declared = [(key, part) for part, keys in keys_by_part.items() for key in keys.split()]
    parts = dict(declared)
    existing = {key for section in sections for key in (*kind_keys(section), *section.__struct_encode_fields__)}
    if wrong := (existing ^ parts.keys()) | {key for key, part in declared if parts[key] != part}:
        raise TypeError(f"Give each key exactly one part in rubric/parts.py: {', '.join(sorted(wrong))}")
    return parts


# Where a key holds judges, or is in `_LISTS`, the keys inside it have parts of their own.
_RUBRIC_PARTS = declare_parts(
    [Rubric],
    {
        "questions": "language context fields scale inputSchema criteria checks judges defaultJudge checksJudge",
        "policy": "aggregation outcomes rules fallback",
        "meta": "id name version description metadata",
    },
)
_CRITERION_PARTS = declare_parts(
    [Criterion],
    {
        "questions": "id name description scale anchors levels choices judge inputs evidence examples",
        "policy": "weight threshold values optional rater",
        "meta": "group",
    },
)
_CHECK_PARTS = declare_parts(
    [Check], {"questions": "id question criteria examples", "policy": "expect threshold action message"}
)
_FIELD_PARTS = declare_parts([Field], {"questions": "key required", "meta": "label"})
JUDGE_PARTS = declare_parts(
    get_args(Judge),
    {
        "questions": """
            type method instructions judges ref keywords mode caseSensitive pattern flags perMatch negate unit min max
            tolerance path input map range expression reference threshold url headers
        """,
        "policy": "minConfidence onLowConfidence escalateTo raters required combine",
        "model": "provider model baseUrl apiKeyEnv options effort samples",
        "meta": "id",
    },
)
# For each list: the key that identifies an item, and the parts of an item's keys.
_LISTS = {"criteria": ("id", _CRITERION_PARTS), "checks": ("id", _CHECK_PARTS), "fields": ("key", _FIELD_PARTS)}

KeyWithPart = tuple[Part, KeyPath, Any]


class PartHashes(msgspec.Struct, frozen=True):
    scheme: int
    questions: str
    policy: str
    model: str
    meta: str


def part_hashes(rubric: Rubric) -> PartHashes:
    return _hashes(frozen_document(rubric))


def judging_hash(frozen: bytes) -> str:
    """Equal for versions that judge alike: those with the same questions, policy and model.

    The frozen form is not validated again, so this is quick, and works for whatever any release has stored.
    """
    # Canonical JSON writes a whole float without its point, and such a number may be too large for an integer.
    hashes = _hashes(_resolve_inheritance(json.loads(frozen, parse_int=float)))
    return _digest([hashes.questions, hashes.policy, hashes.model]).hex()[:40]


def _resolve_inheritance(document: dict[str, Any]) -> dict[str, Any]:
    """Writes the inherited judge, scale and rater into each criterion, and drops the judges that nothing uses.

    Judges and scales are replaced by their digests, so that a large one is not copied for every criterion.
    """
    named, default_judge = document.pop("judges", {}), document.pop("defaultJudge", {"type": "decision"})
    checks_judge = document.pop("checksJudge", default_judge)
    scale = _digest(document.pop("scale", {"type": "numeric", "min": 0, "max": 10})).hex()
    rater = document.setdefault("aggregation", {}).pop("rater", "mean")
    known: dict[int, str] = {}

    def digest_of(judge: dict[str, Any]) -> str:
        if judge["type"] == "ref":
            return digest_of(named[judge["ref"]])
        if id(judge) not in known:
            keys = {key: value for key, value in judge.items() if JUDGE_PARTS[key] != "meta"}
            keys["judges"] = list(map(digest_of, judge.get("judges", ())))
            keys["escalateTo"] = "escalateTo" in judge and digest_of(judge["escalateTo"])
            known[id(judge)] = _digest(keys).hex()
        return known[id(judge)]

    def written_out(criterion: dict[str, Any]) -> dict[str, Any]:
        judges = criterion.get("judge", default_judge)
        return criterion | {
            "judge": " ".join(map(digest_of, judges if isinstance(judges, list) else [judges])),
            "scale": _digest(criterion["scale"]).hex() if "scale" in criterion else scale,
            "rater": criterion.get("rater", rater),
        }

    checks = {"checksJudge": digest_of(checks_judge)} if "checks" in document else {}
    return document | checks | {"criteria": list(map(written_out, document["criteria"]))}


def _hashes(document: dict[str, Any]) -> PartHashes:
    # Written out, so that naming a model for the default judge changes the model part alone.
    document.setdefault("defaultJudge", {"type": "decision"})
    encoded: dict[str, list[bytes]] = {"questions": [], "policy": [], "model": [], "meta": []}
    # A long judge name is a step in many paths, so each step is encoded once, to a fixed size.
    digest_of_step = functools.cache(_digest)
    for part, path, value in keys_with_parts(document):
        encoded[part].append(blake3(b"".join([*map(digest_of_step, path), _digest(value)])).digest())
    return PartHashes(
        SCHEME, **{part: blake3(b"".join(sorted(rows))).hexdigest()[:40] for part, rows in encoded.items()}
    )


def _digest(value: Any) -> bytes:
    return blake3(rfc8785.dumps(value)).digest()


def keys_with_parts(document: dict[str, Any]) -> Iterator[KeyWithPart]:
    """Each key of a rubric with its part. Items of `_LISTS` are addressed by name, so reordering them is one change."""
    for key, value in document.items():
        if key in _LISTS:
            name_key, parts = _LISTS[key]
            yield "questions", (key,), [item[name_key] for item in value]
            for item in value:
                yield from _item_entries((key, item[name_key]), item, parts)
        elif key == "judges":
            for name, judge in value.items():
                yield from _judge_entries((key, name), judge)
        elif key in ("defaultJudge", "checksJudge"):
            yield from _judge_entries((key,), value)
        else:
            yield _RUBRIC_PARTS[key], (key,), value


def _item_entries(path: KeyPath, item: dict[str, Any], parts: dict[str, Part]) -> Iterator[KeyWithPart]:
    for key, value in item.items():
        if key == "judge":
            yield from _judge_entries((*path, key), value)
        else:
            yield parts[key], (*path, key), value


def _judge_entries(path: KeyPath, judge: dict[str, Any] | list[Any] | str) -> Iterator[KeyWithPart]:
    if isinstance(judge, str):  # a digest, from `_resolve_inheritance`
        yield "questions", path, judge
    elif isinstance(judge, list):
        for index, member in enumerate(judge):
            yield from _judge_entries((*path, index), member)
    else:
        for key, value in judge.items():
            if key == "judges":
                yield from _judge_entries((*path, key), value)
            else:
                yield JUDGE_PARTS[key], (*path, key), value
