"""Calibration's queries: related versions, their runs, and the runs' cases and labels. Cases are read lazily."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from verdict_client.calibration.pairing import CaseLabel, FoundLabels
from verdict_client.records import JudgedCase, Run
from verdict_client.store.database import Connection
from verdict_client.store.rows import decode
from verdict_client.store.versions import rubric_title
from verdict_shared.rubric.frozen import Version

# Its multiples modulo 1 are evenly spread, and line up with no period that a cases file could have.
_GOLDEN_RATIO = (1 + 5**0.5) / 2

_RELATED = """
    SELECT id FROM versions WHERE (
        id = :id
        OR title = :title
        OR id IN (
            SELECT version_id FROM names WHERE name = :name OR name IN (SELECT name FROM names WHERE version_id = :id)
        )
    ) AND (
        id IN (SELECT version_id FROM runs)
        OR EXISTS (SELECT 1 FROM evaluations WHERE version_id = versions.id AND run_id IS NULL)
    ) ORDER BY id
"""


class LabelledRun(NamedTuple):
    """A run with labels. `criteria` are those worded the same in its version and in the calibrated one."""

    run: Run
    criteria: frozenset[str]


def related_versions(connection: Connection, version: Version, name: str | None) -> list[str]:
    """The versions that have judged something, and share this version's title or one of its names."""
    rows = connection.execute(_RELATED, {"id": version.id, "title": rubric_title(version), "name": name})
    return [row[0] for row in rows]


def list_runs(connection: Connection, version_id: str) -> list[Run | None]:
    """The version's runs, newest first. None stands for an unfinished one."""
    rows = connection.execute("SELECT summary FROM runs WHERE version_id = ? ORDER BY number DESC", [version_id])
    return [decode(row[0], Run) if row[0] else None for row in rows]


def evenly_spread_cases(connection: Connection, run_id: str) -> Iterator[JudgedCase]:
    """The run's cases, ordered so that any number of first ones are spread evenly through the file."""
    [(run,)] = connection.execute("SELECT number FROM runs WHERE id = ?", [run_id])
    positions = [row[0] for row in connection.execute("SELECT position FROM run_cases WHERE run = ?", [run])]
    for position in sorted(positions, key=lambda position: position * _GOLDEN_RATIO % 1):
        [(judged,)] = connection.execute("SELECT judged FROM run_cases WHERE run = ? AND position = ?", [run, position])
        yield decode(judged, JudgedCase)


def count_single_evaluations(connection: Connection, version_id: str) -> int:
    query = "SELECT count(*) FROM evaluations WHERE version_id = ? AND run_id IS NULL"
    return int(connection.execute(query, [version_id]).fetchone()[0])


def has_rated_cases(connection: Connection, version_id: str) -> bool:
    query = "SELECT 1 FROM rated JOIN evaluations ON id = evaluation_id WHERE version_id = ? AND run_id IS NOT NULL"
    return connection.execute(f"{query} LIMIT 1", [version_id]).fetchone() is not None


def last_labels(
    connection: Connection, runs: Iterable[LabelledRun], wanted: Mapping[str, Collection[str]]
) -> FoundLabels:
    """Finds the latest labels of the case digests that `wanted` lists for each criterion.

    They need not come from the run that last judged the case. A newer run without the label removes it only if that run
    replaced its labels.
    """
    found: FoundLabels = {}
    missing = {criterion: set(digests) for criterion, digests in wanted.items()}
    seen = set[tuple[str, frozenset[str], bool]]()
    for run, criteria in sorted(runs, key=lambda each: each.run.labelled_at, reverse=True):
        still_wanted = {criterion: missing[criterion] for criterion in criteria if missing.get(criterion)}
        if still_wanted and (content := (run.cases_hash, criteria, run.replaced_labels)) not in seen:
            seen.add(content)
            for (digest, criterion), labels in _labels_in(connection, run, still_wanted).items():
                if labels or run.replaced_labels:
                    found[digest, criterion] = labels
                    missing[criterion].remove(digest)
    return found


def _labels_in(connection: Connection, run: Run, wanted: Mapping[str, set[str]]) -> FoundLabels:
    """The run's labels for the wanted cases. A case that it has but did not label gets an empty list."""
    found: FoundLabels = defaultdict(list)
    count = sum(map(len, wanted.values()))
    for case in evenly_spread_cases(connection, run.run_id):
        for criterion in (criterion for criterion, digests in wanted.items() if case.digest in digests):
            labels, label = found[case.digest, criterion], case.labels.expected.get(criterion)
            if label is not None and (labelled := CaseLabel(label, case.labels.source)) not in labels:
                labels.append(labelled)
        if len(found) == count and run.repeats == 0:
            break
    return found
