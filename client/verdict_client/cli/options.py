"""The options, option types and confirmation prompt that several commands share."""

import functools
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from verdict_client.cli.output import FAILED, note, warn
from verdict_client.project.context import ProjectContext
from verdict_shared.decoding import find_encoding
from verdict_shared.errors import InvalidInput
from verdict_shared.terminal import escape_line
from verdict_shared.times import parse_duration
from verdict_shared.wire.base import check_reason

if TYPE_CHECKING:
    from verdict_client.workspace.cases.table_cases import Columns

Callback = Callable[..., None]

FILE = click.Path(path_type=Path)


class _NumberUpTo(click.ParamType[float]):
    def __init__(self, name: str, most: int, example: float, unit: str = "") -> None:
        self.name, self._most, self._example, self._unit = name, most, example, unit

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        with suppress(ValueError):
            number = float(str(value).removesuffix(self._unit))
            if 0 <= number <= self._most:  # click.FloatRange would accept nan
                return abs(number)  # so that -0 is shown as 0
        raise click.BadParameter(
            f"{value!r} is not a number from 0 to {self._most}, such as {self._example}.", ctx, param
        )


SHARE = _NumberUpTo("share", 1, example=0.8)
PERCENT = _NumberUpTo("percent", 100, example=5, unit="%")


class _Encoding(click.ParamType[str]):
    name = "encoding"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return str(find_encoding(value).name)
        except LookupError:
            raise click.BadParameter(f"{value!r} is not an encoding, such as cp1252 or cp932.", ctx, param) from None


class _Seconds(click.ParamType[float]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value):
            return float(value)
        try:
            return parse_duration(value).total_seconds()
        except InvalidInput as error:
            raise click.BadParameter(error.message, ctx, param) from None


timeout_option = click.option(
    "--timeout", type=_Seconds(), metavar="TIME", help="How long --wait may take: seconds, or such as 30m or 2h."
)
encoding_option = click.option(
    "--encoding", type=_Encoding(), metavar="NAME", help="Of text with no byte order mark, such as cp1252 (else UTF-8)."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
reason_option = click.option(
    "--reason",
    metavar="TEXT",
    callback=lambda _context, _option, text: check_reason(text),
    help="Why, for the audit log.",
)
rubric_option = click.option(
    "--rubric", "-r", "reference", required=True, metavar="REF", help="A file, a name or a version."
)
reference_env_option = click.option("--env", "environment", metavar="E", help="Use the version that E runs.")
override_option = click.option(
    "--override", is_flag=True, help="For an admin, with --reason: set a protected environment's policy aside."
)
model_option = click.option(
    "--model", metavar="MODEL", help="Ask this decision model instead: jev, clef, local or PROVIDER:MODEL."
)
strict_option = click.option(
    "--strict", is_flag=True, help="Exit 1 if the file, its questions or its model differ from the lock."
)

_CONTEXT_OPTIONS = {
    "server": click.option("--server", metavar="URL", help="The server (else VERDICT_SERVER, else verdict.yaml's)."),
    "project": click.option("--project", metavar="P", help="The project (else VERDICT_PROJECT, else verdict.yaml's)."),
    "hub": click.option("--hub", metavar="URL", help="The hub (else VERDICT_HUB, verdict.yaml's, or the last used)."),
    "store": click.option(
        "--store",
        envvar="VERDICT_STORE",
        metavar="PLACE",
        help="A folder or a postgresql:// URL (else VERDICT_STORE, else .verdict).",
    ),
    "tenant": click.option("--tenant", metavar="T", help="Use the part of the store that is this tenant's."),
}


def with_context_options(*names: str) -> Callable[[Callback], Callback]:
    """Add these options to a command, and pass the `ProjectContext` that they make as its first argument."""

    def decorate(command: Callback) -> Callback:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in names}
            command(ProjectContext(**given, keyless_ci=True), **arguments)

        return functools.reduce(lambda inner, name: _CONTEXT_OPTIONS[name](inner), reversed(names), wrapper)

    return decorate


with_server = with_context_options("server")
with_hub = with_context_options("hub", "server")
with_context = with_context_options("server", "project")
# For a command that takes any reference, a hub's too.
with_references = with_context_options("server", "project", "hub")
with_store = with_context_options("store", "tenant")
# For a command that acts on every tenant.
with_whole_store = with_context_options("store")
with_context_and_whole_store = with_context_options("server", "project", "store")
with_references_and_store = with_context_options("server", "project", "hub", "store", "tenant")


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def confirm(question: str, *, yes: bool) -> None:
    """Return if the user agrees, and exit if not."""
    if yes:
        return
    if not has_terminal():
        raise InvalidInput(f"{question} There is no terminal to ask on, so pass --yes.", code="needs_confirmation")
    if not click.confirm(escape_line(question), err=True):
        note("Nothing was changed.")
        sys.exit(FAILED)


def command_with_list_options(*flags: str) -> type[click.Command]:
    """A command class in which each of these flags takes every word up to the next flag, which click cannot do."""

    class Command(click.Command):
        def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
            words: list[str] = []
            list_flag = None
            for word in args:
                if word.startswith("-") and word != "-":
                    flag = word.partition("=")[0] if word.startswith("--") else word[:2]
                    list_flag = flag if flag in flags else None
                elif list_flag and words[-1] != list_flag:
                    words.append(list_flag)
                words.append(word)
            return super().parse_args(ctx, words)

    return Command


def columns_options(command: Callback) -> Callback:
    """Adds the options that say how to read a cases file, and passes them as one `columns`."""

    @click.option("--input-column", metavar="C", help="The column or dotted key to judge (else text or input).")
    @click.option("--expect", multiple=True, metavar="CRITERION=COLUMN", help="A column or dotted key of labels.")
    @click.option("--sheet", metavar="NAME", help="In a workbook, the sheet to read (else the one with cases).")
    @encoding_option
    @functools.wraps(command)
    def wrapper(
        *, input_column: str | None, expect: Sequence[str], sheet: str | None, encoding: str | None, **others: Any
    ) -> None:
        command(columns=_parse_columns(input_column, expect, sheet, encoding), **others)

    return wrapper


split_option = click.option("--split", metavar="NAME", help="Only the cases of this split, such as test.")


def _parse_columns(
    input_column: str | None, expect: Sequence[str], sheet: str | None, encoding: str | None
) -> "Columns":
    from verdict_client.workspace.cases.table_cases import Columns  # imported here, since most commands read no cases

    labels: dict[str, str] = {}
    for pair in expect:
        criterion, _, column = map(str.strip, pair.partition("="))
        if not (criterion and column) or labels.setdefault(criterion, column) != column:
            raise InvalidInput(f"--expect takes CRITERION=COLUMN, once for each criterion, and not {pair!r}.")
    return Columns(input_column, labels, sheet=sheet, encoding=encoding)


def check_drift(warnings: Sequence[str], *, strict: bool) -> None:
    warn(warnings)
    if warnings and strict:
        note("error: this rubric has drifted from verdict.lock, and --strict does not allow that.")
        sys.exit(FAILED)
