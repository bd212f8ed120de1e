"""The SDK's top-level functions for flows."""

import functools
from collections.abc import Collection, Sequence

from verdict_client.flows import storage
from verdict_client.flows.file import FlowText
from verdict_client.flows.loading import load_flow
from verdict_client.flows.records import FlowRun
from verdict_client.flows.resuming import Resumer, resume
from verdict_client.flows.rubrics import RubricSet, local_rubric
from verdict_client.judging.store_options import service_options
from verdict_client.project.context import ProjectContext
from verdict_client.records import Inputs
from verdict_client.sdk.callbacks import CallbackQueue, logger
from verdict_client.sdk.environment import EnvironmentReader
from verdict_client.sdk.judging import JudgingCall, open_store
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


def load_flow_run(run_id: str, *, store: Folder) -> FlowRun:
    """A stored run as it stands now. One that waited for a person may have gone on since."""
    return storage.load(open_store(store), run_id)


def resume_flow_run(run_id: str, *, store: Folder, allow: Sequence[str] | None = None) -> FlowRun:
    """As `load_flow_run`, but it first judges any stages that a rating has opened and its rater could not judge."""
    if (run := load_flow_run(run_id, store=store)).status != "pending_human":
        return run
    resumed = resume(open_store(store), run.id, Resumer.here(allow))
    if resumed.held_up and not resumed.claimed_until:
        logger.warning("%s has yet to go on. %s", run.id, resumed.held_up)
    return resumed.run
