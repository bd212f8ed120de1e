"""Counts the answers that differ between the runs of a `--repeat`.

Cases with equal inputs count once. An error is no answer, so it is left out. A call for a person is an answer, since
a service sees the difference.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import asdict

from verdict_client.records import Evaluation, JudgedCase, Run
from verdict_client.records.flips import FlippedAnswer, FlippedCase, FlipRate, FlipRates, Flips, QuestionKind
from verdict_client.runs.labels import CriterionLevels, ScoredCase, chosen_answer, verdict_word
from verdict_client.runs.results import load_scored_cases
from verdict_client.store import versions
from verdict_client.store.database import Store
from verdict_shared.rubric.schema import Rubric

_TO_A_PERSON = "(to a person)"
_NO_ANSWER = "(no answer)"


class QuestionKey(NamedTuple):
    kind: QuestionKind
    id: str | None = None


VERDICT_KEY, OUTCOME_KEY = QuestionKey("verdict"), QuestionKey("outcome")


class AnswerReader:
    """Puts each of an evaluation's answers in a word. Two answers differ when their words do."""

    def __init__(self, rubric: Rubric) -> None:
        self._levels = CriterionLevels(rubric)
        self._has_verdict, self._has_outcomes = rubric.can_pass_or_fail, bool(rubric.outcomes)

    def read(self, evaluation: Evaluation) -> Iterator[tuple[QuestionKey, str]]:
        for check in evaluation.checks:
            if not check.error and (check.passed is not None or evaluation.waiting):
                word = _TO_A_PERSON if check.passed is None else verdict_word(check.passed)
                yield QuestionKey("check", check.id), word
        for result in evaluation.criteria:
            if (answer := chosen_answer(result)) is not None:
                yield QuestionKey("criterion", result.id), self._levels.option(result.id, answer)
            elif result.status == "pending":
                yield QuestionKey("criterion", result.id), _TO_A_PERSON
        if evaluation.error:
            return
        if self._has_verdict:
            passed, is_open = evaluation.aggregate.passed, evaluation.waiting or evaluation.needs_review
            undecided = _TO_A_PERSON if is_open else _NO_ANSWER
            yield VERDICT_KEY, undecided if evaluation.waiting or passed is None else verdict_word(passed)
        if self._has_outcomes:
            yield OUTCOME_KEY, evaluation.outcome or (_TO_A_PERSON if evaluation.waiting else _NO_ANSWER)


class FlipCounter:
    """Keeps in memory only which cases it has seen, and the answers of those that flip."""

    def __init__(self, rubric: Rubric) -> None:
        self.errors = 0
        self.first_error: str | None = None
        self.flipped: dict[str, FlippedCase] = {}
        self._reader = AnswerReader(rubric)
        self._seen: set[int] = set()
        # By question, how many cases have each chance of a flip.
        self._chances = defaultdict[QuestionKey, Counter[float]](Counter)

    def add(self, case: JudgedCase, evaluations: Sequence[Evaluation]) -> None:
        if self.has_seen(case.digest):
            return
        self._seen.add(int(case.digest, 16))
        if error := next((each.error for each in evaluations if each.error), None):
            self.errors += 1
            self.first_error = self.first_error or error
        given = defaultdict[QuestionKey, Counter[str]](Counter)
        for question, word in itertools.chain.from_iterable(map(self._reader.read, evaluations)):
            given[question][word] += 1
        flips = []
        for question, answers in given.items():
            if answers.total() > 1:
                self._chances[question][flip_chance(answers)] += 1
            if len(answers) > 1:
                flips.append(FlippedAnswer(kind=question.kind, id=question.id, answers=dict(answers.most_common())))
        if flips:
            self.flipped[case.digest] = FlippedCase(case=case.id, digest=case.digest, flips=tuple(flips))

    def has_seen(self, digest: str) -> bool:
        return int(digest, 16) in self._seen

    def chances_of(self, digest: str) -> dict[QuestionKey, float]:
        """A case's chance of a flip, for each question on which it flipped."""
        flips = self.flipped[digest].flips if digest in self.flipped else ()
        return {QuestionKey(each.kind, each.id): flip_chance(Counter(each.answers)) for each in flips}

    def least_stable_first(self) -> tuple[FlippedCase, ...]:
        return tuple(sorted(self.flipped.values(), key=lambda each: -math.fsum(self.chances_of(each.digest).values())))

    def rates(self) -> dict[QuestionKey, FlipRate]:
        return {
            question: FlipRate(
                flip_rate=math.fsum(chance * cases for chance, cases in chances.items()) / chances.total(),
                flipped=chances.total() - chances[0],
                cases=chances.total(),
            )
            for question, chances in self._chances.items()
        }


def flip_chance(answers: Counter[str]) -> float:
    """The share of the pairs of these answers that differ."""
    pairs = math.comb(answers.total(), 2)
    return (pairs - sum(math.comb(count, 2) for count in answers.values())) / pairs


def load_side_by_side(store: Store, runs: Sequence[Run]) -> Iterator[tuple[ScoredCase, ...]]:
    """Each case as every one of these runs judged it. They are over the same inputs, in the same order."""
    return zip(*(load_scored_cases(store, run) for run in runs), strict=True)


def count_flips(store: Store, runs: Sequence[Run]) -> FlipCounter:
    counter = FlipCounter(versions.require(store, runs[0].version_id).rubric)
    for judged in load_side_by_side(store, runs):
        counter.add(judged[0][0], [evaluation for _, evaluation in judged])
    return counter


def report_flips(counter: FlipCounter, runs: Sequence[Run]) -> Flips:
    return Flips(**asdict(report_rates(counter, runs)), cases=counter.least_stable_first())


def report_rates(counter: FlipCounter, runs: Sequence[Run]) -> FlipRates:
    rates = counter.rates()
    tallies = [(run, run.verdicts, run.outcomes) for run in runs]
    labels = [(sum(each.agreed for each in tally), sum(each.labelled for each in tally)) for tally in tallies]
    return FlipRates(
        run_ids=tuple(run.run_id for run in runs),
        checks={str(key.id): rate for key, rate in rates.items() if key.kind == "check"},
        criteria={str(key.id): rate for key, rate in rates.items() if key.kind == "criterion"},
        verdicts=rates.get(VERDICT_KEY),
        outcomes=rates.get(OUTCOME_KEY),
        agreement=tuple(agreed / labelled for agreed, labelled in labels if labelled),
        errors=counter.errors,
        first_error=counter.first_error,
    )
