"""The requests that would get some answers, each with a guess at its tokens."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from verdict_client.engine.batching import RequestBatcher
from verdict_client.engine.cost.pricing import Tariff
from verdict_client.engine.cost.token_guess import TokenGuesser, output_tokens
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.providers.lookup import keyless_decider
from verdict_client.engine.questions import JudgeQuery


class PlannedRequest(NamedTuple):
    tariff: Tariff
    input_tokens: float
    output_tokens: float


class RequestPlanner:
    """Packs queries as a run does."""

    def __init__(self, plan: JudgingPlan) -> None:
        self._plan = plan
        self._guesser = TokenGuesser()
        self._tariffs: dict[str, Tariff] = {}

    def requests(self, queries: Sequence[JudgeQuery], inputs: JudgeInputs) -> Iterator[PlannedRequest]:
        batcher = RequestBatcher(self._plan, inputs, Permissions(written_here=False), keyless_decider)
        for request in batcher.prepare(queries)[1]:
            first = request.queries[0]
            names = first.question.criterion.inputs
            if first.slot.identity not in self._tariffs:
                self._tariffs[first.slot.identity] = Tariff.of(request.judge)
            yield PlannedRequest(
                self._tariffs[first.slot.identity],
                self._guesser.input_tokens(request.queries, inputs.select(names) if names else inputs),
                output_tokens(request.judge) * len(request.queries),
            )
