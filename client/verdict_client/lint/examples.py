"""Lint rules on the examples of criteria and checks."""

from collections.abc import Iterator

from verdict_client.lint.answer_options import is_catch_all
from verdict_client.lint.findings import Violation
from verdict_shared.rubric.examples import ExampleOwner, comparable, example_owners, is_taught
from verdict_shared.rubric.scales import BinaryScale
from verdict_shared.rubric.schema import Rubric
from verdict_shared.sensitive import sensitive_kinds

_MAX_NAMED = 5


def example_violations(rubric: Rubric) -> Iterator[Violation]:
    for owner in example_owners(rubric):
        if not owner.criterion.examples:
            continue
        if is_taught(rubric, owner):
            yield from _answers_without_examples(owner)
        else:
            message = "only benchmarks judge this question, and they read no examples"
            yield Violation("unused-examples", (*owner.path, "examples"), message, "remove them, or use a model")
        yield from _in_texts(owner)


def _answers_without_examples(owner: ExampleOwner) -> Iterator[Violation]:
    """A score's levels are in order, so those between two with examples need none."""
    counts, choices = owner.counts(), owner.criterion.choices or ()
    if len(counts) > 1 and not (choices or isinstance(owner.scale, BinaryScale)):
        return
    # A catch-all is for whatever is like no example.
    exempt = {choice.id for choice in choices if is_catch_all(choice)}
    if bare := [answer for answer in owner.answers if not counts[answer] and answer not in exempt]:
        named = ", ".join(repr(owner.name_of(answer)[:100]) for answer in bare[:_MAX_NAMED])
        more = f" or {len(bare) - _MAX_NAMED:,} more" * (len(bare) > _MAX_NAMED)
        yield Violation(
            "answer-without-examples",
            (*owner.path, "examples"),
            f"there is no example of {named}{more}, so a model may favour the answers that have some",
            "add some, with `verdict rubric examples`",
        )


def _in_texts(owner: ExampleOwner) -> Iterator[Violation]:
    path, answers = (*owner.path, "examples"), dict[str, str]()
    for answer, texts in owner.criterion.examples.items():
        for text in texts:
            if (other := answers.setdefault(comparable(text), answer)) != answer:
                message = f"but for letter case or spacing, this is also an example of {other[:100]!r}"
                yield Violation("conflicting-examples", path, message, "keep it under one answer", example=text)
            for kind in sensitive_kinds(text):
                message = f"this example has what looks like {kind}, and the server will hold it"
                yield Violation("private-example", path, message, "remove that part", example=text)
