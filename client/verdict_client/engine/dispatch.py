"""Asks a plan's judges. A judge's failure is stored as its answer, so the other judges are still asked."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

import msgspec

from verdict_client.engine.answer_reuse import TEXT_RULES, outdated_keys
from verdict_client.engine.batching import JudgeRequest, RequestBatcher
from verdict_client.engine.calls.retrying import Denied, Hopeless, RetryingCall, Stopped, Transient
from verdict_client.engine.cost.budget import Budget
from verdict_client.engine.cost.meter import Meter, current_meter
from verdict_client.engine.cost.pricing import usage_of_call
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.questions import JudgeQuery, Question
from verdict_client.engine.scoring.criteria import score_checks, should_abort
from verdict_client.engine.scoring.scales import answer_confidence, is_below_min_confidence
from verdict_client.engine.slots import JudgeSlot
from verdict_client.records import Answer, Answers, Fault
from verdict_client.records.usage import NO_USAGE, Usage, with_usage
from verdict_shared.errors import InvalidInput, VerdictError
from verdict_shared.rubric.judges import DecisionJudge

# A judge counts as down after this many requests in a row were denied or ran out of retries.
MAX_OUTAGES = 5

_NO_ANSWERS = Answers()
_NONE_KNOWN = nullcontext[Mapping[str, Answer]]({})


@dataclass
class Dispatcher:
    """Sends the requests of one evaluation or of a whole run, and stops asking a judge that keeps failing.

    A request is retried for `patience` seconds. Once `stop` is set, no new request is sent. A caller with its own
    retry schedule turns `retries` off and reads `wait_asked`, the longest Retry-After that a judge gave. One that
    `gives_way` stops at a rate limit. `spent` is what its requests have used, and a `budget` limits that. A run
    sets the `upcoming` texts, for the local model to read in batches. Its `meter` is that of the request in which
    it was made, so it follows the work into other threads.
    """

    patience: float = 30.0
    calls_at_once: int = 8
    stop: threading.Event = field(default_factory=threading.Event)
    retries: bool = True
    gives_way: bool = False
    budget: Budget | None = None
    meter: Meter = field(default_factory=current_meter, init=False, repr=False)
    upcoming: tuple[str, ...] = field(default=(), init=False, repr=False)
    spent: Usage = field(default=NO_USAGE, init=False)
    wait_asked: float = field(default=0.0, init=False)
    _given_up: dict[str, Fault] = field(default_factory=dict)
    _outages: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))
    _spending: threading.Lock = field(default_factory=threading.Lock)

    def raise_if_stopped(self) -> None:
        if self.budget:
            self.budget.raise_if_reached()
        if self.stop.is_set():
            raise Stopped

    def replies(self, requests: Sequence[JudgeRequest]) -> Iterator[Answers]:
        """Yields the answers and usage of each request as it finishes."""
        if min(len(requests), self.calls_at_once) <= 1:
            yield from map(self._make, requests)
            return
        with ThreadPoolExecutor(self.calls_at_once) as pool:
            try:
                yield from (each.result() for each in as_completed([pool.submit(self._make, r) for r in requests]))
            except BaseException:
                self.stop.set()
                raise

    def _make(self, request: JudgeRequest) -> Answers:
        call = RetryingCall(
            self.patience, self.stop, retries=self.retries, gives_way=self.gives_way, upcoming=self.upcoming
        )
        try:
            answers = dict(zip((query.key for query in request.queries), self._answers(request, call), strict=True))
        except Stopped:
            answers = {}
        usage = usage_of_call(request.judge, call)
        with self._spending:
            self.spent += usage
        self.meter.add_usage(usage)
        return with_usage(Answers(by_seat=answers), usage)

    def _answers(self, request: JudgeRequest, call: RetryingCall) -> Sequence[Answer]:
        if self.stop.is_set():
            raise Stopped
        judge = request.queries[0].slot.identity
        if not (fault := self._given_up.get(judge)):
            try:
                with self.budget.admitting(request.judge, request.size, call) if self.budget else nullcontext():
                    answers = request.make(call)
            except VerdictError as error:
                fault = Fault.of(error)
                if isinstance(error, Transient):
                    self.wait_asked = max(self.wait_asked, error.retry_after or 0)
                is_temporary = isinstance(error, Transient | Denied)
                self._outages[judge] += is_temporary
                if (isinstance(error, Hopeless) and not is_temporary) or self._outages[judge] >= MAX_OUTAGES:
                    self._given_up[judge] = fault
            else:
                self._outages[judge] = 0
                return answers
        return [Answer(fault=fault)] * len(request.queries)


def ask_judges(
    plan: JudgingPlan,
    inputs: JudgeInputs,
    permissions: Permissions,
    dispatcher: Dispatcher,
    *,
    earlier: Answers = _NO_ANSWERS,
    keep_faults: bool = False,
    on_reply: Callable[[Answers], None] = lambda answers: None,
    known: Callable[[Sequence[JudgeQuery]], AbstractContextManager[Mapping[str, Answer]]] = lambda _: _NONE_KNOWN,
) -> Answers:
    """Returns every judge's answer, reusing those in `earlier` but for outdated ones and, unless kept, faults.

    `known` gives the stored answers to a round of queries, and stays open while the rest are asked.

    `on_reply` gets the answers so far after each request. Raises `Stopped` if the dispatcher is stopped first,
    `BudgetReached` if its budget refuses a request, and `RateLimited` if its meter does.

    It is one judgment if a judge answered a request. With no request it is one too, unless it failed or reused answers.
    """
    outdated = outdated_keys(plan, earlier)
    by_seat = {
        key: answer
        for key, answer in earlier.by_seat.items()
        if key not in outdated and (keep_faults or not answer.fault)
    }
    example_of = plan.examples.questions_of(inputs)
    answers = msgspec.structs.replace(
        earlier, by_seat=by_seat, rejection=None, text_rules=TEXT_RULES, example_of=example_of
    )
    try:
        if plan.input_schema:
            plan.input_schema.check(inputs)
    except InvalidInput as error:
        return msgspec.structs.replace(answers, rejection=Fault.of(error))

    batcher = RequestBatcher(plan, inputs, permissions)
    with dispatcher.meter.admitting(1):
        has_reused = bool(by_seat)
        # If an earlier attempt paid for some of these answers, it also counted the judgment.
        judgment = _Judgment(dispatcher.meter, is_counted=has_reused and earlier.input_tokens > 0)
        while queries := next_queries(plan, answers):
            dispatcher.raise_if_stopped()
            with known(queries) as stored:
                immediate, requests = batcher.prepare([query for query in queries if query.key not in stored])
                by_seat.update(immediate, **stored)
                has_reused |= bool(stored)
                if requests:
                    judgment.begin()
                for reply in dispatcher.replies(requests):
                    by_seat.update(reply.by_seat)
                    if was_answered(reply):
                        judgment.count()
                    on_reply(answers := with_usage(answers, answers.usage + reply.usage))
        if not (has_reused or answers.faults):
            judgment.count()
    return answers


def was_answered(reply: Answers) -> bool:
    """Whether the judge did the work of a request. A reply that was paid for counts, even if it was of no use."""
    return bool(reply.input_tokens) or len(reply.faults) < len(reply.by_seat)


@dataclass(slots=True)
class _Judgment:
    """Tells a meter of one judgment once, however many requests it takes."""

    meter: Meter
    is_begun: bool = False
    is_counted: bool = False

    def begin(self) -> None:
        if not self.is_begun:
            self.meter.begin()
            self.is_begun = True

    def count(self) -> None:
        if not self.is_counted:
            self.begin()
            self.meter.count()
            self.is_counted = True


def next_queries(plan: JudgingPlan, answers: Answers) -> list[JudgeQuery]:
    """The queries that can be sent now: the checks, then the criteria, then whatever those escalate to.

    A fault counts as an answer, and human judges are never queried.
    """
    if plan.checks:
        if queries := _missing(plan.check_queries, answers):
            return queries
        if should_abort(score_checks(plan, answers)):
            return []
    return _missing(plan.criterion_queries, answers)


def _missing(queries: Iterable[JudgeQuery], answers: Answers) -> list[JudgeQuery]:
    return [
        query
        for query in queries
        if query.key not in answers.by_seat
        and (
            not query.takes_over_from
            or all(_is_unsure(query.question, each, answers) for each in query.takes_over_from)
        )
    ]


def _is_unsure(question: Question, slot: JudgeSlot, answers: Answers) -> bool:
    answer = answers.by_seat.get(slot.key)
    if not (answer and not answer.fault and isinstance(slot.judge, DecisionJudge)):
        return False
    return is_below_min_confidence(slot.judge, answer_confidence(question, slot.judge, answer))
