"""Adds each case's text and place to the results that name cases. What these return is to show, never to store."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from verdict_client.records import Run
from verdict_client.records.case_texts import CaseMention
from verdict_client.records.flips import Flips
from verdict_client.runs.agreement import AgreementReport
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.model_comparison import ModelComparison

M = TypeVar("M", bound=CaseMention)


def with_text(mention: M, texts: CaseTexts) -> M:
    """The mention as it was, if the file no longer has its case."""
    found = texts.find(mention.case, mention.digest)
    return mention.found_as(found) if found else mention


def run_with_texts(run: Run, texts: CaseTexts) -> Run:
    """Its `warnings` say so if the file has changed."""
    run = replace(
        run,
        part=texts.part,
        flips=_flips_with_texts(run.flips, texts),
        first_failures=_with_texts(run.first_failures, texts),
        first_disagreements=_with_texts(run.first_disagreements, texts),
    )
    names_cases = run.first_failures or run.first_disagreements or run.flips
    return replace(run, warnings=(*run.warnings, texts.notice)) if texts.notice and names_cases else run


def agreement_with_texts(report: AgreementReport, texts: CaseTexts) -> AgreementReport:
    return replace(
        report,
        flips=_flips_with_texts(report.flips, texts),
        handed_cases=_with_texts(report.handed_cases, texts),
        failures=_with_texts(report.failures, texts),
        disagreements=_with_texts(report.disagreements, texts),
    )


def comparison_with_texts(comparison: ModelComparison, texts: CaseTexts) -> ModelComparison:
    return replace(comparison, part=texts.part, differences=_with_texts(comparison.differences, texts))


def _flips_with_texts(flips: Flips | None, texts: CaseTexts) -> Flips | None:
    return flips and replace(flips, cases=_with_texts(flips.cases, texts))


def _with_texts(mentions: Iterable[M], texts: CaseTexts) -> tuple[M, ...]:
    return tuple(with_text(each, texts) for each in mentions)
