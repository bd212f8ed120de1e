"""The SDK's top-level `run_flow`."""

import functools
from collections.abc import Collection, Sequence

from verdict_client.flows.file import FlowText
from verdict_client.flows.loading import load_flow
from verdict_client.flows.records import FlowRun
from verdict_client.flows.rubrics import RubricSet, local_rubric
from verdict_client.judging.store_options import service_options
from verdict_client.project.context import ProjectContext
from verdict_client.records import Inputs
from verdict_client.sdk.callbacks import CallbackQueue
from verdict_client.sdk.environment import EnvironmentReader
from verdict_client.sdk.judging import JudgingCall
from verdict_client.sdk.options import CheckedOptions, Folder, LocalFlow, Metadata, OnPending


def run_flow(
    flow: LocalFlow,
    inputs: Inputs,
    *,
    entry: str | None = None,
    allow: Sequence[str] | None = None,
    store: Folder | None = None,
    audit: float = 0,
    keep_inputs: bool = False,
    metadata: Metadata | None = None,
    on_pending: OnPending | None = None,
) -> FlowRun:
    """Take `inputs` through a flow file or a mapping, to a lane.

    A flow with an `env` asks the server on each call, so a service should use `Environment.run_flow` for one.
    """
    context, text = ProjectContext(), FlowText.of(flow)

    def get_rubric_set(environment: str | None, names: Collection[str]) -> RubricSet | None:
        if environment is None:
            return None
        one_off = CheckedOptions(allow=allow, check_in=False, rollouts=False)
        return EnvironmentReader(context, environment, one_off).rubric_set(names)

    store_options = service_options(has_store=bool(store), audit=audit, keep_inputs=keep_inputs, metadata=metadata)
    call = JudgingCall(allow, store, store_options, on_pending, CallbackQueue("run_flow"))
    loaded = load_flow(text, functools.partial(local_rubric, context, text.folder), get_rubric_set)
    return call.finish(call.run_flow(loaded, inputs, entry))
