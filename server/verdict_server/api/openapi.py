"""The OpenAPI document, served at /openapi.json."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from litestar import MediaType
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
from litestar.plugins import OpenAPISchemaPlugin
from litestar.typing import FieldDefinition

from verdict_shared.wire.base import Request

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
        render_plugins=[JsonRenderPlugin(path="/", media_type=MediaType.JSON)],
        path="/openapi.json",
    )


class ClosedRequests(OpenAPISchemaPlugin):
    """Documents that a request may have no unknown field, which Litestar leaves out."""

    def is_plugin_supported_field(self, field_definition: FieldDefinition) -> bool:
        return not field_definition.is_union and field_definition.is_subclass_of(Request)

    def to_openapi_schema(self, field_definition: FieldDefinition, schema_creator: Any) -> Schema:
        usual = next(
            plugin
            for plugin in schema_creator.plugins
            if plugin is not self and schema_creator.plugin_supports_field(plugin, field_definition)
        )
        schema: Schema = usual.to_openapi_schema(field_definition, schema_creator)
        schema.additional_properties = False
        return schema


@dataclass
class TakesRubric(Operation):
    """Documents a body that the handler reads as bytes, since it is the bytes that are hashed."""

    def __post_init__(self) -> None:
        schema = Schema(type=OpenAPIType.OBJECT, description="A frozen rubric. `verdict rubric schema` describes it.")
        self.request_body = RequestBody(required=True, content={"application/json": OpenAPIMediaType(schema=schema)})
