"""The OpenAPI document, served at /openapi.json."""

from dataclasses import dataclass
from importlib.metadata import version

from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import (
    Components,
    OpenAPIMediaType,
    OpenAPIType,
    Operation,
    RequestBody,
    Schema,
    SecurityScheme,
)

SECURITY: list[dict[str, list[str]]] = [{"key": []}]


def config() -> OpenAPIConfig:
    return OpenAPIConfig(
        title="Verdict",
        version=version("verdict-rubrics"),
        description="A registry for rubrics. It never sees a case, an input or an answer.",
        components=Components(security_schemes={"key": SecurityScheme(type="http", scheme="bearer")}),
        operation_id_creator=lambda handler, _method, _path: handler.handler_name,
        use_handler_docstrings=True,
        # The other renderers load scripts from the internet.
        render_plugins=[JsonRenderPlugin(path="/", media_type="application/json")],
        path="/openapi.json",
    )


@dataclass
class TakesRubric(Operation):
    """Documents a body that the handler reads as bytes, since it is the bytes that are hashed."""

    def __post_init__(self) -> None:
        schema = Schema(type=OpenAPIType.OBJECT, description="A frozen rubric. `verdict rubric schema` describes it.")
        self.request_body = RequestBody(required=True, content={"application/json": OpenAPIMediaType(schema=schema)})
