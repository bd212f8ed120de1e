"""Imports an Evally judge as a rubric. Whatever cannot be mapped is reported at its line in the judge's file."""

import json
import re
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from verdict_client.authoring.evally_format import EXTRA, VERSION, EvallyJudge, EvallyOption, PickOne, Question, Score
from verdict_client.files import display_path, read_file, replace_file
from verdict_client.lint.linter import lint_warnings
from verdict_client.records import Record
from verdict_client.versions.copy import check_destination, check_overwrite, encode_for_file
from verdict_shared.documents.nodes import MAX_BYTES
from verdict_shared.documents.problems import ProblemReport, suggest
from verdict_shared.documents.reading import read_document
from verdict_shared.documents.sections import KeyPath
from verdict_shared.documents.writing import to_plain
from verdict_shared.errors import InvalidInput, Problem
from verdict_shared.rubric.frozen import freeze
from verdict_shared.rubric.outcomes import TOTAL
from verdict_shared.rubric.reading import read_rubric
from verdict_shared.rubric.scales import BinaryScale, NumericScale
from verdict_shared.rubric.schema import Choice, Criterion, Field, Level, Rubric
from verdict_shared.rubric.validation import validate
from verdict_shared.terminal import escape_line

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_QUESTION_KEYS: dict[str | int, str] = {"id": "key", "name": "ask", "choices": "options"}


class ImportedRubric(Record, frozen=True, kw_only=True):
    file: str
    name: str
    version_id: str
    warnings: tuple[str, ...]


def import_judge(source: Path, to: Path, *, force: bool) -> ImportedRubric:
    """Write the rubric to the file `to`. It is neither locked nor stored."""
    rubric = rubric_from_evally(read_file(source, MAX_BYTES), display_path(source), escape_line(source.stem))
    version = freeze(rubric, display_path(source))
    check_destination(to)
    if to.exists() and to.samefile(source):
        raise InvalidInput(
            f"{display_path(to)} is the file being imported. Choose another with --to.", code="file_exists"
        )
    check_overwrite(to, force=force)
    replace_file(to, encode_for_file(version, to))
    warnings = lint_warnings(to, version.rubric)
    return ImportedRubric(file=display_path(to), name=rubric.name, version_id=version.id, warnings=warnings)


def rubric_from_evally(data: bytes, file: str | None, name: str) -> Rubric:
    """A valid rubric, or an `InvalidInput` that lists every problem."""
    report = ProblemReport("judge to import", file)
    judge = read_document(data, EvallyJudge, report)
    if judge.v != VERSION and report.readable(("v",)):
        message = f"{file or 'The spec'} has `v: {judge.v}`, and only `v: {VERSION}` can be imported."
        raise InvalidInput(message, code="newer_format")
    rubric = Rubric(
        name=name,
        fields=tuple(Field(key=each.key, label=each.label or None, required=each.required) for each in judge.fields),
        criteria=tuple(
            _criterion(question, judge, ("questions", index), report) for index, question in enumerate(judge.questions)
        ),
        outcomes=judge.outcomes,
        rules=judge.rules,
        fallback=judge.fallback,
    )
    _check_conditions(judge, report)
    if judge.extra or any(question.extra for question in judge.questions):
        report.raise_if_any()
        return _with_extras(rubric, judge, file)
    validate(rubric, _SourceReport(report))
    report.raise_if_any()
    return rubric


def spec_path(path: str) -> str:
    """The place in a judge that this place in its rubric came from."""
    if not (found := re.match(r"criteria(\[\d+])?(?:\.(\w+)(\[\d+])?)?", path)):
        return path
    index, key, item = found.groups("")
    return f"questions{index}" + (f".{_QUESTION_KEYS.get(key, key)}{item}" if key else "")


def _with_extras(rubric: Rubric, judge: EvallyJudge, file: str | None) -> Rubric:
    """The judge's own keys win over the extra ones, so that an edit to a template's spec takes effect."""
    document = to_plain(rubric)
    document["criteria"] = list(map(_criterion_with_extras, document["criteria"], judge.questions))
    document = judge.extra | document | {"name": judge.extra.get("name", rubric.name)}
    try:
        return read_rubric(json.dumps(document).encode())
    except InvalidInput as error:
        problems = [Problem(each.message, file, path=each.path and spec_path(each.path)) for each in error.problems]
        message = f"With its `{EXTRA}` keys, {file or 'this'} is not a valid judge to import:"
        raise InvalidInput(message, code="invalid_judge_to_import", problems=problems) from None


def _criterion_with_extras(criterion: dict[str, Any], question: Question) -> dict[str, Any]:
    merged, labels = question.extra | criterion, question.extra.get("levels")
    if isinstance(question, Score) and isinstance(labels, list) and len(labels) == len(question.levels):
        merged["levels"] = [level | {"label": label} for level, label in zip(criterion["levels"], labels, strict=True)]
    return merged


def _criterion(question: Question, judge: EvallyJudge, path: KeyPath, report: ProblemReport) -> Criterion:
    # `label` becomes the group, which no model is sent, so that the model is asked only `ask`.
    criterion = Criterion(
        id=question.key,
        name=question.ask,
        group=question.label or None,
        evidence=_evidence(question.evidence, judge, (*path, "evidence"), report),
    )
    if isinstance(question, PickOne):
        options = enumerate(question.options)
        return replace(criterion, choices=tuple(_choice(each, (*path, "options", at), report) for at, each in options))
    if isinstance(question, Score):
        levels = tuple(Level(value=float(value), description=text) for value, text in enumerate(question.levels))
        return replace(criterion, scale=NumericScale(min=0.0, max=max(len(levels) - 1.0, 1.0), step=1.0), levels=levels)
    return replace(criterion, scale=BinaryScale())


def _evidence(given: object, judge: EvallyJudge, path: KeyPath, report: ProblemReport) -> str | None:
    if given is None or given is False or isinstance(given, str):
        return given or None
    if given is True and len(judge.fields) == 1:
        return judge.fields[0].key
    keys = (field.key for field in judge.fields)
    report.add(path, f"must be the key of the field whose sentence is wanted; {suggest('', keys)}")
    return None


def _choice(option: EvallyOption, path: KeyPath, report: ProblemReport) -> Choice:
    names = {name for name in (option.key, option.id, option.value) if name} or {option.label or ""}
    name = names.pop()
    if names or not 0 < len(name) <= 100:
        problem = "needs one `key` of up to 100 characters, for rules to know it by"
    elif any(_NUMBER.fullmatch(text or "") for text in (option.value, option.description)):
        problem = "its number may be a score, which cannot be mapped; give the option only a key and a description"
    else:
        meanings = dict.fromkeys(text for text in (option.label, option.description) if text and text != name)
        return Choice(id=name, description=": ".join(meanings) or None)
    if report.readable(path):
        report.add_unreadable(path, problem)
    return Choice(id="")


def _check_conditions(judge: EvallyJudge, report: ProblemReport) -> None:
    keys = dict.fromkeys(question.key for question in judge.questions)
    if not keys or "" in keys:
        return  # a key could not be read, and a condition may name that one
    if "aggregation" in judge.extra:
        keys[TOTAL] = None
    for index, rule in enumerate(judge.rules):
        for place, condition in enumerate(rule.when):
            path = ("rules", index, "when", place, "q")
            if condition.q not in keys and report.readable(path):
                problem = f"{condition.q[:100]!r} is not a question, and a weighted score cannot be mapped"
                report.add_unreadable(path, f"{problem}; {suggest(condition.q, keys)}")


class _SourceReport(ProblemReport):
    """Reports each problem of the converted rubric at the matching place in the judge's file."""

    def __init__(self, source: ProblemReport) -> None:
        super().__init__("rubric", source.file)
        self._source = source

    def add(self, path: KeyPath, message: str, *, line: int | None = None) -> None:
        self._source.add(_source_path(path), message, line=line)

    def readable(self, path: KeyPath) -> bool:
        return self._source.readable(_source_path(path))


def _source_path(path: KeyPath) -> KeyPath:
    if path[:1] != ("criteria",):
        return path
    return "questions", *(_QUESTION_KEYS.get(step, step) for step in path[1:4])
