"""Adds examples to a rubric file. The file is written once, whole, and only if the result is a valid rubric."""

import stat
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from verdict_client.authoring.examples.choosing import ExampleChooser, SkipReason
from verdict_client.engine.examples import text_as_example
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.inputs.reading import is_fetched
from verdict_client.files import display_path, read_file, replace_file
from verdict_client.records import Record
from verdict_client.runs.cases import CaseSource, CheckedCase, CheckedCases, check_cases
from verdict_shared.documents.editing import DocumentText
from verdict_shared.documents.nodes import MAX_BYTES
from verdict_shared.documents.problems import suggest
from verdict_shared.documents.sections import KeyPath
from verdict_shared.errors import Conflict, InvalidInput, Problem, TooLarge
from verdict_shared.formatting import counted
from verdict_shared.rubric.examples import ExampleAnswer, ExampleOwner, count_examples, example_owners, is_taught
from verdict_shared.rubric.frozen import freeze
from verdict_shared.rubric.limits import MAX_EXAMPLES, MAX_TOTAL_EXAMPLES
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.reading import read_rubric
from verdict_shared.rubric.scales import OrdinalScale
from verdict_shared.rubric.schema import Criterion, Level, Rubric
from verdict_shared.sensitive import sensitive_kinds

_MAX_LINES = 20
_FEWER = "Nothing was written. Ask for fewer with --per-answer."

_NewTexts = dict[ExampleAnswer, list[str]]


class AnswerExamples(Record, frozen=True, kw_only=True):
    answer: str
    added: int
    total: int


class QuestionExamples(Record, frozen=True, kw_only=True):
    """`too_few` are the answers that have fewer examples than were asked for. `skipped` counts cases by reason.

    `conflicting_lines` are the first lines of the cases whose text has two labels, or is another answer's example.
    """

    id: str
    added: int
    total: int
    answers: list[AnswerExamples]
    too_few: list[str]
    skipped: dict[SkipReason, int]
    conflicting_lines: list[int]


class AddedExamples(Record, frozen=True, kw_only=True):
    """`total` counts the whole rubric's examples. `written` is false for a dry run, and if nothing was added."""

    file: str
    cases_file: str
    version_id: str
    per_answer: int | None
    added: int
    total: int
    written: bool
    questions: list[QuestionExamples]
    warnings: list[str]


def add_examples(
    path: Path,
    source: CaseSource,
    *,
    per_answer: int | None,
    only: Sequence[str] = (),
    seed: int = 0,
    dry_run: bool = False,
) -> AddedExamples:
    """Tops each answer up to `per_answer` examples, or with None adds every case. `only` names criteria or checks."""
    name, before = display_path(path), read_file(path, MAX_BYTES)
    rubric = read_rubric(before, name)
    choosers = [ExampleChooser(owner, seed) for owner in _owners(rubric, only)]
    with check_cases(_with_checks_as_criteria(rubric), source) as cases:
        _offer_cases(cases, choosers)
        choosers = _labelled(choosers, cases, every=bool(only))
        new, private = _read_chosen(cases, choosers, per_answer)
    questions = [_count(chooser, texts, per_answer) for chooser, texts in zip(choosers, new, strict=True)]
    after = before
    if added := sum(each.added for each in questions):
        if (total := count_examples(rubric) + added) > MAX_TOTAL_EXAMPLES:
            raise TooLarge(f"{name} would have {total:,} examples, and the limit is {MAX_TOTAL_EXAMPLES:,}. {_FEWER}")
        after = _with_examples(before, name, [chooser.owner for chooser in choosers], new)
    version = freeze(read_rubric(after, name) if added else rubric, name)
    if written := bool(added) and not dry_run:
        if read_file(path, MAX_BYTES) != before:
            raise Conflict(f"{name} changed meanwhile, so nothing was written. Run this again.", code="file_changed")
        replace_file(path, after, mode=stat.S_IMODE(path.stat().st_mode), ignore_umask=True)
    return AddedExamples(
        file=name,
        cases_file=source.name,
        version_id=version.id,
        per_answer=per_answer,
        added=added,
        total=count_examples(version.rubric),
        written=written,
        questions=questions,
        warnings=[*cases.warnings, *_private_warnings(private, name)],
    )


def _owners(rubric: Rubric, only: Sequence[str]) -> list[ExampleOwner]:
    """The questions that cases can label, and that a model or a person answers."""
    checks = {check.id for check in _with_checks_as_criteria(rubric).criteria[len(rubric.criteria) :]}
    owners = {
        each.criterion.id: each for each in example_owners(rubric) if each.criterion.id in checks or not each.is_check
    }
    for name in only:
        if name not in owners:
            raise InvalidInput(f"The rubric has no criterion or check {name[:100]!r}; {suggest(name, owners)}")
        if not is_taught(rubric, owners[name]):
            raise InvalidInput(f"Only benchmarks judge {name}, and they read no examples.")
    return [owner for name, owner in owners.items() if (name in only or not only) and is_taught(rubric, owner)]


def _with_checks_as_criteria(rubric: Rubric) -> Rubric:
    """For reading labels. Unlike a binary criterion's, a check's cannot be `pass`, since a check may pass on a no."""
    scale = OrdinalScale(labels=("no", "yes"))
    levels = Level(value=0, label="false", description=""), Level(value=1, label="true", description="")
    taken = {OUTCOME, "passed", *(criterion.id for criterion in rubric.criteria)}
    checks = [Criterion(id=each.id, name=each.id, scale=scale, levels=levels) for each in rubric.checks]
    return replace(rubric, criteria=(*rubric.criteria, *(each for each in checks if each.id not in taken)))


def _offer_cases(cases: CheckedCases, choosers: Sequence[ExampleChooser]) -> None:
    for checked in cases:
        labels = checked.case.labels.expected
        if wanting := [chooser for chooser in choosers if chooser.owner.criterion.id in labels]:
            inputs = _local_inputs(cases, checked)
            for chooser in wanting:
                criterion = chooser.owner.criterion
                text = text_as_example(inputs, criterion.inputs) if inputs else None
                chooser.offer(text, labels[criterion.id], checked.position, checked.case.line)


def _local_inputs(cases: CheckedCases, checked: CheckedCase) -> JudgeInputs | None:
    """None for a page or a video, whose text may differ each time, and for a file that holds no text."""
    try:
        return None if is_fetched(checked.case.inputs) else cases.load_inputs(checked)
    except InvalidInput:
        return None


def _labelled(choosers: Sequence[ExampleChooser], cases: CheckedCases, *, every: bool) -> list[ExampleChooser]:
    if not choosers:
        raise InvalidInput("Only benchmarks judge this rubric, and they read no examples.")
    labelled = [chooser for chooser in choosers if chooser.offered]
    lacking = [chooser.owner.criterion.id for chooser in choosers if not chooser.offered]
    if lacking and (every or not labelled):
        raise InvalidInput(
            f"{cases.source.name} has no label for {' or '.join(lacking[:5])}. "
            f"Name the column that holds it, as in `--expect {lacking[0]}=COLUMN`.",
            code="no_labels",
            problems=map(Problem, cases.warnings),
        )
    return labelled


def _read_chosen(
    cases: CheckedCases, choosers: Sequence[ExampleChooser], per_answer: int | None
) -> tuple[list[_NewTexts], Counter[str]]:
    """Each chooser's new texts, and how many of them have each kind of private detail."""
    chosen = [chooser.chosen(per_answer) for chooser in choosers]
    for chooser, positions in zip(choosers, chosen, strict=True):
        if (count := len(positions) + chooser.counts.total()) > MAX_EXAMPLES:
            name = chooser.owner.criterion.id
            raise TooLarge(f"{name} would have {count:,} examples, and the limit is {MAX_EXAMPLES:,}. {_FEWER}")
    new: list[_NewTexts] = [defaultdict(list) for _ in choosers]
    private, size, wanted = Counter[str](), 0, set[int]().union(*chosen)
    for checked in (each for each in cases if each.position in wanted):
        inputs = cases.load_inputs(checked)
        for chooser, positions, texts in zip(choosers, chosen, new, strict=True):
            criterion = chooser.owner.criterion
            if checked.position in positions and (text := text_as_example(inputs, criterion.inputs)):
                texts[checked.case.labels.expected[criterion.id]].append(text)
                private.update(sensitive_kinds(text))
                size += len(text)
        if size > MAX_BYTES:
            raise TooLarge(f"These examples are over a rubric's limit of 1 MB. {_FEWER}")
    return new, private


def _with_examples(data: bytes, name: str, owners: Sequence[ExampleOwner], new: Sequence[_NewTexts]) -> bytes:
    additions: dict[KeyPath, list[str]] = {}
    for owner, texts in zip(owners, new, strict=True):
        as_written = {owner.read_answer(key): key for key in owner.criterion.examples}
        order = {answer: place for place, answer in enumerate(owner.answers)}
        for answer in sorted(texts, key=lambda answer: (order[owner.nearest(answer)], answer)):
            additions[*owner.path, "examples", as_written.get(answer) or owner.key_for(answer)] = texts[answer]
    document = DocumentText(data, name)
    try:
        document.extend(additions)
    except TooLarge as error:
        raise TooLarge(f"{error.message} {_FEWER}") from None
    return document.data


def _count(chooser: ExampleChooser, new: _NewTexts, per_answer: int | None) -> QuestionExamples:
    owner, added = chooser.owner, Counter[ExampleAnswer]()
    for answer, texts in new.items():
        added[owner.nearest(answer)] += len(texts)
    answers = [
        AnswerExamples(answer=owner.name_of(answer), added=added[answer], total=chooser.counts[answer] + added[answer])
        for answer in owner.answers
    ]
    return QuestionExamples(
        id=owner.criterion.id,
        added=added.total(),
        total=added.total() + chooser.counts.total(),
        answers=answers,
        too_few=[each.answer for each in answers if each.total < (per_answer or 1)],
        skipped=dict(chooser.skipped),
        conflicting_lines=sorted(chooser.conflicting_lines)[:_MAX_LINES],
    )


def _private_warnings(private: Counter[str], name: str) -> Iterator[str]:
    for kind, count in private.items():
        yield (
            f"what looks like {kind} is in {counted(count, 'new example')}. "
            f"`verdict rubric lint {name}` gives the lines; remove it before you commit or push"
        )
