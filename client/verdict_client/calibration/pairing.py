"""Reads decision answers and human votes from stored records, and compares a rating with people or a label."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from verdict_client.calibration.records import SAMPLES, PairSample, PairSource, QuestionKind
from verdict_client.engine.answer_reuse import AnswerReuse
from verdict_client.engine.examples import example_name
from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.questions import Question
from verdict_client.engine.scoring.ratings import ScaledAnswer, combine, place_on_scale, votes_at
from verdict_client.engine.slots import JudgeSlot
from verdict_client.judging.given_ratings import most_trusted, questions_by_name
from verdict_client.records import Answer, Answers, Label, LabelSource, Rating, StoredEvaluation, Vote
from verdict_shared.rubric.judges import DecisionJudge, HumanJudge
from verdict_shared.rubric.levels import nearest_level


class QuestionKey(NamedTuple):
    """Identifies a question. A criterion and a check may have the same id."""

    kind: QuestionKind
    id: str


class Pair(NamedTuple):
    """A model's rating compared with a reference: people's consensus, or a label.

    `difference` is the rating minus the reference, as a share of the scale; a choice without `values` has none.
    """

    agreed: bool
    difference: float | None
    source: PairSource
    sample: PairSample


class HumanVote(NamedTuple):
    """A rater's vote or label. `sample` says how they came to be asked."""

    question_key: QuestionKey
    vote: Vote
    sample: PairSample


class HumanAnswers(NamedTuple):
    """Each rater's answer to one question. `sample` is the fairest of the ways in which they came to be asked."""

    by_rater: dict[str, Label]
    source: PairSource
    sample: PairSample


class ModelAnswer(NamedTuple):
    score: float | None
    choice: str | None


class CaseLabel(NamedTuple):
    label: Label
    source: LabelSource


# Keyed by a case's digest and a criterion's id.
FoundLabels = dict[tuple[str, str], list[CaseLabel]]


class _HumanSlot(NamedTuple):
    """A judge slot that people vote in. `removed` means that the new version has no human judge there."""

    question_key: QuestionKey
    slot: JudgeSlot
    judge: HumanJudge
    escalated: bool
    removed: bool


def questions_by_key(plan: JudgingPlan) -> dict[QuestionKey, Question]:
    checks = {QuestionKey("check", name): question for name, question in plan.checks.items()}
    return checks | {QuestionKey("criterion", name): question for name, question in plan.questions.items()}


class VersionReader:
    """Reads answers recorded under the `old` version, keeping those that are still valid for the `new` one.

    `slots` are the new version's decision judges whose old answers can be reused. `criteria` are those worded the same
    in both versions, so that their labels still apply.
    """

    def __init__(self, old: JudgingPlan, new: JudgingPlan) -> None:
        self.version_id = old.version.id
        self._reuse = AnswerReuse(old, new)
        self.criteria = frozenset(
            name
            for name, question in new.questions.items()
            if name in old.questions and old.questions[name].wording == question.wording
        )
        self._human_slots = list(_human_slots(old, new))
        self._labelled_questions = dict(_unchanged_questions(old, new))
        decision_slots = {slot.key: Answer() for _, slot in new.every_slot() if isinstance(slot.judge, DecisionJudge)}
        self.slots = frozenset(self._reuse.reuse(Answers(by_seat=decision_slots)).by_seat)
        self._slots_by_name = {
            example_name(key.id, is_check=key.kind == "check"): self.slots & {slot.key for slot in each.every_slot()}
            for key, each in questions_by_key(new).items()
        }

    @property
    def has_human_judges(self) -> bool:
        return bool(self._human_slots)

    def decisions(self, answers: Answers) -> dict[str, Answer]:
        """The reusable decision answers, by slot. Errors have no probabilities and are left out.

        So is the answer to a question that has the subject among its examples.
        """
        usable = self.slots - self.example_slots(answers) if answers.example_of else self.slots
        return {slot: answer for slot, answer in answers.by_seat.items() if slot in usable and answer.probabilities}

    def example_slots(self, answers: Answers) -> set[str]:
        """Those of `slots` whose question has the subject among its examples."""
        return {slot for name in answers.example_of for slot in self._slots_by_name.get(name, ())}

    def human_votes(self, stored: StoredEvaluation, *, as_audit: bool = False) -> Iterator[HumanVote]:
        """`as_audit` puts them all in the random sample, including those that an escalation asked for."""
        labels = (
            HumanVote(key, vote, "chosen")
            for name, votes in stored.labels.items()
            if (key := self._labelled_questions.get(name))
            for vote in votes
        )
        for each in itertools.chain(self._slot_votes(stored.answers), labels):
            yield each._replace(sample="audited") if as_audit else each

    def _slot_votes(self, answers: Answers) -> Iterator[HumanVote]:
        if not answers.votes:
            return
        carried = self._reuse.reuse(answers)
        for human in self._human_slots:
            # A vote stays valid even if the new version no longer asks people.
            for vote in votes_at(human.slot, human.judge, answers if human.removed else carried):
                yield HumanVote(human.question_key, vote, "escalated" if human.escalated else "labelled")


def _unchanged_questions(old: JudgingPlan, new: JudgingPlan) -> Iterator[tuple[str, QuestionKey]]:
    """The questions that both versions word alike, by the name under which the old one stores their labels."""
    questions = questions_by_key(new)
    for name, before in questions_by_name(old).items():
        key = QuestionKey(
            "check" if old.checks.get(before.criterion.id) is before else "criterion", before.criterion.id
        )
        if key in questions and questions[key].wording == before.wording:
            yield name, key


def _human_slots(old: JudgingPlan, new: JudgingPlan) -> Iterator[_HumanSlot]:
    questions = questions_by_key(new)
    for key, before in questions_by_key(old).items():
        if key not in questions or questions[key].wording != before.wording:
            continue
        judges = {slot.key: slot.judge for slot in questions[key].every_slot() if isinstance(slot.judge, HumanJudge)}
        always_asked = {slot.key for top in before.slots for slot in top.walk(escalations=False)}
        for slot in before.every_slot():
            if isinstance(slot.judge, HumanJudge):
                judge = judges.get(slot.key, slot.judge)
                yield _HumanSlot(key, slot, judge, slot.key not in always_asked, removed=slot.key not in judges)


def human_answers_by_question(votes: Iterable[HumanVote]) -> dict[QuestionKey, HumanAnswers]:
    """Groups votes by question. A person who rated in several slots or versions counts once, with their last answer."""
    by_question: defaultdict[QuestionKey, list[HumanVote]] = defaultdict(list)
    for each in sorted(votes, key=lambda each: each.vote.at):
        by_question[each.question_key].append(each)
    return {question_key: _human_answers(group) for question_key, group in by_question.items()}


def _human_answers(in_order: Sequence[HumanVote]) -> HumanAnswers:
    counted = most_trusted(list({each.vote.rater.casefold(): each.vote for each in in_order}.values()))
    return HumanAnswers(
        by_rater={vote.rater.casefold(): vote.label for vote in counted},
        source="inbox" if counted[0].source == "human" else counted[0].source,
        sample=min((each.sample for each in in_order), key=SAMPLES.index),
    )


def pair_rating(
    question: Question, rating: ModelAnswer, human: HumanAnswers | None, labels: Collection[CaseLabel]
) -> Pair | None:
    """Compares a model's rating with people's consensus, or else with the case's labels.

    Cases with equal inputs may have different labels. The rating agrees only if it agrees with all of them.
    """
    if human and (human.source == "inbox" or not labels):  # a model's rating does not overrule a label
        consensus = combine(
            question, [place_on_scale(question, each) for each in human.by_rater.values()], question.rater
        )
        return _compare(question, rating, consensus, human.source, "labelled" if labels else human.sample)
    pairs = (_compare(question, rating, _place_label(question, label), source, "labelled") for label, source in labels)
    return min(pairs, key=lambda pair: pair.agreed, default=None)


def _place_label(question: Question, label: Label) -> ScaledAnswer:
    """Puts a label on the question's scale. Numbers stay as written, so that agreement matches `verdict check`."""
    return place_on_scale(question, label) if isinstance(label, str) else ScaledAnswer(label, None, label)


def _compare(
    question: Question, rating: ModelAnswer, expected: Rating | ScaledAnswer, source: PairSource, sample: PairSample
) -> Pair:
    agreed, difference = rating.choice == expected.choice, None
    if rating.score is not None and expected.score is not None:
        low, high = question.scale.bounds
        difference = (rating.score - expected.score) / (high - low)
        if question.kind != "choice":
            agreed = nearest_level(question.levels, rating.score) == nearest_level(question.levels, expected.score)
    return Pair(agreed, difference, source, sample)
