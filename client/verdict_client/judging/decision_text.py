"""What `verdict decide` and `rank` print."""

import msgspec

from verdict_client.judging.records import DecisionResult, DecisionSummary, RankedItems, RawAnswer, RawQuestion
from verdict_client.records.usage import describe_usage
from verdict_shared.formatting import Output, Table, excerpt
from verdict_shared.terminal import escape_line
from verdict_shared.times import format_time


def decision_output(decision: DecisionResult) -> Output:
    rows = (_answer_row(key, decision.questions[key], answer) for key, answer in decision.answers.items())
    yield Table(["Question", "Answer", "Confidence", "Probabilities"], rows)
    model = f"Asked {decision.model}" + (f", answered by {decision.answered_by}" if decision.answered_by else "")
    yield f"\n{escape_line(model)}: {describe_usage(decision.usage)}, {decision.seconds:.2f} s ({decision.id})"


def logged_decision_output(decision: DecisionResult) -> Output:
    state = decision.state if isinstance(decision.state, str) else msgspec.json.encode(decision.state).decode()
    yield f"At {format_time(decision.created_at)}, about: {escape_line(excerpt(state, 1000))}\n"
    for key, question in decision.questions.items():
        error = decision.answers[key].error
        yield escape_line(
            f"{key}: {excerpt(question.instructions, 200)}{f' (error: {error.message})' if error else ''}"
        )
    yield ""
    yield from decision_output(decision)


def _answer_row(key: str, question: RawQuestion, answer: RawAnswer) -> list[str | None]:
    levels = dict(enumerate(question.criteria)) if isinstance(question.criteria, tuple) else None
    most_likely = sorted((answer.probabilities or {}).items(), key=lambda pair: -pair[1])[:3]
    shares = (f"{excerpt(levels[int(name)], 30) if levels else name} ({share:.0%})" for name, share in most_likely)
    return [key, _answer_text(answer), _confidence_text(answer.confidence), ", ".join(shares) or None]


def _confidence_text(confidence: float | None) -> str | None:
    return None if confidence is None else f"{confidence:.2f}"


def _answer_text(answer: RawAnswer) -> str:
    match answer.answer:
        case None:
            return "error"
        case bool(is_true):
            return str(is_true).lower()
        case str(option):
            return option
        case level:
            return f"{level:.2f}"


def decision_log_output(newest: list[DecisionSummary]) -> Output:
    if not newest:
        yield "No decision has been logged."
        return

    def row(each: DecisionSummary) -> list[str | None]:
        answers = ", ".join(f"{key}: {_answer_text(answer)}" for key, answer in each.answers.items())
        return [each.id, format_time(each.created_at), each.model, each.status, excerpt(answers, 80)]

    yield Table(["Decision", "When", "Model", "Status", "Answers"], map(row, newest))


def ranked_items_output(result: RankedItems) -> Output:
    ranked = (
        [place, each.index, f"{each.score:.2f}", each.level, _confidence_text(each.confidence), _item_text(each.item)]
        for place, each in enumerate(result.ranking, start=1)
    )
    unranked = ([None, each.index, None, "error", None, _item_text(each.item)] for each in result.unranked)
    yield Table(["Rank", "Index", "Score", "Level", "Confidence", "Item"], [*ranked, *unranked])


def _item_text(item: object) -> str:
    return excerpt(item if isinstance(item, str) else msgspec.json.encode(item).decode(), 100)
