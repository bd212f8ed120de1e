"""`verdict serve --env` in the fleet and in rollouts, against a real registry."""

import threading
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from tests.client.flows.samples import choose_by_input, deciding
from tests.client.serve.api import MODEL, PEOPLE, REFUND, RULES, SORRY, order, refusal, rubric_of
from tests.support.rollouts import prod_of
from tests.support.serve import Serve
from tests.support.waiting import eventually
from verdict_client.engine.cost.meter import metered_by
from verdict_client.flows.serving import load_posted_flow
from verdict_client.gateway.context import TenantContext
from verdict_client.gateway.rubrics import RubricCatalog, follow_environment
from verdict_client.judging.line_fields import LineFieldMapping
from verdict_client.metering.limits import change_limit
from verdict_client.metering.report import Payers, usage_report
from verdict_client.project.context import ProjectContext
from verdict_client.sdk.environment import EnvironmentReader
from verdict_client.sdk.options import CheckedOptions
from verdict_client.sdk.reporting import reporter
from verdict_client.sdk.rollouts.buckets import SubjectKey
from verdict_client.serve.queue.attempts import attempt_job
from verdict_client.serve.queue.job_status import list_newest, load_batch, load_evaluation
from verdict_client.serve.queue.results import load_flow_run, load_lines
from verdict_client.serve.submitting import (
    SubmitOptions,
    submit_batch,
    submit_evaluation,
    submit_flow_run,
    submit_lines,
)
from verdict_client.store import outbox, store_at

KEY = "user-marker-7f3a"
QUEUED = SubmitOptions(queued=True)
LENIENT = {"aggregation": {"passThreshold": 0}}


@pytest.fixture
def prod(team):
    with prod_of(team) as prod:
        yield prod


def counted(prod, field="evaluations", name="reply"):
    rollout = prod.status(name)
    return rollout["stable"][field], rollout["candidate"][field]


def instances(team):
    return team.verdict.json("fleet --env prod")["instances"]


@pytest.fixture
def tenant(team, monkeypatch):
    """One that takes part, asks the registry on every call, and runs its jobs only when told to."""
    monkeypatch.setattr(reporter, "COUNTS_SECONDS", 0.05)
    context = ProjectContext()
    environment = EnvironmentReader(context, "prod", CheckedOptions(refresh=0, timeout=30, rollouts=True))
    with closing(RubricCatalog(context, environment)) as rubrics:
        yield TenantContext(context, rubrics, context.store)


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    is_folder = request.param == "sqlite"
    return store_at(tmp_path / "store" if is_folder else request.getfixturevalue("postgres").new_database())


@contextmanager
def serving(**variables):
    """A caller of a real server, once that has its first snapshot."""
    with Serve(Path.cwd(), "--env", "prod", adjusted=True, **variables) as serve, serve.caller() as caller:
        eventually(lambda: any(each["name"] == "reply" for each in caller.read("/v1/rubrics")["items"]), 60)
        yield caller


def run_jobs(tenant):
    """One attempt at each."""
    tenant.resolve("reply")  # a real server follows the registry in the background
    tasks = outbox.oldest(tenant.store, 10)
    outbox.remove(tenant.store, tasks)
    for task in tasks:
        attempt_job(tenant, task, threading.Event())


def test_it_says_what_it_judges_with_and_leaves_the_fleet_when_it_stops(team, prod):
    team.ship("sorry", "pinned")
    for name in ("reply", "only-listed"):
        prod.ship(rubric_of(name, polite={"type": "llm", "provider": "openai", "model": "any"}), name)

    def overrides():
        return [(each["name"], each["cause"]) for instance in instances(team) for each in instance["overrides"]]

    with serving(VERDICT_SERVICE="helpdesk", VERDICT_PIN="pinned=pinned.yaml") as caller:
        caller.evaluate("reply", "Sorry")
        eventually(lambda: overrides() == [("pinned", "pinned"), ("reply", "unrunnable")], 60)
        [instance] = instances(team)
        assert (instance["service"], instance["state"], instance["rollouts"]) == ("helpdesk", "overridden", False)

    eventually(lambda: not instances(team), 60)


def test_it_reports_a_version_that_it_holds_back_before_anybody_asks(team, prod, tenant):
    prod.ship(RULES)
    tenant.rubrics.offered()
    prod.ship(rubric_of("Reply", polite={"type": "llm", "provider": "openai", "model": "any"}))
    tenant.rubrics.offered()
    eventually(lambda: [each["state"] for each in instances(team)] == ["overridden"], 60)


def test_an_agents_server_is_no_part_of_the_fleet_or_of_a_rollout(team, prod, monkeypatch):
    monkeypatch.setenv("VERDICT_ROLLOUTS", "1")
    stable = prod.ship(RULES)
    prod.start(RULES | LENIENT, 100)
    context = ProjectContext()
    with closing(RubricCatalog(context, follow_environment(context, "prod", is_service=False))) as rubrics:
        made = submit_evaluation(TenantContext(context, rubrics, context.store), "reply", "Sorry", SubmitOptions())
        assert (made.version_id, instances(team)) == (stable, [])


def test_a_key_chooses_the_version_on_every_route_and_goes_nowhere(team, prod, jev):
    choose_by_input(jev)
    stable, candidate = prod.ship(RULES), prod.start(RULES | LENIENT, 50)
    guard = deciding("allow", "block")
    guards = prod.ship(guard, name="guard"), prod.start(guard | {"fallback": "block"}, 50, name="guard")
    stage = {"rubric": "guard", "routes": {"allow": "agent", "block": "drop"}}
    flow = {"name": "Guard", "entries": {"in": "guard"}, "stages": {"guard": stage}}

    def key_for(name, version_id, side):
        keys = (f"{KEY}-{number}" for number in range(1000))
        return next(key for key in keys if SubjectKey(key, []).is_chosen(name, version_id, 50) == side)

    with serving(VERDICT_ROLLOUTS="1", **jev.variables) as caller:
        for side, expected in enumerate((stable, candidate)):
            key = key_for("reply", candidate, side)
            accepted = caller.queue("reply", "Sorry", key=key)
            replies = [
                *(accepted, caller.outcome(accepted), caller.evaluate("reply", "Sorry", key=key)),
                caller.batch("reply", {"a": "Sorry", "b": "No"}, key=key),
                caller.post("/v1/lines", json={"rubric": "reply", "text": "Sorry", "key": key}).json(),
            ]
            assert [each["versionId"] for each in replies] == [expected] * 5
            body = {"flow": flow, "inputs": "hi", "key": key_for("guard", guards[1], side)}
            assert caller.post("/v1/flow-runs", json=body).json()["path"][0]["versionId"] == guards[side]
        for exact in (stable, RULES | {"id": "reply"}):
            assert caller.evaluate(exact, "Sorry", key=key)["versionId"] == stable
        assert refusal(order(caller, "reply", key=42)) == (400, "invalid_request")
        file = {"type": "file", "path": "reply.json"}
        assert refusal(order(caller, "reply", file, key=key)) == (400, "input_not_allowed")
        assert refusal(caller.post("/v1/flow-runs", json=body | {"inputs": file})) == (400, "input_not_allowed")

    eventually(lambda: (counted(prod), counted(prod, name="guard")) == ((5, 5), (1, 1)), 60)
    sent = [f"{each.path} {each.headers}" for each in (*team.proxy.requests, *jev.requests)]
    sent += [str(each.body) for each in (*team.proxy.requests, *jev.requests)]
    assert KEY not in " ".join(sent)
    assert [file for file in Path().rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()] == []


def test_without_taking_part_it_stays_on_the_stable_version(prod):
    stable = prod.ship(RULES)
    prod.start(RULES | LENIENT, 100)
    with serving() as caller:
        assert caller.evaluate("reply", "Sorry", key=KEY)["versionId"] == stable
    assert counted(prod) == (0, 0)


def test_a_shadow_of_a_policy_costs_no_call_and_is_only_counted(prod, tenant, jev):
    rubric = rubric_of("Reply", polite={"type": "decision"}, helpful=REFUND)
    stable = prod.ship(rubric | {"aggregation": {"passThreshold": 100}})
    prod.shadow(rubric | LENIENT)
    for options in (SubmitOptions(), QUEUED):
        submit_evaluation(tenant, "reply", "Sorry", options)
        submit_batch(tenant, "reply", {"a": "Sorry", "b": "No"}, [], options)
    run_jobs(tenant)

    eventually(lambda: prod.status()["compared"] == 6, 60)
    assert (prod.status()["flipped"], counted(prod), len(jev.requests)) == (6, (6, 6), 6)
    stored = list_newest(tenant.store, 100, before=None, version_ids=None, stage=None)
    assert [each.version_id for _, each in stored] == [stable] * 6


def test_a_shadow_that_asks_a_judge_is_metered_and_is_dropped_once_the_quota_is_spent(prod, tenant, jev):
    prod.ship(RULES)
    prod.shadow(rubric_of("Reply", polite={"type": "decision"}))
    change_limit(tenant.store, None, quota=3)
    for count in ("compared", "dropped"):
        with metered_by(tenant.new_meter()):
            submit_evaluation(tenant, "reply", "Sorry", SubmitOptions())
        eventually(lambda count=count: prod.status()[count] == 1, 60)

    report = usage_report(Payers.find(tenant.store), date.min, date.max, "key", datetime.now(UTC))
    assert (report.total.judgments, report.total.calls, len(jev.requests)) == (3, 1, 1)


def test_a_shadow_that_asks_people_reaches_no_inbox(team, prod, tenant):
    prod.ship(RULES)
    prod.shadow(PEOPLE)
    submit_evaluation(tenant, "reply", "Sorry", SubmitOptions())
    submit_evaluation(tenant, "reply", "Sorry", QUEUED)
    run_jobs(tenant)

    eventually(lambda: prod.status()["compared"] == 2, 60)
    assert team.verdict.json("inbox") == []


@pytest.mark.parametrize(
    ("verb", "terms", "is_candidate"),
    [("abort", {}, False), ("change", {"mode": "percent", "percent": 0}, False), ("finish", {}, True)],
    ids=["aborted", "lowered", "finished"],
)
def test_a_job_that_waited_follows_what_became_of_its_rollout(prod, tenant, verb, terms, is_candidate):
    ids = prod.ship(RULES), prod.start(RULES | LENIENT, 100)
    accepted = submit_evaluation(tenant, "reply", "Sorry", QUEUED)
    prod.step(verb, **terms)
    run_jobs(tenant)

    made = load_evaluation(tenant.store, accepted.id)
    assert (accepted.version_id, made.version_id, made.aggregate.passed) == (ids[1], ids[is_candidate], is_candidate)
    listed = list_newest(tenant.store, 10, before=None, version_ids=[ids[is_candidate]], stage="done")
    assert [each.id for _, each in listed] == [made.id]


def test_after_an_abort_a_retry_keeps_none_of_the_candidates_answers(prod, tenant, jev, store):
    tenant = replace(tenant, store=store)
    candidate = rubric_of("Reply", polite=SORRY | {"keywords": ["never said"]}, helpful={"type": "decision"})
    stable = prod.ship(RULES)
    prod.start(candidate, 100)
    jev.before = lambda request: (503, {}, {})
    accepted = submit_evaluation(tenant, "reply", "Sorry, a refund", QUEUED)
    run_jobs(tenant)
    prod.step("abort")
    run_jobs(tenant)

    made = load_evaluation(tenant.store, accepted.id)
    assert (made.version_id, made.job.attempts, made.aggregate.score) == (stable, 2, 100)


def test_a_job_that_is_retried_counts_once(prod, tenant, jev):
    prod.ship(RULES)
    prod.start(MODEL, 100)
    outages = [(503, {}, {})]
    jev.before = lambda request: outages.pop() if outages else None
    submit_evaluation(tenant, "reply", "Sorry", QUEUED)
    run_jobs(tenant)
    run_jobs(tenant)

    eventually(lambda: counted(prod) != (0, 0), 60)
    assert (counted(prod), counted(prod, "errors")) == ((0, 1), (0, 0))


@pytest.mark.parametrize(
    "demand",
    [{"fields": [{"key": "said"}, {"key": "to"}]}, {"inputSchema": {"required": ["to"]}}],
    ids=["field", "schema"],
)
def test_inputs_that_the_candidate_refuses_get_the_stable_result_and_count_as_its_errors(prod, tenant, demand):
    stable = prod.ship(RULES)
    prod.start(RULES | demand, 100)
    inputs = {"said": "Sorry, a refund"}
    queued = submit_evaluation(tenant, "reply", inputs, QUEUED)
    batch = submit_batch(tenant, "reply", {"a": inputs, "b": inputs}, [], SubmitOptions())
    run_jobs(tenant)

    made = load_evaluation(tenant.store, queued.id)
    assert (made.version_id, made.aggregate.passed, batch.version_id) == (stable, True, stable)
    eventually(lambda: counted(prod, "errors") == (0, 3), 60)


def test_a_queued_batch_is_never_split_between_versions(prod, tenant):
    stable = prod.ship(RULES)
    prod.start(RULES | LENIENT, 100)
    accepted = submit_batch(tenant, "reply", {"a": "Sorry", "b": "No"}, [], QUEUED)
    run_jobs(tenant)

    batch = load_batch(tenant.store, accepted.id)
    assert (batch.status, {each.evaluation.version_id for each in batch.ranking}) == ("completed", {stable})


@pytest.mark.parametrize("is_aborted", [False, True])
def test_queued_lines_and_runs_are_judged_by_the_candidate_unless_it_was_aborted(prod, tenant, jev, is_aborted):
    rubric = deciding("allow", "block")
    stable, candidate = prod.ship(rubric), prod.start(rubric | {"fallback": "block"}, 100)
    stage = {"rubric": "reply", "routes": {"allow": "agent", "block": "drop"}}
    written = {"name": "Guard", "entries": {"in": "guard"}, "stages": {"guard": stage}}
    flow = load_posted_flow(written, tenant.resolve, tenant.rubrics.rubric_set)
    text = submit_lines(tenant, "reply", "a\nb", LineFieldMapping(), QUEUED)
    run = submit_flow_run(tenant, lambda: flow, "a", None, QUEUED)
    if is_aborted:
        prod.step("abort")
    run_jobs(tenant)

    made, expected = load_flow_run(tenant.store, run.id), stable if is_aborted else candidate
    assert (load_lines(tenant.store, text.id).version_id, made.path[0].version_id) == (expected, expected)
    assert made.revision == flow.revision
    if not is_aborted:
        eventually(lambda: counted(prod) == (0, 3), 60)
