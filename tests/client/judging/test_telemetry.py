"""OpenTelemetry events, as the real OpenTelemetry SDK exports them."""

import asyncio
import json
import subprocess
import sys
import threading

import pytest
from opentelemetry import logs
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor, InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider

import verdict_client
from tests.client.flows.samples import choose_by_input, deciding
from tests.client.serve.api import MODEL, PEOPLE, RULES
from verdict_client.engine.dispatch import Dispatcher
from verdict_client.judging import telemetry
from verdict_client.judging.evaluate import judge
from verdict_client.judging.shadow import judge_shadow
from verdict_client.project.context import ProjectContext
from verdict_client.sdk.functions import load_rubric

MARKER = "marker-7f3a"


@pytest.fixture
def provider(verdict, monkeypatch):
    """Patched in, because a process can set its provider only once."""
    provider = LoggerProvider(shutdown_on_exit=False)
    monkeypatch.setattr(logs, "get_logger_provider", lambda: provider)
    monkeypatch.setattr(telemetry, "_logged_failures", set())
    yield provider
    provider.shutdown()


@pytest.fixture
def events(provider):
    exporter = InMemoryLogRecordExporter()
    provider.add_log_record_processor(SimpleLogRecordProcessor(exporter))
    return lambda: [each.log_record for each in exporter.get_finished_logs()]


def test_an_evaluation_emits_the_standard_event_with_its_version_and_nothing_else(events):
    made = verdict_client.evaluate(RULES, f"Sorry, {MARKER}")

    [event] = events()
    assert (event.event_name, event.body) == ("gen_ai.evaluation.result", None)
    assert dict(event.attributes) == {
        "gen_ai.evaluation.name": "Reply",
        "gen_ai.evaluation.score.value": 50,
        "gen_ai.evaluation.score.label": "fail",
        "verdict.version.id": made.version_id,
        "verdict.evaluation.id": made.id,
        "verdict.evaluation.status": "completed",
        "verdict.evaluation.passed": False,
    }


def test_a_failure_has_its_code_and_neither_its_message_nor_a_score(events, jev):
    jev.before = lambda request: (400, {"detail": f"cannot read {MARKER}"}, {})
    made = verdict_client.evaluate(MODEL, "Sorry")

    [event] = events()
    assert MARKER in made.error
    assert dict(event.attributes) == {
        "gen_ai.evaluation.name": "Model",
        "error.type": "call_failed",
        "verdict.version.id": made.version_id,
        "verdict.evaluation.id": made.id,
        "verdict.evaluation.status": "failed",
        "verdict.usage.calls": 1,
        "verdict.usage.input_tokens": 0,
        "verdict.usage.output_tokens": 0,
        "verdict.usage.cost": 0,
    }


def test_one_that_waits_for_people_has_no_score(events):
    verdict_client.evaluate(PEOPLE, "Sorry", on_pending=lambda evaluation: None)

    [event] = events()
    assert event.attributes["verdict.evaluation.status"] == "pending_human"
    assert [name for name in event.attributes if "score" in name] == []


def test_each_stage_of_a_flow_has_an_event_labelled_with_its_outcome(events, jev, tmp_path):
    choose_by_input(jev)
    (tmp_path / "first.json").write_text(json.dumps(deciding("allow", "block")))
    (tmp_path / "second.json").write_text(
        json.dumps(deciding("allow", "block") | {"fields": [{"key": "a"}, {"key": "b"}]})
    )
    stages = {
        "first": {"rubric": "first.json", "routes": {"allow": "second", "block": "drop"}},
        "second": {"rubric": "second.json", "routes": {"allow": "agent", "block": "drop"}},
    }
    verdict_client.run_flow({"name": "Guard", "entries": {"in": "first"}, "stages": stages}, "allow")

    first, second = (each.attributes for each in events())
    assert (first["gen_ai.evaluation.score.label"], second["error.type"]) == ("allow", "invalid_fields")


def test_events_belong_to_the_callers_span_even_from_other_threads(events):
    with TracerProvider(shutdown_on_exit=False).get_tracer("test").start_as_current_span("answer") as span:
        verdict_client.evaluate(RULES, "Sorry")
        verdict_client.lines(RULES, "Sorry\nNo")

    assert [each.span_id for each in events()] == [span.get_span_context().span_id] * 3


def test_an_async_service_gives_its_span_to_the_event(events, team):
    version_id = team.ship("sorry")

    async def answer():
        async with verdict_client.AsyncVerdict(live=False, timeout=60) as verdict:
            await verdict.environment(environment="prod").evaluate("reply", "Sorry")

    with TracerProvider(shutdown_on_exit=False).get_tracer("test").start_as_current_span("answer") as span:
        asyncio.run(answer())

    [event] = events()
    assert event.span_id == span.get_span_context().span_id
    assert (event.attributes["gen_ai.evaluation.name"], event.attributes["verdict.version.id"]) == ("reply", version_id)


def test_a_shadows_event_shares_no_name_with_a_real_one(events):
    resolved = load_rubric(ProjectContext(), RULES)
    stable = judge(resolved, "Sorry")
    judge_shadow(resolved, stable.judge_inputs, resolved.version, stable.answers, Dispatcher())

    real, shadow = events()
    assert shadow.event_name == "verdict.shadow.result"
    assert shadow.attributes["verdict.shadow.score.value"] == 50
    assert set(shadow.attributes).isdisjoint(real.attributes)


def test_a_failing_pipeline_is_logged_once_and_judging_goes_on(provider, caplog):
    class Broken(SimpleLogRecordProcessor):
        def on_emit(self, log_record):
            raise OSError("the collector is down")

    provider.add_log_record_processor(Broken(InMemoryLogRecordExporter()))

    assert [verdict_client.evaluate(RULES, "Sorry").status for _ in range(2)] == ["completed"] * 2
    assert caplog.text.count("OpenTelemetry failed") == 1


def test_an_exporter_that_hangs_does_not_hold_up_a_shutdown(provider, monkeypatch):
    release = threading.Event()

    class Hanging(InMemoryLogRecordExporter):
        def export(self, batch):
            release.wait(60)
            return super().export(batch)

    provider.add_log_record_processor(BatchLogRecordProcessor(exporter := Hanging()))
    monkeypatch.setattr(telemetry, "FLUSH_SECONDS", 0.01)
    verdict_client.evaluate(RULES, "Sorry")
    telemetry.flush()

    assert not exporter.get_finished_logs()
    release.set()


def test_a_program_that_does_not_use_opentelemetry_never_imports_it(tmp_path):
    program = f"""
import sys, verdict_client
verdict_client.evaluate({RULES!r}, "Sorry")
assert "opentelemetry" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
