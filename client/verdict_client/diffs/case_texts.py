"""Adds each case's text and place to a diff."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from verdict_client.diffs.records import CaseDiff, Diff
from verdict_client.engine.permissions import InputAccess
from verdict_client.records.case_texts import excerpt_of
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.cases import CheckedCases
from verdict_client.runs.mentions import with_text
from verdict_client.store.database import Store


def diff_with_texts(store: Store, diff: Diff, cases: CheckedCases | None, *, access: InputAccess | None) -> Diff:
    """A case is looked for among `cases`, then in the head's file, then in the base's. `access` limits those two."""
    return diff_with_texts_from(diff, _places_to_look(store, diff, cases, access))


def diff_with_texts_from(diff: Diff, places: Iterable[CaseTexts]) -> Diff:
    """Each case gets its text from the first of the `places` that has it."""
    found, unstable, notices = list(diff.cases), list(diff.unstable_cases), list[str]()
    for texts in places:
        if all(each.text is not None for each in (*found, *unstable)):
            break
        unstable = [with_text(each, texts) if each.text is None else each for each in unstable]
        found = [_with_text(each, texts) if each.text is None else each for each in found]
        if texts.notice and texts.notice not in notices:
            notices.append(texts.notice)
    return replace(diff, cases=tuple(found), unstable_cases=tuple(unstable), warnings=(*diff.warnings, *notices))


def _places_to_look(
    store: Store, diff: Diff, cases: CheckedCases | None, access: InputAccess | None
) -> Iterator[CaseTexts]:
    if cases:
        yield CaseTexts.of_checked(cases)
    for side in (diff.head, diff.base):
        yield CaseTexts.of_run(store, side.run_id, access=access)


def _with_text(case: CaseDiff, texts: CaseTexts) -> CaseDiff:
    case = with_text(case, texts)
    return case if case.text is None else replace(case, excerpt=excerpt_of(case.text))
