"""The error responses of `verdict serve`. They reveal nothing about the machine that it runs on."""

from typing import Any

from litestar import Response

from verdict_client.gateway.redaction import redact_error
from verdict_client.metering.admission import LimitReached
from verdict_client.serve.evally.errors import error_reply, is_evally_request
from verdict_shared.errors import VerdictError
from verdict_shared.web.problems import AnyRequest, problem_response, to_problem, validation_faults
from verdict_shared.wire.bodies import invalid_body


def problem_reply(request: AnyRequest, error: Exception) -> Response[Any]:
    if isinstance(error, VerdictError):
        error = redact_error(error)
    elif any(fault.get("key") == "data" for fault in validation_faults(error)):
        error = invalid_body("it is empty")  # any other body goes to `ApiRequest.json`
    problem, headers = to_problem(request, error)
    if problem.status == 429:
        headers = {"Retry-After": str(error.retry_after if isinstance(error, LimitReached) else 10)}
    if is_evally_request(request.scope):
        return error_reply(request.scope, error, problem, headers)
    return problem_response(problem, headers)
