"""The steps of a request to any service: check its limits, send it with retries, and read each answer separately."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import msgspec
from blake3 import blake3

from verdict_client.engine.calls.refusals import holds_error, quote_safely, refusal
from verdict_client.engine.calls.reported_usage import ReportedUsage, read_decision_usage
from verdict_client.engine.calls.retrying import CallFailed, RequestTooLarge, RetryingCall
from verdict_client.engine.inputs.exhibits import Image, JudgeInputs, as_base64
from verdict_client.engine.providers.hosted.examples import example_texts, with_examples_described
from verdict_client.engine.providers.hosted.limits import (
    Limits,
    cannot_fit,
    examples_fault,
    image_format,
    too_large_error,
    usable_tokens,
    was_truncated,
)
from verdict_client.engine.providers.protocol import BareAnswer, Decision, Distribution, ModelQuestion, Setup
from verdict_client.records import Fault
from verdict_shared.errors import InvalidInput, VerdictError

# Jev rounds to two decimals.
_ROUNDING = 0.011


MAX_REPLY_BYTES = 8_000_000

Json = dict[str, Any]

_RESERVED_OPTIONS = {"model", "state", "input", "questions", "assets", "images", "files"}


class Adapter(ABC):
    """A `Decider` for one service."""

    name: ClassVar[str]
    path: str
    limits: Limits
    windows: tuple[int, ...] = ()  # context sizes in tokens, for a model that silently truncates
    call_seconds: ClassVar[float] = 30.0

    def __init__(self, setup: Setup) -> None:
        if taken := sorted(option for option in setup.options if option.lower() in _RESERVED_OPTIONS):
            raise InvalidInput(
                f"`options` cannot set {', '.join(taken)}, which the rubric and the inputs decide; remove it",
                code="invalid_options",
            )
        self.setup = setup
        self.model = setup.model
        self.max_questions = self.limits.questions

    @abstractmethod
    def request(self, questions: Sequence[ModelQuestion], inputs: JudgeInputs) -> Json: ...

    @abstractmethod
    def by_key(self, questions: Sequence[ModelQuestion], answers: object) -> Json:
        """The reply's answers, each under its question's key."""

    @abstractmethod
    def distribution(self, question: ModelQuestion, answer: object) -> Distribution | BareAnswer:
        """Raises `UnusableAnswer` rather than guess."""

    def headers(self, request: Json) -> dict[str, str]:
        return self.setup.authorization

    def unwrap(self, reply: Json) -> Json:
        return reply

    def decide(self, questions: Sequence[ModelQuestion], inputs: JudgeInputs, call: RetryingCall) -> Decision:
        self.limits.require_images_fit(inputs, self.name)
        answers: dict[str, Distribution | BareAnswer | Fault] = {
            question.key: fault for question in questions if (fault := self._fault_of(question))
        }
        model = None
        if asked := [with_examples_described(question) for question in questions if question.key not in answers]:
            reply = self._ask(asked, inputs, call)
            model = quote_safely(reply["model"], self.setup.key) if isinstance(reply.get("model"), str) else None
            given = self.by_key(asked, reply["answers"])
            answers |= {question.key: self._read(question, given.get(question.key)) for question in asked}
        return Decision(tuple(answers[question.key] for question in questions), model or None)

    def _fault_of(self, question: ModelQuestion) -> Fault | None:
        return self.limits.question_fault(question, self.name) or examples_fault(self.windows, question, self.name)

    def _ask(self, questions: Sequence[ModelQuestion], inputs: JudgeInputs, call: RetryingCall) -> Json:
        examples = [text for question in questions for text in example_texts(question)]
        if cannot_fit(self.windows, inputs, examples):
            most = usable_tokens(max(self.windows))
            what = "the inputs and examples" if examples else "the inputs"
            raise too_large_error(inputs, f"{what} are over {most:,} tokens, so {self.name} would cut them", examples)
        request = {**self.setup.options, **self.request(questions, inputs)}
        headers, body = self.headers(request), msgspec.json.encode(request)
        if self.limits.body_bytes and len(body) > self.limits.body_bytes:
            limit = f"{self.name} takes at most {self.limits.body_bytes:,}"
            raise too_large_error(inputs, f"the request comes to {len(body):,} bytes, and {limit}", examples)
        origin = self.setup.origin
        try:
            reply = call.persist(origin, lambda: self._attempt(origin, headers, body, call))
        except RequestTooLarge as error:
            raise too_large_error(inputs, error.message, examples) from None
        tokens = call.reported[-1].input_tokens or 0
        if was_truncated(self.windows, questions, inputs, tokens):
            reason = f"{self.name} reports reading {tokens:,} tokens, which suggests that it cut the request short"
            raise too_large_error(inputs, reason, examples)
        return reply

    def _attempt(self, origin: str, headers: dict[str, str], body: bytes, call: RetryingCall) -> Json:
        from verdict_client.engine.calls.transport import post  # heavy, and choosing a decider sends nothing

        reply = post(self.setup.url(self.path), headers, body, seconds=self.call_seconds, max_bytes=MAX_REPLY_BYTES)

        def refused() -> CallFailed:
            return refusal(origin, reply.status, reply.headers, reply.body, self.setup.key, self.setup.key_remedy)

        if not reply.ok:
            raise refused()
        try:
            content = self.unwrap(msgspec.json.decode(reply.body, type=Json))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            call.report(ReportedUsage())  # it may have been billed
            raise CallFailed(f"{origin} sent a reply that is not a JSON object") from None
        has_answers = isinstance(content.get("answers"), dict | list)
        if not has_answers and holds_error(reply.body):
            raise refused()
        call.report(read_decision_usage(content))
        if not has_answers:
            raise CallFailed(f"{origin} sent a reply with no answers")
        return content

    def _read(self, question: ModelQuestion, answer: object) -> Distribution | BareAnswer | Fault:
        try:
            return self.distribution(question, answer)
        except UnusableAnswer as error:
            return Fault(code=error.code, message=f"{self.name} {error.message}")


def as_asset(image: Image) -> dict[str, str]:
    return {"type": "image", "format": image_format(image), "data_base64": as_base64(image)}


def reference_to(image: Image) -> str:
    """A placeholder that the service replaces with the image. It is a hash, so that no text holds it by chance."""
    return f"<image:{blake3(image.content).hexdigest(length=16)}>"


class UnusableAnswer(VerdictError):
    """Its message follows the service's name. It repeats nothing from the reply, which may echo the key."""

    code = "malformed_answer"


def require_type(answer: object, expected: str) -> dict[str, Any]:
    if answer is None:
        raise UnusableAnswer("gave no answer to this question", code="missing_answer")
    if not isinstance(answer, dict):
        raise UnusableAnswer("gave an answer that is not an object")
    if answer.get("type") == "refusal":
        raise UnusableAnswer("refused to answer this question", code="refused")
    if answer.get("type") != expected:
        raise UnusableAnswer(f"gave an answer of another type than {expected}")
    return answer


def read_yes_no(answer: dict[str, Any], field: str) -> Distribution:
    yes = _probability(answer.get(field))
    return Distribution((1 - yes, yes), _confidence(answer))


def read_distribution(
    offered: Sequence[object], answer: dict[str, Any], given: Iterable[tuple[object, object]]
) -> Distribution:
    """`given` pairs an option with its probability, in any order."""
    shares: dict[int, float] = {}
    for option, share in given:
        if (position := _position(option, offered)) in shares:
            raise UnusableAnswer("gave two probabilities for one option")
        shares[position] = _probability(share)
    if len(shares) < len(offered):
        raise UnusableAnswer(f"gave probabilities for {len(shares)} of the {len(offered)} answers on offer")
    if "choice" in answer and shares[_position(answer["choice"], offered)] < max(shares.values()) - _ROUNDING:
        raise UnusableAnswer("chose an option that its own probabilities do not favour")
    return Distribution(tuple(share for _, share in sorted(shares.items())), _confidence(answer))


def read_bare_answer(question: ModelQuestion, answer: dict[str, Any]) -> BareAnswer:
    offered = [option.id for option in question.options]
    if question.kind == "choice":
        return BareAnswer(offered[_position(answer.get("choice"), offered)], _confidence(answer))
    score = answer.get("score")
    if isinstance(score, bool) or not isinstance(score, int | float) or not 0 <= score <= len(offered) - 1:
        raise UnusableAnswer(f"gave no probabilities, and no score from 0 to {len(offered) - 1}")
    return BareAnswer(float(score), _confidence(answer))


def _position(option: object, offered: Sequence[object]) -> int:
    if isinstance(option, bool) or option not in offered:
        raise UnusableAnswer("answered with an option that was not on offer")
    return offered.index(option)


def _probability(value: object) -> float:
    if (share := _share(value)) is None:
        raise UnusableAnswer("gave a probability that is not a number from 0 to 1")
    return share


def _confidence(answer: dict[str, Any]) -> float | None:
    return _share(answer.get("confidence"))


def _share(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1 + 1e-6:
        return None
    return min(float(value), 1.0)  # single-precision arithmetic overshoots
