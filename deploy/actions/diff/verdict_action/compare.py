"""Finds what the pull request did to the rubric, and has `verdict diff` weigh it."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

from verdict_action import programs
from verdict_action.job import Job, flag, given, required
from verdict_action.outcome import CannotCompare, Change, Outcome, Result
from verdict_action.repository import Repository

_PASSED_ON = ("labels", "split", "input-column", "concurrency", "limit")
_RESULTS = {0: Result.PASSED, 1: Result.FAILED}
_BAD_INPUT = 2


def compare(job: Job, scratch: Path) -> Outcome:
    head, options = required("rubric"), _options()
    if not job.folder.is_dir():
        raise CannotCompare(f"The working directory {given('working-directory')} does not exist.")
    repository = Repository(job)
    commit = repository.base_commit(given("base"))
    change, old_path = _trace(repository, commit, job.folder / head)
    found = Outcome(Result.SKIPPED, change, commit, old_path)

    data = [job.folder / path for path in (given("cases"), given("labels")) if path]
    if change is Change.DELETED or (
        change is Change.UNCHANGED and all(_is_unchanged(repository, commit, file) for file in data)
    ):
        return found
    if extras := given("extras"):
        programs.install_extras(job, extras)

    # With no base to hold it against, a rubric is compared with itself, which still finds its errors.
    base = str(_copy_base(repository, commit, old_path, scratch)) if old_path else head
    done = programs.verdict(job, "diff", f"--base={base}", f"--head={head}", *options)
    if done.exit_code == _BAD_INPUT and change in (Change.EDITED, Change.RENAMED) and _is_invalid(job, base):
        # A broken base must not block the pull request that mends it.
        found = replace(found, change=Change.REPAIRED)
        done = programs.verdict(job, "diff", f"--base={head}", f"--head={head}", *options)

    # A crash exits 1 too, but prints no report.
    if done.exit_code in _RESULTS and done.stdout:
        return replace(found, result=_RESULTS[done.exit_code], markdown=done.stdout)
    problem = done.last_words or f"verdict diff ended with the exit code {done.exit_code}."
    return replace(found, result=Result.ERROR, problem=problem)


def _options() -> list[str]:
    fail_on = required("fail-on")  # or an unset variable would switch the gate off
    return [
        "--markdown",
        f"--cases={required('cases')}",
        *([] if fail_on == "never" else [f"--fail-on={fail_on}"]),
        *(f"--{name}={value}" for name in _PASSED_ON if (value := given(name))),
        *(f"--expect={pair}" for line in given("expect").splitlines() if (pair := line.strip())),
        *(["--rerun"] if flag("rerun") else []),
    ]


def _trace(repository: Repository, commit: str, file: Path) -> tuple[Change, str | None]:
    """What became of the file, and its path in the base."""
    path = repository.path_of(file)
    in_base = repository.read(commit, path)
    if file.is_file() and in_base is not None:
        return Change.UNCHANGED if in_base == file.read_bytes() else Change.EDITED, path

    renames = repository.renames(commit)
    if file.is_file():
        old_path = next((old for old, new in renames.items() if new == path), None)
        return Change.RENAMED if old_path else Change.NEW, old_path
    if path in renames:
        raise CannotCompare(f"{path} has moved to {renames[path]}. Give its new path in the input `rubric`.")
    if in_base is None:
        raise CannotCompare(f"Neither this checkout nor its base has the file {path}.")
    if repository.read("HEAD", path) is not None:
        raise CannotCompare(f"{path} is committed, but is not in the checkout. Is the checkout sparse?")
    return Change.DELETED, path


def _is_unchanged(repository: Repository, commit: str, file: Path) -> bool:
    return file.is_file() and repository.read(commit, repository.path_of(file)) == file.read_bytes()


def _copy_base(repository: Repository, commit: str, path: str, scratch: Path) -> Path:
    """The locks come too. They say whether the rubric came from a server, and so which endpoints it may use."""
    locks = [str(folder / "verdict.lock") for folder in PurePosixPath(path).parents]
    for each in (path, *locks):
        if (content := repository.read(commit, each)) is not None:
            copy = scratch / "base" / each
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
    return scratch / "base" / path


def _is_invalid(job: Job, rubric: str) -> bool:
    return programs.verdict(job, "rubric", "validate", rubric).exit_code == _BAD_INPUT
