"""What changed in a question's examples, as counts. Thousands may change at once."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from verdict_shared.formatting import counted, excerpt
from verdict_shared.rubric.schema import Examples

# With more answers than this, one sentence covers them all.
_MAX_TOLD_SINGLY = 10
_NAMED_OF_MANY = 3
_MAX_NAME_CHARS = 100

# The answer that a text had, and the one that it has.
_Move = tuple[str | None, str | None]


class ExampleChange(NamedTuple):
    """A sentence such as "12 examples added to card_arrival", and the texts that it counts, by answer."""

    sentence: str
    texts: Examples


def compare_examples(old: Examples, new: Examples) -> Iterator[ExampleChange]:
    """Both are in their frozen form."""
    before, after = ({text: answer for answer, texts in side.items() for text in texts} for side in (old, new))
    moves: defaultdict[_Move, list[str]] = defaultdict(list)
    for text in before | after:
        if (move := (before.get(text), after.get(text)))[0] != move[1]:
            moves[move].append(text)
    added = {now: tuple(texts) for (was, now), texts in moves.items() if now and not was}
    removed = {was: tuple(texts) for (was, now), texts in moves.items() if was and not now}
    moved = {f"{was} to {now}": tuple(texts) for (was, now), texts in moves.items() if was and now}
    yield from _tell(added, "added to", "added to")
    yield from _tell(removed, "removed from", "removed from")
    yield from _tell(moved, "moved from", "moved between", "pairs of answers")


def _tell(texts: Examples, verb: str, verb_for_many: str, plural: str = "answers") -> Iterator[ExampleChange]:
    if len(texts) <= _MAX_TOLD_SINGLY:
        for name, own in texts.items():
            yield ExampleChange(
                f"{counted(len(own), 'example')} {verb} {excerpt(name, 2 * _MAX_NAME_CHARS)}", {name: own}
            )
        return
    largest = sorted(texts, key=lambda name: -len(texts[name]))[:_NAMED_OF_MANY]
    some = ", ".join(f"{excerpt(name, _MAX_NAME_CHARS)} ({len(texts[name]):,})" for name in largest)
    total = counted(sum(map(len, texts.values())), "example")
    yield ExampleChange(f"{total} {verb_for_many} {len(texts):,} {plural}, such as {some}", texts)
