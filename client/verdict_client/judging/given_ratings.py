"""What raters said about a stored evaluation, by question, and the label that their ratings come to.

A rating is stored in one of two ways. One that the evaluation waited for is a vote among its answers, and is part of
its result. Any other is a label beside them, and changes nothing. Here the two are read alike.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.questions import Question
from verdict_client.records import Label, LabelSource, Sampling, StoredEvaluation, Vote, valid_votes
from verdict_shared.rubric.levels import nearest_level
from verdict_shared.rubric.outcomes import OUTCOME

# From the most trusted to the least.
_SOURCES: tuple[LabelSource, ...] = ("human", "external", "ai_reviewed", "ai_unreviewed", "unknown")


class GivenRating(NamedTuple):
    """`question` is a key of `questions_by_name`, and `sampling` says how the rater came to be asked."""

    question: str
    vote: Vote
    sampling: Sampling


class AgreedLabel(NamedTuple):
    label: Label
    source: LabelSource


def questions_by_name(plan: JudgingPlan) -> dict[str, Question]:
    """Every question that can be rated, by its id. A check that shares its id with another question is `check:ID`."""
    others = plan.questions | ({OUTCOME: plan.review} if plan.review else {})
    return {f"check:{name}" if name in others else name: check for name, check in plan.checks.items()} | others


def given_ratings(plan: JudgingPlan, stored: StoredEvaluation) -> list[GivenRating]:
    """Each rater's latest answer to each question, oldest first."""
    votes, found = valid_votes(stored), list[GivenRating]()
    for name, question in questions_by_name(plan).items():
        always_asked = {slot.key for top in question.slots for slot in top.walk(escalations=False)}
        for slot in question.every_slot():
            # Only some outcomes are sent to review, so a review is no fairer a sample than an escalation.
            sampling: Sampling = "always" if slot.key in always_asked and question is not plan.review else "escalated"
            found += [GivenRating(name, vote, sampling) for vote in votes.get(slot.key, ())]
        found += [GivenRating(name, vote, "chosen") for vote in stored.labels.get(name, ())]
    return latest_by_rater(each._replace(sampling="audited") if stored.audit else each for each in found)


def latest_by_rater(ratings: Iterable[GivenRating]) -> list[GivenRating]:
    in_order = sorted(ratings, key=lambda each: each.vote.at)
    latest = {(each.question, each.vote.rater.casefold()): each for each in in_order}
    return sorted(latest.values(), key=lambda each: each.vote.at)


def most_trusted(votes: Sequence[Vote]) -> list[Vote]:
    """The votes from the most trusted source among them, so that models never outvote a person."""
    best = min((vote.source for vote in votes), key=_SOURCES.index, default=None)
    return [vote for vote in votes if vote.source == best]


def least_trusted(sources: Iterable[LabelSource]) -> LabelSource:
    return max(sources, key=_SOURCES.index)


def level_of(question: Question, label: Label) -> Label:
    """The nearest level's value, or an option unchanged. Two answers agree when this is equal."""
    return label if isinstance(label, str) else nearest_level(question.levels, label).value


def agreed_label(question: Question, votes: Sequence[Vote]) -> AgreedLabel | None:
    """What more than half of the raters gave, or None. It is always an answer that one of them gave, never a mean."""
    if not (counted := most_trusted(votes)):
        return None
    [(level, count)] = Counter(level_of(question, vote.label) for vote in counted).most_common(1)
    if 2 * count <= len(counted):
        return None
    majority = sorted(vote.label for vote in counted if level_of(question, vote.label) == level)
    return AgreedLabel(majority[len(majority) // 2], counted[0].source)


def agreed_labels(plan: JudgingPlan, stored: StoredEvaluation) -> dict[str, AgreedLabel | None]:
    """For each question that was rated, its label, or None where the raters have no majority."""
    questions, votes = questions_by_name(plan), dict[str, list[Vote]]()
    for each in given_ratings(plan, stored):
        votes.setdefault(each.question, []).append(each.vote)
    return {name: agreed_label(questions[name], given) for name, given in votes.items()}
