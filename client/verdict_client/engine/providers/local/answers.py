"""What the local model knows of a question's answers, and the questions that it cannot answer from that."""

from collections.abc import Sequence
from typing import NamedTuple

from verdict_client.engine.providers.protocol import Option
from verdict_client.records import Fault

_NEEDED = {"noul": ("a yes/no question", "both answers"), "score": ("a score", "at least two levels")}


class KnownAnswer(NamedTuple):
    """`meaning` is the text that stands for the answer, and may be empty."""

    meaning: str
    examples: tuple[str, ...]


def known_answers(kind: str, options: Sequence[Option]) -> tuple[KnownAnswer, ...] | Fault:
    """Only an option has a meaning. What yes and no, or two levels, are said to mean is about the same topic."""
    if kind in _NEEDED:
        if sum(bool(option.examples) for option in options) >= 2:
            return tuple(KnownAnswer("", option.examples) for option in options)
        question, answers = _NEEDED[kind]
        return Fault(
            code="needs_examples",
            message=f"for {question}, the local model needs examples of {answers}; "
            "add them to a rubric with `verdict rubric examples`, or use another model",
        )
    known = tuple(KnownAnswer(_meaning(option), option.examples) for option in options)
    for option, answer in zip(options, known, strict=True):
        if not (answer.meaning or answer.examples):
            return Fault(
                code="undescribed_answer",
                message=f"the local model compares the inputs with what each answer means, and {option.id!r} has no "
                "description; describe it in `choices`, give it `examples`, or use another provider",
            )
    return known


def _meaning(option: Option) -> str:
    """Nearness to a bare `3` would only be noise."""
    name = option.id.replace("_", " ") if any(map(str.isalpha, option.id)) else ""
    return (option.description or "").strip() or name
