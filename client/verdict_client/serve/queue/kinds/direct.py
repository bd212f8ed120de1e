"""A ranking or a decision, which puts questions straight to a model. Callers get a posted rubric's restrictions."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from verdict_client.engine.cost.meter import Meter, metered_by
from verdict_client.engine.direct import AskDirectly, QuestionGroup, ask_directly, require_allowed
from verdict_client.engine.permissions import Permissions
from verdict_client.gateway.rubrics import POSTED
from verdict_client.judging.decide import decide
from verdict_client.judging.evaluate import permissions_for
from verdict_client.judging.rank import rank_items
from verdict_client.judging.raw_questions import questions_from_mapping
from verdict_client.judging.records import DecisionResult, RankedItems, State
from verdict_client.records import Answer, Answers, Fault, Record
from verdict_client.serve.queue import results
from verdict_client.serve.queue.job_attempt import Attempt, AttemptResult
from verdict_client.serve.queue.saved_answers import SavedAnswers
from verdict_shared.rubric.judges import DecisionJudge

_NOT_ASKED = Answer(fault=Fault(code="not_asked", message="The request was only checked."))


class RankArguments(Record, frozen=True, kw_only=True):
    query: str
    items: list[Any]
    top_k: int | None = None
    question: str | None = None
    model: str | None = None

    def rank(self, ask: AskDirectly = ask_directly) -> RankedItems:
        permissions = permissions_for(POSTED)
        return rank_items(
            self.query, self.items, permissions, top_k=self.top_k, question=self.question, model=self.model, ask=ask
        )

    def check(self) -> None:
        """Raise what `rank` would. No model is asked, so nothing is admitted."""
        with metered_by(Meter()):
            self.rank(_ask_nothing)


class DecisionArguments(Record, frozen=True, kw_only=True):
    state: State
    questions: dict[str, Any]
    model: str | None = None

    def decide(self, ask: AskDirectly = ask_directly) -> DecisionResult:
        return decide(self.state, questions_from_mapping(self.questions), permissions_for(POSTED), self.model, ask)

    def check(self) -> None:
        """Raise what `decide` would, and ask no model."""
        self.decide(_ask_nothing)


def _ask_nothing(
    judge: DecisionJudge, permissions: Permissions, groups: Sequence[QuestionGroup], *, is_retry: bool = False
) -> Answers:
    require_allowed(judge, permissions)
    return Answers(by_seat={key: _NOT_ASKED for questions, _ in groups for key in questions})


def attempt_rank(attempt: Attempt) -> AttemptResult:
    answers = SavedAnswers(attempt)
    ranked = attempt.arguments(RankArguments).rank(answers.ask_directly)
    return AttemptResult(
        faults=[each.error for each in ranked.unranked],
        has_failed=ranked.status == "failed",
        has_advanced=answers.has_advanced,
        save_progress=answers.save_progress,
        save=lambda connection: results.save_ranking(connection, attempt.job.id, ranked),
    )


def attempt_decision(attempt: Attempt) -> AttemptResult:
    answers = SavedAnswers(attempt)
    decision = replace(attempt.arguments(DecisionArguments).decide(answers.ask_directly), id=attempt.job.id)
    return AttemptResult(
        faults=[each.error for each in decision.answers.values() if each.error],
        has_failed=decision.status == "failed",
        has_advanced=answers.has_advanced,
        save_progress=answers.save_progress,
        save=lambda connection: results.save_decision(connection, decision),
    )
