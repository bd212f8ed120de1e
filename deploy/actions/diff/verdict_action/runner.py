"""What the action tells the runner: its log, annotations, outputs and summary."""

import os
import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal


def log(text: str) -> None:
    """Always to stdout: the runner reads its two streams in no fixed order, and takes commands from both."""
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()


@contextmanager
def commands_stopped() -> Iterator[None]:
    """What is logged inside is only text, even a line such as `::add-mask::…`."""
    resume = secrets.token_hex(16)
    log(f"::stop-commands::{resume}\n")
    try:
        yield
    finally:
        log(f"\n::{resume}::\n")


def annotate(level: Literal["notice", "warning", "error"], message: str) -> None:
    escaped = message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    log(f"::{level} title=Verdict::{escaped}\n")


def set_outputs(outputs: Mapping[str, str | None]) -> None:
    end = secrets.token_hex(16)
    _append("GITHUB_OUTPUT", "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items() if value))


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)
