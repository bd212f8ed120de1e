"""Validates the `examples` of criteria and checks."""

from verdict_shared.documents.problems import ProblemReport
from verdict_shared.documents.sections import KeyPath
from verdict_shared.rubric.examples import ExampleAnswer, ExampleOwner, count_examples
from verdict_shared.rubric.labels import UnreadableLabel
from verdict_shared.rubric.limits import MAX_EXAMPLE_CHARS, MAX_EXAMPLES, MAX_TOTAL_EXAMPLES
from verdict_shared.rubric.schema import Rubric


def check_example_total(rubric: Rubric, report: ProblemReport) -> None:
    if (count := count_examples(rubric)) > MAX_TOTAL_EXAMPLES:
        limit = f"a rubric may have at most {MAX_TOTAL_EXAMPLES:,} examples"
        report.add(("criteria",), f"{limit}, and this has {count:,}; remove some")


def check_examples(owner: ExampleOwner, report: ProblemReport) -> None:
    """The owner's scale must be sound."""
    path, examples = (*owner.path, "examples"), owner.criterion.examples
    if (count := sum(map(len, examples.values()))) > MAX_EXAMPLES:
        report.add(path, f"a question may have at most {MAX_EXAMPLES:,} examples, and this has {count:,}; remove some")
        return
    if examples and all(report.readable((*owner.path, key)) for key in ("choices", "levels")):
        _check_answers(owner, path, report)
    first_places: dict[str, tuple[str, int]] = {}
    for key, texts in examples.items():
        for index, written in enumerate(texts):
            if not (text := written.strip()):
                report.add_unless_follow_on((*path, key, index), "an example must not be empty; write it or remove it")
            elif len(text) > MAX_EXAMPLE_CHARS:
                message = f"an example may have at most {MAX_EXAMPLE_CHARS:,} characters, and this has {len(text):,}"
                report.add((*path, key, index), f"{message}; shorten it")
            elif (first := first_places.setdefault(text, (key, index)))[0] != key:
                where = f"{first[0][:100]!r}, on line {report.lines[*path, *first]}"
                report.add((*path, key, index), f"this text is also an example of {where}; keep it under one answer")


def _check_answers(owner: ExampleOwner, path: KeyPath, report: ProblemReport) -> None:
    keys: dict[ExampleAnswer, str] = {}
    for key in owner.criterion.examples:
        try:
            answer = owner.read_answer(key)
        except UnreadableLabel as error:
            report.add((*path, key), f"not an answer to this question; {error.remedy}")
            continue
        if keys.setdefault(answer, key) != key:
            report.add((*path, key), f"is the same answer as {keys[answer][:100]!r}; join the two lists")
