"""What a run would still have to ask. It makes no call to a judge, and starts no run."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from verdict_client.engine.batching import RequestBatcher
from verdict_client.engine.dispatch import next_queries
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.inputs.reading import is_fetched
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.questions import JudgeQuery
from verdict_client.records import Answer, Answers
from verdict_client.runs.cases import CheckedCase, CheckedCases
from verdict_client.runs.retakes import Retakes
from verdict_client.runs.reuse.lookup import AnswerLookup
from verdict_shared.errors import InvalidInput


class Unanswered(NamedTuple):
    """A case that needs a call. `answers` are the stored ones, and `queries` are certain to be asked.

    `later` has the rounds whose asking depends on those answers: the criteria behind a check, and then escalations.
    """

    checked: CheckedCase
    inputs: JudgeInputs
    answers: Answers
    queries: list[JudgeQuery]
    later: list[list[JudgeQuery]]


def find_unanswered(
    lookup: AnswerLookup, cases: CheckedCases, permissions: Permissions, seen: set[int], retakes: Retakes
) -> Iterator[Unanswered]:
    """`seen` stands for the answers that are already counted, and grows. `retakes` is told of each reused one."""
    for checked in cases if lookup.questions else ():
        try:
            inputs = cases.load_inputs(checked)
            if lookup.plan.input_schema:
                lookup.plan.input_schema.check(inputs)
        except InvalidInput:  # no judge is asked about it
            continue
        keys = lookup.keys_for(inputs)
        fetched = inputs.digest() if cases.fetches and is_fetched(checked.case.inputs) else None
        stored = {
            seat: found
            for seat, key in keys.items()
            if (found := lookup.newest(seat, key, checked.digest, fetched)) and lookup.may_reuse(seat, found)
        }
        batcher = RequestBatcher(lookup.plan, inputs, permissions)
        answers, missing = _replay(lookup, batcher, {seat: each.answer for seat, each in stored.items()}, keys)
        for seat in stored.keys() & answers.by_seat.keys():
            retakes.add(seat, stored[seat].origin)
        rounds = [
            [
                query
                for query in queries
                if query.key in keys and query.key not in stored and _is_new(keys[query.key], seen)
            ]
            for queries in (missing, *_later_rounds(lookup, missing))
        ]
        if any(rounds):
            yield Unanswered(checked, inputs, answers, rounds[0], list(filter(None, rounds[1:])))


def _replay(
    lookup: AnswerLookup, batcher: RequestBatcher, stored: dict[str, Answer], keys: dict[str, str]
) -> tuple[Answers, list[JudgeQuery]]:
    """Judges the case for as long as that needs no call. Returns the answers so far, and the queries that it lacks."""
    answers = Answers()
    while queries := next_queries(lookup.plan, answers):
        free = [query for query in queries if query.key not in keys]
        known = batcher.prepare(free)[0] | {query.key: stored[query.key] for query in queries if query.key in stored}
        if not known:
            break
        answers.by_seat.update(known)
    return answers, queries


def _later_rounds(lookup: AnswerLookup, missing: Sequence[JudgeQuery]) -> Iterator[list[JudgeQuery]]:
    plan, open_seats = lookup.plan, {query.key for query in missing}
    waits_for_checks = any(query.key in open_seats for query in plan.check_queries)
    yield from _escalations(plan.check_queries, open_seats)
    if waits_for_checks:
        yield (criteria := [query for query in plan.criterion_queries if not query.takes_over_from])
        open_seats.update(query.key for query in criteria)
    yield from _escalations(plan.criterion_queries, open_seats)


def _escalations(queries: Iterable[JudgeQuery], open_seats: set[str]) -> Iterator[list[JudgeQuery]]:
    """The rounds of those that take over from a seat with no answer yet."""
    by_depth: dict[int, list[JudgeQuery]] = {}
    for query in queries:
        if any(slot.key in open_seats for slot in query.takes_over_from):
            by_depth.setdefault(len(query.takes_over_from), []).append(query)
    return (by_depth[depth] for depth in sorted(by_depth))


def _is_new(key: str, seen: set[int]) -> bool:
    """A hash of the key takes less than half its memory."""
    size = len(seen)
    seen.add(hash(key))
    return len(seen) > size
