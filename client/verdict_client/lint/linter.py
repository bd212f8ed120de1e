"""Runs the lint rules on a rubric or on its file."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec

from verdict_client.files import display_path
from verdict_client.lint.answer_options import bare_levels, no_none_option, unused_evidence
from verdict_client.lint.examples import example_violations
from verdict_client.lint.field_references import FieldReferenceChecker
from verdict_client.lint.findings import Finding, LintedFile, LintRule, Violation
from verdict_client.lint.outcomes import outcome_violations
from verdict_client.lint.question_phrasing import rating_as_yes_no, two_questions
from verdict_client.lint.questions import list_questions
from verdict_client.project.context import ProjectContext
from verdict_client.project.origins import find_origin
from verdict_client.project.validation import Validation, validate_file
from verdict_client.records import Fault
from verdict_client.workspace.rubric_files import read_rubric_file
from verdict_shared.documents.sections import KeyPath
from verdict_shared.errors import VerdictError
from verdict_shared.rubric.schema import Rubric

_MAX_WARNINGS = 20


class LintResult(Validation, frozen=True, kw_only=True):
    """`clean` is also false if the file is not valid, or if the semantic review ended in an `error`."""

    clean: bool = False
    findings: tuple[Finding, ...] = ()
    error: Fault | None = None


def find_violations(rubric: Rubric) -> Iterator[Violation]:
    """Runs every lint rule that needs no model."""
    references = FieldReferenceChecker(rubric)
    # These know only English words, and would miss the `sonstiges` among a German rubric's options.
    in_english = (rubric.language or "en").lower().startswith("en")
    phrasing_rules = (no_none_option, rating_as_yes_no, two_questions) if in_english else ()
    yield from references.in_context()
    for question in list_questions(rubric):
        for find in (*phrasing_rules, bare_levels, references.in_question):
            yield from find(question)
    yield from unused_evidence(rubric)
    yield from example_violations(rubric)
    yield from outcome_violations(rubric)


def review_questions(
    rubric: Rubric,
    origin: str | None,
    known: Iterable[Violation],
    model: str | None = None,
    ignores: Callable[[LintRule, KeyPath], bool] = lambda _rule, _path: False,
) -> Iterator[Violation]:
    """Runs the lint rules that need a decision model. It is not asked about what is already `known`."""
    from verdict_client.lint.semantic import review  # heavy

    found = {(violation.rule, violation.path[:2]) for violation in known}
    return review(rubric, origin, model, lambda *asked: asked in found or ignores(*asked))


def lint_file(context: ProjectContext, path: Path, *, semantic: bool = False, model: str | None = None) -> LintResult:
    """If `semantic`, a decision model reviews the questions too: `model`, else the rubric's own."""
    validation = msgspec.structs.asdict(validate_file(path))
    if not validation["valid"]:
        return LintResult(**validation)
    file, source = read_rubric_file(path), LintedFile(path)
    violations, error = list(find_violations(file.version.rubric)), None
    if semantic:
        try:
            origin = find_origin(context, file)
            for violation in review_questions(file.version.rubric, origin, violations, model, source.ignores):
                violations.append(violation)  # one by one, so that an error keeps those before it
        except VerdictError as failure:
            error = Fault.of(failure)
    findings = source.findings(violations)
    return LintResult(**validation, clean=not (findings or error), findings=findings, error=error)


def lint_content(path: Path, content: bytes, rubric: Rubric) -> tuple[Finding, ...]:
    """The findings that need no model, in a text that is not yet saved at `path`. `rubric` was read from it."""
    return LintedFile(path, content).findings(find_violations(rubric))


def lint_warnings(path: Path, rubric: Rubric) -> tuple[str, ...]:
    """The findings that need no model, as warnings for commands that ship a rubric. `rubric` was read from `path`."""
    violations = list(find_violations(rubric))
    findings = LintedFile(path).findings(violations) if violations else ()
    warnings = tuple(map(str, findings[:_MAX_WARNINGS]))
    if more := len(findings) - len(warnings):
        warnings += (f"{display_path(path)}: and {more:,} more, which `verdict rubric lint` lists",)
    return warnings
