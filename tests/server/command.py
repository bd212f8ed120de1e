"""Runs the `verdict-server` command."""

import os
import subprocess

import click.testing

from tests.support.programs import SCRIPTS
from verdict_server.cli.commands import group


def run(database_url, *words, exit_code=0):
    """In this process, where a traceback fails the test."""
    variables = {"VERDICT_DATABASE_URL": database_url}
    result = click.testing.CliRunner().invoke(group, words, env=variables, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def spawn(database_url, *words):
    return subprocess.Popen(
        [SCRIPTS / "verdict-server", *words],
        env=os.environ | {"VERDICT_DATABASE_URL": database_url},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
