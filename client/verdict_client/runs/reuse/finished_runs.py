"""Whether a finished run can be shown again. If not, a new run takes its place, and it keeps its own answers."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

from verdict_client.engine.inputs.reading import is_fetched
from verdict_client.records import JudgedCase
from verdict_client.runs.cases import CheckedCase, CheckedCases
from verdict_client.runs.reuse.lookup import AnswerLookup
from verdict_client.runs.storage import StoredRun
from verdict_shared.errors import InvalidInput


def has_outdated_answer(stored: StoredRun, cases: CheckedCases, lookup: AnswerLookup) -> bool:
    """Whether a new run would get any other answer: a newer one, or one from another model or server."""
    for checked in cases if lookup.questions else ():
        case = stored.case_at(checked.position)
        if case and not (
            lookup.is_current(case) if case.origins else _is_undated_current(case, checked, cases, lookup)
        ):
            return True
    return False


def _is_undated_current(case: JudgedCase, checked: CheckedCase, cases: CheckedCases, lookup: AnswerLookup) -> bool:
    """An earlier release stored no keys, so the case has to be read to find them."""
    if not (answers := dict(lookup.called_answers(case.answers))):
        return True
    try:
        keys = lookup.keys_for(cases.load_inputs(checked))
    except InvalidInput:
        return False
    newest = {seat: lookup.newest(seat, key, case.digest, case.answers.fetched) for seat, key in keys.items()}
    return lookup.may_use_all(case.answers) and all(
        (found := newest.get(seat)) and found.answer == answer for seat, answer in answers.items()
    )


def has_changed_page(stored: StoredRun, cases: CheckedCases, concurrency: int, stop: threading.Event) -> bool:
    """Whether any fetched input differs from what the run judged. A failed or stopped fetch counts as a change."""

    def has_changed(checked: CheckedCase) -> bool:
        judged = stored.case_at(checked.position)
        try:
            return stop.is_set() or not judged or cases.load_inputs(checked).digest() != judged.answers.fetched
        except InvalidInput:
            return True

    fetched = (each for each in cases if is_fetched(each.case.inputs))
    with ThreadPoolExecutor(concurrency) as pool:
        while batch := list(itertools.islice(fetched, concurrency)):
            if any(pool.map(has_changed, batch)):
                return True
    return False
