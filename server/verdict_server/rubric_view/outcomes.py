"""Describes outcomes, and the rules that lead to them."""

from verdict_server.rubric_view.records import Entry, Fact
from verdict_shared.rubric.outcomes import (
    Outcome,
)
from verdict_shared.rubric.rule_text import Names, describe_condition
from verdict_shared.rubric.schema import Rubric

_TONES = {"pass": "Passes.", "flag": "Is flagged, and does not pass.", "fail": "Fails."}


def describe_outcomes(rubric: Rubric) -> Entry:
    note = "The rules give an outcome that passes only if all that Scoring asks for is met." * rubric.can_pass_or_fail
    return Entry("Outcomes", answers=list(map(_describe_outcome, rubric.outcomes)), answer_noun="outcome", note=note)


def _describe_outcome(outcome: Outcome) -> Fact:
    name = f"{outcome.label} ({outcome.key})" if outcome.label else outcome.key
    review = " It waits for a person to confirm or correct it." * outcome.review
    return Fact(name, _TONES[outcome.tone] + review, key=outcome.key)


def describe_rules(rubric: Rubric, names: Names) -> list[Fact]:
    """The key of each is the rule as written, which stays the same when only a name in it changes."""
    return [
        Fact(
            f"Rule {number}",
            f"{names.outcome(rule.then)}, if {' and '.join(describe_condition(each, names) for each in rule.when)}.",
            key=repr(rule),
        )
        for number, rule in enumerate(rubric.rules, start=1)
    ]


def describe_fallback(rubric: Rubric, names: Names) -> Entry:
    outcome = names.outcome(rubric.fallback) if rubric.fallback else "none, which does not pass"
    return Entry("Rules", facts=[Fact("Outcome when no rule applies", outcome, "value")] if rubric.outcomes else ())
