"""Keeps a case that is an example in either version out of the comparison with labels, and counts such cases."""

from verdict_client.diffs.records import CaseDiff
from verdict_client.runs.examples import ExampleCase, all_labels, labels_without, without_taught_labels
from verdict_client.runs.labels import CriterionLevels, ScoredCase
from verdict_shared.rubric.schema import Rubric


def without_examples(base: ScoredCase, head: ScoredCase) -> tuple[ScoredCase, ScoredCase]:
    """Each side also loses the labels that the other was taught. Otherwise copying a mistake would count as a fix."""
    if not (taught := {*base[0].answers.example_of, *head[0].answers.example_of}):
        return base, head
    return (without_taught_labels(base[0], taught), base[1]), (without_taught_labels(head[0], taught), head[1])


class ExampleCounter:
    """Counts distinct inputs: those with a label left out, and those of them that may hide a regression."""

    def __init__(self, base: Rubric) -> None:
        self._levels = CriterionLevels(base)
        self._examples: set[str] = set()
        self._hidden: set[str] = set()

    @property
    def examples(self) -> int:
        return len(self._examples)

    @property
    def hidden(self) -> int:
        """The base matched a label by itself, and the head has been given that case as an example."""
        return len(self._hidden)

    def add(self, base: ScoredCase | None, head: ScoredCase | None, change: CaseDiff) -> None:
        self._examples.update(side[0].digest for side in (base, head) if side and isinstance(side[0], ExampleCase))
        if base and isinstance(case := base[0], ExampleCase) and not any(each.loses_label for each in change.answers):
            untaught = labels_without(all_labels(case), case.answers.example_of)
            before, counted = (set(self._levels.compare(labels, base[1])) for labels in (untaught, case.labels))
            if any(each.agreed for each in before - counted):
                self._hidden.add(case.digest)
