"""Which stored answers are still valid for another version of a rubric, or after a release changes the text rules."""

import msgspec

from verdict_client.engine.plan import JudgingPlan
from verdict_client.records import Answers

# Increase this whenever a benchmark that reads text may answer differently than before.
TEXT_RULES = 1


class AnswerReuse:
    """An old answer is valid wherever the same judge would be asked the same question.

    `changed` lists the new version's checks and criteria that must be asked again.
    """

    def __init__(self, old: JudgingPlan, new: JudgingPlan) -> None:
        before = {slot.key: (question, slot) for question, slot in old.every_slot()}
        same_context = _shared_context(old) == _shared_context(new)
        self._slots: set[str] = set()
        self._answer_keys: set[str] = set()
        for question, slot in new.every_slot():
            if same_context and slot.key in before:
                old_question, old_slot = before[slot.key]
                same_judge = (old_slot.identity, old_slot.instructions) == (slot.identity, slot.instructions)
                if same_judge and old_question.wording == question.wording:
                    self._slots.add(slot.key)
                    self._answer_keys.update(slot.answer_keys)
        # The escalation target is policy, so changing it does not change the question.
        self.changed = [
            question.criterion.id
            for question in new.every_question()
            if any(slot.key not in self._slots for top in question.slots for slot in top.walk(escalations=False))
        ]

    def reuse(self, answers: Answers) -> Answers:
        """The answers that are still valid. They carry no usage, since they were already paid for.

        `example_of` is left empty, since only the inputs can say it for the new version.
        """
        return Answers(
            by_seat={key: answer for key, answer in answers.by_seat.items() if key in self._answer_keys},
            votes={key: votes for key, votes in answers.votes.items() if key in self._slots},
            rejection=answers.rejection,
            fetched=answers.fetched,
            text_rules=answers.text_rules,
        )


def _shared_context(plan: JudgingPlan) -> tuple[object, ...]:
    """What every judge is shown, beside its question."""
    rubric = plan.version.rubric
    return rubric.language, [field.key for field in rubric.fields]


def outdated_keys(plan: JudgingPlan, answers: Answers) -> frozenset[str]:
    return frozenset() if answers.text_rules == TEXT_RULES else plan.text_rule_keys.intersection(answers.by_seat)


def without_outdated(plan: JudgingPlan, answers: Answers) -> Answers:
    """Drops the answers of text benchmarks that an earlier release stored. Models' and people's answers stay."""
    outdated = outdated_keys(plan, answers)
    by_seat = {key: answer for key, answer in answers.by_seat.items() if key not in outdated}
    return msgspec.structs.replace(answers, by_seat=by_seat, text_rules=TEXT_RULES)
