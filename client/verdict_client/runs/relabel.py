"""Scores a run's stored answers against corrected labels. It asks no judge, and never changes the original run."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from verdict_client.engine.inputs.reading import check_inputs
from verdict_client.engine.preflight import questions_sent
from verdict_client.records import Case, JudgedCase, Labels, LabelSource, Run, RunConditions
from verdict_client.records.usage import NO_USAGE, with_usage
from verdict_client.runs.cases import CaseHashes, CaseSource, CheckedCases
from verdict_client.runs.results import finish_run, load_current_summary, plan_of_run, score_cases, upgrade_summary
from verdict_client.runs.sources import inherit_source
from verdict_client.runs.storage import load_cases, make_labels_current, open_run
from verdict_client.store import versions
from verdict_client.store.database import Store
from verdict_shared.errors import InvalidInput, Problem
from verdict_shared.rubric.schema import Rubric


class _CaseLabels(NamedTuple):
    """`digest` is None if the case was written without its inputs."""

    id: str
    digest: str | None
    labels: Labels
    as_written: str
    names_source: bool = True


class Relabelling:
    """A file's labels, matched to a run's cases by id, or else by inputs.

    A file that has every case, with its inputs, replaces the labels. Any other changes only those that it gives. With
    `corrects`, each case keeps its label source and split unless the file gives others.
    """

    def __init__(self, source: CaseSource, cases: Iterable[tuple[Case, str | None]], *, corrects: bool) -> None:
        self.corrects = corrects
        self.warnings: list[str] = []
        self._file = source.name
        self._by_id = {
            case.id: _CaseLabels(case.id, digest, case.labels, case.labels_as_written, case.names_source)
            for case, digest in cases
        }
        self._by_digest = {entry.digest: entry for entry in self._by_id.values()}

    @classmethod
    def of(cls, cases: CheckedCases) -> "Relabelling":
        return cls(cases.source, ((each.case, each.digest) for each in cases), corrects=False)

    def find(self, case_id: str, digest: str) -> _CaseLabels | None:
        named = self._by_id.get(case_id)
        if named and named.digest in (None, digest):
            return named
        if named and digest not in self._by_digest:
            raise InvalidInput(
                f"In {self._file}, case {case_id[:100]!r} has other inputs than those that were judged, so its label "
                "does not apply. Judge it with `verdict run`, or leave it out.",
                code="other_inputs",
            )
        return self._by_digest.get(digest)

    def check_against(self, ids_and_digests: Iterable[tuple[str, str]]) -> list[str]:
        """Returns warnings about labels that match no case. Raises if none matches."""
        used = {entry.id for case in ids_and_digests if (entry := self.find(*case))}
        if not used:
            raise InvalidInput(f"No case in {self._file} has the id or the inputs of a judged one.", code="other_cases")
        unused = [case_id for case_id in self._by_id if case_id not in used]
        some = ", ".join(case_id[:60] for case_id in unused[:5]) + ", ..." * (len(unused) > 5)
        return self.warnings + [f"{self._file}: these cases were not judged, and are left out: {some}"] * bool(unused)


class RescoredRun(NamedTuple):
    rubric: Rubric
    before: Run
    after: Run
    warnings: list[str]


def rescore(store: Store, run_id: str, source: CaseSource) -> RescoredRun:
    run = load_current_summary(store, run_id)
    rubric = versions.require(store, run.version_id).rubric
    labels = read_labels(rubric, source)
    warnings = labels.check_against((case.id, case.digest) for case in load_cases(store, run.run_id))
    return RescoredRun(rubric, run, relabel(store, run, labels), warnings)


def read_labels(rubric: Rubric, source: CaseSource) -> Relabelling:
    """Reads the labels in a cases file. A case with an id may leave out its inputs."""
    file, found = source.open(rubric, inputs_needed=False), list[tuple[Case, str | None]]()
    for case in filter(source.includes, file.cases()):
        try:
            found.append((case, check_inputs(case.inputs, source.input_access(case)) if case.inputs else None))
        except InvalidInput as error:
            file.report.add((), error.message, line=case.line)
    file.report.raise_if_any()
    if not (source.lenient or any(case.labels.given for case, _ in found)):
        problems = [Problem(warning) for warning in file.warnings]
        raise InvalidInput(f"{source.name} has no label that this rubric reads.", code="no_labels", problems=problems)
    labels = Relabelling(source, found, corrects=True)
    labels.warnings += file.warnings
    return labels


def relabel(store: Store, run: Run, labels: Relabelling) -> Run:
    """Returns a new run with the same answers, or the same run if no label changes."""
    entries = (labels.find(case.id, case.digest) for case in load_cases(store, run.run_id))
    covers_all = all(entry and entry.digest for entry in entries)

    def relabelled() -> Iterator[tuple[JudgedCase, str]]:
        for case in load_cases(store, run.run_id):
            entry = labels.find(case.id, case.digest)
            entry = _inherit_source_and_split(entry, case.labels) if entry and labels.corrects else entry
            new = entry if entry and covers_all else _merge_labels(case, entry, run)
            at_no_cost = with_usage(case.answers, NO_USAGE)
            yield msgspec.structs.replace(case, id=new.id, labels=new.labels, answers=at_no_cost), new.as_written

    hashes, replaces = CaseHashes(), covers_all and labels.corrects
    for case, as_written in relabelled():
        hashes.add(case.id, case.digest, case.labels, as_written)
    if hashes.cases == run.cases_hash and (hashes.evidence == run.evidence_hash or not covers_all):
        return upgrade_summary(
            store, make_labels_current(store, run.run_id, run.evidence_hash, replaced_labels=replaces)
        )

    plan = plan_of_run(store, run)
    conditions = msgspec.structs.replace(
        msgspec.convert(run, RunConditions, from_attributes=True), cases_hash=hashes.cases
    )
    with open_run(store, conditions, questions_sent(plan), seed=run.run_id) as stored:
        for position, (case, _) in enumerate(relabelled()):
            if not stored.case_at(position):
                stored.add(position, case)
        stored.save()
        finish_run(stored, plan, hashes.evidence, score_cases(plan, stored.cases()), datetime.now(UTC), run.answered_at)
    inherit_source(store, stored.id, run.run_id)
    return make_labels_current(store, stored.id, hashes.evidence, replaced_labels=replaces)


def _inherit_source_and_split(entry: _CaseLabels, old: Labels) -> _CaseLabels:
    source = entry.labels.source if entry.names_source else old.source
    return entry._replace(
        labels=msgspec.structs.replace(entry.labels, source=source, split=entry.labels.split or old.split)
    )


def _merge_labels(case: JudgedCase, entry: _CaseLabels | None, run: Run) -> _CaseLabels:
    """Merges new labels over a case's own. The result's evidence hash matches neither file, so it protects nothing."""
    if entry is None or not entry.labels.given:
        return _CaseLabels(case.id, case.digest, case.labels, run.evidence_hash)
    old, new = case.labels, entry.labels
    expected, passed = old.expected | new.expected, old.passed if new.passed is None else new.passed
    has_two_sources = (expected, passed) != (new.expected, new.passed) and old.source != new.source
    source: LabelSource = "unknown" if has_two_sources else new.source
    labels = Labels(expected=expected, passed=passed, source=source, split=new.split or old.split)
    return _CaseLabels(entry.id, case.digest, labels, run.evidence_hash + entry.as_written)
