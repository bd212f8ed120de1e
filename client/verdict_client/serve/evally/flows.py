"""Runs a flow: one that the server was started with, else a template."""

import functools
import time
from collections.abc import Mapping
from typing import cast

from verdict_client.authoring import templates
from verdict_client.flows.file import FlowText
from verdict_client.flows.loading import Flow, load_flow
from verdict_client.flows.records import FlowRun, FlowStep
from verdict_client.flows.serving import ServedFlow, load_named_flow
from verdict_client.gateway.context import TenantContext
from verdict_client.judging.evaluation_text import explain_outcome
from verdict_client.project.references import ResolvedRubric
from verdict_client.serve.evally import results, wire
from verdict_client.serve.evally.errors import JudgeFailed
from verdict_client.serve.evally.inputs import inputs_for_fields
from verdict_client.serve.evally.judges import number_records
from verdict_client.serve.evally.slugs import Judge
from verdict_client.serve.submitting import SubmitOptions, submit_flow_run


def run_flow(
    tenant: TenantContext, served: Mapping[str, ServedFlow], slug: str, request: wire.FlowRequest
) -> wire.FlowReply:
    """A run that waits for a person is no error: its lane is `escalate`, where nothing acts on the item."""
    start, flow = time.perf_counter(), _find_flow(served, slug)
    inputs = inputs_for_fields(_field_keys(flow) if isinstance(request.input, dict) else (), request.input)
    entry = next(iter(flow.shape.entries)) if request.entry is None else request.entry
    submission = submit_flow_run(tenant, lambda: flow, inputs, entry, SubmitOptions())
    run = cast(FlowRun, submission.result)
    if run.status == "failed":
        raise JudgeFailed(run.error or "", details={"flow_run_id": run.id, "needs_review": True})
    record_ids = [run.id, *(step.evaluation.id for step in run.path)]
    number, *numbered = number_records(tenant, record_ids, is_saved=submission.is_saved)
    path = [_step(tenant, flow, step, each) for step, each in zip(run.path, numbered, strict=True)]
    models = (model for step in run.path for model in step.evaluation.models)
    return wire.FlowReply(
        id=number,
        lane=wire.Lane(key=run.destination.key, label=run.destination.label, kind=run.destination.kind),
        path=path,
        entry=run.entry,
        needs_review=run.status != "completed" or any(step.needs_review for step in path),
        flow_run_id=run.id,
        **wire.fields_of(results.judgments(len(path), start, models, run.usage)),
    )


def _find_flow(served: Mapping[str, ServedFlow], slug: str) -> Flow:
    is_template = slug not in served and templates.is_flow_template(slug)
    return _template_flow(slug) if is_template else load_named_flow(served, slug)


@functools.cache
def _template_flow(name: str) -> Flow:
    return load_flow(
        FlowText(templates.template_flow(name).text.encode()),
        lambda reference: ResolvedRubric(templates.stage_version(reference), origin=None),
        lambda _environment, _names: None,
    )


def _field_keys(flow: Flow) -> set[str]:
    """None if a stage has no fields, since that stage sees the whole object."""
    by_stage = [each.resolved.version.rubric.fields for each in flow.rubrics.values()]
    return {field.key for fields in by_stage for field in fields} if all(by_stage) else set()


def _step(tenant: TenantContext, flow: Flow, step: FlowStep, number: int | None) -> wire.Step:
    rubric = Judge(None, flow.rubrics[step.stage].resolved).as_run(tenant, step.version_id).rubric
    return wire.Step(
        **wire.fields_of(results.to_result(rubric, step.evaluation, number)),
        stage=step.stage,
        signal=explain_outcome(rubric, step.evaluation),
        ms=round(step.seconds * 1000),
    )
