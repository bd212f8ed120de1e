"""A study's figures, worked out from its rows, its run's answers and people's ratings. It makes no call."""

from datetime import date, datetime

from verdict_client.records import Record, Run
from verdict_client.records.usage import NO_USAGE, Usage
from verdict_client.runs.results import load_scored_cases
from verdict_client.store.database import Store
from verdict_client.studies.ads import AdFindings, study_ads
from verdict_client.studies.answers import load_judged_rows
from verdict_client.studies.briefs import ScoredBrief, score_brief
from verdict_client.studies.keywords import KeywordFindings, study_keywords
from verdict_client.studies.kinds import KINDS
from verdict_client.studies.rows import AdTable
from verdict_client.studies.storage import Kind, Study, find_run
from verdict_shared.errors import InvalidInput


class _Heading(Record, frozen=True, kw_only=True):
    """`models` are the names that answered. `new_usage` is what this command spent."""

    id: str
    kind: Kind
    name: str
    created_at: datetime
    run_id: str
    version_id: str
    models: tuple[str, ...]
    new_usage: Usage


class AdReport(_Heading, frozen=True, kw_only=True):
    as_of: date | None
    findings: AdFindings
    briefs: tuple[ScoredBrief, ...]


class KeywordReport(_Heading, frozen=True, kw_only=True):
    findings: KeywordFindings


def require_run(store: Store, study: Study) -> Run:
    if not (run := find_run(store, study.run, study.model)):
        raise InvalidInput(
            f"{study.id} has not been judged to its end. Finish it in `verdict watch`.", code="unfinished_run"
        )
    return run


def load_report(
    store: Store, study: Study, bar: int | None = None, spent: Usage = NO_USAGE
) -> AdReport | KeywordReport:
    """`bar` is in place of the study's own."""
    bar, bars = study.bar if bar is None else bar, KINDS[study.kind].bars
    if bar not in bars:
        raise InvalidInput(f"The bar of a study of {study.kind} is from {bars[0]} to {bars[-1]:,}.")
    run = require_run(store, study)
    judged = load_judged_rows(store, run)
    heading = _Heading(
        id=study.id,
        kind=study.kind,
        name=study.name,
        created_at=study.created_at,
        run_id=run.run_id,
        version_id=run.version_id,
        models=tuple(model.answered for model in run.models),
        new_usage=spent,
    )
    common = {name: getattr(heading, name) for name in _Heading.__struct_fields__}
    if isinstance(table := study.table, AdTable):
        findings = study_ads(table.ads, judged, bar)
        return AdReport(**common, as_of=table.as_of, findings=findings, briefs=_scored_briefs(store, study))
    return KeywordReport(**common, findings=study_keywords(table.keywords, judged, bar))


def _scored_briefs(store: Store, study: Study) -> tuple[ScoredBrief, ...]:
    if not (run := study.briefs_run and find_run(store, study.briefs_run, study.model)):
        return tuple(score_brief(brief, None) for brief in study.briefs)
    scored = zip(study.briefs, load_scored_cases(store, run), strict=True)
    return tuple(score_brief(brief, evaluation) for brief, (_, evaluation) in scored)
