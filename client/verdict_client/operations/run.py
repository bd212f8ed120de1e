"""Judging a file of cases.

Three passes, none of which holds more than a few cases: check them all, judge those that the run has no answers for,
and score what is stored. So a fresh run, a resumed one and a retried one count in the same way.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Literal, TypeVar

import msgspec
from blake3 import blake3

from verdict_client.analysis.agreement import summarize
from verdict_client.engine.inputs.reading import read_inputs
from verdict_client.engine.matching import Runaway
from verdict_client.engine.permissions import Reach
from verdict_client.engine.plan import plan_of
from verdict_client.engine.scoring.verdict import score
from verdict_client.engine.send import send
from verdict_client.files import shown
from verdict_client.operations.context import Context
from verdict_client.operations.evaluate import permissions_for
from verdict_client.operations.references import Resolved
from verdict_client.records import Answers, Case, JudgedCase, Run, Split, new_id
from verdict_client.store import versions
from verdict_client.store.runs import StoredRun, open_run
from verdict_client.workspace.cases.reading import CasesFile
from verdict_client.workspace.cases.table_cases import Columns
from verdict_shared.errors import InvalidInput, Problem

DEFAULT_CONCURRENCY = 8
# Cases on which a pattern may run out of time before the run is given up.
MAX_RUNAWAYS = 2

# Told the stage, the cases done in it, and how many there are.
OnProgress = Callable[[Literal["Judging", "Scoring"], int, int], None]

T = TypeVar("T")


class _Entry(msgspec.Struct, frozen=True):
    """A checked case. `digest` is that of its inputs as they were read, files included."""

    position: int
    digest: str
    case: Case


@dataclass(frozen=True)
class CheckedCases:
    """Cases that the version can read, set aside so that an edit to their file cannot reach a run halfway."""

    resolved: Resolved
    path: Path
    count: int
    hash: str
    warnings: list[str]
    _spool: IO[bytes]

    def __iter__(self) -> Iterator[_Entry]:
        self._spool.seek(0)
        return map(msgspec.json.Decoder(_Entry).decode, self._spool)


@contextmanager
def check_cases(resolved: Resolved, path: Path, columns: Columns, split: Split | None = None) -> Iterator[CheckedCases]:
    """Read every case and its inputs, and refuse the file with all of its problems. Nothing is judged or stored."""
    file = CasesFile(path, resolved.version.rubric, columns)
    count, hasher = 0, blake3()
    with tempfile.TemporaryFile() as spool:
        for case in file.cases():
            if split and case.labels.split != split:
                continue
            try:
                digest = read_inputs(case.inputs, Reach(path.parent, True)).digest()
            except InvalidInput as error:
                file.report.add((), error.message, line=case.line)
                continue
            hasher.update(msgspec.json.encode((case.id, digest, case.labels), order="sorted"))
            spool.write(msgspec.json.encode(_Entry(count, digest, case)) + b"\n")
            count += 1
        file.report.raise_if_any()
        if not count:
            raise InvalidInput(f"{file.report.file} has no cases{f' in the {split} split' if split else ''}.")
        yield CheckedCases(resolved, path, count, hasher.hexdigest(), file.warnings, spool)


def run_cases(
    context: Context,
    cases: CheckedCases,
    *,
    concurrency: int = DEFAULT_CONCURRENCY,
    rerun: bool = False,
    on_progress: OnProgress = lambda stage, done, total: None,
) -> Run:
    """The run of these cases: a complete one from the store, else one that is finished or made now."""
    version = cases.resolved.version
    judging = _Judging(cases, on_progress)
    versions.save(context.store, version, cases.resolved.origin)
    with open_run(context.store, version.id, cases.hash, rerun=rerun) as stored:
        if summary := stored.summary_if_complete():
            return msgspec.structs.replace(summary, reused=True)
        judging.fill(stored, concurrency)
        plan = plan_of(version)
        judged = _reporting(stored.cases(), lambda done: on_progress("Scoring", done, cases.count))
        results = ((case, score(plan, case.answers, new_id("ev"))) for case in judged)
        summary = summarize(stored.id, version, results, datetime.now(UTC))
        stored.finish(summary, complete=judging.faultless)
        return summary


class _Judging:
    """Gets the answers that a stored run lacks, or that were faults."""

    def __init__(self, cases: CheckedCases, on_progress: OnProgress) -> None:
        self.faultless = True
        self._cases = cases
        self._on_progress = on_progress
        self._plan = plan_of(cases.resolved.version)
        self._permissions = permissions_for(cases.resolved.origin)
        self._runaways: list[Problem] = []

    def fill(self, stored: StoredRun, concurrency: int) -> None:
        if not self._plan.makes_calls:  # threads would only slow down work that never waits
            for entry, earlier in self._unanswered(stored):
                self._keep(stored, *self._judge(entry, earlier))
            return
        in_flight: set[Future[tuple[_Entry, Answers]]] = set()
        with ThreadPoolExecutor(concurrency) as pool:
            try:
                for entry, earlier in self._unanswered(stored):
                    in_flight.add(pool.submit(self._judge, entry, earlier))
                    if len(in_flight) >= concurrency:
                        for future in wait(in_flight, return_when=FIRST_COMPLETED).done:
                            self._keep(stored, *future.result())
                            in_flight.remove(future)
            finally:
                # After an interrupt too, because these calls are already paid for.
                for future in as_completed(in_flight):
                    self._keep(stored, *future.result())

    def _unanswered(self, stored: StoredRun) -> Iterator[tuple[_Entry, Answers]]:
        for entry in _reporting(self._cases, lambda done: self._on_progress("Judging", done, self._cases.count)):
            if len(self._runaways) >= MAX_RUNAWAYS:
                message = "The run was stopped, because the rubric keeps running past its time limit:"
                raise Runaway(message, problems=self._runaways[:MAX_RUNAWAYS])
            earlier = stored.case_at(entry.position)
            if earlier is None or earlier.answers.faults:
                yield entry, earlier.answers if earlier else Answers()

    def _judge(self, entry: _Entry, earlier: Answers) -> tuple[_Entry, Answers]:
        evidence = read_inputs(entry.case.inputs, Reach(self._cases.path.parent, True))
        if evidence.digest() != entry.digest:
            raise InvalidInput(f"A file of case {entry.case.id[:100]} changed during the run. Run it again.")
        # One call at a time, so that the cases in flight are also the calls in flight.
        return entry, send(self._plan, evidence, self._permissions, earlier=earlier, calls_at_once=1)

    def _keep(self, stored: StoredRun, entry: _Entry, answers: Answers) -> None:
        stored.keep(entry.position, JudgedCase(id=entry.case.id, labels=entry.case.labels, answers=answers))
        faults = answers.faults
        self.faultless &= not faults
        if seat := next((seat for seat, fault in faults.items() if fault.code == Runaway.code), None):
            criterion = seat.partition("/")[0]
            self._runaways.append(Problem(faults[seat].message, shown(self._cases.path), entry.case.line, criterion))


def _reporting(items: Iterable[T], report: Callable[[int], None]) -> Iterator[T]:
    for done, item in enumerate(items, start=1):
        yield item
        report(done)
