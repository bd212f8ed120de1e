from pathlib import Path

import pytest
from litestar.testing import TestClient

from verdict_client.project.context import ProjectContext
from verdict_client.watch.app import create_app


@pytest.fixture
def project(tmp_path, monkeypatch):
    (root := tmp_path / "project").mkdir()
    monkeypatch.chdir(root)
    Path("verdict.yaml").write_text("project: shop\n")
    return root


@pytest.fixture
def client(project):
    """In this process, where the system cannot tell who connected."""
    with TestClient(create_app(ProjectContext(), "sesame"), base_url="http://127.0.0.1:4600") as client:
        client.auth = ("anyone", "sesame")
        yield client
