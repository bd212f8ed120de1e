"""Orders items by their relevance to a query."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from verdict_client.engine.cost.meter import current_meter
from verdict_client.engine.direct import AskDirectly, QuestionGroup, ask_directly, parse_judge, standalone_question
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.inputs.reading import named_exhibit
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.providers.protocol import Option
from verdict_client.engine.questions import Question
from verdict_client.engine.scoring.scales import compute_confidence, compute_label, renormalised
from verdict_client.judging.records import RankedItem, RankedItems, Relevance, UnrankedItem
from verdict_client.records import Answer, Answers
from verdict_client.records.usage import with_usage
from verdict_shared.errors import InvalidInput, TooLarge
from verdict_shared.rubric.judges import DecisionJudge

ITEMS_IN_A_REQUEST = 20
MAX_ITEMS = 2_000
# The query goes in every request, and the question with every item.
MAX_QUERY_CHARS = 20_000
MAX_QUESTION_CHARS = 2_000

QUESTION = "How relevant is the item to the query?"
LEVELS: dict[Relevance, str] = {
    "irrelevant": "Has nothing to do with what is asked",
    "tangential": "Touches the same topic, but gives none of what is asked",
    "partial": "Gives some of what is asked",
    "relevant": "Gives most of what is asked",
    "exact": "Gives all of what is asked, directly",
}
_OPTIONS = tuple(Option(name, meaning) for name, meaning in LEVELS.items())


def rank_items(
    query: str,
    items: Sequence[Any],
    permissions: Permissions,
    *,
    top_k: int | None = None,
    question: str | None = None,
    model: str | None = None,
    ask: AskDirectly = ask_directly,
) -> RankedItems:
    """Ranks the items. Arguments are checked before the model is asked, and its errors are part of the result."""
    if (judge := parse_judge(model)).provider == "local":
        raise InvalidInput(
            "The local model cannot rank: it reads no question, so it would give every item in a request one score. "
            "Choose another model.",
            code="model_cannot_rank",
        )
    if top_k is not None and (type(top_k) is not int or top_k < 1):
        raise InvalidInput("The number of items to keep must be a whole number, from 1.")
    query = _check_text("the query", query, MAX_QUERY_CHARS)
    question = QUESTION if question is None else _check_text("the question", question, MAX_QUESTION_CHARS)
    items = _check_items(items)
    groups = [
        range(len(items))[start : start + ITEMS_IN_A_REQUEST] for start in range(0, len(items), ITEMS_IN_A_REQUEST)
    ]
    with current_meter().admitting(len(groups)):
        answers = _ask_in_groups(ask, judge, permissions, groups, lambda group: _request(query, question, items, group))

    ranked, unranked = [], []
    for index, item in enumerate(items):
        if fault := (answer := answers.by_seat[_key(index)]).fault:
            unranked.append(UnrankedItem(index=index, item=item, error=fault))
        else:
            ranked.append(_rank_item(index, item, _question(question, _key(index)), answer))
    return RankedItems(
        status="failed" if unranked else "completed",
        ranking=tuple(sorted(ranked, key=lambda each: -each.score)[:top_k]),
        unranked=tuple(unranked),
        models=tuple(sorted(answers.models)),
        usage=answers.usage,
    )


def _check_text(name: str, given: str, limit: int) -> str:
    if not (isinstance(given, str) and given.strip()):
        raise InvalidInput(f"{name.capitalize()} must be text that is not blank.")
    if len(given) > limit:
        raise TooLarge(f"{name.capitalize()} is over the limit of {limit:,} characters.")
    return named_exhibit(name, given).text.strip()


def _check_items(items: Sequence[Any]) -> list[Any]:
    """An empty list is allowed, since a search may have found nothing."""
    if isinstance(items, str | bytes) or not isinstance(items, Sequence):
        raise InvalidInput(f"Give the items as a list, and not as {type(items).__name__}.")
    if len(items) > MAX_ITEMS:
        raise TooLarge(f"There are {len(items):,} items, and the limit is {MAX_ITEMS:,}.")
    for index, item in enumerate(items):
        if not (item.strip() if isinstance(item, str) else isinstance(item, Mapping)):
            raise InvalidInput(f"The item at index {index} must be an object, or text that is not blank.")
    return list(named_exhibit("the items", [dict(each) if isinstance(each, Mapping) else each for each in items]).data)


def _ask_in_groups(
    ask: AskDirectly,
    judge: DecisionJudge,
    permissions: Permissions,
    groups: Sequence[range],
    make_request: Callable[[range], QuestionGroup],
    *,
    is_retry: bool = False,
) -> Answers:
    """Asks about each group. One that is too long is retried in halves, so that a long item fails alone."""
    answers = ask(judge, permissions, list(map(make_request, groups)), is_retry=is_retry)
    too_long = {key for key, fault in answers.faults.items() if fault.code == TooLarge.code}
    to_split = [group for group in groups if len(group) > 1 and too_long.intersection(map(_key, group))]
    if not to_split:
        return answers
    halves = [half for group in to_split for half in (group[: len(group) // 2], group[len(group) // 2 :])]
    again = _ask_in_groups(ask, judge, permissions, halves, make_request, is_retry=True)
    if not is_retry:  # a group is one judgment, however often it was split
        current_meter().count(sum(any(not again.by_seat[_key(i)].fault for i in group) for group in to_split))
    return with_usage(Answers(by_seat=answers.by_seat | again.by_seat), answers.usage + again.usage)


def _request(query: str, question: str, items: Sequence[Any], group: range) -> QuestionGroup:
    """One request. The query and the items go only in the state, never in a question's text."""
    by_key = {_key(index): items[index] for index in group}
    name = f"the items from index {group[0]} to {group[-1]}" if len(group) > 1 else f"the item at index {group[0]}"
    state = named_exhibit(name, {"query": query, "items": by_key})
    return {key: _question(question, key) for key in by_key}, JudgeInputs((state,))


def _key(index: int) -> str:
    return f"item_{index}"


def _question(question: str, key: str) -> Question:
    """A model never sees a question's key, so the text names the item."""
    pointer = f"The query is `query`. The item is `items.{key}`: answer for that one alone."
    return standalone_question(key, "score", f"{question}\n\n{pointer}", _OPTIONS)


def _rank_item(index: int, item: Any, question: Question, answer: Answer) -> RankedItem:
    shares = renormalised(answer.probabilities) if answer.probabilities else None
    label = compute_label(question, shares) if shares else answer.label
    score = round(float(label or 0), 6)  # so that a tie is not broken by the last bit of a float
    level = list(LEVELS)[math.ceil(score - 0.5)]  # the lower of two, as on an ordinal scale
    confidence = compute_confidence(question, shares) if shares else None
    return RankedItem(index=index, item=item, score=score, level=level, confidence=confidence)
