"""One environment, as a service or a pipeline uses it."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Unpack

from verdict_client.flows.records import FlowRun
from verdict_client.flows.rubrics import RubricSet
from verdict_client.judging.records import JudgedLines
from verdict_client.project.context import ProjectContext
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Evaluation, Inputs
from verdict_client.releases.moves import require_promoter
from verdict_client.releases.plan import PromotionPlan, add_review
from verdict_client.releases.promote import apply_promotion
from verdict_client.releases.rollback import RollbackResult, apply_rollback, plan_rollback
from verdict_client.sdk import pickling, releases
from verdict_client.sdk.judging import LineOptions
from verdict_client.sdk.live import thread
from verdict_client.sdk.options import CheckedOptions, Folder, LocalFlow, LocalRubric, Metadata, OnPending
from verdict_client.sdk.releases import PlanOptions, PromotionOptions, Reference
from verdict_client.sdk.resolver import HeldRubric, RubricResolver, read_pins
from verdict_client.sdk.snapshot_state import close_states
from verdict_shared.errors import InvalidInput, VerdictError
from verdict_shared.wire.history import Event
from verdict_shared.wire.promotions import Applied


class Environment:
    """Made by `Verdict.environment`. It is safe across threads, survives `fork()`, and can be pickled."""

    def __init__(self, resolver: RubricResolver) -> None:
        self._resolver = resolver
        self._state = resolver.state
        self._context = resolver.context
        self._name = resolver.state.route.environment

    def rubric(self, name: str, *, fallback: LocalRubric | None = None) -> HeldRubric:
        """What the environment runs under `name`, else the fallback."""
        self._keep_fresh(name)
        return self._resolver.rubric(name, fallback)

    def evaluate(
        self,
        name: str,
        inputs: Inputs,
        *,
        key: str | None = None,
        fallback: LocalRubric | None = None,
        store: Folder | None = None,
        audit: float | None = None,
        keep_inputs: bool | None = None,
        metadata: Metadata | None = None,
        on_pending: OnPending | None = None,
    ) -> Evaluation:
        """Judge `inputs` on this machine. They never reach the server, and nothing is stored without a `store`.

        During a rollout, calls with the same `key`, such as a user's id, get the same version. It is never sent.
        """
        self._keep_fresh(name)
        resolved = self._resolver.resolve(name, fallback)
        call = self._resolver.new_call(store, on_pending, audit, keep_inputs, metadata)
        return call.finish(call.evaluate(resolved, inputs, key))

    def lines(
        self,
        name: str,
        text: str | Path,
        *,
        key: str | None = None,
        fallback: LocalRubric | None = None,
        store: Folder | None = None,
        audit: float | None = None,
        keep_inputs: bool | None = None,
        metadata: Metadata | None = None,
        on_pending: OnPending | None = None,
        **options: Unpack[LineOptions],
    ) -> JudgedLines:
        """Judge each line, or sentence, of a text or a file, all under one version."""
        self._keep_fresh(name)
        resolved = self._resolver.resolve(name, fallback)
        call = self._resolver.new_call(store, on_pending, audit, keep_inputs, metadata)
        return call.finish(call.lines(resolved, text, options, key))

    def run_flow(
        self,
        flow: LocalFlow,
        inputs: Inputs,
        *,
        entry: str | None = None,
        key: str | None = None,
        store: Folder | None = None,
        audit: float | None = None,
        keep_inputs: bool | None = None,
        metadata: Metadata | None = None,
        on_pending: OnPending | None = None,
    ) -> FlowRun:
        """Take `inputs` through a flow, to a lane. The rubrics that it names come from one snapshot."""
        self._keep_fresh()
        call = self._resolver.new_call(store, on_pending, audit, keep_inputs, metadata)
        return call.finish(call.run_flow(self._resolver.load_flow(flow), inputs, entry, key))

    def promote(self, *references: Reference, **options: Unpack[PromotionOptions]) -> Applied:
        """Plan a promotion and apply it. If it must wait for approval, the result has a `request` and no `events`."""
        override = options.pop("override", False)
        if len(references) > 1 or options.get("from_environment"):
            require_promoter(self._context, self._name, override=override)
        planning: PlanOptions = options
        plan = releases.plan_promotion(self._context, self._name, references, **planning)
        plan.require_not_paused()
        return self.apply_promotion(plan, override=override)

    def plan_promotion(self, *references: Reference, **options: Unpack[PlanOptions]) -> PromotionPlan:
        """What a promotion would change, and the evidence for it. Nothing is changed yet."""
        return add_review(self._context, releases.plan_promotion(self._context, self._name, references, **options))

    def apply_promotion(self, plan: PromotionPlan, *, override: bool = False) -> Applied:
        """Apply a plan whole, or raise `Conflict` if one of its names has moved since it was made."""
        if (plan.project, plan.environment) != (self._context.project_name, self._name):
            raise InvalidInput(f"That plan is for {plan.environment} of the project {plan.project}.")
        applied = apply_promotion(self._context, plan, override=override)
        self._state.make_due()
        return applied

    def rollback(
        self,
        name: str | None = None,
        *others: str,
        to: str | None = None,
        reason: str | None = None,
        expect: str | None = None,
    ) -> RollbackResult:
        """Return each name to what it ran before, all or none. With no name, undo the latest promotion."""
        names = others if name is None else (name, *others)
        plan = plan_rollback(self._context, self._name, names, to=to, reason=reason, expect=expect)
        undone = apply_rollback(self._context, plan)
        self._state.make_due()
        return undone

    def history(self, name: str | None = None, *, limit: int = 100) -> list[Event]:
        """The environment's events, newest first."""
        return self._context.project.history(self._name, name, limit).events

    def close(self) -> None:
        """Stop following the server, send the last counts and leave the fleet. Using it again starts anew."""
        close_states([self._state])

    def __reduce__(self) -> tuple[Callable[..., "Environment"], tuple[object, ...]]:
        return _unpickle, (pickling.pack(self._resolver),)

    def _keep_fresh(self, name: str | None = None) -> None:
        state = self._state
        if not state.reporter.has_joined:
            state.reporter.join()
        if (state.snapshot and not state.is_due()) or name in self._resolver.pins:
            return
        if state.options.live:
            thread.follow(state)
        else:
            self._refresh_if_due()

    def _refresh_if_due(self) -> None:
        state = self._state
        # A caller waits for another's attempt only while there is no snapshot.
        if not (state.is_due() and (refresh_lock := state.refresh_lock).acquire(blocking=state.snapshot is None)):
            return
        try:
            if state.is_due():
                # A new connection is cheap once a minute, and leaves nothing open across a fork.
                with state.attempt(), state.route.client() as client:
                    state.accept(state.route.fetch(client, state.snapshot, state.reporter.header_for_fetch()))
                state.save()
        finally:
            refresh_lock.release()
        state.callbacks.flush()


def _unpickle(packed: pickling.PackedResolver) -> Environment:
    return Environment(pickling.unpack(packed))


class EnvironmentReader(Environment):
    """Gives an environment's rubrics to Verdict's own code, such as `verdict serve`, which judges with them itself."""

    def __init__(self, context: ProjectContext, name: str, options: CheckedOptions) -> None:
        _ = context.address  # with no fallback to use, a missing key is an error now
        super().__init__(RubricResolver(context, name, options, read_pins(context)))
        self.rollouts = self._resolver.rollouts
        self._state.reporter.overrides.offers_every_name = True

    def resolve(self, name: str, *, only_to_list: bool = False) -> ResolvedRubric:
        self._keep_fresh(name)
        resolved = self._resolver.resolve(name, None, only_to_list=only_to_list)
        self._state.callbacks.flush()
        return resolved

    def names(self) -> list[str]:
        """The names that can be resolved now."""
        self._keep_fresh()
        names = self._state.snapshot.names if self._state.snapshot else {}
        return sorted({name for name, held in names.items() if held.readable} | self._resolver.pins.keys())

    def rubric_set(self, names: Collection[str]) -> RubricSet:
        """One snapshot, for a flow that uses these names."""
        self._keep_fresh()
        return self._resolver.rubric_set(names)

    def fetch_failure(self) -> VerdictError | None:
        """Why there is no snapshot at all, or None if there is one."""
        self._keep_fresh()
        return None if self._state.snapshot else self._state.failure
