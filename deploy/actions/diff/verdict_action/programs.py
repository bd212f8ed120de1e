"""Runs `verdict` and its installer: without the token, and with what they say kept from acting as commands."""

import subprocess
import sys
import tempfile
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from verdict_action import runner
from verdict_action.job import Job
from verdict_action.outcome import CannotCompare

_VERDICT = Path(sys.executable).with_name("verdict")
_INSTALLER = Path(__file__).parents[2] / "install.sh"
_LINES_KEPT = 30


@dataclass(frozen=True)
class Finished:
    exit_code: int
    stdout: str
    last_words: str


def verdict(job: Job, *arguments: str) -> Finished:
    return _run(job, str(_VERDICT), *arguments)


def install_extras(job: Job, extras: str) -> None:
    # Not pip's own words, which can hold a private index's address, and a comment is not masked as the log is.
    if _run(job, "bash", str(_INSTALLER), extras).exit_code:
        raise CannotCompare(f"The extras `{extras}` could not be installed. The job's log says why.")


def _run(job: Job, *command: str) -> Finished:
    last_lines: deque[str] = deque(maxlen=_LINES_KEPT)
    with runner.commands_stopped(), tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stdout:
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
                runner.log(line)
                last_lines.append(line)
        stdout.seek(0)
        runner.log(printed := stdout.read())
    return Finished(process.returncode, printed, "".join(last_lines).strip())
