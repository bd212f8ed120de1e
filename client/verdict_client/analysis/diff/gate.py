"""`--fail-on`."""

from collections.abc import Sequence

from verdict_client.analysis.diff.records import CHANGES, NEAR_FLIP, WORSE, Diff
from verdict_shared.documents.report import suggest
from verdict_shared.errors import InvalidInput

CONDITIONS = (*CHANGES, NEAR_FLIP, WORSE)

_HELD_TO_A_LABEL = ("regressed", "fixed", "kept_miss", "kept_match")


def read_conditions(lists: Sequence[str]) -> list[str]:
    """Each is a comma list. An empty one is refused, since an unset variable would otherwise switch a gate off."""
    words = [word.strip().lower().replace("-", "_") for text in lists for word in text.split(",")]
    if unknown := [word for word in words if word not in CONDITIONS]:
        raise InvalidInput(f"--fail-on does not take {unknown[0][:40]!r}; {suggest(unknown[0], CONDITIONS)}")
    return list(dict.fromkeys(words))


def failures(diff: Diff, conditions: Sequence[str]) -> list[str]:
    """Why the diff fails, if it does. An error in the head could hide anything, so it fails every condition."""
    found = []
    for condition in conditions:
        if condition == WORSE:
            found += [f"the head is worse (p = {diff.p_value:.2g})"] if diff.conclusion == WORSE else []
            continue
        counts = {noun: tally[condition] for noun, tally in diff.tallies.items()}
        if parts := [f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count]:
            found.append(f"{condition}: {' and '.join(parts)}")
    if conditions and diff.head.errors:
        found.append(f"the head has errors in {diff.head.errors:,} of {diff.head.cases:,} cases")
    is_blind = diff.unchecked and not any(each[name] for each in diff.tallies.values() for name in _HELD_TO_A_LABEL)
    if is_blind and {"regressed", WORSE} & set(conditions):
        found.append("no labelled answer could be compared, so a regression would not show")
    return found
