"""Checks a publication and works out what becomes public. The author's preview and the hub both call this."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from verdict_shared.documents.nodes import MAX_NESTING
from verdict_shared.documents.sections import show_path
from verdict_shared.errors import InvalidInput, Problem, TooLarge, VerificationFailed
from verdict_shared.intervals import wilson
from verdict_shared.rubric.endpoints import custom_endpoint_paths, url_problem
from verdict_shared.rubric.frozen import Version, freeze
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.reading import read_frozen_rubric
from verdict_shared.rubric.scales import parse_scale_value
from verdict_shared.rubric.schema import Criterion, Rubric
from verdict_shared.wire.hub import (
    MAX_PUBLICATION_BYTES,
    NewPublication,
    Preview,
    PublicCase,
    PublicJson,
    PublicRunNumbers,
    PublicTally,
    PublicUrl,
    ReportedAgreement,
    ReportedRun,
)

_MAX_PROBLEMS = 50


def preview_publication(new: NewPublication) -> tuple[Preview, Version]:
    if (size := len(msgspec.json.encode(new))) > MAX_PUBLICATION_BYTES:
        raise TooLarge(f"This publication has {size:,} bytes, and the limit is 5 MB. Name fewer cases.")
    version = freeze(read_frozen_rubric(bytes(new.rubric)))
    if version.id != new.version_id:
        raise VerificationFailed(f"This rubric freezes to {version.id}, and not to {new.version_id}.")
    problems = [*content_problems(version.rubric, new.cases), *_run_problems(version.rubric, new.runs)]
    if new.parent and new.parent.hub and (problem := url_problem(new.parent.hub, "remove it")):
        problems.append(Problem(problem, path="parent.hub"))
    if problems:
        raise InvalidInput("This cannot be published:", code="invalid_publication", problems=problems[:_MAX_PROBLEMS])
    preview = Preview(
        slug=new.slug,
        license=new.license,
        version_id=version.id,
        rubric=msgspec.Raw(version.frozen),
        cases=new.cases,
        runs=[_reported(run) for run in new.runs],
        parent=new.parent,
    )
    return preview, version


def content_problems(rubric: Rubric, cases: Sequence[PublicCase]) -> Iterator[Problem]:
    """Content that may not be public. The hub checks it on upload, and a client again on download."""
    for path in custom_endpoint_paths(rubric):
        yield Problem("a public rubric cannot choose where inputs and keys are sent; remove this", path=show_path(path))
    criteria = {criterion.id: criterion for criterion in rubric.criteria}
    seen = set()
    for case in cases:
        place = f"case {case.id!r}"
        if case.id in seen:
            yield Problem("another case has this id", path=place)
        seen.add(case.id)
        for each in case.inputs:
            if isinstance(each, PublicUrl) and (problem := url_problem(each.url, "remove it")):
                yield Problem(problem, path=place)
            if isinstance(each, PublicJson) and _is_deeper_than(MAX_NESTING, each.data):
                yield Problem(f"its JSON is nested more than {MAX_NESTING} levels deep", path=place)
        for name, label in case.expected.items():
            is_outcome = name == OUTCOME and isinstance(label, str) and rubric.outcome(label)
            if not (is_outcome or (name in criteria and _is_label(rubric, criteria[name], label))):
                yield Problem(f"the rubric cannot read its label for {name[:100]!r}", path=place)


def _is_deeper_than(levels: int, data: Any) -> bool:
    if not isinstance(data, dict | list):
        return False
    items = data.values() if isinstance(data, dict) else data
    return levels == 0 or any(_is_deeper_than(levels - 1, item) for item in items)


def _is_label(rubric: Rubric, criterion: Criterion, label: str | float) -> bool:
    if criterion.choices:
        return any(choice.id == label for choice in criterion.choices)
    return parse_scale_value(rubric.scale_for(criterion), str(label)) is not None


def _run_problems(rubric: Rubric, runs: Sequence[PublicRunNumbers]) -> Iterator[Problem]:
    known = {criterion.id for criterion in rubric.criteria}
    for index, run in enumerate(runs):
        if not run.criteria.keys() <= known:
            yield Problem("counts a criterion that the rubric lacks", path=f"runs[{index}]")
        tallies = [run.verdicts, *run.criteria.values(), *([run.outcomes] if run.outcomes else [])]
        largest = max(
            run.failed,
            run.asked_human,
            run.examples,
            sum(run.label_sources.values()),
            *(each.labelled for each in tallies),
        )
        if largest > run.cases or any(tally.agreed > tally.labelled for tally in tallies):
            yield Problem("its counts do not add up", path=f"runs[{index}]")


def _reported(run: PublicRunNumbers) -> ReportedRun:
    tallies = run.criteria.values()
    overall = PublicTally(labelled=sum(each.labelled for each in tallies), agreed=sum(each.agreed for each in tallies))
    return ReportedRun(
        reported_by="author",
        cases=run.cases,
        failed=run.failed,
        asked_human=run.asked_human,
        agreement=_agreement(overall, per_case=sum(bool(each.labelled) for each in tallies)),
        verdicts=_agreement(run.verdicts),
        outcomes=(_agreement(run.outcomes) if run.outcomes else None) or msgspec.UNSET,
        criteria={name: found for name, tally in run.criteria.items() if (found := _agreement(tally))},
        label_sources=run.label_sources,
        examples=run.examples or msgspec.UNSET,
    )


def _agreement(tally: PublicTally, per_case: int = 1) -> ReportedAgreement | None:
    """One case gives up to `per_case` labels. They are not independent, so the interval counts them once."""
    if not tally.labelled:
        return None
    interval = wilson(tally.agreed / per_case, tally.labelled / per_case)
    # Rounded, so that two machines' last digits cannot make the preview differ from the publication.
    share, low, high = (round(each, 4) for each in (tally.agreed / tally.labelled, *interval))
    return ReportedAgreement(labelled=tally.labelled, agreed=tally.agreed, share=share, low=low, high=high)
