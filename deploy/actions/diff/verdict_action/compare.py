"""Finds what the pull request did to the rubric, and runs `verdict diff` on it."""

import subprocess
import sys
import tempfile
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from verdict_action.comparison import CannotCompare, Comparison, FileChange, Result
from verdict_action.job import WorkflowJob, boolean_input, commands_stopped, log, read_input, required_input
from verdict_action.repository import Repository

_FORWARDED_INPUTS = ("split", "input-column", "sheet", "encoding", "concurrency", "limit")
_RESULTS = {0: Result.PASSED, 1: Result.FAILED}
_BAD_INPUT = 2
_VERDICT = Path(sys.executable).with_name("verdict")
_INSTALLER = Path(__file__).parents[2] / "install.sh"
_STDERR_TAIL_LINES = 30


def check_inputs(job: WorkflowJob) -> None:
    _options(job)
    _text_input()
    if not job.folder.is_dir():
        raise CannotCompare(f"The working directory {read_input('working-directory')} does not exist.")


def compare(job: WorkflowJob, repository: Repository, commit: str, scratch: Path) -> Comparison:
    head, options = job.rubric_file, _options(job)
    change, old_path = _find_change(repository, commit, job.folder / head)
    comparison = Comparison(Result.SKIPPED, change, commit, old_path)

    if change is FileChange.DELETED or (
        change is FileChange.UNCHANGED and all(_is_unchanged(repository, commit, file) for file in job.data_files)
    ):
        return comparison
    if extras := read_input("extras"):
        _install_extras(job, extras)

    if not _may_quote_cases(job, repository):
        options.append("--no-text")

    # With no base, a rubric is compared with itself, which still finds its errors.
    base = str(_copy_base(repository, commit, old_path, scratch)) if old_path else head
    process = run_verdict(job, "diff", f"--base={base}", f"--head={head}", *options)
    if process.exit_code == _BAD_INPUT and change in (FileChange.EDITED, FileChange.RENAMED) and _is_invalid(job, base):
        # A broken base must not block the pull request that fixes it.
        comparison = replace(comparison, change=FileChange.REPAIRED)
        process = run_verdict(job, "diff", f"--base={head}", f"--head={head}", *options)

    # A crash exits 1 too, but prints no report.
    if process.exit_code in _RESULTS and process.stdout:
        return replace(comparison, result=_RESULTS[process.exit_code], markdown=process.stdout)
    problem = process.stderr_tail or f"verdict diff ended with the exit code {process.exit_code}."
    return replace(comparison, result=Result.ERROR, problem=problem)


def _options(job: WorkflowJob) -> list[str]:
    required_input("cases")
    fail_on = required_input("fail-on")  # or an unset variable would switch the gate off
    return [
        "--markdown",
        f"--cases={job.cases_file}",
        *([f"--labels={job.labels_file}"] if job.labels_file else []),
        *([] if fail_on == "never" else [f"--fail-on={fail_on}"]),
        *(f"--{name}={value}" for name in _FORWARDED_INPUTS if (value := read_input(name))),
        *(f"--expect={pair}" for line in read_input("expect").splitlines() if (pair := line.strip())),
        *(["--rerun"] if boolean_input("rerun") else []),
    ]


def _text_input() -> str:
    if (value := read_input("text").lower()) not in ("auto", "true", "false"):
        raise CannotCompare("The input `text` must be auto, true or false.")
    return value


def _may_quote_cases(job: WorkflowJob, repository: Repository) -> bool:
    """A file that an earlier step fetched or decrypted may be private from those who read the pull request."""
    if (value := _text_input()) == "auto":
        return _is_unchanged(repository, "HEAD", job.folder / job.cases_file)
    return value == "true"


def _find_change(repository: Repository, commit: str, file: Path) -> tuple[FileChange, str | None]:
    """How the file changed, and its path in the base."""
    path = repository.path_of(file)
    in_base = repository.read(commit, path)
    if file.is_file() and in_base is not None:
        return FileChange.UNCHANGED if in_base == file.read_bytes() else FileChange.EDITED, path

    renames = repository.renames(commit)
    if file.is_file():
        old_path = next((old for old, new in renames.items() if new == path), None)
        return FileChange.RENAMED if old_path else FileChange.NEW, old_path
    if path in renames:
        raise CannotCompare(f"{path} has moved to {renames[path]}. Give its new path in the input `rubric`.")
    if in_base is None:
        raise CannotCompare(f"Neither this checkout nor its base has the file {path}.")
    if repository.read("HEAD", path) is not None:
        raise CannotCompare(f"{path} is committed, but is not in the checkout. Is the checkout sparse?")
    return FileChange.DELETED, path


def _is_unchanged(repository: Repository, commit: str, file: Path) -> bool:
    return file.is_file() and repository.read(commit, repository.path_of(file)) == file.read_bytes()


def _copy_base(repository: Repository, commit: str, path: str, scratch: Path) -> Path:
    """The locks are copied too: they say whether the rubric came from a server, and so which endpoints it may use."""
    locks = [str(folder / "verdict.lock") for folder in PurePosixPath(path).parents]
    for each in (path, *locks):
        if (content := repository.read(commit, each)) is not None:
            copy = scratch / "base" / each
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
    return scratch / "base" / path


def _is_invalid(job: WorkflowJob, rubric: str) -> bool:
    return run_verdict(job, "rubric", "validate", "--", rubric).exit_code == _BAD_INPUT


@dataclass(frozen=True)
class ProcessResult:
    exit_code: int
    stdout: str
    stderr_tail: str


def run_verdict(job: WorkflowJob, *arguments: str, logged: bool = True) -> ProcessResult:
    return _run(job, str(_VERDICT), *arguments, logged=logged)


def _install_extras(job: WorkflowJob, extras: str) -> None:
    # pip's output is not quoted: it can hold a private index's address, and only the log masks secrets.
    if _run(job, "bash", str(_INSTALLER), extras).exit_code:
        raise CannotCompare(f"The extras `{extras}` could not be installed. The job's log says why.")


def _run(job: WorkflowJob, *command: str, logged: bool = True) -> ProcessResult:
    """Run a program without the token, and log its output so that it cannot act as a workflow command."""
    last_lines: deque[str] = deque(maxlen=_STDERR_TAIL_LINES)
    with commands_stopped(), tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stdout:
        with subprocess.Popen(  # noqa: S603 - no shell
            command,
            cwd=job.folder,
            env=job.variables_without_token() | {"PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process:
            for line in process.stderr or ():
                log(line)
                last_lines.append(line)
        stdout.seek(0)
        printed = stdout.read()
        if logged:
            log(printed)
    return ProcessResult(process.returncode, printed, "".join(last_lines).strip())
