"""Gets the answers that a stored run lacks. Each is looked up first, and stored as soon as it arrives."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import suppress

import msgspec

from verdict_client.engine.cost.budget import Budget
from verdict_client.engine.dispatch import Dispatcher, ask_judges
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
from verdict_client.runs.starting_answers import Start, StartingAnswers
from verdict_client.runs.storage import StoredRun
from verdict_shared.errors import InvalidInput, Problem

# Longer than for a single evaluation, since nobody waits on one case and a busy service may recover.
PATIENCE_SECONDS = 120.0
# The run stops once a pattern has timed out on this many cases.
MAX_RUNAWAYS = 2


class CaseJudger:
    """`lookup` finds what other runs have paid for, and `claims` keeps two from buying the same answer at once.

    `on_done` is called with the number of cases done.
    """

    def __init__(
        self,
        cases: CheckedCases,
        permissions: Permissions,
        stored: StoredRun,
        lookup: AnswerLookup,
        claims: Claims,
        starts: StartingAnswers,
        on_done: Callable[[int], None],
    ) -> None:
        self._cases = cases
        self._plan = lookup.plan
        self._permissions = permissions
        self._stored = stored
        self._lookup = lookup
        self._claims = claims
        self._starts = starts
        self._on_done = on_done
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
        unanswered: Iterable[tuple[CheckedCase, Start]],
        record: Callable[[CheckedCase, Answers], None],
        concurrency: int,
        dispatcher: Dispatcher,
    ) -> None:
        if not (self._plan.called or self._cases.fetches):  # threads would only slow down work that never waits
            for checked, start in unanswered:
                record(*self._judge(checked, start, dispatcher))
            return
        queued: set[Future[tuple[CheckedCase, Answers]]] = set()

        def collect(ended: Iterable[Future[tuple[CheckedCase, Answers]]]) -> None:
            for future in ended:
                queued.remove(future)
                record(*future.result())

        with ThreadPoolExecutor(concurrency) as pool:
            try:
                for checked, start in read_ahead(unanswered, self._cases, self._plan, dispatcher):
                    queued.add(pool.submit(self._judge, checked, start, dispatcher))
                    if len(queued) >= 2 * concurrency:
                        collect(wait(queued, return_when=FIRST_COMPLETED).done)
                collect(as_completed(queued))
            except BaseException:
                # After an interrupt, the calls in flight still end and are stored, since they are paid for.
                dispatcher.stop.set()
                pool.shutdown(cancel_futures=True)
                # A stopped run counts every case that it judged. The first error stays the reason why it stopped.
                for future in list(queued):
                    with suppress(Exception):
                        collect([future])
                raise

    def _unanswered(self) -> Iterator[tuple[CheckedCase, Start]]:
        """The cases that need judging. The others are saved and counted on the way."""
        for checked in self._cases:
            if not (start := self._starts.of(checked)).is_complete:
                yield checked, start
                continue
            if not start.is_saved:
                self._save(checked, start.answers, start.origins)
            self._record_progress(checked, start.answers)

    def _outdated(self) -> Iterator[tuple[CheckedCase, Start]]:
        """The cases with an answer from a model that its alias has left during this run."""
        for checked in self._cases:
            if (case := self._stored.case_at(checked.position)) and not self._lookup.may_use_all(case.answers):
                yield checked, Start.over(case.answers)

    def _judge(self, checked: CheckedCase, start: Start, dispatcher: Dispatcher) -> tuple[CheckedCase, Answers]:
        try:
            inputs = self._cases.load_inputs(checked)
        except InvalidInput as error:
            answers = msgspec.structs.replace(start.answers, rejection=Fault.of(error))
            self._save(checked, answers, start.origins)
            return checked, answers
        if self._cases.fetches and is_fetched(checked.case.inputs) and start.answers.fetched != inputs.digest():
            start = Start.over(msgspec.structs.replace(start.answers, fetched=inputs.digest()))
        if self._plan.called:
            answers = self._ask(checked, inputs, start, dispatcher)
        else:
            answers = ask_judges(self._plan, inputs, self._permissions, dispatcher, earlier=start.answers)
            self._save(checked, answers, {})
        return checked, answers

    def _ask(self, checked: CheckedCase, inputs: JudgeInputs, start: Start, dispatcher: Dispatcher) -> Answers:
        case = CaseAnswers(self._lookup, self._claims, inputs, checked.digest, start.answers.fetched, start.origins)

        def on_reply(so_far: Answers) -> None:
            case.keep(so_far)
            self._save(checked, so_far, case.origins, at_once=True)

        answers = ask_judges(
            self._plan,
            inputs,
            self._permissions,
            dispatcher,
            earlier=start.answers,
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
