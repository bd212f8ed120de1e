"""Answers the queries that need no call, and packs the rest into as few requests as possible."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, cast

from verdict_client.engine.calls.retrying import RetryingCall
from verdict_client.engine.cost.pricing import CalledJudge
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.judges.benchmarks import Rule, judge_by_rule
from verdict_client.engine.judges.decision import judge_decisions, split_into_requests
from verdict_client.engine.judges.llm import judge_llm
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.providers.lookup import decider_for
from verdict_client.engine.providers.protocol import Decider
from verdict_client.engine.questions import JudgeQuery
from verdict_client.engine.text.patterns import Matcher
from verdict_client.records import Answer, Fault
from verdict_shared.errors import VerdictError
from verdict_shared.rubric.judges import DecisionJudge, HttpBenchmark, LlmJudge


class JudgeRequest(NamedTuple):
    """One request to one judge. `make` sends it, and returns an answer for each of `queries`.

    `size` is that of its inputs.
    """

    queries: Sequence[JudgeQuery]
    make: Callable[[RetryingCall], Sequence[Answer]]
    size: int = 0

    @property
    def judge(self) -> CalledJudge:
        return cast(CalledJudge, self.queries[0].slot.judge)


class RequestBatcher:
    def __init__(
        self,
        plan: JudgingPlan,
        inputs: JudgeInputs,
        permissions: Permissions,
        find_decider: Callable[[DecisionJudge, Permissions], Decider] = decider_for,
    ) -> None:
        self._find_decider = find_decider
        self._plan = plan
        self._permissions = permissions
        self._matcher = Matcher(inputs.chars)
        self._inputs = inputs
        self._selections: dict[tuple[str, ...], JudgeInputs] = {(): inputs}

    def prepare(self, queries: Sequence[JudgeQuery]) -> tuple[dict[str, Answer], list[JudgeRequest]]:
        """Returns the answers that are known at once, by key, and the requests that will get the rest."""
        answers: dict[str, Answer] = {}
        requests: list[JudgeRequest] = []
        groups: dict[tuple[object, ...], tuple[DecisionJudge, JudgeInputs, list[JudgeQuery]]] = {}
        for query in queries:
            try:
                judge, inputs = query.slot.judge, self._select(query.question.criterion.inputs)
                if isinstance(judge, Rule):
                    answers[query.key] = judge_by_rule(judge, inputs, self._plan, self._matcher)
                elif isinstance(judge, DecisionJudge):
                    # Grouped by the exhibits themselves, since different labels may select the same ones.
                    key = query.slot.identity, *map(id, inputs.exhibits)
                    groups.setdefault(key, (judge, inputs, []))[2].append(query)
                elif isinstance(judge, LlmJudge | HttpBenchmark):
                    make = functools.partial(self._judge_single, judge, query, inputs)
                    requests.append(JudgeRequest([query], make, inputs.size))
            except VerdictError as error:
                answers[query.key] = Answer(fault=Fault.of(error))
        for judge, inputs, group in groups.values():
            try:
                requests += self._decision_requests(judge, inputs, group)
            except VerdictError as error:
                answers |= {query.key: Answer(fault=Fault.of(error)) for query in group}
        return answers, requests

    def _select(self, names: tuple[str, ...]) -> JudgeInputs:
        if names not in self._selections:
            self._selections[names] = self._inputs.select(names)
        return self._selections[names]

    def _decision_requests(
        self, judge: DecisionJudge, inputs: JudgeInputs, queries: Sequence[JudgeQuery]
    ) -> Iterator[JudgeRequest]:
        decider = self._find_decider(judge, self._permissions)
        shown = inputs.for_models, self._plan.version.rubric.language
        for batch in split_into_requests(queries, decider.max_questions):
            make = functools.partial(judge_decisions, decider, judge.provider, batch, *shown)
            yield JudgeRequest(batch, make, inputs.size)

    def _judge_single(
        self, judge: LlmJudge | HttpBenchmark, query: JudgeQuery, inputs: JudgeInputs, call: RetryingCall
    ) -> list[Answer]:
        question = query.question
        if isinstance(judge, LlmJudge):
            text, language = question.text_for(query.slot), self._plan.version.rubric.language
            return [judge_llm(judge, question, text, language, inputs.for_models, self._permissions, call)]
        from verdict_client.engine.judges.http_benchmark import judge_http  # heavy, and most rubrics name no endpoint

        return [judge_http(judge, inputs, question.criterion, question.scale, self._permissions, call)]
