"""A tenant's store, rubrics and input permissions."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from msgspec import Meta

from verdict_client.engine.dispatch import Dispatcher
from verdict_client.engine.inputs.reading import read_inputs
from verdict_client.engine.permissions import STRANGERS_INPUTS, InputAccess
from verdict_client.gateway.rubrics import RubricCatalog, RubricGiven
from verdict_client.judging.evaluate import JudgedSubject, judge_subject
from verdict_client.judging.store_options import WITH_TEXT, StoreOptions
from verdict_client.metering.meter import RequestMeter
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Inputs
from verdict_client.store.database import DEFAULT_TENANT, Store

# The largest HTTP request body, for the REST API and for MCP.
MAX_BODY_BYTES = 32_000_000

NotSavedFlag = Annotated[
    bool, Meta(description="Only there, as false, if the store failed. Then this reply is the only copy.")
]


@dataclass(frozen=True)
class TenantContext:
    """`access` says what a caller's inputs may read, and `key_id` which key it holds, if any.

    All tenants share the operator's `project_context`. With `offers_templates`, MCP's tools take a template's slug
    where the project has no such name.
    """

    project_context: ProjectContext
    rubrics: RubricCatalog
    store: Store
    access: InputAccess = STRANGERS_INPUTS
    name: str = DEFAULT_TENANT
    store_options: StoreOptions = WITH_TEXT
    key_id: str | None = None
    offers_templates: bool = False

    def for_tenant(self, name: str, key_id: str | None = None) -> "TenantContext":
        return replace(self, store=self.project_context.store.of_tenant(name), name=name, key_id=key_id)

    def new_meter(self) -> RequestMeter:
        """For one request."""
        return RequestMeter(self.store, self.key_id)

    def with_metadata(self, metadata: dict[str, Any] | None) -> "TenantContext":
        """For one request, whose evaluations are stored with it."""
        return replace(self, store_options=self.store_options.with_metadata(metadata))

    def resolve(self, rubric: RubricGiven) -> ResolvedRubric:
        return self.rubrics.resolve(rubric, self.store)

    def resolve_promoted(self, rubric: RubricGiven) -> ResolvedRubric:
        return self.rubrics.resolve_promoted(rubric, self.store)

    def judge(self, resolved: ResolvedRubric, inputs: Inputs, dispatcher: Dispatcher | None = None) -> JudgedSubject:
        """Judge one subject, without saving the evaluation."""
        judge_inputs = read_inputs(inputs, self.access, resolved.version.rubric.fields)
        return judge_subject(resolved, judge_inputs, dispatcher or Dispatcher())
