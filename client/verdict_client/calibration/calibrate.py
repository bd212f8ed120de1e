"""Calibrates a version: samples the store, computes the figures, and adds notes on what they leave out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import asdict

from verdict_client.calibration.pairing import FoundLabels
from verdict_client.calibration.queries import last_labels
from verdict_client.calibration.records import (
    DEFAULT_LIMIT,
    Calibration,
    CalibrationOptions,
    Figures,
    JudgeFigures,
    LeftOut,
    Note,
    PeopleFigures,
)
from verdict_client.calibration.reliability import compute_figures, krippendorff_alpha
from verdict_client.calibration.sampling import JudgeSample, PeopleSample, Sample, Sampler
from verdict_client.calibration.sources import RubricHistory
from verdict_client.engine.plan import judging_plan
from verdict_client.project.references import ResolvedRubric
from verdict_client.store.database import Store

_MAX_NAMED = 10


def calibrate_version(store: Store, resolved: ResolvedRubric, options: CalibrationOptions) -> Calibration:
    """Calibrates a version from the store's runs and evaluations. A missing store counts as empty."""
    sampler, left_out = Sampler(judging_plan(resolved.version), options.limit), LeftOut()
    labels: FoundLabels = {}
    if store.exists():
        with store.connect() as connection:
            records = RubricHistory(connection, resolved)
            records.add_to(sampler)
            labels = last_labels(connection, records.labelled_runs, sampler.rated_cases())
            left_out = LeftOut(
                limit_for_all=records.max_subjects() if sampler.is_cut_off else None,
                ratings_by_model=sampler.ratings_by_other_models(),
                runs_by_model=dict(records.runs_by_model),
                unfinished_runs=records.unfinished_runs,
                examples=len(sampler.examples),
            )
    return _build_calibration(resolved.version.id, sampler.sample(labels), left_out, options)


def _build_calibration(version_id: str, sample: Sample, left_out: LeftOut, options: CalibrationOptions) -> Calibration:
    judges = tuple(_judge_figures(judge, options) for judge in sample.judges)
    overall = compute_figures([each for judge in sample.judges for each in judge.observations], options)
    return Calibration(
        **asdict(overall),
        version_id=version_id,
        target=float(options.target),
        limit=options.limit,
        subjects=sample.subjects,
        versions=tuple(sample.versions),
        criteria=judges,
        people=tuple(map(_people_figures, sample.people)),
        left_out=left_out,
        notes=_notes(overall, judges, left_out, options.limit),
    )


def _judge_figures(sample: JudgeSample, options: CalibrationOptions) -> JudgeFigures:
    return JudgeFigures(
        **asdict(compute_figures(sample.observations, options)),
        id=sample.question_key.id,
        kind=sample.question_key.kind,
        seat=sample.slot.key,
        judge=sample.slot.name,
        model=sample.model,
        min_confidence=sample.min_confidence,
    )


def _people_figures(sample: PeopleSample) -> PeopleFigures:
    comparable = [answers for answers in sample.answers if len(answers) > 1]
    return PeopleFigures(
        id=sample.question_key.id,
        kind=sample.question_key.kind,
        metric=sample.metric,
        subjects=len(comparable),
        raters=len({rater for answers in comparable for rater in answers}),
        alpha=krippendorff_alpha((answers.values() for answers in comparable), sample.metric),
    )


def _notes(overall: Figures, judges: Sequence[JudgeFigures], left_out: LeftOut, limit: int) -> tuple[Note, ...]:
    """Warnings about the figures. They are part of the record, so that no front end can omit them."""
    notes = [
        *_missing_data_notes(judges),
        *_bias_notes(judges),
        *_sample_notes(overall),
        *_left_out_notes(left_out, limit),
    ]
    return tuple(Note(code=code, message=message) for code, message in notes)


def _missing_data_notes(judges: Sequence[JudgeFigures]) -> Iterator[tuple[str, str]]:
    if not judges:
        yield "no_decision_judge", "This rubric has no decision judge, and no other kind gives a confidence."
    elif not any(judge.ratings for judge in judges):
        yield (
            "no_ratings",
            "The store holds no decision rating for this version's questions and models. Judge labelled cases with "
            "`verdict run`, or name the store that a service writes to.",
        )
    elif not any(judge.samples for judge in judges):
        yield (
            "no_pairs",
            "No decision rating has a label or a person's rating to be held against. Judge labelled cases with "
            "`verdict run`, or rate what waits in `verdict inbox`.",
        )


def _bias_notes(judges: Sequence[JudgeFigures]) -> Iterator[tuple[str, str]]:
    if biased := [judge.id for judge in judges if 0 < judge.pairs == judge.from_escalations]:
        yield (
            "only_escalations",
            f"Every pair of {_join_names(biased)} comes from an escalation. That sample is biased: it says nothing of "
            "the answers that the model was sure of. Label some of those too, or have a service pass `audit=`.",
        )
    if picked := [judge.id for judge in judges if judge.pairs and judge.sample == "chosen"]:
        yield (
            "only_chosen",
            f"Every pair of {_join_names(picked)} comes from an evaluation that someone chose to rate. That sample is "
            "biased, since people pick what looks wrong. Have a service pass `audit=` for a fair one.",
        )
    if untested := [judge.id for judge in judges if judge.suggestion and judge.suggestion.untested]:
        yield (
            "untested_buckets",
            f"The suggestion for {_join_names(untested)} accepts ratings in buckets that have no pair to test them.",
        )


def _sample_notes(overall: Figures) -> Iterator[tuple[str, str]]:
    others: dict[str, int] = {name: each.pairs for name, each in overall.samples.items() if name != overall.sample}
    if overall.sample == "all":
        if len(others) > 1:
            yield "pooled_samples", f"The figures pool unlike samples, and so may be biased: {_join_counts(others)}."
    elif others:
        yield (
            "other_samples",
            f"The figures use only the {overall.sample} pairs, since pooling unlike samples would bias them. "
            f"Left out: {_join_counts(others)}. `--sample` chooses another kind.",
        )


def _left_out_notes(left_out: LeftOut, limit: int) -> Iterator[tuple[str, str]]:
    if left_out.limit_for_all:
        also = "rated audits and labelled cases" if limit >= DEFAULT_LIMIT else "rated audits"
        yield (
            "cut_off",
            f"The limit cut off all but the newest {limit:,} of the subjects, and as many {also}. Those of one "
            f"run are taken evenly from its whole file. A limit of {left_out.limit_for_all} reads them all.",
        )
    if models := left_out.ratings_by_model:
        yield (
            "other_models",
            f"Ratings by other models than the one that answered last are left out: {_join_counts(models)}.",
        )
    if count := left_out.examples:
        yield "examples", f"Subjects that are also examples of a question are left out of its figures ({count:,})."
    if models := left_out.runs_by_model:
        yield "model_runs", f"Runs that asked other models are left out: {_join_counts(models)}."
    if count := left_out.unfinished_runs:
        yield "unfinished_runs", f"Unfinished runs are left out ({count:,}). The same `verdict run` finishes one."


def _join_counts(counts: Mapping[str, int]) -> str:
    return _join_names(f"{name} ({count:,})" for name, count in counts.items())


def _join_names(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - _MAX_NAMED
    return ", ".join(distinct[:_MAX_NAMED]) + (f" and {more:,} more" if more > 0 else "")
