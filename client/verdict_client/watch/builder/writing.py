"""Edits a rubric file where the form differs from it. With no difference, every byte stays."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from verdict_client.watch.builder.form import OPTION_OPERATORS, DamagedForm, Row, tidy
from verdict_client.watch.builder.reading import MODEL_JUDGES, anchor_keys, levels_key, read_form, scale_of, text_at
from verdict_shared.documents.editing import CannotEdit, DocumentText, Written
from verdict_shared.documents.sections import KeyPath, show_path
from verdict_shared.errors import InvalidInput, Problem

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_FORMULA_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*+(?!\s*\()")
# What describes the answers of one kind of question, and would be wrong for another.
_KEYS_OF_A_KIND = ("choices", "values", "levels", "anchors", "threshold", "scale")
_NAMED_ROWS = {"choice": ("choices", "id"), "score": ("levels", "value")}

# Each old name that is no longer used, with its new one, or None if its row was removed.
_Renames = Mapping[str, str | None]
_EditRow = Callable[[KeyPath, Row, Row], None]


def write_form(opened: bytes, form: Row) -> bytes:
    _require_writable(form)
    try:
        return _Writer(DocumentText(opened)).write(form)
    except CannotEdit:
        document = DocumentText(opened)
        document.write_out_aliases()
        return _Writer(document).write(form)


class _Writer:
    """Each method takes a row's path in the file, the row as it was opened, and the row as it is now."""

    def __init__(self, document: DocumentText) -> None:
        self._document = document

    def write(self, new: Row) -> bytes:
        old = read_form(self._document)
        self._required((), old, new, "name")
        self._optional((), old, new, "description", "context")
        self._judge(("defaultJudge",), old, new, inherited=None)
        self._list(("fields",), old, new, self._field, _first_key("key"))
        self._list(("criteria",), old, new, self._question, _first_key("id"))
        self._list(("outcomes",), old, new, self._outcome, _first_key("key"))
        self._list(("rules",), old, new, self._rule, lambda row: {"when": []})
        self._optional((), old, new, "fallback")
        self._follow_fields(_renames(old.rows("fields"), new.rows("fields"), "key"), len(new.rows("criteria")))
        self._follow_questions(_renames(old.rows("criteria"), new.rows("criteria"), "id"), old, new)
        return self._document.data

    def _field(self, path: KeyPath, old: Row, new: Row) -> None:
        self._required(path, old, new, "key")
        self._optional(path, old, new, "label")
        self._flag(path, old, new, "required", default=True)

    def _outcome(self, path: KeyPath, old: Row, new: Row) -> None:
        self._required(path, old, new, "key")
        self._optional(path, old, new, "label", "tone")
        self._flag(path, old, new, "review", default=False)

    def _rule(self, path: KeyPath, old: Row, new: Row) -> None:
        self._list((*path, "when"), old, new, self._condition, _first_key("q"))
        self._required(path, old, new, "then")

    def _condition(self, path: KeyPath, old: Row, new: Row) -> None:
        self._required(path, old, new, "q", "op")
        is_option = new["op"] in OPTION_OPERATORS
        if new["value"] != old["value"] or is_option != (old["op"] in OPTION_OPERATORS):
            self._document.set((*path, "value"), new["value"] if is_option else _number(new["value"]))

    def _question(self, path: KeyPath, old: Row, new: Row) -> None:
        self._required(path, old, new, "id", "name")
        self._optional(path, old, new, "description", "evidence")
        self._judge((*path, "judge"), old, new, inherited=self._document.get(("defaultJudge",)))
        if new["kind"] != old["kind"]:
            for key in _KEYS_OF_A_KIND:
                self._document.remove_with_entries((*path, key))
            if new["kind"] == "yes_no" and scale_of(self._document, path).get("type") != "binary":
                self._document.set((*path, "scale"), {"type": "binary"})
            old = Row()
        {"choice": self._options, "score": self._score}.get(new["kind"], self._yes_no)(path, old, new)

    def _yes_no(self, path: KeyPath, old: Row, new: Row) -> None:
        for side, key in anchor_keys(self._document, path).items():
            if new[side] != old[side]:
                self._set_or_remove((*path, "anchors", key), new[side])
        if (old["yes"] or old["no"]) and self._document.get((*path, "anchors")) == {}:
            self._document.remove((*path, "anchors"))

    def _score(self, path: KeyPath, old: Row, new: Row) -> None:
        if bounds := {key: _number(new[key]) for key in ("min", "max") if new[key] != old[key]}:
            scale = scale_of(self._document, path)
            kept = scale if scale.get("type") == "numeric" and old["kind"] else {"type": "numeric"}
            self._document.set((*path, "scale"), kept | bounds)
        if levels_key(self._document, path) == "anchors":
            self._mapping((*path, "anchors"), old.rows("levels"), new.rows("levels"), "value")
        else:
            self._list((*path, "levels"), old, new, self._level, lambda row: {"value": _number(row["value"])})

    def _level(self, path: KeyPath, old: Row, new: Row) -> None:
        if new["value"] != old["value"]:
            self._document.set((*path, "value"), _number(new["value"]))
        self._required(path, old, new, "description")

    def _options(self, path: KeyPath, old: Row, new: Row) -> None:
        before, options = old.rows("choices"), new.rows("choices")
        if isinstance(written := self._document.get((*path, "choices")), list):
            is_bare = not any(isinstance(item, dict) for item in written)
            self._list((*path, "choices"), old, new, self._option, lambda row: "" if is_bare else {"id": row["id"]})
        else:
            self._mapping((*path, "choices"), before, options, "id")
        renames = _renames(before, options, "id")
        self._follow_keys((*path, "examples"), renames)
        self._follow_keys((*path, "values"), renames)
        for option in options if old["scored"] else ():
            if option["score"] != text_at(self._document, place := (*path, "values", option["id"])):
                self._set_or_remove(place, option["score"] and _number(option["score"]))

    def _option(self, path: KeyPath, old: Row, new: Row) -> None:
        if isinstance(self._document.get(path), dict):
            self._required(path, old, new, "id")
            self._optional(path, old, new, "description")
        elif new["description"]:
            self._document.set(path, {"id": new["id"], "description": new["description"]})
        elif new["id"] != old["id"]:
            self._document.set(path, new["id"])

    def _judge(self, path: KeyPath, old: Row, new: Row, inherited: Any) -> None:
        """A question's first own model starts from the rubric's judge, whose other settings then still hold."""
        if all(new[key] == old[key] for key in ("provider", "model")):
            return
        if not isinstance(self._document.get(path), dict):
            is_model = isinstance(inherited, dict) and inherited.get("type") in MODEL_JUDGES
            judge = dict(inherited) if is_model else {"type": "decision"}
            judge.pop("id", None)
            if new["provider"] not in ("", judge.get("provider", "typesafe")):  # those are another provider's
                judge = {key: judge[key] for key in judge if key not in ("model", "baseUrl", "apiKeyEnv", "options")}
            self._document.set(path, judge)
        self._optional(path, old, new, "provider", "model")
        if self._document.get(path) == {"type": "decision"}:
            self._document.remove(path)

    def _follow_fields(self, renames: _Renames, questions: int) -> None:
        for question in range(questions):
            self._follow_items(("criteria", question, "inputs"), (), renames)

    def _follow_questions(self, renames: _Renames, old: Row, new: Row) -> None:
        self._follow_items(("aggregation", "gates"), ("criterion",), renames)
        # Someone who edits the formula may already have written a name in its new meaning.
        current = {each["id"] for each in new.rows("criteria")} if new["formula"] != old["formula"] else set()
        names = {name: to for name, to in renames.items() if to and name not in current}
        if (formula := _FORMULA_NAME.sub(lambda name: names.get(name[0], name[0]), new["formula"])) != old["formula"]:
            self._set_or_remove(("aggregation", "formula"), formula)

    def _follow_items(self, path: KeyPath, inner: KeyPath, renames: _Renames) -> None:
        """Rename or remove the items of a list that the forms do not show. Each has a name at `inner`."""
        items = self._document.get(path)
        for at in reversed(range(len(items) if renames and isinstance(items, list) else 0)):
            if (name := text_at(self._document, (*path, at, *inner))) in renames:
                if renames[name] is None:
                    self._document.remove((*path, at))
                else:
                    self._document.set((*path, at, *inner), renames[name])

    def _follow_keys(self, path: KeyPath, renames: _Renames) -> None:
        if not isinstance(written := self._document.get(path), dict):
            return
        for key in written:
            if renames.get(tidy(key), key) is None:
                self._document.remove((*path, key))
        self._document.rename(path, {key: to for key in written if (to := renames.get(tidy(key))) is not None})

    def _list(self, path: KeyPath, parent: Row, now: Row, edit: _EditRow, start: Callable[[Row], Any]) -> None:
        """`start` gives the least that a new row is written as. It is then edited like any other."""
        old, new = parent.rows(str(path[-1])), now.rows(str(path[-1]))
        if old and not new:
            self._document.remove_with_entries(path)
            return
        places = _places(old, new)
        if added := [start(row) for row, at in zip(new, places, strict=True) if at >= len(old)]:
            self._document.extend({path: added})
        for row, at in zip(new, places, strict=True):
            edit((*path, at), old[at] if at < len(old) else Row(), row)
        for at in sorted(set(range(len(old))) - set(places), reverse=True):
            self._document.remove((*path, at))
        self._document.reorder(path, _ranks(places))

    def _mapping(self, path: KeyPath, old: Sequence[Row], new: Sequence[Row], key: str) -> None:
        """Rows that are written as `name: description`."""
        if old and not new:
            self._document.remove_with_entries(path)
            return
        places = _places(old, new)
        self._follow_keys(path, _renames(old, new, key))
        written = self._document.get(path)
        spelled = {tidy(name): name for name in written} if isinstance(written, dict) else {}
        for row, at in zip(new, places, strict=True):
            if at >= len(old) or row["description"] != old[at]["description"]:
                self._document.set((*path, spelled.get(row[key], row[key])), row["description"] or None)
        self._document.reorder(path, _ranks(places))

    def _required(self, path: KeyPath, old: Row, new: Row, *keys: str) -> None:
        for key in keys:
            if new[key] != old[key] or not old.texts:
                self._document.set((*path, key), new[key])

    def _optional(self, path: KeyPath, old: Row, new: Row, *keys: str) -> None:
        for key in keys:
            if new[key] != old[key]:
                self._set_or_remove((*path, key), new[key])

    def _flag(self, path: KeyPath, old: Row, new: Row, key: str, *, default: bool) -> None:
        if bool(new[key]) != (bool(old[key]) if old.texts else default):
            self._document.set((*path, key), bool(new[key]))

    def _set_or_remove(self, path: KeyPath, value: object) -> None:
        if value == "":
            self._document.remove(path)
        else:
            self._document.set(path, value)


def _first_key(key: str) -> Callable[[Row], dict[str, str]]:
    return lambda row: {key: row[key]}


def _number(text: str) -> Written | str:
    """What is not a number is written as text, which the validator then explains."""
    with_zero = re.sub(r"^(-?)\.", r"\g<1>0.", text)
    return Written(with_zero) if _NUMBER.fullmatch(with_zero) else text


def _places(old: Sequence[Row], new: Sequence[Row]) -> list[int]:
    """Each row's index in the file, once the new rows are added at its end. With no old rows, all are new."""
    added = iter(range(len(old), len(old) + len(new)))
    origins = [row.origin for row in new if old and row.origin is not None]
    if len(set(origins)) < len(origins) or any(at >= len(old) for at in origins):
        raise DamagedForm
    return [row.origin if old and row.origin is not None else next(added) for row in new]


def _ranks(places: Sequence[int]) -> list[int]:
    ranks = {place: rank for rank, place in enumerate(sorted(places))}
    return [ranks[place] for place in places]


def _renames(old: Sequence[Row], new: Sequence[Row], key: str) -> _Renames:
    now = {row.origin: row[key] for row in new}
    return {row[key]: now.get(row.origin) for row in old if now.get(row.origin) != row[key]}


def _require_writable(form: Row) -> None:
    """Refuse what cannot even be written down for the validator, such as one key of a mapping twice."""
    problems = []
    for at, question in enumerate(form.rows("criteria")):
        if question["kind"] not in _NAMED_ROWS:
            continue
        rows, key = _NAMED_ROWS[question["kind"]]
        counts, path = Counter(row[key] for row in question.rows(rows)), show_path(("criteria", at, rows))
        twice = (name for name, count in counts.items() if count > 1)
        problems += [Problem(f"{name[:100]!r} is there twice; give each its own", path=path) for name in twice]
        if rows == "choices" and not counts:
            problems.append(Problem("a choice needs at least 2 options; add them", path=path))
    if problems:
        raise InvalidInput("This is not a valid rubric:", code="invalid_rubric", problems=problems)
