"""Asks one decision model questions that come from no rubric, as `decide` and `rank` do."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

from verdict_client.engine.batching import JudgeRequest
from verdict_client.engine.cost.meter import current_meter
from verdict_client.engine.dispatch import Dispatcher, was_answered
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.judges.decision import judge_decisions, split_into_requests
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.providers.lookup import decider_for, parse_model
from verdict_client.engine.providers.protocol import Option
from verdict_client.engine.questions import JudgeQuery, Question, QuestionKind
from verdict_client.engine.slots import JudgeSlot
from verdict_client.records import Answer, Answers, Fault
from verdict_client.records.usage import total_usage, with_usage
from verdict_shared.errors import InvalidInput, NotAllowed, VerdictError
from verdict_shared.rubric.judges import DecisionJudge
from verdict_shared.rubric.scales import NumericScale
from verdict_shared.rubric.schema import Criterion, Level

MAX_MODEL_CHARS = 1000

# Questions by key, and the inputs that they are about. Keys are unique across groups.
QuestionGroup = tuple[Mapping[str, Question], JudgeInputs]


class AskDirectly(Protocol):
    """`ask_directly`, or something that stands in for it, such as a queued job's saved answers."""

    def __call__(
        self, judge: DecisionJudge, permissions: Permissions, groups: Sequence[QuestionGroup], *, is_retry: bool = False
    ) -> Answers: ...


def parse_judge(model: str | None) -> DecisionJudge:
    """Takes a short name or `PROVIDER:MODEL`, so the judge can name no endpoint or key variable of its own."""
    if model is None:
        return DecisionJudge()
    if not (isinstance(model, str) and model.isprintable() and len(model) <= MAX_MODEL_CHARS):
        raise InvalidInput("Name the model as jev, clef, local or PROVIDER:MODEL.", code="unknown_model")
    provider, name = parse_model(model)
    return DecisionJudge(provider=provider, model=name)


def standalone_question(key: str, kind: QuestionKind, instructions: str, options: Sequence[Option]) -> Question:
    """The levels of a score question are named and valued 0, 1, 2 and so on."""
    levels = tuple(Level(value=value, description=each.id) for value, each in enumerate(options) if kind == "score")
    names = tuple(str(value) if kind == "score" else each.id for value, each in enumerate(options))
    scale = NumericScale(min=0, max=len(options) - 1)
    return Question(Criterion(id=key, name=instructions), None, scale, levels, "mean", kind, tuple(options), names, ())


def ask_directly(
    judge: DecisionJudge,
    permissions: Permissions,
    groups: Sequence[QuestionGroup],
    *,
    is_retry: bool = False,
    dispatcher: Dispatcher | None = None,
    on_reply: Callable[[Answers], None] = lambda reply: None,
) -> Answers:
    """Returns an answer or a fault for each key. Each group is one request, if the provider takes that many.

    Each group is also one judgment, unless this `is_retry` of parts of earlier groups, which their caller counts.
    `on_reply` gets each request's answers. Raises only if `permissions` forbid the model, the caller's meter refuses,
    or the dispatcher is stopped.
    """
    try:
        requests = list(_requests(judge, permissions, groups))
    except NotAllowed:
        raise
    except VerdictError as error:
        return Answers(by_seat={key: Answer(fault=Fault.of(error)) for questions, _ in groups for key in questions})
    meter, judged = current_meter(), () if is_retry else groups
    dispatcher, replies = dispatcher or Dispatcher(), []
    with meter.admitting(len(judged)):
        meter.begin(len(judged))
        for reply in dispatcher.replies(requests):
            replies.append(reply)
            on_reply(reply)
        answered = {key for reply in replies if was_answered(reply) for key in reply.by_seat}
        meter.count(sum(not answered.isdisjoint(questions) for questions, _ in judged))
    dispatcher.raise_if_stopped()
    answers = Answers(by_seat={key: answer for reply in replies for key, answer in reply.by_seat.items()})
    return with_usage(answers, total_usage(reply.usage for reply in replies))


def require_allowed(judge: DecisionJudge, permissions: Permissions) -> None:
    """Raises if `permissions` forbid the model. Any other fault would be its answer, and may have passed by then."""
    try:
        decider_for(judge, permissions)
    except VerdictError as error:
        if isinstance(error, NotAllowed):
            raise


def _requests(
    judge: DecisionJudge, permissions: Permissions, groups: Sequence[QuestionGroup]
) -> Iterable[JudgeRequest]:
    decider = decider_for(judge, permissions)
    slot = JudgeSlot("model", judge.provider, judge, identity=judge.provider, members=(), escalation=None)
    for questions, state in groups:
        queries = [JudgeQuery(question, slot, key) for key, question in questions.items()]
        for batch in split_into_requests(queries, decider.max_questions):
            yield JudgeRequest(batch, functools.partial(judge_decisions, decider, judge.provider, batch, state, None))
