"""What the user or the operator can choose. The server runs in this process, to save a start for each."""

from pathlib import Path

import pytest

from tests.client.mcp.agent import connected
from tests.client.mcp.samples import TONE, asking_a_model, cases, keywords
from tests.support.providers import TypeSafe
from tests.support.web import Site
from verdict_client.engine.permissions import STRANGERS_INPUTS, InputAccess
from verdict_client.gateway.context import TenantContext
from verdict_client.gateway.rubrics import RubricCatalog
from verdict_client.mcp import server
from verdict_client.mcp.server import build_server
from verdict_client.project.context import ProjectContext

REPLIES = cases("polite", {"sorry": "yes", "thanks": "yes"})


@pytest.fixture
def started_with(verdict, monkeypatch):
    """An agent of the tenant that `verdict mcp` makes of its options."""

    def start(*options):
        tenants = []
        monkeypatch.setattr(server, "serve_stdio", tenants.append)
        verdict("mcp", *options)
        return connected(build_server(lambda request: tenants[0], by_owner=True))

    return start


def stranger(access=STRANGERS_INPUTS, store=None):
    context = ProjectContext(store=store)
    tenant = TenantContext(context, RubricCatalog(context), context.store, access)
    return connected(build_server(lambda request: tenant, by_owner=False))


def test_started_at_home_it_reads_no_file(started_with, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("tone.yaml").write_text(TONE)
    with started_with() as agent:
        assert "--allow-files" in agent.refusal("read_rubric", rubric="tone.yaml")


def test_the_user_can_allow_another_folder_and_private_addresses(started_with, tmp_path_factory):
    ((elsewhere := tmp_path_factory.mktemp("elsewhere")) / "reply.txt").write_text("Sorry.")
    with started_with("--allow-files", elsewhere, "--allow-private-addresses") as agent, Site() as site:
        page = site.serve("/", "Sorry.", Content_Type="text/plain")
        for given in ({"type": "file", "path": "reply.txt"}, {"type": "url", "url": page}):
            assert agent.call("run_rubric", rubric=keywords("sorry"), inputs=given)["aggregate"]["passed"]


def test_with_no_registry_only_its_own_tools_are_refused(started_with):
    with started_with() as agent:
        assert "work without a registry" in agent.refusal("list_environments")
        assert agent.call("run_rubric", rubric=keywords("sorry"), inputs="Sorry.")["aggregate"]["passed"]


def test_an_environment_that_cannot_be_followed_is_refused_at_the_start(verdict):
    assert "No project is named" in verdict("mcp --env prod", exit_code=2).stderr


def test_a_file_that_a_stranger_may_read_is_still_not_trusted_with_an_endpoint(verdict, monkeypatch, tmp_path):
    with (
        TypeSafe(key=None) as gateway,
        stranger(InputAccess(tmp_path, private_addresses=False, confined=True)) as agent,
    ):
        Path("own.yaml").write_text(f"{TONE}defaultJudge: {{type: decision, baseUrl: '{gateway.url}'}}\n")
        assert agent.refusal("run_rubric", rubric="own.yaml", inputs="Hi.").startswith("endpoint_not_allowed")
        assert gateway.requests == []

        monkeypatch.setenv("VERDICT_ALLOW", gateway.origin)
        for rubric in ("own.yaml", asking_a_model(baseUrl=gateway.url)):
            assert agent.call("run_rubric", rubric=rubric, inputs="Hi.")["status"] == "completed"


def test_on_postgresql_cases_are_judged_although_no_run_is_kept(verdict, postgres):
    with stranger(store=postgres.new_database()) as agent:
        limited = {"rubric": keywords("sorry"), "cases": [{"inputs": ["sorry"], "expected": {"polite": "yes"}}]}
        assert "keeps no runs" in agent.refusal("check_against_humans", **limited, maxCalls=5)
        report = agent.call("check_against_humans", rubric=keywords("sorry"), cases=REPLIES)
        assert report["answers"]["agreed"] == 1
        assert "keeps no runs" in report["warnings"][0]
        assert agent.refusal("diff", base=report["runId"], head=report["runId"]).startswith("run_not_found")
        assert agent.call("diff", base=keywords("sorry"), head=keywords("s"), cases=REPLIES)["fixedCases"] == 1
