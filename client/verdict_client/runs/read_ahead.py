"""Tells the local model which texts a run will ask about next, since it reads a batch twice as fast as one by one."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from verdict_client.engine.dispatch import Dispatcher
from verdict_client.engine.plan import JudgingPlan
from verdict_client.records import TextInput
from verdict_client.runs.cases import CheckedCase, CheckedCases
from verdict_shared.errors import VerdictError
from verdict_shared.rubric.judges import is_local_judge

_MAX_CASES = 1_000
_MAX_CHARS = 1_000_000

T = TypeVar("T")


def read_ahead(
    waiting: Iterable[tuple[CheckedCase, T]], cases: CheckedCases, plan: JudgingPlan, dispatcher: Dispatcher
) -> Iterator[tuple[CheckedCase, T]]:
    """Yields what is `waiting`, and keeps the dispatcher's `upcoming` texts one step ahead of it."""
    selections = {question.criterion.inputs for question, slot in plan.every_slot() if is_local_judge(slot.judge)}
    held: list[tuple[CheckedCase, T]] = []
    texts: list[str] = []
    chars = 0
    for each in waiting:
        held.append(each)
        inputs = each[0].case.inputs
        plain = [given.text for given in inputs if isinstance(given, TextInput)]
        # Other inputs may be large, or slow to read twice, so nothing is held back behind them.
        can_wait = bool(selections) and len(plain) == len(inputs)
        if can_wait:
            chars += sum(map(len, plain))
            with suppress(VerdictError):  # judging the case reports it
                loaded = cases.load_inputs(each[0])
                texts += [(loaded.select(names) if names else loaded).text for names in selections]
        if not can_wait or len(held) >= _MAX_CASES or chars >= _MAX_CHARS:
            dispatcher.upcoming = tuple(texts)
            yield from held
            held, texts, chars = [], [], 0
    dispatcher.upcoming = tuple(texts)
    yield from held
