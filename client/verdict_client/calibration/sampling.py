"""Builds the sample to calibrate from records that arrive newest first.

Invariants:
- A subject has at most one rating in each judge slot: the newest that is still valid.
- A slot's ratings all come from one model: the one that answered there last.
- Memory holds a few numbers for each rating of at most `limit` subjects, as many audits and as many labelled
  cases, and no record.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from verdict_client.calibration.pairing import (
    FoundLabels,
    HumanAnswers,
    HumanVote,
    ModelAnswer,
    Pair,
    QuestionKey,
    VersionReader,
    human_answers_by_question,
    pair_rating,
    questions_by_key,
)
from verdict_client.calibration.records import Metric
from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.scoring.ratings import rate
from verdict_client.engine.slots import JudgeSlot
from verdict_client.records import Answer, Answers, Label
from verdict_shared.rubric.judges import DecisionJudge


class Observation(NamedTuple):
    """One decision rating. `subject` is the subject's number within the sample."""

    subject: int
    confidence: float
    top_probability: float
    pair: Pair | None


@dataclass(frozen=True)
class JudgeSample:
    """The ratings in one judge slot, which all come from `model`."""

    question_key: QuestionKey
    slot: JudgeSlot
    min_confidence: float | None
    model: str | None
    observations: list[Observation]


@dataclass(frozen=True)
class PeopleSample:
    """People's answers to one question: for each subject, the answer by rater."""

    question_key: QuestionKey
    metric: Metric
    answers: list[dict[str, Label]]


@dataclass(frozen=True)
class Sample:
    judges: list[JudgeSample]
    people: list[PeopleSample]
    subjects: int
    versions: list[str]


class SubjectRecord(NamedTuple):
    """One stored judgement of a subject. Only a run's case `may_recur`. `human_votes` is read lazily."""

    reader: VersionReader
    answers: Answers
    human_votes: Iterable[HumanVote]
    may_recur: bool = False


class _ModelRating(NamedTuple):
    """An observation before its label has been looked up. `key` is its subject's."""

    key: str
    answer: ModelAnswer
    confidence: float
    top_probability: float
    human: HumanAnswers | None


@dataclass(slots=True)
class _Subject:
    """`unread` are the slots that no record read so far has. `other_models` names the left-out model by slot."""

    key: str
    number: int
    may_recur: bool
    unread: frozenset[str]
    rated: set[str] = field(default_factory=set)
    other_models: dict[str, str] = field(default_factory=dict)


class Sampler:
    """Collects the sample. `is_cut_off` is set once the limit has excluded a subject."""

    def __init__(self, plan: JudgingPlan, limit: int) -> None:
        self.is_cut_off = False
        self.limit = limit
        self.examples: set[str] = set()  # the subjects with a rating that is left out because they are one
        self._questions = questions_by_key(plan)
        self._slots = {
            slot.key: (question_key, slot)
            for question_key, question in self._questions.items()
            for slot in question.every_slot()
            if isinstance(slot.judge, DecisionJudge)
        }
        self._subjects: dict[str, _Subject] = {}
        self._unread: Counter[str] = Counter()
        self._models: dict[str, str] = {}
        self._ratings: defaultdict[str, list[_ModelRating]] = defaultdict(list)
        self._people: defaultdict[QuestionKey, list[dict[str, Label]]] = defaultdict(list)
        self._versions: dict[str, None] = {}

    def has_use_for(self, reader: VersionReader) -> bool:
        """Whether to read a run. Past the limit, only one that asked a question which the newer ones did not."""
        return not self.is_cut_off or any(self._unread[slot] for slot in reader.slots)

    def add(self, key: str, record: SubjectRecord) -> None:
        """Adds a record. Records with the same `key` are of the same subject."""
        if subject := self._subjects.get(key):
            self._add_older_record(subject, record)
        elif not self.is_cut_off:
            self._add_subject(key, record)

    def add_past_limit(self, key: str, record: SubjectRecord) -> None:
        """For a rated audit or a labelled case. Neither was picked for its answer, so the sample stays fair."""
        if subject := self._subjects.get(key):
            self._add_older_record(subject, record)
        else:
            self._add_subject(key, record, past_limit=True)

    def rated_cases(self) -> dict[str, set[str]]:
        """The digests of the cases that have a rating, for each criterion. A check has no labels."""
        digests = defaultdict[str, set[str]](set)
        for key, (asked, _) in self._slots.items():
            if asked.kind == "criterion":
                digests[asked.id].update(each.key for each in self._ratings[key] if self._subjects[each.key].may_recur)
        return digests

    def sample(self, labels: FoundLabels) -> Sample:
        judges = [
            JudgeSample(asked, slot, slot.judge.min_confidence, self._models.get(key), self._observations(key, labels))
            for key, (asked, slot) in self._slots.items()
            if isinstance(slot.judge, DecisionJudge)
        ]
        people = [
            PeopleSample(key, "nominal" if question.kind == "choice" else "interval", self._people[key])
            for key, question in self._questions.items()
            if key in self._people
        ]
        return Sample(judges, people, len(self._subjects), list(self._versions))

    def ratings_by_other_models(self) -> dict[str, int]:
        """How many ratings were left out, by the other model that gave them."""
        return dict(Counter(model for subject in self._subjects.values() for model in subject.other_models.values()))

    def _observations(self, slot: str, labels: FoundLabels) -> list[Observation]:
        question_key, _ = self._slots[slot]
        question, labels = self._questions[question_key], labels if question_key.kind == "criterion" else {}
        return [
            Observation(
                self._subjects[each.key].number,
                each.confidence,
                each.top_probability,
                pair_rating(question, each.answer, each.human, labels.get((each.key, question_key.id), ())),
            )
            for each in self._ratings[slot]
        ]

    def _add_subject(self, key: str, record: SubjectRecord, *, past_limit: bool = False) -> None:
        if record.reader.example_slots(record.answers):
            self.examples.add(key)
        decisions, human = record.reader.decisions(record.answers), human_answers_by_question(record.human_votes)
        if not (decisions or human):  # so that a run which failed does not hide the one before it
            return
        if len(self._subjects) == self.limit and not past_limit:
            self.is_cut_off = True
            return
        unread = frozenset(self._slots.keys() - record.reader.slots if record.may_recur else ())
        self._subjects[key] = subject = _Subject(key, len(self._subjects), record.may_recur, unread)
        self._unread.update(unread)
        for question_key, each in human.items():
            if each.source == "inbox":
                self._people[question_key].append(each.by_rater)
        if human:
            self._versions[record.reader.version_id] = None
        self._add_ratings(subject, record, decisions, human)

    def _add_older_record(self, subject: _Subject, record: SubjectRecord) -> None:
        self._unread.subtract(subject.unread & record.reader.slots)
        subject.unread -= record.reader.slots
        decisions = record.reader.decisions(record.answers)
        if missing := {key: answer for key, answer in decisions.items() if key not in subject.rated}:
            self._add_ratings(subject, record, missing, human_answers_by_question(record.human_votes))

    def _add_ratings(
        self,
        subject: _Subject,
        record: SubjectRecord,
        decisions: dict[str, Answer],
        human: dict[QuestionKey, HumanAnswers],
    ) -> None:
        for key, answer in decisions.items():
            if answer.model and self._models.setdefault(key, model := answer.model.answered) != model:
                subject.other_models.setdefault(key, model)
                continue
            subject.other_models.pop(key, None)
            subject.rated.add(key)
            self._versions[record.reader.version_id] = None
            question_key, slot = self._slots[key]
            # Rate again: a binary answer and its confidence depend on this version's threshold.
            (rating,) = rate(self._questions[question_key], slot, Answers(by_seat={key: answer}))
            top_probability = max((rating.probabilities or {}).values())
            answered, confidence = ModelAnswer(rating.score, rating.choice), rating.confidence or 0
            found = _ModelRating(subject.key, answered, confidence, top_probability, human.get(question_key))
            self._ratings[key].append(found)
