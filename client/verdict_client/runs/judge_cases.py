"""Gets the answers that a stored run lacks. Each is looked up first, and stored as soon as it arrives."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from typing import NamedTuple

import msgspec

from verdict_client.engine.answer_reuse import TEXT_RULES, AnswerReuse, outdated_keys, without_outdated
from verdict_client.engine.cost.budget import Budget
from verdict_client.engine.dispatch import Dispatcher, ask_judges, next_queries
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.inputs.reading import is_fetched
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.text.patterns import PatternTimeout
from verdict_client.records import Answers, Fault, JudgedCase, Usage
from verdict_client.records.runs import AnswerOrigin
from verdict_client.runs.cases import CheckedCase, CheckedCases
from verdict_client.runs.read_ahead import read_ahead
from verdict_client.runs.reuse.claims import Claims
from verdict_client.runs.reuse.lookup import AnswerLookup, CaseAnswers
from verdict_client.runs.storage import StoredRun
from verdict_shared.errors import InvalidInput, Problem

# Longer than for a single evaluation, since nobody waits on one case and a busy service may recover.
PATIENCE_SECONDS = 120.0
# The run stops once a pattern has timed out on this many cases.
MAX_RUNAWAYS = 2


class Seed(NamedTuple):
    """A finished run over the same inputs, whose own answers a new run scores, whatever has been answered since."""

    run: StoredRun
    reuse: AnswerReuse


class _Earlier(NamedTuple):
    """What a case has before it is judged."""

    answers: Answers
    origins: dict[str, AnswerOrigin]


class CaseJudger:
    """`on_done` is called with the number of cases done."""

    def __init__(
        self,
        cases: CheckedCases,
        permissions: Permissions,
        stored: StoredRun,
        lookup: AnswerLookup,
        claims: Claims,
        seed: Seed | None,
        on_done: Callable[[int], None],
        *,
        refetch: bool,
    ) -> None:
        self._cases = cases
        self._plan = lookup.plan
        self._permissions = permissions
        self._stored = stored
        self._lookup = lookup
        self._claims = claims
        self._seed = seed
        self._on_done = on_done
        self._refetch = refetch
        self._done = 0
        self._runaways: list[Problem] = []

    def fill(self, concurrency: int, stop: threading.Event, budget: Budget | None) -> Usage:
        """Judges every case that lacks an answer, and returns what that used.

        Raises `Stopped` once `stop` is set, and `BudgetReached` once the `budget` refuses a request.
        """
        # With fewer cases than workers, each case gets several calls at once.
        dispatcher = Dispatcher(PATIENCE_SECONDS, max(1, concurrency // self._cases.count), stop, budget=budget)
        self._judge_all(self._unanswered(), self._record_progress, concurrency, dispatcher)
        # This ends, since each alias moves at most once in a run.
        moves_handled = 0
        while moves_handled < self._lookup.aliases.moves:
            moves_handled = self._lookup.aliases.moves
            self._stored.save()
            self._judge_all(self._outdated(), lambda checked, answers: None, concurrency, dispatcher)
        return dispatcher.spent

    def _judge_all(
        self,
        unanswered: Iterable[tuple[CheckedCase, _Earlier]],
        record: Callable[[CheckedCase, Answers], None],
        concurrency: int,
        dispatcher: Dispatcher,
    ) -> None:
        if not (self._plan.called or self._cases.fetches):  # threads would only slow down work that never waits
            for checked, earlier in unanswered:
                record(*self._judge(checked, earlier, dispatcher))
            return
        queued: set[Future[tuple[CheckedCase, Answers]]] = set()
        with ThreadPoolExecutor(concurrency) as pool:
            try:
                for checked, earlier in read_ahead(unanswered, self._cases, self._plan, dispatcher):
                    queued.add(pool.submit(self._judge, checked, earlier, dispatcher))
                    if len(queued) >= 2 * concurrency:
                        ended, queued = wait(queued, return_when=FIRST_COMPLETED)
                        for future in ended:
                            record(*future.result())
                for future in as_completed(queued):
                    record(*future.result())
            except BaseException:
                # After an interrupt, the calls in flight still end and are stored, since they are paid for.
                dispatcher.stop.set()
                pool.shutdown(cancel_futures=True)
                raise

    def _unanswered(self) -> Iterator[tuple[CheckedCase, _Earlier]]:
        is_resumed = self._stored.has_cases()
        for checked in self._cases:
            saved = self._stored.case_at(checked.position) if is_resumed else None
            if (case := saved or self._from_seed(checked.position)) is None:
                yield checked, _Earlier(Answers(), {})
            elif not (self._lookup.may_use_all(case.answers) if self._seed else self._lookup.is_current(case)):
                yield checked, _start_over(case.answers)
            elif (
                case.answers.faults
                or next_queries(self._plan, case.answers)
                or self._must_reread(checked, case.answers)
                or (self._plan.examples and not saved)  # a seed cannot say whether the case is one
            ):
                yield checked, _Earlier(case.answers, case.origins)
            else:
                if not saved or case.answers.text_rules != TEXT_RULES:
                    self._save(checked, without_outdated(self._plan, case.answers), case.origins)
                self._record_progress(checked, case.answers)

    def _outdated(self) -> Iterator[tuple[CheckedCase, _Earlier]]:
        """The cases with an answer from a model that its alias has left during this run."""
        for checked in self._cases:
            if (case := self._stored.case_at(checked.position)) and not self._lookup.may_use_all(case.answers):
                yield checked, _start_over(case.answers)

    def _must_reread(self, checked: CheckedCase, earlier: Answers) -> bool:
        """Whether to read the inputs again: a page may have changed, or an earlier release read only part of a file."""
        if self._refetch and is_fetched(checked.case.inputs):
            return True
        if earlier.text_rules == TEXT_RULES:
            return False
        return bool(outdated_keys(self._plan, earlier)) or not is_fetched(checked.case.inputs)

    def _from_seed(self, position: int) -> JudgedCase | None:
        if not (self._seed and (case := self._seed.run.case_at(position))):
            return None
        return msgspec.structs.replace(case, answers=self._seed.reuse.reuse(case.answers))

    def _judge(self, checked: CheckedCase, earlier: _Earlier, dispatcher: Dispatcher) -> tuple[CheckedCase, Answers]:
        try:
            inputs = self._cases.load_inputs(checked)
        except InvalidInput as error:
            answers = msgspec.structs.replace(earlier.answers, rejection=Fault.of(error))
            self._save(checked, answers, earlier.origins)
            return checked, answers
        if self._cases.fetches and is_fetched(checked.case.inputs) and earlier.answers.fetched != inputs.digest():
            earlier = _start_over(msgspec.structs.replace(earlier.answers, fetched=inputs.digest()))
        if self._plan.called:
            answers = self._ask(checked, inputs, earlier, dispatcher)
        else:
            answers = ask_judges(self._plan, inputs, self._permissions, dispatcher, earlier=earlier.answers)
            self._save(checked, answers, {})
        return checked, answers

    def _ask(self, checked: CheckedCase, inputs: JudgeInputs, earlier: _Earlier, dispatcher: Dispatcher) -> Answers:
        case = CaseAnswers(self._lookup, self._claims, inputs, checked.digest, earlier.answers.fetched, earlier.origins)

        def on_reply(so_far: Answers) -> None:
            case.keep(so_far)
            self._save(checked, so_far, case.origins, at_once=True)

        answers = ask_judges(
            self._plan,
            inputs,
            self._permissions,
            dispatcher,
            earlier=earlier.answers,
            on_reply=on_reply,
            known=case.known,
        )
        self._save(checked, answers, case.origins)
        return answers

    def _save(
        self, checked: CheckedCase, answers: Answers, origins: dict[str, AnswerOrigin], *, at_once: bool = False
    ) -> None:
        case = checked.case
        judged = JudgedCase(id=case.id, digest=checked.digest, labels=case.labels, answers=answers, origins=origins)
        self._stored.add(checked.position, judged, at_once=at_once)

    def _record_progress(self, checked: CheckedCase, answers: Answers) -> None:
        self._done += 1
        self._on_done(self._done)
        if not (faults := answers.faults):
            return
        if slot := next((slot for slot, fault in faults.items() if fault.code == PatternTimeout.code), None):
            where = self._cases.source.name, checked.case.line, slot.partition("/")[0]
            self._runaways.append(Problem(faults[slot].message, *where))
        if len(self._runaways) >= MAX_RUNAWAYS:
            message = "The run was stopped, because the rubric keeps running past its time limit:"
            raise PatternTimeout(message, problems=self._runaways)


def _start_over(answers: Answers) -> _Earlier:
    """Keeps only what a case has cost. Whichever of its answers are still valid are found again by the lookup."""
    return _Earlier(msgspec.structs.replace(answers, by_seat={}, rejection=None), {})
