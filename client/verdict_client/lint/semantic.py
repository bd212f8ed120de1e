"""`lint --semantic`: a decision model reads each of a rubric's questions, and answers yes/no checks about it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from verdict_client.engine.calls.retrying import RetryingCall
from verdict_client.engine.cost.meter import current_meter
from verdict_client.engine.cost.pricing import usage_of_call
from verdict_client.engine.inputs.exhibits import Exhibit, JudgeInputs
from verdict_client.engine.inputs.formats import Caption, json_exhibit, text_exhibit
from verdict_client.engine.judges.decision import ask_model
from verdict_client.engine.providers.lookup import decider_for, parse_model
from verdict_client.engine.providers.protocol import Decider, ModelQuestion, Option
from verdict_client.engine.scoring.scales import renormalised, round_off_noise
from verdict_client.engine.slots import ModelChoice, SlotBuilder
from verdict_client.judging.evaluate import permissions_for
from verdict_client.lint.findings import LintRule, Violation
from verdict_client.lint.questions import WrittenQuestion, list_questions
from verdict_client.records import Answer
from verdict_shared.documents.sections import KeyPath, show_number, show_path
from verdict_shared.errors import InvalidInput, VerdictError
from verdict_shared.rubric.judges import DecisionJudge
from verdict_shared.rubric.levels import criterion_levels
from verdict_shared.rubric.schema import Rubric

# Above a half, since a false alarm costs a linter more than a miss.
_THRESHOLD = 0.7
# Limits for one request: room for ten rubric questions or more, well inside the smallest model's window.
_MAX_QUESTIONS = 30
_MAX_CHARS = 20_000
_FORMS = {"yes_no": "yes or no", "choice": "pick one option", "score": "pick one level, listed from the lowest"}


class SemanticCheck(NamedTuple):
    """A yes/no question for the model, where yes is a violation. `ask` has a `{}` for the reviewed question's label."""

    rule: LintRule
    kinds: tuple[str, ...]
    ask: str
    yes: str
    no: str
    finding: str
    remedy: str


SEMANTIC_CHECKS = (
    SemanticCheck(
        "two-questions",
        ("yes_no", "choice", "score"),
        ask="Does the question in `{}` ask about several separate things at once? Do not answer that question.",
        yes="It joins things that could have different answers for the same input",
        no="It asks about one thing, though it may give several examples of that",
        finding="this asks two things",
        remedy="ask each in a question of its own",
    ),
    SemanticCheck(
        "rating-as-yes-no",
        ("yes_no",),
        ask="Does the question in `{}` call for a rating rather than a yes or a no? Do not answer that question.",
        yes="It asks how much or how good, so neither yes nor no answers it",
        no="A yes or a no answers it",
        finding="this asks for a rating",
        remedy="ask what a yes would mean, or use a scale with levels",
    ),
    SemanticCheck(
        "vague-question",
        ("yes_no", "choice", "score"),
        ask="Is the question in `{}` too vague to be answered consistently? Do not answer that question.",
        yes="Neither it nor its answers say what to look for, so careful readers would often disagree",
        no="It, or its answers, say what to look for",
        finding="this is too vague to be answered consistently",
        remedy="say what to look for, and what earns each answer",
    ),
    SemanticCheck(
        "overlapping-answers",
        ("choice", "score"),
        ask="Do two of the answers in `{}` overlap? Do not answer the question there.",
        yes="An ordinary input would fit two of them equally well",
        no="Each covers inputs that the others do not",
        finding="two of its answers overlap",
        remedy="merge them, or say what sets them apart",
    ),
)


class _ReviewQuestion(NamedTuple):
    question: WrittenQuestion
    shown: Exhibit
    check: SemanticCheck

    @property
    def for_model(self) -> ModelQuestion:
        label, check = self.shown.label, self.check
        sides = Option("false", check.no), Option("true", check.yes)
        return ModelQuestion(f"{label}.{check.rule}", "noul", check.ask.format(label), sides)


def review(
    rubric: Rubric, origin: str | None, model: str | None, should_skip: Callable[[LintRule, KeyPath], bool]
) -> Iterator[Violation]:
    """Yields what the model finds. Raises a `VerdictError` unless every check that is not skipped gets an answer."""
    items = [item for item in _review_questions(rubric) if not should_skip(item.check.rule, item.question.path)]
    if not items:
        return
    judge = _choose_reviewer(rubric, model)
    decider = decider_for(judge, permissions_for(origin))
    background = [text_exhibit(rubric.context, Caption("context", (), "the context"))] if rubric.context else []
    for (question, _, check), answer in _ask(judge, decider, background, items):
        if answer.fault:
            raise VerdictError(f"{show_path(question.path)}: {answer.fault.message}", code=answer.fault.code)
        if (probability := round_off_noise(renormalised(answer.probabilities or ())[1])) >= _THRESHOLD:
            message = f"the model finds that {check.finding} (probability {probability:.2f})"
            yield Violation(check.rule, question.name_path, message, check.remedy, probability)


def _ask(
    judge: DecisionJudge, decider: Decider, background: Sequence[Exhibit], items: Sequence[_ReviewQuestion]
) -> Iterator[tuple[_ReviewQuestion, Answer]]:
    """Each of the rubric's questions is one judgment, however many checks and requests it takes."""
    meter, uncounted = current_meter(), {item.shown.label for item in items}
    with meter.admitting(len(uncounted)):
        meter.begin(len(uncounted))
        for batch in _split_into_requests(items, min(_MAX_QUESTIONS, decider.max_questions or _MAX_QUESTIONS)):
            shown, call = {item.shown.label: item.shown for item in batch}, RetryingCall()
            judge_inputs = JudgeInputs((*background, *shown.values()))
            try:
                answers = ask_model(decider, judge.provider, [item.for_model for item in batch], judge_inputs, call)
            finally:
                meter.add_usage(usage_of_call(judge, call))
            meter.count(len(uncounted & shown.keys()))
            uncounted -= shown.keys()
            yield from zip(batch, answers, strict=True)


def _review_questions(rubric: Rubric) -> Iterator[_ReviewQuestion]:
    for number, question in enumerate(list_questions(rubric), start=1):
        caption = Caption(f"question_{number}", (), show_path(question.path))
        shown = json_exhibit(_question_for_review(question), caption)
        yield from (_ReviewQuestion(question, shown, each) for each in SEMANTIC_CHECKS if question.kind in each.kinds)


def _question_for_review(question: WrittenQuestion) -> dict[str, object]:
    criterion = question.criterion
    answers = {option.id: option.description for option in criterion.choices or ()} or {
        " ".join(filter(None, (show_number(round(level.value, 6)), level.label))): level.description or None
        for level in sorted(criterion_levels(criterion, question.scale), key=lambda level: level.value)
    }
    asked = "\n\n".join(filter(None, question.wording.values()))
    return {"question": asked, "form": _FORMS[question.kind], "answers": answers}


def _choose_reviewer(rubric: Rubric, model: str | None) -> DecisionJudge:
    own = [judge for judge in rubric.judges_in_use() if isinstance(judge, DecisionJudge)]
    judge = next((each for each in own if each.provider != "local"), own[0] if own else DecisionJudge())
    [slot] = SlotBuilder(rubric, ModelChoice(*parse_model(model)) if model else None).slots((judge,), "lint")
    # Never fall back to the default model: whoever chose the local one may not want to send anything.
    if not isinstance(slot.judge, DecisionJudge) or slot.judge.provider == "local":
        raise InvalidInput(
            "the local model follows no instructions, so it cannot review a question; name another with --model",
            code="unsuitable_model",
        )
    return slot.judge


def _split_into_requests(items: Sequence[_ReviewQuestion], limit: int) -> Iterator[list[_ReviewQuestion]]:
    batch: list[_ReviewQuestion] = []
    for item in items:
        sizes = {each.shown.label: len(each.shown.text) for each in (*batch, item)}
        if len(batch) == limit or (len(sizes) > 1 and sum(sizes.values()) > _MAX_CHARS):
            yield batch
            batch = []
        batch.append(item)
    yield batch
