"""Decides what each case of a run starts from: nothing, what it had before an interruption, or its seed's answers."""

from typing import NamedTuple

import msgspec

from verdict_client.engine.answer_reuse import TEXT_RULES, AnswerReuse, outdated_keys, without_outdated
from verdict_client.engine.dispatch import next_queries
from verdict_client.engine.inputs.reading import is_fetched
from verdict_client.records import Answers, JudgedCase
from verdict_client.records.runs import AnswerOrigin
from verdict_client.runs.cases import CheckedCase
from verdict_client.runs.reuse.lookup import AnswerLookup
from verdict_client.runs.storage import StoredRun


class Seed(NamedTuple):
    """A finished run over the same inputs. `reuse` picks those of its answers that hold for the new version."""

    run: StoredRun
    reuse: AnswerReuse

    def case_at(self, position: int) -> JudgedCase | None:
        case = self.run.case_at(position)
        return case and msgspec.structs.replace(case, answers=self.reuse.reuse(case.answers))


class Start(NamedTuple):
    """What a case has before it is judged. One that `is_complete` needs no judging."""

    answers: Answers
    origins: dict[str, AnswerOrigin]
    is_complete: bool = False
    is_saved: bool = False

    @classmethod
    def over(cls, answers: Answers) -> "Start":
        """Keeps only what a case has cost. Whichever of its answers are still valid are found again by the lookup."""
        return cls(msgspec.structs.replace(answers, by_seat={}, rejection=None), {})


class StartingAnswers:
    """With `refetch_pages`, a case with a fetched input is never complete, since its page may have changed."""

    def __init__(self, stored: StoredRun, lookup: AnswerLookup, seed: Seed | None, *, refetch_pages: bool) -> None:
        self._stored = stored
        self._lookup = lookup
        self._plan = lookup.plan
        self._seed = seed
        self._refetch_pages = refetch_pages
        self._is_resumed = stored.has_cases()

    def of(self, checked: CheckedCase) -> Start:
        saved = self._stored.case_at(checked.position) if self._is_resumed else None
        case = saved or (self._seed.case_at(checked.position) if self._seed else None)
        if case is None:
            return Start(Answers(), {})
        if not self._is_valid(case):
            return Start.over(case.answers)
        # Only the inputs say whether a seed's case is one of this version's examples.
        if self._needs_judging(checked, case.answers) or (self._plan.examples and not saved):
            return Start(case.answers, case.origins)
        is_saved = saved is not None and case.answers.text_rules == TEXT_RULES
        answers = case.answers if is_saved else without_outdated(self._plan, case.answers)
        return Start(answers, case.origins, is_complete=True, is_saved=is_saved)

    def _is_valid(self, case: JudgedCase) -> bool:
        """A seed's answers stand even where there are newer ones."""
        return self._lookup.may_use_all(case.answers) if self._seed else self._lookup.is_current(case)

    def _needs_judging(self, checked: CheckedCase, answers: Answers) -> bool:
        if answers.faults or next_queries(self._plan, answers):
            return True
        if self._refetch_pages and is_fetched(checked.case.inputs):
            return True
        if answers.text_rules == TEXT_RULES:
            return False
        # An earlier release matched text by other rules, and read only part of a large file.
        return bool(outdated_keys(self._plan, answers)) or not is_fetched(checked.case.inputs)
