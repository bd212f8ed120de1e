"""A rubric that is being edited: its text, what is wrong with it, how it differs from its file, and a trial of it."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from verdict_client.authoring.project_rubrics import rubric_path
from verdict_client.judging.evaluate import judge, to_stored_evaluation
from verdict_client.lint.linter import lint_content
from verdict_client.project.context import ProjectContext
from verdict_client.project.origins import find_origin
from verdict_client.project.references import ResolvedRubric
from verdict_client.project.validation import validate_text
from verdict_client.records import TextInput
from verdict_client.review.case_places import CasePlaces
from verdict_client.runs.labels import CriterionLevels
from verdict_client.watch.builder.form import DamagedForm, Row
from verdict_client.watch.builder.writing import write_form
from verdict_client.watch.views.evaluation import EvaluationView
from verdict_client.workspace.rubric_files import RubricFile, content_hash
from verdict_shared.caching import cached_property
from verdict_shared.decoding import decode
from verdict_shared.errors import InvalidInput, Problem
from verdict_shared.names import slugify
from verdict_shared.rubric.frozen import freeze
from verdict_shared.rubric.reading import read_rubric
from verdict_shared.text_diff import find_edits

_CONTEXT_LINES = 2
_UNSAVED = "draft.yaml"
_PLACE = re.compile(r"(fields|criteria|outcomes|rules|fallback)\b(?:\[(\d+)\])?\.?")
# What the form calls a question's keys.
_LABELS = {"name": "question", "choices": "options", "description": "guidance"}


class Note(NamedTuple):
    """An error of the validator, which stops saving, or a warning, with its lint `rule` if it has one."""

    is_error: bool
    key: str
    message: str
    rule: str | None = None


class DiffLine(NamedTuple):
    """`sign` is `+`, `-`, a space, or `…` for unchanged lines that are left out."""

    sign: str
    text: str = ""


@dataclass(frozen=True)
class Draft:
    """`opened` is the text that the form was filled from, and `opened_name` its file, or "" if it has none."""

    form: Row
    opened: bytes
    opened_name: str = ""

    @property
    def name(self) -> str:
        """The file to save to. Until one is typed, it follows the rubric's name."""
        if not (typed := self.form["file"] or self.opened_name):
            return f"rubrics/{slugify(self.form['name']) or 'new-rubric'}.yaml"
        return typed if Path(typed).suffix else f"{typed}.yaml"

    @property
    def on_disk(self) -> bytes | None:
        """What the file to save to is expected to hold."""
        return self.opened if self.name == self.opened_name else None

    @cached_property
    def _written(self) -> bytes | InvalidInput:
        try:
            return write_form(self.opened, self.form)
        except DamagedForm:
            raise
        except InvalidInput as error:
            return error

    @cached_property
    def notes(self) -> dict[str, list[Note]]:
        """By the row or the list that they concern, such as `criteria.2`. The rest are under ""."""
        notes = defaultdict(list)
        for is_error, problem, rule in self._problems():
            path = problem.path or ""
            found = _PLACE.match(path)
            place, key = (".".join(filter(None, found.groups())), path[found.end() :]) if found else ("", path)
            key = _LABELS.get(key, key) if place.startswith("criteria.") else key
            key = re.sub(r"\[(\d+)\]", lambda at: f" {int(at[1]) + 1}", key).replace(".", ", ")
            notes[place].append(Note(is_error, key, problem.message, rule))
        return dict(notes)

    @property
    def errors(self) -> int:
        return sum(note.is_error for notes in self.notes.values() for note in notes)

    @property
    def warnings(self) -> int:
        return sum(map(len, self.notes.values())) - self.errors

    @property
    def is_saved(self) -> bool:
        return self._written == self.on_disk

    @property
    def content(self) -> bytes:
        if isinstance(self._written, InvalidInput) or self.errors:
            raise InvalidInput("Mend the errors first. Each is shown beside what it concerns.", code="invalid_rubric")
        return self._written

    @property
    def fingerprint(self) -> str:
        """Of what would be written where, so that only a change that was shown is saved."""
        return content_hash(f"{self.name}\n".encode() + self.content)

    def changes(self) -> list[DiffLine]:
        """Against the opened file, also when the draft is to be saved under another name."""
        old = decode(self.opened).splitlines() if self.opened_name else []
        new = decode(self.content).splitlines()
        lines: list[DiffLine] = []
        done = 0
        for edit in find_edits(old, new):
            lines += _shortened(old[done : edit.old.start], head=bool(lines), tail=True)
            lines += [DiffLine("-", old[at]) for at in edit.old] + [DiffLine("+", new[at]) for at in edit.new]
            done = edit.old.stop
        return lines and lines + _shortened(old[done:], head=True, tail=False)

    def try_input(self, project: ProjectContext) -> EvaluationView:
        """Judge the form's sample, and store nothing. A file that came from a server is trusted no more than it was."""
        file = _parse(rubric_path(project.workspace, self.opened_name or _UNSAVED), self.content)
        rows = self.form.rows("fields") or [self.form]
        inputs = [TextInput(row["sample"], label=row["key"] or None) for row in rows if row["sample"]]
        if not inputs:
            raise InvalidInput("Type an input to try.", code="no_input")
        judged = judge(ResolvedRubric(file.version, find_origin(project, file), is_unlocked=True), inputs)
        return EvaluationView(
            stored=to_stored_evaluation(judged),
            rubric=file.version.rubric,
            levels=CriterionLevels(file.version.rubric),
            inputs=[],
            in_inbox=False,
            previous=None,
            case=None,
            places=CasePlaces(project.store, access=None),
            questions=[],
        )

    def _problems(self) -> list[tuple[bool, Problem, str | None]]:
        if isinstance(content := self._written, InvalidInput):
            return [(True, problem, None) for problem in content.problems or [Problem(content.message)]]
        validation = validate_text(content, _UNSAVED)
        if not validation.valid:
            return [(True, problem, None) for problem in validation.problems]
        problems: list[tuple[bool, Problem, str | None]] = []
        for warning in validation.warnings:
            path, _, message = (text := warning.removeprefix(f"{_UNSAVED}: ")).partition(": ")
            problems.append((False, Problem(message, path=path) if _PLACE.match(path) else Problem(text), None))
        for each in lint_content(Path(_UNSAVED), content, _parse(Path(_UNSAVED), content).version.rubric):
            problems.append((False, Problem(f"{each.message}; {each.remedy}", path=each.path), each.rule))
        return problems


def _parse(path: Path, content: bytes) -> RubricFile:
    """Not `parse_rubric_file`, whose cache would keep a version for every keystroke."""
    rubric = read_rubric(content)
    return RubricFile(path, content_hash(content), freeze(rubric), rubric.id)


def _shortened(unchanged: list[str], *, head: bool, tail: bool) -> list[DiffLine]:
    lines = [DiffLine(" ", text) for text in unchanged]
    if len(lines) <= _CONTEXT_LINES * (head + tail) + 1:
        return lines
    return [*lines[: _CONTEXT_LINES * head], DiffLine("…"), *lines[len(lines) - _CONTEXT_LINES * tail :]]
