"""Decides whether a diff fails its `--fail-on` conditions."""

from collections.abc import Sequence

from verdict_client.diffs.conclusion import MIN_CASES
from verdict_client.diffs.finding_text import describe_worse
from verdict_client.diffs.records import CHANGES, NEAR_FLIP, REGRESSED, WORSE, Diff
from verdict_shared.documents.problems import suggest
from verdict_shared.errors import InvalidInput
from verdict_shared.formatting import counted

CONDITIONS = (*CHANGES, NEAR_FLIP, WORSE)

_LABELLED_CHANGES = ("regressed", "fixed", "kept_miss", "kept_match")


def read_conditions(lists: Sequence[str]) -> list[str]:
    """Parses comma-separated lists. An empty one is refused, or an unset variable would switch the gate off."""
    words = [word.strip().lower().replace("-", "_") for text in lists for word in text.split(",")]
    if unknown := [word for word in words if word not in CONDITIONS]:
        raise InvalidInput(f"--fail-on does not take {unknown[0][:40]!r}; {suggest(unknown[0], CONDITIONS)}")
    return list(dict.fromkeys(words))


def failures(diff: Diff, conditions: Sequence[str]) -> list[str]:
    """The reasons why the diff fails, if any. An error in the head could hide anything, so it fails every condition."""
    found = [failure for condition in conditions if (failure := _failure(diff, condition))]
    if conditions and diff.head.errors:
        found.append(f"the head has errors in {diff.head.errors:,} of {diff.head.cases:,} cases")
    needs_labels = REGRESSED in conditions or (WORSE in conditions and not _scores_stand_in_for_labels(diff))
    if needs_labels and (reason := _why_regressions_would_not_show(diff)):
        found.append(reason)
    return found


def _failure(diff: Diff, condition: str) -> str | None:
    if condition == REGRESSED:
        return f"regressed: {counted(diff.regressions, 'case')}" if diff.regressions else None
    if condition == WORSE:
        return describe_worse(diff) if diff.conclusion == WORSE else None
    parts = [counted(counts[condition], noun) for noun, counts in diff.tallies.items() if counts[condition]]
    return f"{condition}: {' and '.join(parts)}" if parts else None


def _scores_stand_in_for_labels(diff: Diff) -> bool:
    """Whether there are no labels, and yet enough scores for a fall to have shown."""
    return not diff.labelled and diff.scores is not None and diff.scores.cases >= MIN_CASES


def _why_regressions_would_not_show(diff: Diff) -> str | None:
    if not diff.labelled:
        return "no case has a label, so a regression would not show. Label some, or fail on changed"
    if diff.hidden_by_errors:
        missed = counted(diff.hidden_by_errors, "label")
        return f"the head misses {missed} on which the base has an error, so a regression would not show"
    if diff.unchecked and not any(each[name] for each in diff.tallies.values() for name in _LABELLED_CHANGES):
        return "no labelled answer could be compared, so a regression would not show"
    return None
