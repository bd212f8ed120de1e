"""Validates rubric files and texts, and collects their warnings."""

from collections.abc import Iterable
from pathlib import Path

from verdict_client.files import display_path
from verdict_client.records import Record
from verdict_client.workspace.rubric_files import RubricFile, read_rubric_file
from verdict_shared.errors import InvalidInput, Problem, VerdictError
from verdict_shared.rubric.frozen import Version, freeze
from verdict_shared.rubric.judges import is_local_judge
from verdict_shared.rubric.reading import read_rubric
from verdict_shared.rubric.warnings import ignored_keys, misquoted_patterns, unknown_providers


class Validation(Record, frozen=True, kw_only=True):
    file: str
    valid: bool
    version_id: str | None = None
    problems: tuple[Problem, ...] = ()
    warnings: tuple[str, ...] = ()


def validate_file(path: Path) -> Validation:
    try:
        file = read_rubric_file(path)
    except VerdictError as error:
        return Validation(file=display_path(path), valid=False, problems=_problems_of(error))
    return Validation(file=display_path(path), valid=True, version_id=file.version.id, warnings=file_warnings(file))


def validate_text(text: bytes, name: str) -> Validation:
    """`name` takes the place of a file name in messages."""
    try:
        version = freeze(read_rubric(text, name), name)
    except VerdictError as error:
        return Validation(file=name, valid=False, problems=_problems_of(error))
    return Validation(file=name, valid=True, version_id=version.id, warnings=_warnings(version, name))


def read_rubric_files(paths: Iterable[Path]) -> list[RubricFile]:
    """Read each file once. If several are invalid, one error lists all of their problems."""
    files, errors = [], []
    for path in {path.absolute(): path for path in paths}.values():
        try:
            files.append(read_rubric_file(path))
        except VerdictError as error:
            errors.append(error)
    if len(errors) > 1:
        problems = [problem for error in errors for problem in _problems_of(error)]
        raise InvalidInput(f"{len(errors)} files are not valid rubrics:", code="invalid_rubric", problems=problems)
    if errors:
        raise errors[0]
    return files


def file_warnings(file: RubricFile) -> tuple[str, ...]:
    return _warnings(file.version, display_path(file.path))


def _warnings(version: Version, name: str) -> tuple[str, ...]:
    rubric = version.rubric
    warnings = unknown_providers(rubric) + ignored_keys(rubric) + misquoted_patterns(rubric) + _unanswerable(version)
    return tuple(f"{name}: {warning}" for warning in warnings)


def _unanswerable(version: Version) -> list[str]:
    """Only a warning, since `verdict rubric examples` must be able to read the rubric that it mends."""
    if not any(map(is_local_judge, version.rubric.judges_in_use())):
        return []
    from verdict_client.engine.plan import judging_plan  # heavy
    from verdict_client.engine.preflight import unanswerable_questions

    return [f"{question}: {error}" for question, error in unanswerable_questions(judging_plan(version))]


def _problems_of(error: VerdictError) -> tuple[Problem, ...]:
    return error.problems or (Problem(error.message),)
