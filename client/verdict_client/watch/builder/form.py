"""The form as a tree of rows, and what its buttons do to it.

A control is named by its path, such as `criteria.0.choices.1.id`.
"""

import itertools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from verdict_shared.errors import InvalidInput

CHECKED = "on"
NUMBER_OPERATORS = {"gte": "is at least", "gt": "is above", "lte": "is at most", "lt": "is below"}
OPTION_OPERATORS = {"is": "is", "is_not": "is not"}
CONFIDENCE_OPERATORS = {"conf_gte": "has confidence at least", "conf_lt": "has confidence below"}

# The lists that a row has, by the name of its own list.
_LISTS = {"": ("fields", "criteria", "outcomes", "rules"), "criteria": ("choices", "levels"), "rules": ("when",)}
# Such a control posts `@` and the name of the control that it refers to, so it follows a renaming, or `=` and a text.
_REFERENCE = "_ref"


class DamagedForm(InvalidInput):
    def __init__(self) -> None:
        super().__init__("This form was not sent by the builder's page. Open the rubric again.", code="damaged_form")


@dataclass
class Row:
    """The rubric, or an item of one of its lists. `origin` is its index in the opened file, or None if it is new."""

    texts: dict[str, str] = field(default_factory=dict)
    lists: dict[str, list["Row"]] = field(default_factory=dict)
    origin: int | None = None

    def __getitem__(self, key: str) -> str:
        return self.texts.get(key, "")

    def rows(self, key: str) -> list["Row"]:
        return self.lists.setdefault(key, [])


def tidy(text: str) -> str:
    """Undo what a browser does to a control's text, so that an untouched one equals the file's."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd").strip()


def read_posted(posted: Mapping[str, str]) -> Row:
    by_row: dict[str, dict[str, str]] = defaultdict(dict)
    for name, text in posted.items():
        row, _, key = name.rpartition(".")
        if key.endswith(_REFERENCE):
            by_row[row][key.removesuffix(_REFERENCE)] = tidy(posted.get(text[1:], "") if text[:1] == "@" else text[1:])
        else:
            by_row[row][key] = tidy(text)

    def read(name: str, kind: str) -> Row:
        row = Row(by_row[name])
        if origin := row.texts.pop("origin", ""):
            row.origin = _index(origin)
        for key in _LISTS.get(kind, ()):
            names = (f"{name}.{key}.{at}".removeprefix(".") for at in itertools.count())
            row.lists[key] = [read(each, key) for each in itertools.takewhile(by_row.__contains__, names)]
        return row

    return read("", "")


def rearrange(form: Row, verb: str, name: str) -> str:
    """`add` to a list, or `remove`, move `up` or `down`, or `refit` a row. Returns the row or list to focus on."""
    list_name, _, last = (name, "", "") if verb == "add" else name.rpartition(".")
    rows, kind = _find_list(form, list_name)
    if verb == "add":
        rows.append(_new_row(form, kind, rows))
        return f"{list_name}.{len(rows) - 1}"
    if (at := _index(last)) >= len(rows):
        raise DamagedForm
    if verb == "remove":
        del rows[at]
        return list_name
    if verb == "refit":
        _refit(form, kind, rows[at])
        return name
    to = max(at - 1, 0) if verb == "up" else min(at + 1, len(rows) - 1)
    rows[at], rows[to] = rows[to], rows[at]
    return f"{list_name}.{to}"


def question_of(form: Row, condition: Row) -> Row | None:
    return next((each for each in form.rows("criteria") if each["id"] == condition["q"]), None)


def operators_for(question: Row | None) -> dict[str, str]:
    """With no question, the condition is on the total."""
    if not question:
        return NUMBER_OPERATORS
    if question["kind"] != "choice":
        return NUMBER_OPERATORS | CONFIDENCE_OPERATORS
    return OPTION_OPERATORS | (NUMBER_OPERATORS if question["scored"] else {}) | CONFIDENCE_OPERATORS


def _index(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise DamagedForm
    return int(text)


def _find_list(form: Row, name: str) -> tuple[list[Row], str]:
    match name.split("."):
        case [kind] if kind in _LISTS[""]:
            return form.rows(kind), kind
        case [outer, at, kind] if outer and kind in _LISTS.get(outer, ()) and _index(at) < len(form.rows(outer)):
            return form.rows(outer)[int(at)].rows(kind), kind
    raise DamagedForm


def _new_row(form: Row, kind: str, siblings: list[Row]) -> Row:
    def unused(key: str, stem: str) -> dict[str, str]:
        taken = {each[key] for each in siblings}
        return {key: next(name for n in itertools.count(len(siblings) + 1) if (name := f"{stem}{n}") not in taken)}

    match kind:
        case "fields":
            return Row(unused("key", "field_") | {"required": CHECKED})
        case "criteria":
            return Row(unused("id", "question_") | {"kind": "yes_no"})
        case "choices":
            return Row(unused("id", "option_"))
        case "levels":
            return Row(unused("value", ""))
        case "outcomes":  # it lets nothing through until someone says that it should
            return Row(unused("key", "outcome_") | {"tone": "flag"})
        case "rules":
            then = next((each["key"] for each in form.rows("outcomes")), "")
            return Row({"then": then}, {"when": [_new_row(form, "when", [])]})
    condition = Row({"q": next((each["id"] for each in form.rows("criteria")), "total")})
    _refit(form, kind, condition)
    return condition


def _refit(form: Row, kind: str, row: Row) -> None:
    """After a question's kind or a condition's question has changed, give the rest of the row values that suit it."""
    if kind == "when":
        question = question_of(form, row)
        if row["op"] not in (operators := operators_for(question)):
            row.texts["op"] = next(iter(operators))
        options = [each["id"] for each in question.rows("choices")] if question else []
        if row["op"] in OPTION_OPERATORS and row["value"] not in options:
            row.texts["value"] = next(iter(options), "")
        elif row["op"] not in OPTION_OPERATORS and (not row["value"] or row["value"] in options):
            row.texts["value"] = "0.5"
    elif row["kind"] == "choice":
        while len(choices := row.rows("choices")) < 2:
            choices.append(_new_row(form, "choices", choices))
    elif row["kind"] == "score" and not (row["min"] or row["max"] or row["labels"] or row.rows("levels")):
        row.texts |= {"min": "1", "max": "3"}
        row.lists["levels"] = [Row({"value": value}) for value in "123"]
