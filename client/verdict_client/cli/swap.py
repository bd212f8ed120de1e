"""`verdict swap`, which says whether an LLM call is really a decision."""

import sys
from pathlib import Path

import click

from verdict_client.cli.decide import model_option
from verdict_client.cli.options import json_option
from verdict_client.cli.output import FAILED, note_errors, say_result
from verdict_client.engine.permissions import Permissions
from verdict_client.files import read_file
from verdict_client.swap.advice import MODEL_FAILED, advise_swap
from verdict_client.swap.advice_text import advice_output
from verdict_shared.decoding import decode
from verdict_shared.documents.nodes import MAX_BYTES
from verdict_shared.errors import InvalidInput, TooLarge, VerdictError


@click.command("swap")
@click.argument("file", required=False)
@click.option("--usage", metavar="TEXT", help="How your program uses the reply.")
@model_option
@json_option
def swap_command(file: str | None, usage: str | None, model: str | None, as_json: bool) -> None:
    """Say whether an LLM call is really a decision, and suggest up to three templates for it.

    FILE holds a prompt, or the code around one call. Without it, or with -, standard input is read. The answer is swap,
    split or keep. The text is sent to a decision model, without what looks like a secret. Exits 1 on the model's error.

    \b
    Example:
      verdict swap triage.py --usage "The reply picks the ticket's queue."
      sed -n 40,90p app.py | verdict swap
    """
    try:
        advice = advise_swap(_read_source(file), Permissions(written_here=True), usage=usage, model=model)
    except VerdictError as error:
        if error.code != MODEL_FAILED:
            raise
        note_errors([("the model gave no answer", error.message)])
        sys.exit(FAILED)
    say_result(advice, advice_output(advice), as_json=as_json)


def _read_source(file: str | None) -> str:
    """As plain text whatever its name, since code that is read as a web page or as JSON would lose parts."""
    if file is not None and file != "-":
        content = read_file(Path(file), MAX_BYTES)
    elif sys.stdin is None or (file is None and sys.stdin.isatty()):
        raise InvalidInput("Give a FILE with the prompt or the code, or pipe it in.")
    elif len(content := sys.stdin.buffer.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise TooLarge("Standard input is too long. Give only the part about one call.")
    if "\0" in (text := decode(content, errors="replace")):
        raise InvalidInput("That is not text. Give the prompt, or the source code that makes the call.")
    return text
