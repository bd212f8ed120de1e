"""Fills the form from a rubric file. It need not be valid, as long as its lists and texts are where they belong."""

from collections.abc import Callable
from typing import Any

from verdict_client.watch.builder.form import CHECKED, Row, tidy
from verdict_shared.documents.editing import DocumentText, Written
from verdict_shared.documents.sections import KeyPath, show_path
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.scales import BinaryScale, parse_scale_value

MODEL_JUDGES = ("decision", "llm")
DEFAULT_SCALE = {"type": "numeric", "min": Written("0"), "max": Written("10")}

_NULLS = ("", "~", "null", "Null", "NULL")
_SHOWN_OF_RUBRIC = {"name", "description", "context", "defaultJudge", "scale"}
_SHOWN_OF_RUBRIC |= {"fields", "criteria", "outcomes", "rules", "fallback"}
_SHOWN_OF_QUESTION = {
    "id",
    "name",
    "description",
    "evidence",
    "judge",
    "scale",
    "anchors",
    "levels",
    "choices",
    "values",
}


def read_form(document: DocumentText) -> Row:
    def rows(path: KeyPath, read: Callable[[KeyPath], Row]) -> list[Row]:
        return _numbered([read((*path, at)) for at in range(len(_items(document, path)))])

    def read_field(path: KeyPath) -> Row:
        return Row(_texts(document, path, "key", "label") | _flag(document, path, "required", default=True))

    def read_outcome(path: KeyPath) -> Row:
        return Row(_texts(document, path, "key", "label", "tone") | _flag(document, path, "review", default=False))

    def read_rule(path: KeyPath) -> Row:
        when = rows((*path, "when"), lambda each: Row(_texts(document, each, "q", "op", "value")))
        return Row(_texts(document, path, "then"), {"when": when})

    texts = _texts(document, (), "name", "description", "context", "fallback") | _judge(document, ("defaultJudge",))
    texts["formula"] = text_at(document, ("aggregation", "formula"))
    texts["has_formula"] = CHECKED if texts["formula"] else ""
    texts["kept"] = ", ".join(key for key in document.get(()) if key not in _SHOWN_OF_RUBRIC)
    lists = {
        "fields": rows(("fields",), read_field),
        "criteria": rows(("criteria",), lambda path: _read_question(document, path)),
        "outcomes": rows(("outcomes",), read_outcome),
        "rules": rows(("rules",), read_rule),
    }
    return Row(texts, lists)


def text_at(document: DocumentText, path: KeyPath) -> str:
    if isinstance(value := document.get(path), dict | list):
        raise _misshapen(path, "text")
    return _text(value)


def scale_of(document: DocumentText, question: KeyPath) -> dict[str, Any]:
    scales = (document.get((*question, "scale")), document.get(("scale",)))
    return next((each for each in scales if isinstance(each, dict)), DEFAULT_SCALE)


def anchor_keys(document: DocumentText, question: KeyPath) -> dict[str, str]:
    """The keys under `anchors` that describe a yes and a no. A file may spell them `true`, `1` or by its own labels."""
    labels = scale_of(document, question).get("labels")
    no, yes = map(_text, labels) if isinstance(labels, list) and len(labels) == 2 else ("no", "yes")
    anchors = document.get((*question, "anchors"))
    scale = BinaryScale(labels=(no, yes))
    found = {parse_scale_value(scale, key): key for key in (anchors if isinstance(anchors, dict) else ())}
    return {"yes": found.get(1.0, yes), "no": found.get(0.0, no)}


def levels_key(document: DocumentText, question: KeyPath) -> str:
    """The key under which a score's points are described."""
    if isinstance(document.get((*question, "levels")), list):
        return "levels"
    has_anchors = isinstance(document.get((*question, "anchors")), dict)
    return "anchors" if has_anchors or scale_of(document, question).get("type") == "ordinal" else "levels"


def _read_question(document: DocumentText, path: KeyPath) -> Row:
    row = Row(_texts(document, path, "id", "name", "description", "evidence") | _judge(document, (*path, "judge")))
    row.texts["kept"] = ", ".join(key for key in document.get(path) if key not in _SHOWN_OF_QUESTION)
    scale = scale_of(document, path)
    if isinstance(document.get((*path, "choices")), dict | list):
        row.texts |= {"kind": "choice", "scored": CHECKED if isinstance(document.get((*path, "values")), dict) else ""}
        row.lists["choices"] = _described(document, (*path, "choices"), "id")
        for option in row.rows("choices"):
            option.texts["score"] = text_at(document, (*path, "values", option["id"]))
    elif scale.get("type") == "binary":
        row.texts["kind"] = "yes_no"
        for side, key in anchor_keys(document, path).items():
            row.texts[side] = text_at(document, (*path, "anchors", key))
    else:
        labels = scale.get("labels")
        row.texts |= {"kind": "score", "min": _text(scale.get("min")), "max": _text(scale.get("max"))}
        row.texts["labels"] = ", ".join(map(_text, labels)) if isinstance(labels, list) else ""
        row.lists["levels"] = _described(document, (*path, levels_key(document, path)), "value")
    return row


def _described(document: DocumentText, path: KeyPath, key: str) -> list[Row]:
    """Options or levels: a mapping of names to descriptions, or a list of names or of mappings."""
    if isinstance(written := document.get(path), dict):
        rows = [Row({key: tidy(name), "description": text_at(document, (*path, name))}) for name in written]
    else:
        rows = [
            Row(_texts(document, (*path, at), key, "description") if isinstance(item, dict) else {key: _text(item)})
            for at, item in enumerate(_items(document, path))
        ]
    return _numbered(rows)


def _judge(document: DocumentText, path: KeyPath) -> dict[str, str]:
    """The model of a judge that has one. Any other judge is only named."""
    judge = document.get(path)
    if isinstance(judge, list):
        return {"other_judge": "several judges"}
    if isinstance(judge, dict) and (kind := _text(judge.get("type"))) not in MODEL_JUDGES:
        return {"other_judge": f"a judge of type {kind}"}
    return {key: text_at(document, (*path, key)) for key in ("provider", "model")}


def _texts(document: DocumentText, path: KeyPath, *keys: str) -> dict[str, str]:
    if not isinstance(document.get(path), dict):
        raise _misshapen(path, "a mapping of keys to values")
    return {key: text_at(document, (*path, key)) for key in keys}


def _flag(document: DocumentText, path: KeyPath, key: str, *, default: bool) -> dict[str, str]:
    is_set = written == "true" if (written := text_at(document, (*path, key)).lower()) else default
    return {key: CHECKED if is_set else ""}


def _items(document: DocumentText, path: KeyPath) -> list[Any]:
    if isinstance(items := document.get(path), list):
        return items
    if isinstance(items, dict) or _text(items):
        raise _misshapen(path, "a list")
    return []


def _numbered(rows: list[Row]) -> list[Row]:
    for at, row in enumerate(rows):
        row.origin = at
    return rows


def _text(value: object) -> str:
    if isinstance(value, Written):
        return "" if value.text in _NULLS else value.text
    return tidy(value) if isinstance(value, str) else ""


def _misshapen(path: KeyPath, wanted: str) -> InvalidInput:
    message = f"The forms cannot show this file, since {show_path(path)} is not {wanted}. Mend it in an editor first."
    return InvalidInput(message, code="invalid_rubric")
