"""Looks up a case's answers before its judges are asked, and stores the ones that they give."""

import sqlite3
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import msgspec

from verdict_client.engine.answer_keys import InputView, question_keys
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.judges.decision import is_reusable
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.preflight import is_permitted, refused_seats
from verdict_client.engine.questions import JudgeQuery
from verdict_client.records import Answer, Answers, JudgedCase, Model
from verdict_client.records.runs import AnswerOrigin
from verdict_client.runs.reuse.aliases import AliasTracker
from verdict_client.runs.reuse.claims import Claims
from verdict_client.runs.reuse.earlier_runs import file_earlier_answers, whole_case_key
from verdict_client.runs.reuse.table import AnswerTable, StoredAnswer
from verdict_client.store.database import Store
from verdict_shared.errors import InvalidInput
from verdict_shared.formatting import counted


class AnswerLookup:
    """The stored answers that one plan may use, for the run with the number `run`. A `rerun` may use only its own.

    A "seat" is the key of an answer in `Answers`.
    """

    def __init__(
        self,
        store: Store,
        connection: sqlite3.Connection,
        lock: threading.RLock,
        plan: JudgingPlan,
        permissions: Permissions,
        *,
        run: int,
        rerun: bool,
    ) -> None:
        self.plan, self.run, self.rerun = plan, run, rerun
        self.table = AnswerTable(connection, lock)
        self.questions = question_keys(plan)
        permitted = {seat for seat, each in self.questions.items() if is_permitted(each.judge, permissions)}
        self._askable = permitted - refused_seats(plan)  # an earlier release stored guesses for those
        models = {self.questions[seat].model for seat in self._askable}
        self._has_earlier_runs = bool(models) and file_earlier_answers(store, connection, self.table, models)
        self.aliases = AliasTracker(self.table, {each.model for each in self.questions.values()}, rerun=rerun)
        self._outdated = Counter[tuple[str, Model]]()

    def keys_for(self, inputs: JudgeInputs) -> dict[str, str]:
        """The key of each seat's answer about these inputs. A question that lacks its inputs has none."""
        keys, digests = {}, dict[InputView, str]()
        for seat, question in self.questions.items():
            with suppress(InvalidInput):  # asking it reports that
                if question.view not in digests:
                    digests[question.view] = question.view.digest(inputs)
                keys[seat] = question.digest + digests[question.view]
        return keys

    def newest(self, seat: str, key: str, digest: str, fetched: str | None) -> StoredAnswer | None:
        """Whether or not it may be used. `digest` and `fetched` are the case's."""
        if (found := self.table.get(key)) or not self._has_earlier_runs:
            return found
        return self.table.get(whole_case_key(self.plan, self.questions[seat], digest, fetched))

    def may_reuse(self, seat: str, stored: StoredAnswer) -> bool:
        return self.may_use(seat, stored.answer) and (not self.rerun or stored.origin.run == self.run)

    def may_use(self, seat: str, answer: Answer) -> bool:
        """Whether this rubric could have asked for the answer, and its model is still the one that would answer."""
        is_todays = not answer.model or self.aliases.accepts(self.questions[seat].model, answer.model.answered)
        return is_todays and seat in self._askable

    def called_answers(self, answers: Answers) -> Iterator[tuple[str, Answer]]:
        return ((seat, each) for seat, each in answers.by_seat.items() if seat in self.questions and not each.fault)

    def may_use_all(self, answers: Answers) -> bool:
        return all(self.may_use(seat, answer) for seat, answer in self.called_answers(answers))

    def is_current(self, case: JudgedCase) -> bool:
        """Whether a stored case has the answers that looking them up would give. It needs the case's `origins`."""
        for seat, answer in self.called_answers(case.answers):
            origin = case.origins.get(seat)
            if not (origin and origin.key.startswith(self.questions[seat].digest) and self.may_use(seat, answer)):
                return False
            if not self.rerun and (newest := self.table.get(origin.key)) and newest.origin.at > origin.at:
                return False
        return True

    def note_asked_again(self, seat: str, replaced: Answer) -> None:
        if replaced.model and seat in self._askable and not self.may_use(seat, replaced):
            self._outdated[self.questions[seat].model, replaced.model] += 1

    def move_warnings(self) -> Iterator[str]:
        for (model, old), count in sorted(self._outdated.items()):
            if old.answered not in (names := self.aliases.names(model)) and names:
                yield (
                    f"{old.asked} is now answered by {' and '.join(sorted(names))}, so this run asked again for "
                    f"{counted(count, 'answer')} that {old.answered} had given."
                )


class CaseAnswers:
    """Gets one case's stored answers for `ask_judges`, and stores the fresh ones. It adds to `origins` as it goes."""

    def __init__(
        self,
        lookup: AnswerLookup,
        claims: Claims,
        inputs: JudgeInputs,
        digest: str,
        fetched: str | None,
        origins: Mapping[str, AnswerOrigin],
    ) -> None:
        self.origins = dict(origins)
        self._lookup = lookup
        self._claims = claims
        self._case = digest, fetched
        self._keys = lookup.keys_for(inputs)
        # The seats that are being asked, each with the stored answer that its answer will replace.
        self._asking: dict[str, StoredAnswer | None] = {}
        self._moves_when_asked = 0

    @contextmanager
    def known(self, queries: Sequence[JudgeQuery]) -> Iterator[Mapping[str, Answer]]:
        """Gives the stored answers to `queries`. Until it ends, nobody else asks for the rest."""
        found: dict[str, StoredAnswer] = {}
        missing: dict[str, StoredAnswer | None] = {query.key: None for query in queries if query.key in self._keys}

        def still_missing() -> list[str]:
            for seat in list(missing):
                missing[seat] = stored = self._lookup.newest(seat, self._keys[seat], *self._case)
                if stored and self._lookup.may_reuse(seat, stored):
                    found[seat] = stored
                    del missing[seat]
            return [self._keys[seat] for seat in missing]

        if still_missing():
            self._claims.take(still_missing)
        self._asking, self._moves_when_asked = missing, self._lookup.aliases.moves
        try:
            self._note_reused(found)
            yield {seat: stored.answer for seat, stored in found.items()}
        finally:
            if self._asking:
                with self._lookup.table.writing():
                    self._claims.release([self._keys[seat] for seat in self._asking])

    def keep(self, answers: Answers) -> None:
        """Stores the answers that have arrived since it was last called."""
        lookup, now = self._lookup, datetime.now(UTC)
        arrived = {seat: answer for seat, answer in lookup.called_answers(answers) if seat in self._asking}
        if not arrived:
            return
        with lookup.table.writing():
            for seat, answer in arrived.items():
                if answer.model:
                    lookup.aliases.observe(lookup.questions[seat].model, answer.model.answered, self._moves_when_asked)
                old = self._asking[seat]
                if old and (not lookup.rerun or old.origin.run == lookup.run):
                    lookup.note_asked_again(seat, old.answer)
                retaken = bool(old and lookup.rerun and lookup.may_use(seat, old.answer))
                origin = self.origins[seat] = AnswerOrigin(
                    key=self._keys[seat], at=now, run=lookup.run, retaken=retaken
                )
                if is_reusable(answer):
                    lookup.table.put([StoredAnswer(answer=answer, origin=origin)], replace=True)
            self._claims.release([self._keys[seat] for seat in arrived])
        self._asking = {seat: old for seat, old in self._asking.items() if seat not in arrived}

    def _note_reused(self, found: Mapping[str, StoredAnswer]) -> None:
        refiled = []
        for seat, stored in found.items():
            origin = msgspec.structs.replace(stored.origin, key=self._keys[seat])
            self.origins[seat] = msgspec.structs.replace(origin, reused=True)
            if origin.key != stored.origin.key:  # an earlier run's answer, which can now be found by what was sent
                refiled.append(StoredAnswer(answer=stored.answer, origin=origin))
        if refiled:
            with self._lookup.table.writing():
                self._lookup.table.put(refiled, replace=False)
