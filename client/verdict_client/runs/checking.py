"""The steps of a check, for `verdict check` and for Python's `check`."""

from collections.abc import Mapping

from verdict_client.records import Run
from verdict_client.runs.agreement import AgreementReport
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.cases import CheckedCases
from verdict_client.runs.mentions import agreement_with_texts, run_with_texts
from verdict_client.runs.results import load_agreement
from verdict_client.runs.slices import ColumnReader
from verdict_client.store.database import Store
from verdict_shared.errors import InvalidInput


def asks_afresh(*, reuse: bool, repeat: int | None) -> bool:
    """A check does by default, since stored answers would hide that an alias now points at another model."""
    if reuse and repeat:
        raise InvalidInput("--repeat asks afresh each time, so it cannot go with --reuse.")
    return not reuse


def require_labels(cases: CheckedCases) -> None:
    if not cases.labelled:
        raise InvalidInput(
            f"No case in {cases.source.name} has a label for this rubric, so there is nothing to check "
            "against. Add `expected` or `human.passed`, or use `verdict run`."
        )


def report_with_texts(
    store: Store, run: Run, texts: CaseTexts, columns: Mapping[str, ColumnReader]
) -> tuple[Run, AgreementReport]:
    """The run and its agreement with its labels, to show."""
    report = agreement_with_texts(load_agreement(store, run, columns), texts)
    return run_with_texts(run, texts), report
