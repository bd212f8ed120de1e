"""Gathers one rubric's evaluations into cases, one for each distinct set of inputs.

Duplicates can be anywhere in the store, so evaluations go through a temporary database, and memory stays flat.
"""

import functools
import itertools
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from verdict_client.engine.plan import JudgingPlan, judging_plan
from verdict_client.files import display_path, replace_file
from verdict_client.gold_sets import case_inputs
from verdict_client.gold_sets.case_inputs import CaseInputs
from verdict_client.gold_sets.case_labels import CaseLabels, RatedSource, case_labels, to_rated_source
from verdict_client.gold_sets.records import ExportedCase, ExportSummary, LeftOutReason, Provenance
from verdict_client.gold_sets.selection import Selection, selected_evaluations
from verdict_client.records import LabelSource, StoredEvaluation
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.storage import load_cases
from verdict_client.store import evaluations, versions
from verdict_client.store.database import Store
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.schema import Field

MAX_UNRATED_SOURCES = 5

NOTHING_EXPORTED = ExportSummary(
    rubric=None, version_id=None, cases=0, label_sources={}, merged=0, split_labels=0, outdated_ratings=0, left_out={}
)

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".parquet")
_TABLES = """
    CREATE TABLE inputs (digest TEXT PRIMARY KEY, written BLOB NOT NULL);
    CREATE TABLE sources (digest TEXT NOT NULL, at REAL NOT NULL, id TEXT NOT NULL UNIQUE, source BLOB NOT NULL);
    CREATE INDEX sources_by_digest ON sources (digest, at, id);
"""


class CaseExport:
    """Read `lines` to the end, and then `summary`."""

    def __init__(self, database: sqlite3.Connection, store: Store, selection: Selection, *, disagreed: bool) -> None:
        self._database, self._store, self._selection, self._disagreed = database, store, selection, disagreed
        self._target = judging_plan(selection.target)
        self._plan_of = functools.cache(lambda version_id: judging_plan(versions.require(store, version_id)))
        self._left_out: Counter[LeftOutReason] = Counter()
        self._label_sources: Counter[LabelSource] = Counter()
        self._cases = self._merged = self._split_labels = self._outdated_ratings = 0

    def lines(self) -> Iterator[bytes]:
        """The cases as JSON Lines, oldest first, so that a later export adds to the end."""
        self._gather()
        for (digest,) in self._database.execute("SELECT digest FROM sources GROUP BY digest ORDER BY min(at), digest"):
            if case := self._to_case(digest):
                yield msgspec.json.encode(case) + b"\n"

    @property
    def summary(self) -> ExportSummary:
        return ExportSummary(
            rubric=self._selection.target.rubric.name,
            version_id=self._selection.target.id,
            cases=self._cases,
            label_sources=dict(self._label_sources.most_common()),
            merged=self._merged,
            split_labels=self._split_labels,
            outdated_ratings=self._outdated_ratings,
            left_out=dict(self._left_out.most_common()),
        )

    def _gather(self) -> None:
        by_run = defaultdict[tuple[str, str], set[str]](set)
        for stored in selected_evaluations(self._store, self._selection):
            if stored.run_id:
                by_run[stored.run_id, stored.evaluation.version_id].add(stored.evaluation.id)
            else:
                self._add(stored, self._stored_inputs(stored))
        for (run_id, version_id), wanted in by_run.items():
            self._gather_run(run_id, version_id, wanted)

    def _gather_run(self, run_id: str, version_id: str, wanted: set[str]) -> None:
        texts, fields = CaseTexts.of_run(self._store, run_id, access=None), self._fields(version_id)
        for judged in load_cases(self._store, run_id):
            if (evaluation_id := judged.evaluation_id(version_id)) in wanted:
                wanted.remove(evaluation_id)
                stored = evaluations.load(self._store, evaluation_id)
                inputs = case_inputs.from_file(texts, judged, *fields)
                if isinstance(inputs, str) and isinstance(in_inbox := self._stored_inputs(stored), CaseInputs):
                    inputs = in_inbox
                self._add(stored, inputs)
        for evaluation_id in wanted:  # a page had changed when the run was taken up again
            self._add(evaluations.load(self._store, evaluation_id), "fetched")

    def _stored_inputs(self, stored: StoredEvaluation) -> CaseInputs | LeftOutReason:
        inputs = evaluations.load_inputs(self._store, stored.evaluation.id)
        return case_inputs.from_store(stored, inputs, *self._fields(stored.evaluation.version_id))

    def _fields(self, version_id: str) -> tuple[tuple[Field, ...], tuple[Field, ...]]:
        plan: JudgingPlan = self._plan_of(version_id)
        return plan.version.rubric.fields, self._target.version.rubric.fields

    def _add(self, stored: StoredEvaluation, inputs: CaseInputs | LeftOutReason) -> None:
        source = to_rated_source(stored, self._plan_of(stored.evaluation.version_id), self._target)
        if isinstance(inputs, CaseInputs):
            row = [inputs.digest, stored.created_at.timestamp(), stored.evaluation.id, msgspec.json.encode(source)]
            self._database.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?)", row)
            self._database.execute("INSERT OR IGNORE INTO inputs VALUES (?, ?)", [inputs.digest, inputs.written])
        elif not self._disagreed or case_labels([source], self._target).disagreed:
            self._left_out[inputs] += 1

    def _to_case(self, digest: str) -> ExportedCase | None:
        rows = self._database.execute("SELECT source FROM sources WHERE digest = ? ORDER BY at, id", [digest])
        sources, more = _listed_sources(msgspec.json.decode(row[0], type=RatedSource) for row in rows)
        labels = case_labels(sources, self._target)
        if self._selection.rated_only and not labels.expected:
            self._left_out["raters_disagree" if labels.split else "no_label"] += len(sources)
            return None
        if self._disagreed and not labels.disagreed:
            return None
        self._count(sources, more, labels)
        [(written,)] = self._database.execute("SELECT written FROM inputs WHERE digest = ?", [digest])
        return ExportedCase(
            id=f"case_{digest[:16]}",
            inputs=msgspec.Raw(written),
            expected=labels.expected or None,
            label_source=labels.source,
            provenance=Provenance(
                evaluations=tuple(source.evaluation for source in sources),
                more_evaluations=more,
                disagreed=labels.disagreed,
                raters_disagree=labels.split,
            ),
        )

    def _count(self, sources: list[RatedSource], more: int, labels: CaseLabels) -> None:
        self._cases += 1
        self._merged += len(sources) + more - 1
        self._split_labels += len(labels.split)
        self._outdated_ratings += sum(source.outdated for source in sources)
        self._label_sources.update([labels.source] if labels.source else [])


@contextmanager
def gather_cases(store: Store, selection: Selection, *, disagreed: bool = False) -> Iterator[CaseExport]:
    """With `disagreed`, only the cases that have a label which the judges contradicted."""
    with closing(sqlite3.connect("")) as database:  # it has no name on disk, and ends with the connection
        database.executescript(_TABLES)
        yield CaseExport(database, store, selection, disagreed=disagreed)


def check_destination(path: Path, *, force: bool) -> None:
    if path.suffix.lower() in _TABLE_SUFFIXES:
        raise InvalidInput(f"Cases are written as JSON Lines, so name the file {path.with_suffix('.jsonl').name}.")
    if path.exists() and not (force and path.is_file()):
        remedy = "Name another file, or pass --force to replace it." if path.is_file() else "Name a file."
        raise InvalidInput(f"{display_path(path)} exists. {remedy}", code="file_exists")


def write_cases(export: CaseExport, path: Path, *, force: bool) -> None:
    """Writes the whole file or none of it, and never an empty one. It is private, as the store is."""
    lines = export.lines()
    if first := next(lines, None):
        check_destination(path, force=force)
        replace_file(path, itertools.chain([first], lines), mode=0o600)


def _listed_sources(sources: Iterable[RatedSource]) -> tuple[list[RatedSource], int]:
    """Every rated one and the first few others, and how many more there are."""
    listed, unrated = [], 0
    for source in sources:
        unrated += not source.evaluation.ratings
        if source.evaluation.ratings or unrated <= MAX_UNRATED_SOURCES:
            listed.append(source)
    return listed, max(0, unrated - MAX_UNRATED_SOURCES)
