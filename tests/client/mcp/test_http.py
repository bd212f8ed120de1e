"""What only `verdict serve` has: keys and tenants."""

import pytest
from mcp import MCPError

from tests.client.mcp.agent import connected, http
from tests.client.mcp.samples import asking_a_model, cases
from tests.client.serve.api import unwritable
from verdict_client.store import keys

LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def test_a_client_that_begins_with_a_handshake_is_served_too(project):
    with connected(http(project.serve, project.serve.new_key()), mode="legacy") as agent:
        assert "find_rubrics" in agent.client.instructions
        assert agent.call("run_rubric", rubric="reply", inputs="Sorry.")["aggregate"]["passed"]


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer vsk_guess"}], ids=["none", "unknown"])
def test_a_key_is_needed(project, headers):
    project.serve.new_key()
    with project.serve.caller() as stranger:
        reply = stranger.post("/mcp", json=LIST_TOOLS, headers=headers)
    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert "key" in reply.json()["error"]["message"]


def test_revoking_a_key_stops_a_client_that_is_connected(project):
    key = project.serve.new_key()
    with connected(http(project.serve, key)) as agent:
        assert agent.call("find_rubrics")["rubrics"]
        keys.revoke(project.serve.store, keys.find(project.serve.store, key.key))
        with pytest.raises(MCPError, match="revoked"):
            agent.call("find_rubrics")


def test_a_tenant_sees_nothing_of_another(project, operator):
    serve, rubric = project.serve, asking_a_model()
    key, other_key = serve.new_key(), serve.new_key()
    with connected(http(serve, key)) as tenant, connected(http(serve, other_key)) as other:
        evaluation = tenant.call("run_rubric", rubric=rubric, inputs="Sorry.")
        run = tenant.call("check_against_humans", rubric=rubric, cases=cases("kind", {"sorry": "yes"}))["runId"]
        assert tenant.call("calibration_report", rubric=evaluation["versionId"])["subjects"] == 2

        for stranger in (other, operator):
            assert stranger.call("calibration_report", rubric=rubric)["subjects"] == 0
            assert "_not_found" in stranger.refusal("read_rubric", rubric=evaluation["versionId"])
            assert stranger.refusal("diff", base=run, head=run).startswith("run_not_found")

    with serve.caller(key) as own, serve.caller(other_key) as others:
        assert [rest.get(f"/v1/evaluations/{evaluation['id']}").status_code for rest in (own, others)] == [200, 404]


def test_only_the_default_tenant_reads_the_registry(project):
    with connected(http(project.serve, project.serve.new_key())) as tenant:
        for refusal in (
            tenant.refusal("list_environments"),
            tenant.refusal("read_environment", environment="prod"),
            tenant.refusal("read_history"),
            tenant.refusal("read_rubric", rubric="reply", environment="staging"),
            tenant.refusal("diff", base="reply", baseEnvironment="staging", head="reply"),
        ):
            assert refusal.startswith("registry_not_allowed")
        assert tenant.call("read_rubric", rubric="reply")["versionId"] == project.prod_version


def test_a_fault_of_the_servers_store_does_not_name_its_files(project):
    key = project.serve.new_key()
    (project.serve.store.of_tenant(key.tenant).folder / "store.db").write_text("This is no database. " * 100)
    with connected(http(project.serve, key)) as tenant:
        refusal = tenant.refusal("calibration_report", rubric="reply")
        not_admitted = tenant.refusal("run_rubric", rubric="reply", inputs="Sorry.")
    assert refusal.startswith("server_fault")
    assert not_admitted.startswith("server_fault")
    assert "store.db" not in refusal + not_admitted
    assert "store.db" in project.serve.log.read_text()


def test_an_evaluation_that_cannot_be_stored_is_still_given(project):
    with (
        project.serve.caller(project.serve.new_key()) as caller,
        connected(http(project.serve, caller.key)) as tenant,
        unwritable(project.serve, caller),
    ):
        paid_for = tenant.start("run_rubric", rubric="reply", inputs="Sorry.").result()
    assert paid_for.structured_content["aggregate"]["passed"]
    assert "was not kept" in paid_for.content[1].text
    assert "store.db" not in paid_for.content[1].text


def test_a_body_that_is_too_large_is_refused(project):
    with project.serve.caller(project.serve.new_key()) as caller:
        assert caller.post("/mcp", content=b" " * 32_000_001).status_code == 413
