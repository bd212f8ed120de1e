"""Runs the `verdict` command in this process."""

import json
import shlex
from unittest import mock

import click.testing

from verdict_client.cli import main


class Cli:
    def __call__(self, command, *arguments, stdin=None, answers=None, exit_code=0):
        """Run `verdict COMMAND ARGUMENTS...`; only `command` is split. `answers` are typed at a terminal."""
        words = [*shlex.split(command), *map(str, arguments)]
        with mock.patch.object(click.testing._NamedTextIOWrapper, "isatty", lambda self: _is_terminal(self, answers)):
            result = click.testing.CliRunner().invoke(main, words, input=answers or stdin, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    def json(self, command, *arguments, **options):
        return json.loads(self(command, *arguments, "--json", **options).stdout)


def _is_terminal(stream, answers):
    return answers is not None and stream.name == "<stdin>"
