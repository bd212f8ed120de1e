import os

import pytest

from tests.support.cli import Cli

pytest_plugins = ["tests.support.fixtures"]


@pytest.fixture(autouse=True)
def _own_user_state(tmp_path_factory, monkeypatch):
    """No test reads or writes the developer's own settings, keys or cache."""
    for variable in [name for name in os.environ if name.startswith("VERDICT_")]:
        monkeypatch.delenv(variable)
    home = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("VERDICT_CONFIG_DIR", str(home / "config"))
    monkeypatch.setenv("VERDICT_CACHE_DIR", str(home / "cache"))


@pytest.fixture
def verdict(tmp_path, monkeypatch):
    """The CLI, run in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    return Cli()
