"""Leaves out of a case's labels those that the rubric was taught: the case is one of its examples.

Cases pass through here when they are scored, so every count of agreement sees only the labels that remain.
"""

from collections.abc import Collection

from msgspec.structs import asdict, replace

from verdict_client.records import JudgedCase, Labels
from verdict_shared.formatting import counted


class ExampleCase(JudgedCase, frozen=True, kw_only=True):
    """A case whose `labels` are only some of `all_labels`. It is never stored."""

    all_labels: Labels


def all_labels(case: JudgedCase) -> Labels:
    return case.all_labels if isinstance(case, ExampleCase) else case.labels


def labels_without(labels: Labels, example_of: Collection[str]) -> Labels:
    """The verdict goes too, since it may rest on any question."""
    if not example_of:
        return labels
    expected = {name: label for name, label in labels.expected.items() if name not in example_of}
    return replace(labels, expected=expected, passed=None)


def without_taught_labels(case: JudgedCase, example_of: Collection[str]) -> JudgedCase:
    if (labels := labels_without(case.labels, example_of)) is case.labels or labels == case.labels:
        return case
    whole = case if isinstance(case, ExampleCase) else ExampleCase(**asdict(case), all_labels=case.labels)
    return replace(whole, labels=labels)


def examples_line(count: int) -> str:
    which = "is also an example" if count == 1 else "are also examples"
    return f"{counted(count, 'case')} {which} in the rubric, and so left out of agreement."
