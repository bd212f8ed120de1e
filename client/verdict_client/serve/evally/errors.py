"""Evally's errors, `{"error": ...}`, for everything under /api. A judge's also has a verdict that stops its caller."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from litestar import Response
from litestar.types import Scope

from verdict_client.serve.evally.guards import find_guard
from verdict_client.serve.evally.wire import Issue
from verdict_shared.errors import Conflict, InvalidInput, TooLarge, VerdictError
from verdict_shared.rubric.schema import Rubric
from verdict_shared.wire.base import ProblemDetails
from verdict_shared.wire.problems import http_status

# The key, in a request's state, of the verdict with which its judge refuses.
REFUSING_VERDICT = "refusing_verdict"

# Wider than the routes, so that a caller with a mistake in its URL is stopped too.
_JUDGE_PATH = re.compile(r"/api/.*?judges/+(?!check/?$)([^/]*)")
_QUICK_EVAL_PATH = re.compile(r"/api/judge/?")
_USUAL_REFUSAL = "block"
_PROVIDER_NOT_SET_UP = ("missing_key", "missing_setting", "invalid_endpoint")


class DetailedError(VerdictError):
    """`details` go into the reply beside the error."""

    def __init__(self, message: str, *, code: str | None = None, details: Mapping[str, Any] | None = None) -> None:
        super().__init__(message, code=code)
        self.details = details or {}


class JudgeFailed(DetailedError):
    """A model gave no usable answer. Under /v1 that is a result, and here it is a 502."""

    code = "judge_failed"


class NoVerdict(DetailedError, Conflict):
    """Nothing failed, but there is no verdict to act on."""

    code = "no_verdict"


@contextmanager
def model_failures() -> Iterator[None]:
    """For work that raises a model's fault, rather than returning it in a result. A refusal keeps its status."""
    try:
        yield
    except VerdictError as error:
        if http_status(error) != HTTPStatus.BAD_REQUEST or _is_callers_mistake(error):
            raise
        raise JudgeFailed(f"The model gave no usable answer. {error.message}") from None


def _is_callers_mistake(error: VerdictError) -> bool:
    return isinstance(error, InvalidInput) and error.code not in _PROVIDER_NOT_SET_UP


def is_evally_request(scope: Scope) -> bool:
    return scope["path"] == "/api" or scope["path"].startswith("/api/")


def judge_slug(scope: Scope) -> str | None:
    """The judge that a request is for, even if it matches no route."""
    found = _JUDGE_PATH.match(scope["path"])
    return found[1] if found else None


def refusing_verdict(rubric: Rubric) -> str:
    """The first outcome that fails, else the first that waits for review, else the first that flags."""
    refusals = [each for each in rubric.outcomes if each.tone != "pass"]
    first = min(refusals, key=lambda each: (each.tone != "fail", not each.review), default=None)
    return first.key if first else _USUAL_REFUSAL if rubric.outcomes else "fail"


def error_reply(scope: Scope, error: Exception, problem: ProblemDetails, headers: dict[str, str]) -> Response[Any]:
    """`problem` and `headers` are what /v1 would reply, with this machine's details already removed."""
    message = " ".join([problem.detail, "; ".join(map(str, problem.problems))]).strip()
    if problem.code in ("route_not_found", "method_not_allowed"):  # /openapi.json does not list these routes
        message = f"{problem.title}: no route under /api takes this method and path."
    body: dict[str, Any] = {"error": message, "code": problem.code}
    if problem.problems:
        body["issues"] = [Issue(path=each.path or "", message=each.message) for each in problem.problems]
    if isinstance(error, DetailedError):
        body |= error.details
    return Response(body | _refusal(scope), status_code=_status(error, problem), headers=headers)


def _status(error: Exception, problem: ProblemDetails) -> int:
    """A value over its limit is bad input like any other. Only a body that is too large to read gets a 413."""
    if isinstance(error, JudgeFailed):
        return HTTPStatus.BAD_GATEWAY
    return HTTPStatus.BAD_REQUEST if isinstance(error, TooLarge) else problem.status


def _refusal(scope: Scope) -> dict[str, Any]:
    refusal = {"tone": "fail", "needs_review": True}
    if _QUICK_EVAL_PATH.fullmatch(scope["path"]):
        return {"overall": "fail", **refusal}
    if (slug := judge_slug(scope)) is None:
        return {}
    guard, found = find_guard(slug), scope.get("state", {}).get(REFUSING_VERDICT)
    return {"verdict": guard.refuse if guard else found or _USUAL_REFUSAL, **refusal}
