"""`Environment` for asyncio."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Unpack

from verdict_client.flows.records import FlowRun
from verdict_client.judging.records import JudgedLines
from verdict_client.records import Evaluation, Inputs
from verdict_client.releases.plan import PromotionPlan
from verdict_client.releases.rollback import RollbackResult
from verdict_client.sdk import pickling
from verdict_client.sdk.environment import Environment
from verdict_client.sdk.judging import LineOptions
from verdict_client.sdk.live import task
from verdict_client.sdk.options import Folder, LocalFlow, LocalRubric, Metadata, OnPending
from verdict_client.sdk.releases import PlanOptions, PromotionOptions, Reference
from verdict_client.sdk.resolver import HeldRubric, RubricResolver
from verdict_shared.wire.history import Event
from verdict_shared.wire.promotions import Applied


class AsyncEnvironment:
    """Made by `AsyncVerdict.environment`. What reads files or takes CPU time runs off the event loop."""

    def __init__(self, resolver: RubricResolver) -> None:
        self._resolver = resolver
        self._state = resolver.state
        self._sync = Environment(resolver)

    async def rubric(self, name: str, *, fallback: LocalRubric | None = None) -> HeldRubric:
        """What the environment runs under `name`, else the fallback."""
        await self._keep_fresh(name)
        return self._resolver.rubric(name, fallback)

    async def evaluate(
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
        await self._keep_fresh(name)
        resolved = self._resolver.resolve(name, fallback)
        call = self._resolver.new_call(store, on_pending, audit, keep_inputs, metadata)
        return call.finish(await call.in_thread(lambda: call.evaluate(resolved, inputs, key)))

    async def lines(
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
        await self._keep_fresh(name)
        resolved = self._resolver.resolve(name, fallback)
        call = self._resolver.new_call(store, on_pending, audit, keep_inputs, metadata)
        return call.finish(await call.in_thread(lambda: call.lines(resolved, text, options, key)))

    async def run_flow(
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
        await self._keep_fresh()
        call = self._resolver.new_call(store, on_pending, audit, keep_inputs, metadata)
        return call.finish(
            await call.in_thread(lambda: call.run_flow(self._resolver.load_flow(flow), inputs, entry, key))
        )

    async def promote(self, *references: Reference, **options: Unpack[PromotionOptions]) -> Applied:
        """Plan a promotion and apply it. If it must wait for approval, the result has a `request` and no `events`."""
        return await asyncio.to_thread(self._sync.promote, *references, **options)

    async def plan_promotion(self, *references: Reference, **options: Unpack[PlanOptions]) -> PromotionPlan:
        """What a promotion would change, and the evidence for it. Nothing is changed yet."""
        return await asyncio.to_thread(self._sync.plan_promotion, *references, **options)

    async def apply_promotion(self, plan: PromotionPlan, *, override: bool = False) -> Applied:
        """Apply a plan whole, or raise `Conflict` if one of its names has moved since it was made."""
        return await asyncio.to_thread(self._sync.apply_promotion, plan, override=override)

    async def rollback(
        self,
        name: str | None = None,
        *others: str,
        to: str | None = None,
        reason: str | None = None,
        expect: str | None = None,
    ) -> RollbackResult:
        """Return each name to what it ran before, all or none. With no name, undo the latest promotion."""
        return await asyncio.to_thread(self._sync.rollback, name, *others, to=to, reason=reason, expect=expect)

    async def history(self, name: str | None = None, *, limit: int = 100) -> list[Event]:
        """The environment's events, newest first."""
        return await asyncio.to_thread(self._sync.history, name, limit=limit)

    async def close(self) -> None:
        """Stop following the server, send the last counts and leave the fleet. Using it again starts anew."""
        await task.close_states([self._state])

    def __reduce__(self) -> tuple[Callable[..., "AsyncEnvironment"], tuple[object, ...]]:
        return _unpickle, (pickling.pack(self._resolver),)

    async def _keep_fresh(self, name: str | None = None) -> None:
        if not self._state.reporter.has_joined:
            self._state.reporter.join()
        if name in self._resolver.pins:
            return
        if self._state.options.live:
            await task.follow(self._state)
        else:
            await self._refresh_if_due()

    async def _refresh_if_due(self) -> None:
        state = self._state
        while state.is_due():
            if (refresh_lock := state.refresh_lock).acquire(blocking=False):
                try:
                    if state.is_due():
                        with state.attempt():
                            async with state.route.async_client() as client:
                                check_in = state.reporter.header_for_fetch()
                                reply = await state.route.fetch_async(client, state.snapshot, check_in)
                            await asyncio.to_thread(state.accept, reply)
                        await asyncio.to_thread(state.save)
                finally:
                    refresh_lock.release()
                state.callbacks.flush()
                return
            if state.snapshot:
                return
            await asyncio.sleep(task.POLL_SECONDS)


def _unpickle(packed: pickling.PackedResolver) -> AsyncEnvironment:
    return AsyncEnvironment(pickling.unpack(packed))
