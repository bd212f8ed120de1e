"""A run that waits for a person goes on after the rating."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.client.flows.samples import deciding, path_taken, write, write_reviewed
from verdict_client import load_flow_run, resume_flow_run, run_flow
from verdict_client.flows import resuming, storage
from verdict_client.flows.resuming import MAX_ATTEMPTS, Resumer, resume
from verdict_client.review.rating import rate
from verdict_client.store import store_at


class Crash(BaseException):
    pass


@pytest.fixture
def place():
    return ".verdict"


@pytest.fixture
def store(verdict, place):
    return store_at(place)


@pytest.fixture
def start(verdict, model, place):
    """Starts a run whose first stage gives `hold`, which leads on to `route` once a person has confirmed it."""

    def start(text="hold, other", flow=None):
        run = run_flow(flow or write_reviewed(), text, store=place)
        assert (run.status, run.lane, run.resumed_at) == ("pending_human", "escalate", None)
        model.requests.clear()
        return run

    return start


def waited_for(run):
    return run.path[-1].evaluation.id


def now(run):
    found = load_flow_run(run.id, store=".verdict")
    return found.status, path_taken(found.to_dict())


def traffic(store):
    [flow], _ = storage.current_flows(store, 10, 10)
    return [(each.edge.outcome or each.edge.kind, each.target, each.runs) for each in flow.traffic if each.runs]


def rows(store, table):
    with store.connect() as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_a_review_takes_the_run_on_with_the_versions_that_it_began_with(verdict, start, store, model):
    run = start()
    [version] = verdict.json("version freeze route.json")
    write("route.json", deciding("other", "billing", name="Edited meanwhile"))
    assert traffic(store) == [("entry", "check", 1), ("pending_human", "escalate", 1)]

    said = verdict(f"rate {waited_for(run)} outcome hold --rater ada").stderr
    assert f"The run {run.id} of Reviewed ended in the lane general (General agent, agent)." in said
    ended = verdict.json("flow show", run.id[:12])
    assert (ended["status"], ended["error"], ended["destination"]["key"]) == ("completed", None, "general")
    assert path_taken(ended) == ["check: hold", "route: other", "agent"]
    assert (ended["path"][1]["versionId"], ended["usage"]["calls"]) == (version["versionId"], 2)
    assert (ended["path"][0]["evaluation"]["review"]["rater"], len(model.requests)) == ("ada", 1)
    assert ended["resumedAt"] > ended["startedAt"]
    assert traffic(store) == [("entry", "check", 1), ("hold", "route", 1), ("other", "general", 1)]
    assert (rows(store, "flow_waits"), rows(store, "outbox")) == (0, 0)


def test_the_reviewers_outcome_chooses_the_route_and_an_ended_run_never_changes(verdict, start, model):
    run = start()
    verdict(f"rate {waited_for(run)} outcome send --rater ada")
    assert now(run) == ("completed", ["check: send", "deliver"])
    verdict(f"rate {waited_for(run)} outcome hold --rater ada")
    assert (now(run), model.requests) == (("completed", ["check: send", "deliver"]), [])


def test_a_rating_that_gives_an_outcome_for_review_goes_no_further(verdict, start):
    flow = write_reviewed()
    write("check.json", deciding("send", "hold", review=["hold"], judge={"type": "human"}))
    run = start(flow=flow)
    assert "waits for a person at stage 'check'" in verdict(f"rate {waited_for(run)} pick hold --rater ada").stderr
    assert now(run) == ("pending_human", ["check: hold", "escalate"])
    verdict(f"rate {waited_for(run)} outcome hold --rater bo")
    assert now(run) == ("completed", ["check: hold", "route: other", "agent"])


@pytest.mark.parametrize(("correction", "end"), [("hold", ("completed", "agent")), ("send", ("failed", "escalate"))])
def test_a_run_can_wait_twice_and_is_stopped_if_a_stage_behind_it_is_corrected(verdict, start, correction, end):
    flow = write_reviewed()
    write("route.json", deciding("billing", "other", review=["other"]))
    run = start(flow=flow)
    verdict(f"rate {waited_for(run)} outcome hold --rater ada")
    assert now(run) == ("pending_human", ["check: hold", "route: other", "escalate"])
    verdict(f"rate {waited_for(run)} outcome {correction} --rater ada")
    verdict(f"rate {waited_for(resume_flow_run(run.id, store='.verdict'))} outcome other --rater ada")
    assert (now(run)[0], now(run)[1][-1]) == end


def test_neither_a_label_nor_a_models_review_lets_the_item_through(verdict, start, model):
    run = start()
    verdict(f"rate {waited_for(run)} outcome send --rater ada --label-only")
    assert now(run)[0] == "pending_human"
    said = verdict(f"rate {waited_for(run)} outcome send --rater bot --label-source ai_unreviewed").stderr
    assert ("a model rated it" in said, now(run)) == (True, ("failed", ["check: send", "escalate"]))


@pytest.mark.parametrize("which", [waited_for, lambda run: run.id])
def test_a_dismissal_ends_the_run_in_escalate_and_drops_its_inputs(verdict, start, store, which):
    run = start()
    assert verdict.json("inbox --dismiss", which(run)) == {"dismissed": 1}
    assert now(run) == ("dismissed", ["check: hold", "escalate"])
    assert traffic(store) == [("entry", "check", 1), ("dismissed", "escalate", 1)]
    assert (rows(store, "flow_waits"), verdict.json("inbox")) == (0, [])


def test_a_flow_can_keep_its_runs_from_going_on(verdict, start, store):
    run = start(flow=write_reviewed(resume=False))
    verdict(f"rate {waited_for(run)} outcome send --rater ada")
    assert (load_flow_run(run.id, store=".verdict"), rows(store, "flow_waits")) == (run, 0)


def test_a_rater_with_no_key_leaves_the_later_stages_to_a_process_that_has_one(verdict, start, model, monkeypatch):
    first, second = start(), start("hold, billing")
    with monkeypatch.context() as keyless:
        keyless.delenv("TYPESAFE_API_KEY")
        for run in (first, second):
            assert "verdict flow resume" in verdict(f"rate {waited_for(run)} outcome hold --rater ada").stderr
        assert "TYPESAFE_API_KEY" in verdict("flow resume", exit_code=1).stdout
    assert (now(first)[0], model.requests) == ("pending_human", [])
    assert resume_flow_run(first.id, store=".verdict").destination.key == "general"
    assert [(run["id"], run["destination"]["key"]) for run in verdict.json("flow resume")] == [(second.id, "accounts")]
    assert "No run is ready" in verdict("flow resume").stdout


@pytest.mark.parametrize(("outages", "end"), [(1, "completed"), (MAX_ATTEMPTS, "failed")])
def test_an_outage_holds_the_run_up_for_a_few_attempts(start, store, model, quick_retries, outages, end):
    run = start()
    rate(store, waited_for(run), "outcome", "hold", "ada")
    model.before = lambda request: (503, {}, {})
    statuses = [resume(store, run.id, Resumer.here()).run.status for _ in range(outages)]
    assert statuses[: MAX_ATTEMPTS - 1] == ["pending_human"] * min(outages, MAX_ATTEMPTS - 1)
    model.before = lambda request: None
    assert resume_flow_run(run.id, store=".verdict").status == end


def test_a_stage_ahead_gets_the_fields_that_the_waiting_one_did_not_read(verdict, start, model):
    flow = write_reviewed()
    write("check.json", deciding("send", "hold", review=["hold"], fields=[{"key": "draft"}]))
    write("route.json", deciding("billing", "other", fields=[{"key": "ticket"}]))
    whole, partial = start({"draft": "hold", "ticket": "other"}, flow), start({"draft": "hold"}, flow)
    for run in (whole, partial):
        verdict(f"rate {waited_for(run)} outcome hold --rater ada")
    assert now(whole) == ("completed", ["check: hold", "route: other", "agent"])
    assert now(partial) == ("failed", ["check: hold", "route: None", "escalate"])


def test_a_correction_while_the_next_stage_is_judged_counts(start, store):
    run = start()
    rate(store, waited_for(run), "outcome", "hold", "ada")

    def judge(resolved, inputs):
        rate(store, waited_for(run), "outcome", "send", "ada")
        return Resumer.here().judge(resolved, inputs)

    resume(store, run.id, Resumer(judge=judge))
    assert (now(run), rows(store, "evaluations")) == (("completed", ["check: send", "deliver"]), 1)


class TestOnBothStores:
    @pytest.fixture(params=["folder", "postgresql"])
    def place(self, request):
        return ".verdict" if request.param == "folder" else request.getfixturevalue("postgres").new_database()

    def test_of_many_processes_one_pays_for_the_stage(self, start, store, model):
        run = start()
        rate(store, waited_for(run), "outcome", "hold", "ada")
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda _: resume(store, run.id, Resumer.here()), range(6)))
        assert (len(model.requests), len(storage.load(store, run.id).path)) == (1, 2)

    def test_a_stage_is_stored_once_even_if_a_claim_lapses(self, start, store, monkeypatch):
        run, both_judging = start(), threading.Barrier(2, timeout=60)
        rate(store, waited_for(run), "outcome", "hold", "ada")
        monkeypatch.setattr(resuming, "CLAIM_TIME", timedelta(days=-1))

        def judge(resolved, inputs):
            both_judging.wait()
            return Resumer.here().judge(resolved, inputs)

        with ThreadPoolExecutor(2) as pool:
            one, other = pool.map(lambda _: resume(store, run.id, Resumer(judge=judge)).run, range(2))
        assert (one, len(one.path), rows(store, "evaluations")) == (other, 2, 2)
        assert traffic(store) == [("entry", "check", 1), ("hold", "route", 1), ("other", "general", 1)]

    def test_a_task_that_crashed_takes_its_own_claim_over(self, start, store, monkeypatch):
        run = start()
        rate(store, waited_for(run), "outcome", "hold", "ada")

        def crash(*_, **__):
            raise Crash

        with monkeypatch.context() as dying:
            dying.setattr(resuming, "_release", crash)  # a process that is killed cleans nothing up
            with pytest.raises(Crash):
                resume(store, run.id, Resumer(judge=crash, name="task"))
        assert resume(store, run.id, Resumer.here()).claimed_until
        assert resume(store, run.id, Resumer(judge=Resumer.here().judge, name="task")).run.status == "completed"
