"""Emits an OpenTelemetry event for each evaluation, if the program has set up OpenTelemetry's logs.

Invariants:
- An event is built field by field, and has no input, key, answer or error message.
- OpenTelemetry is imported only once the program has configured it, and its failures never reach the caller.
"""

import functools
import logging
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Answers, Evaluation

logger = logging.getLogger(__name__)

FLUSH_SECONDS = 2

_EVENT = "gen_ai.evaluation.result"
_ATTRIBUTES = {
    "name": "gen_ai.evaluation.name",
    "score.value": "gen_ai.evaluation.score.value",
    "score.label": "gen_ai.evaluation.score.label",
    "error.type": "error.type",
    "version.id": "verdict.version.id",
    "id": "verdict.evaluation.id",
    "status": "verdict.evaluation.status",
    "passed": "verdict.evaluation.passed",
    # Not `gen_ai.usage.*`, which would be added to the tokens of the call that was judged.
    "usage.calls": "verdict.usage.calls",
    "usage.input_tokens": "verdict.usage.input_tokens",
    "usage.output_tokens": "verdict.usage.output_tokens",
    "usage.cost": "verdict.usage.cost",
}
# Nobody acted on a shadow's result, so it shares no name with a real one, and no query can count it by mistake.
_SHADOW_EVENT = "verdict.shadow.result"
_SHADOW_ATTRIBUTES = {field: f"verdict.shadow.{field}" for field in _ATTRIBUTES}

_logged_failures: set[type[Exception]] = set()


def emit_evaluation(
    resolved: ResolvedRubric, answers: Answers, evaluation: Evaluation, *, is_shadow: bool = False
) -> None:
    """The event's parent is the current span, so call this in the caller's `contextvars` context."""
    try:
        if provider := _configured_provider():
            event, names = (_SHADOW_EVENT, _SHADOW_ATTRIBUTES) if is_shadow else (_EVENT, _ATTRIBUTES)
            fields = _fields(resolved, answers, evaluation)
            attributes = {names[field]: value for field, value in fields.items() if value is not None}
            _event_logger(provider).emit(event_name=event, timestamp=time.time_ns(), attributes=attributes)
    except Exception as error:
        _log_once(error)


@contextmanager
def continuing_trace(headers: Mapping[str, str]) -> Iterator[None]:
    """Makes the span that an HTTP request's headers name the current one, unless this process has begun its own."""
    with ExitStack() as stack:
        try:
            if _configured_provider():
                from opentelemetry import context, propagate, trace

                if not trace.get_current_span().is_recording():
                    stack.callback(context.detach, context.attach(propagate.extract(headers)))
        except Exception as error:
            _log_once(error)
        yield


def flush() -> None:
    """For a process that a signal is about to end, which skips OpenTelemetry's own exit handler."""

    def export() -> None:
        try:
            if provider := _configured_provider():
                provider.force_flush()
        except Exception as error:
            _log_once(error)

    # In a thread, because the batch processor ignores the timeout that it is given.
    thread = threading.Thread(target=export, name="verdict-telemetry", daemon=True)
    thread.start()
    thread.join(FLUSH_SECONDS)


def _configured_provider() -> Any:
    api = sys.modules.get("opentelemetry.logs") or sys.modules.get("opentelemetry._logs")  # its name before 1.46
    if not (get_provider := getattr(api, "get_logger_provider", None)):  # another thread may still be importing it
        return None
    provider = get_provider()
    return None if type(provider).__name__ in ("ProxyLoggerProvider", "NoOpLoggerProvider") else provider


@functools.lru_cache(maxsize=1)
def _event_logger(provider: Any) -> Any:
    return provider.get_logger("verdict_client")


def _fields(resolved: ResolvedRubric, answers: Answers, evaluation: Evaluation) -> dict[str, str | float | None]:
    totals = evaluation.aggregate
    fields: dict[str, str | float | None] = {
        "name": resolved.name or resolved.version.rubric.name,
        "version.id": evaluation.version_id,
        "id": evaluation.id,
        "status": evaluation.status,
        "passed": totals.passed,
    }
    if (usage := evaluation.usage).calls:
        fields["usage.calls"], fields["usage.cost"] = usage.calls, usage.cost
        fields["usage.input_tokens"], fields["usage.output_tokens"] = usage.input_tokens, usage.output_tokens
    if evaluation.status == "failed":
        fields["error.type"] = next((fault.code for fault in answers.faults.values()), "_OTHER")
    elif evaluation.status == "completed":  # any other's score lacks an answer, and would skew an average
        fields["score.value"] = totals.score
        fields["score.label"] = evaluation.outcome or {True: "pass", False: "fail", None: None}[totals.passed]
    return fields


def _log_once(error: Exception) -> None:
    if type(error) not in _logged_failures:
        _logged_failures.add(type(error))
        logger.warning("OpenTelemetry failed, so events may be missing. Verdict needs 1.38 or later.", exc_info=error)
