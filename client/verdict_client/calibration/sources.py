"""Finds the stored runs and evaluations that apply to a version."""

import functools
import heapq
import itertools
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from verdict_client.calibration import queries
from verdict_client.calibration.pairing import HumanVote, VersionReader
from verdict_client.calibration.records import DEFAULT_LIMIT
from verdict_client.calibration.sampling import Sampler, SubjectRecord
from verdict_client.engine.plan import judging_plan
from verdict_client.engine.slots import ModelChoice
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import JudgedCase, Run, StoredEvaluation, outstanding_waits
from verdict_client.store import evaluations, versions
from verdict_client.store.database import Connection
from verdict_shared.caching import cached_property


class RubricHistory:
    """The stored runs and evaluations whose answers or labels apply to a version.

    `runs_by_model` and `unfinished_runs` count the runs that it skips.
    """

    def __init__(self, connection: Connection, resolved: ResolvedRubric) -> None:
        self.runs_by_model: Counter[str] = Counter()
        self.unfinished_runs = 0
        self.labelled_runs: list[queries.LabelledRun] = []
        self._connection = connection
        self._runs: list[tuple[Run, VersionReader]] = []
        self._readers: list[VersionReader] = []
        # By version id, for the versions whose runs have cases that were rated.
        self._inbox_readers: dict[str, VersionReader] = {}
        plan = judging_plan(resolved.version)

        @functools.cache
        def reader_for(version_id: str, model: str | None) -> VersionReader:
            choice = ModelChoice.parse(model) if model else None
            return VersionReader(judging_plan(versions.require_in(connection, version_id), choice), plan)

        self._reader_for = reader_for
        for version_id in queries.related_versions(connection, resolved.version, resolved.name):
            own = reader_for(version_id, None)
            if own.slots or own.has_human_judges:
                self._readers.append(own)
            if queries.has_rated_cases(connection, version_id):
                self._inbox_readers[version_id] = own
            for run in queries.list_runs(connection, version_id):
                if run is None:
                    self.unfinished_runs += bool(own.slots)
                else:
                    self._classify_run(run, reader_for(version_id, run.repointed_to), own)
        self._runs.sort(key=_answer_time, reverse=True)
        self._drop_other_servers()

    def add_to(self, sampler: Sampler) -> None:
        """Adds the records to the sampler, newest first, until it needs no more."""
        singles = heapq.merge(*map(self._single_evaluations, self._readers), key=_answer_time, reverse=True)
        wanted = itertools.takewhile(lambda _: not sampler.is_cut_off, singles)
        streams: list[Iterator[tuple[Run | StoredEvaluation, VersionReader]]] = [wanted, iter(self._runs)]
        for source, reader in heapq.merge(*streams, key=_answer_time, reverse=True):
            if isinstance(source, StoredEvaluation):
                sampler.add(source.evaluation.id, self._record_of(source, reader))
            elif sampler.has_use_for(reader):
                self._add_run(sampler, source, reader)
        if sampler.is_cut_off:
            self._add_audits(sampler)
            if sampler.limit >= DEFAULT_LIMIT:  # a lower one asks for just the newest
                self._add_labelled_cases(sampler)

    def max_subjects(self) -> int:
        """An upper bound: runs of different files may share cases, and an exact count would mean reading them all."""
        cases = {run.inputs_hash: run.cases for run, _ in self._runs}
        singles = (queries.count_single_evaluations(self._connection, reader.version_id) for reader in self._readers)
        return sum(cases.values()) + sum(singles)

    def _classify_run(self, run: Run, reader: VersionReader, own: VersionReader) -> None:
        if run.label_sources:
            self.labelled_runs.append(queries.LabelledRun(run, own.criteria))
        used_inbox = run.asked_human and own.has_human_judges
        if reader.slots or (used_inbox and not run.repointed_to):
            self._runs.append((run, reader))
        elif run.repointed_to and own.slots:
            self.runs_by_model[run.repointed_to] += 1

    def _drop_other_servers(self) -> None:
        """Keeps only the last server's runs, since two self-hosted servers may give different models the same name."""
        last = next((run.server_hash for run, _ in self._runs if run.server_hash and run.models), None)
        runs = [(run, reader) for run, reader in self._runs if run.server_hash in (None, last) or not run.models]
        if dropped := len(self._runs) - len(runs):
            self.runs_by_model["systemone at another address"] = dropped
        self._runs = runs

    def _add_run(self, sampler: Sampler, run: Run, reader: VersionReader) -> None:
        for case in queries.evenly_spread_cases(self._connection, run.run_id):
            sampler.add(case.digest, self._record_of_case(case, reader))
            if not sampler.has_use_for(reader):
                break

    def _add_audits(self, sampler: Sampler) -> None:
        """In a busy service the newest subjects hold few audits, and nobody has rated those yet."""
        readers = {reader.version_id: reader for reader in self._readers}
        for stored in itertools.islice(filter(self._is_in_audit, self._rated_audits()), sampler.limit):
            record = self._record_of(stored, readers[stored.evaluation.version_id])
            sampler.add_past_limit(stored.evaluation.id, record)

    def _add_labelled_cases(self, sampler: Sampler) -> None:
        """Newer subjects with no label must not hide these. Their newest answers may be in a run without labels."""
        wanted, runs_needed = self._labelled_digests(sampler.limit)
        for run, reader in self._runs[:runs_needed]:
            left = set(wanted)
            for case in queries.evenly_spread_cases(self._connection, run.run_id):
                if case.digest in left:
                    left.remove(case.digest)
                    sampler.add_past_limit(case.digest, self._record_of_case(case, reader))
                if not left:
                    break

    def _labelled_digests(self, limit: int) -> tuple[set[str], int]:
        """Those of the newest labelled cases, and how many of the newest runs it takes to reach them all."""
        digests, files, runs_needed = set[str](), set[str](), 0
        for number, (run, reader) in enumerate(self._runs, 1):
            if len(digests) < limit and run.label_sources and reader.slots and run.cases_hash not in files:
                files.add(run.cases_hash)
                for case in queries.evenly_spread_cases(self._connection, run.run_id):
                    if case.labels.expected and case.digest not in digests:
                        digests.add(case.digest)
                        runs_needed = number
                    if len(digests) == limit:
                        break
        return digests, runs_needed

    def _record_of_case(self, case: JudgedCase, reader: VersionReader) -> SubjectRecord:
        return SubjectRecord(reader, case.answers, self._votes_on_case(case), may_recur=True)

    def _record_of(self, stored: StoredEvaluation, reader: VersionReader) -> SubjectRecord:
        return SubjectRecord(reader, stored.answers, reader.human_votes(stored, as_audit=self._is_in_audit(stored)))

    def _is_in_audit(self, stored: StoredEvaluation) -> bool:
        """People may answer escalations first. One that was drawn too is fair only once the audit has got that far."""
        if not (stored.audit and stored.is_rated):
            return False
        return not stored.answers.votes or self._audited_until is None or stored.created_at <= self._audited_until

    @cached_property
    def _audited_until(self) -> datetime | None:
        """How far people have got with the evaluations that only an audit sent them. None if none is left."""
        waiting = evaluations.inbox_in(self._connection, [reader.version_id for reader in self._readers])
        only_audited = (each for each in waiting if not (outstanding_waits(each.evaluation) or each.is_rated))
        if not (first := next(only_audited, None)):
            return None
        return max([first.created_at, *(each.created_at for each in self._rated_audits() if not each.answers.votes)])

    def _rated_audits(self) -> Iterator[StoredEvaluation]:
        rated = evaluations.rated_in(self._connection, [reader.version_id for reader in self._readers])
        return (stored for stored in rated if stored.audit)

    def _single_evaluations(self, reader: VersionReader) -> Iterator[tuple[StoredEvaluation, VersionReader]]:
        """One that asked another model is read under that model, so its answers are not taken for the version's."""
        for stored in evaluations.all_of_version(self._connection, reader.version_id):
            yield stored, self._reader_for(reader.version_id, stored.repointed_to)

    def _votes_on_case(self, case: JudgedCase) -> Iterator[HumanVote]:
        """People's votes on a case. It has an evaluation of its own under each version."""
        for version_id, reader in self._inbox_readers.items():
            if stored := evaluations.find(self._connection, case.evaluation_id(version_id)):
                yield from reader.human_votes(stored)


def _answer_time(entry: tuple[Run | StoredEvaluation, VersionReader]) -> tuple[datetime, ...]:
    """The sort key. Among runs that share their answers, the one whose labels were used last is the newest."""
    source, _ = entry
    return (source.recency, source.labelled_at) if isinstance(source, Run) else (source.created_at,)
