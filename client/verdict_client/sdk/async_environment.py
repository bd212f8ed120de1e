"""The async twin of `Environment`."""

import asyncio
from typing import Unpack

from verdict_client.operations.evaluate import evaluate_version
from verdict_client.operations.promote.plan import PromotionPlan
from verdict_client.operations.rollback import Undone
from verdict_client.records import Evaluation, Inputs
from verdict_client.sdk.environment import Environment
from verdict_client.sdk.holder import HeldRubric
from verdict_client.sdk.options import OwnRubric
from verdict_client.sdk.shipping import PromotionOptions, Reference
from verdict_shared.wire.promotions import Applied, Event

_TURN_POLL_SECONDS = 0.01


class AsyncEnvironment:
    """Made by `AsyncVerdict.environment`. What reads files or takes CPU time runs off the event loop."""

    def __init__(self, twin: Environment) -> None:
        self._twin = twin
        self._holder = twin._holder

    async def rubric(self, name: str, *, fallback: OwnRubric | None = None) -> HeldRubric:
        """What the environment runs under `name`, else the fallback."""
        await self._refresh_if_due()
        return self._holder.find(name, fallback)[0]

    async def evaluate(self, name: str, inputs: Inputs, *, fallback: OwnRubric | None = None) -> Evaluation:
        """Judge `inputs` on this machine. They are neither sent to the server nor kept."""
        await self._refresh_if_due()
        _, version, origin = self._holder.find(name, fallback)
        return await asyncio.to_thread(
            evaluate_version, version, inputs, origin=origin, allow=self._holder.options.allow
        )

    async def promote(self, *references: Reference, **options: Unpack[PromotionOptions]) -> Applied:
        """Plan a promotion and apply it."""
        return await self.apply_promotion(await self.plan_promotion(*references, **options))

    async def plan_promotion(self, *references: Reference, **options: Unpack[PromotionOptions]) -> PromotionPlan:
        """What a promotion would change. Nothing is changed yet."""
        return await asyncio.to_thread(self._twin.plan_promotion, *references, **options)

    async def apply_promotion(self, plan: PromotionPlan) -> Applied:
        """Apply a plan whole, or raise `Conflict` if one of its names has moved since it was made."""
        return await asyncio.to_thread(self._twin.apply_promotion, plan)

    async def rollback(
        self, name: str | None = None, *, to: str | None = None, reason: str | None = None, expect: str | None = None
    ) -> Undone:
        """Return `name` to what it ran before or, with no name, undo the latest promotion."""
        return await asyncio.to_thread(self._twin.rollback, name, to=to, reason=reason, expect=expect)

    async def history(self, name: str | None = None, *, limit: int = 100) -> list[Event]:
        """The environment's events, newest first."""
        return await asyncio.to_thread(self._twin.history, name, limit=limit)

    async def _refresh_if_due(self) -> None:
        holder = self._holder
        while holder.is_due():
            if (turn := holder.turn).acquire(blocking=False):
                try:
                    if holder.is_due():
                        with holder.attempt():
                            await asyncio.to_thread(holder.accept, await holder.source.fetch_async(holder.held))
                finally:
                    turn.release()
                holder.announce()
                return
            if holder.held:
                return
            # Polled, because an asyncio lock would tie the environment to one event loop.
            await asyncio.sleep(_TURN_POLL_SECONDS)
