"""Finds the questions of which a subject is itself an example. An answer to one says nothing about the judge."""

from collections.abc import Sequence

from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_shared.caching import cached_property
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.examples import comparable, example_owners
from verdict_shared.rubric.limits import MAX_EXAMPLE_CHARS
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.schema import Rubric

# Spacing is ignored, so a text that is somewhat longer than any example may still be one.
_MAX_COMPARED_CHARS = 10 * MAX_EXAMPLE_CHARS


def example_name(question_id: str, *, is_check: bool) -> str:
    """A question's name in `Answers.example_of`. A check may have the id of a criterion."""
    return f"check:{question_id}" if is_check else question_id


def text_as_example(inputs: JudgeInputs, names: Sequence[str]) -> str | None:
    """The text that a question with these `inputs` reads, or None if it reads an image or nothing."""
    try:
        return (inputs.select(names) if names else inputs).text.strip() or None
    except InvalidInput:
        return None


class ExampleIndex:
    """False for a rubric without examples."""

    def __init__(self, rubric: Rubric) -> None:
        self._owners = [owner for owner in example_owners(rubric) if owner.criterion.examples]
        self._also = (OUTCOME,) if rubric.outcomes else ()

    def __bool__(self) -> bool:
        return bool(self._owners)

    @cached_property
    def _texts(self) -> list[frozenset[str]]:
        return [
            frozenset(comparable(text) for texts in owner.criterion.examples.values() for text in texts)
            for owner in self._owners
        ]

    def questions_of(self, inputs: JudgeInputs) -> tuple[str, ...]:
        """Their names, and with any of them the outcome's, which may rest on it."""
        found, read = [], dict[tuple[str, ...], str | None]()
        for owner, examples in zip(self._owners, self._texts, strict=True):
            if (names := owner.criterion.inputs) not in read:
                text = text_as_example(inputs, names)
                read[names] = comparable(text) if text and len(text) <= _MAX_COMPARED_CHARS else None
            if read[names] in examples:
                found.append(example_name(owner.criterion.id, is_check=owner.is_check))
        return (*found, *self._also) if found else ()
