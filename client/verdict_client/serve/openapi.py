"""The OpenAPI document. Litestar describes the routes, and msgspec the bodies."""

from http import HTTPStatus
from importlib.metadata import version
from typing import Any, get_args

import msgspec
from litestar import MediaType, Request
from litestar.openapi import OpenAPIConfig, ResponseSpec
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme

from verdict_client.calibration.records import Calibration
from verdict_client.records.inputs import AddedInput, Input
from verdict_client.review.inbox import OpenedItem
from verdict_client.serve import wire
from verdict_client.serve.queue.deliveries import EVENT_KINDS
from verdict_client.serve.queue.results import InQueue
from verdict_shared.wire.base import ProblemDetails
from verdict_shared.wire.problems import MEDIA_TYPE

# The empty alternative is for a server that has no keys.
SECURITY: list[dict[str, list[str]]] = [{"key": []}, {}]
QUEUED = {202: ResponseSpec(wire.Accepted, generate_examples=False, description="Queued, for `async: true`.")}
QUEUED_JOB = {202: ResponseSpec(wire.AcceptedJob, generate_examples=False, description="Queued, for `async: true`.")}

_REF = "#/components/schemas/{name}"
_INPUTS = [each for each in get_args(Input) if each is not AddedInput]
_REQUESTS = [
    *(wire.EvaluationRequest, wire.BatchRequest, wire.RatingRequest, wire.ReaggregationRequest),
    *(wire.ShadowRequest, wire.PreflightRequest),
    *(wire.FlowRunRequest, wire.LinesRequest, wire.RankRequest, wire.DecisionRequest, *_INPUTS),
]
_EVENTS = {kind.name: kind.event for kind in EVENT_KINDS.values()}
_REPLIES = [
    *(wire.Accepted, wire.EvaluationPage, wire.InboxPage, wire.ReviewList, wire.RubricList, wire.Health),
    *(wire.FlowList, wire.AcceptedJob, InQueue, wire.JobPage, wire.DecisionPage),
    *(wire.Preflight, OpenedItem, Calibration, ProblemDetails, *_EVENTS.values()),
]
_OPTIONAL = {"ServedLines": ("id", "job"), "ServedRanking": ("id", "job", "kept")}
_LOCATION = {"description": "The path to read it at.", "schema": {"type": "string"}}


def config() -> OpenAPIConfig:
    return OpenAPIConfig(
        title="verdict serve",
        version=version("verdict-rubrics"),
        description="Judges inputs with rubrics, on the machine that runs it.",
        components=Components(security_schemes={"key": SecurityScheme(type="http", scheme="bearer")}),
        operation_id_creator=lambda handler, _method, _path: handler.handler_name,
        use_handler_docstrings=True,
        # The other renderers load scripts from the internet.
        render_plugins=[_SchemaRenderer(path="/", media_type=MediaType.JSON)],
        path="/openapi.json",
    )


def problems(*statuses: int) -> dict[int, ResponseSpec]:
    """The error responses with these statuses, plus those that any authenticated route may give."""
    return {
        status: ResponseSpec(
            ProblemDetails, generate_examples=False, description=HTTPStatus(status).phrase, media_type=MEDIA_TYPE
        )
        for status in sorted({400, 401, 403, 503, *statuses})
    }


class _SchemaRenderer(JsonRenderPlugin):
    def render(self, request: Request[Any, Any, Any], openapi_schema: dict[str, Any]) -> bytes:
        for operation in (operation for path in openapi_schema["paths"].values() for operation in path.values()):
            operation.pop("summary", None)  # it only repeats the operation's id
            for status in {"201", "202"} & operation["responses"].keys():
                location = _LOCATION | {"required": status == "202"}  # an unsaved result has no location
                operation["responses"][status]["headers"] = {"Location": location}
        openapi_schema["components"]["schemas"] = _request_schemas() | _reply_schemas()
        openapi_schema["webhooks"] = {name: _webhook(event) for name, event in _EVENTS.items()}
        return super().render(request, openapi_schema)


def _request_schemas() -> dict[str, Any]:
    schemas = msgspec.json.schema_components(_REQUESTS, ref_template=_REF)[1]
    # The engine tells an input from data, so to msgspec both are any object.
    data = {"type": "object", "additionalProperties": True}
    schemas["Input"] = {"anyOf": [{"type": "string"}, *(_ref(each.__name__) for each in _INPUTS), data]}
    schemas["Inputs"] = {"anyOf": [_ref("Input"), {"type": "array", "items": _ref("Input")}]}
    for request in ("EvaluationRequest", "BatchRequest", "FlowRunRequest", "ShadowRequest"):
        schemas[request]["properties"]["inputs"] = _ref("Inputs")
    schemas["BatchRequest"]["properties"]["subjects"]["additionalProperties"] = _ref("Inputs")
    return schemas


def _reply_schemas() -> dict[str, Any]:
    schemas = msgspec.json.schema_components(_REPLIES, ref_template=_REF)[1]
    # A field with a default may be left out of what is read, but it is always written.
    for name, schema in schemas.items():
        if name != "Problem":
            optional = _OPTIONAL.get(name, ("job", "kept") if name.startswith("Served") else ())
            schema["required"] = [field for field in schema["properties"] if field not in optional]
    return schemas


def _webhook(event: type) -> dict[str, Any]:
    headers = ("webhook-id", "webhook-timestamp", "webhook-signature")
    operation = {
        "description": "Sent once the outcome is final, and signed as Standard Webhooks says.",
        "parameters": [
            {"name": name, "in": "header", "required": True, "schema": {"type": "string"}} for name in headers
        ],
        "requestBody": {"required": True, "content": {"application/json": {"schema": _ref(event.__name__)}}},
        "responses": {"2XX": {"description": "Received. After any other reply but 410, it is sent again."}},
    }
    return {"post": operation}


def _ref(name: str) -> dict[str, str]:
    return {"$ref": _REF.format(name=name)}
