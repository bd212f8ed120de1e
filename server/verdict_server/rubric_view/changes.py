"""Finds the facts that differ between the descriptions of two versions."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from verdict_server.rubric_view.records import Description, Entry, Fact
from verdict_shared.formatting import excerpt
from verdict_shared.rubric.example_changes import ExampleChange, compare_examples
from verdict_shared.text_diff import Span, find_edits, mark_middle, mark_words

_MAX_VALUE_CHARS = 60
# Finding each changed word takes time that grows with the square of the length.
_MAX_MARKED_CHARS = 10_000
_MAX_EXAMPLES_SHOWN = 40
_MAX_EXAMPLE_CHARS = 200


@dataclass(frozen=True, slots=True)
class Change:
    """A `sentence`, or a `fact` that was added or removed, or wording `before` and `after`.

    `within` has the labels of the facts around it. A sentence about `examples` has the first of them, with answers.
    """

    kind: Literal["sentence", "added", "removed", "reworded"]
    text: str = ""
    within: tuple[str, ...] = ()
    fact: Fact | None = None
    before: str = ""
    after: str = ""
    is_code: bool = False
    examples: Sequence[Fact] = ()
    examples_left: int = 0

    def marked(self) -> tuple[list[Span], list[Span]]:
        """Both wordings, with the changed words marked. It is slow, so it is left until a change is shown."""
        is_short = max(len(self.before), len(self.after)) <= _MAX_MARKED_CHARS
        return (is_short and mark_words(self.before, self.after)) or mark_middle(self.before, self.after)


@dataclass(frozen=True, slots=True)
class ChangedEntries:
    """Entries that change in the same way, or one that was added or removed whole."""

    kind: Literal["changed", "added", "removed"]
    entries: list[Entry]
    changes: Sequence[Change] = ()


def find_changes(old: Description, new: Description) -> list[ChangedEntries]:
    """What decides the verdict comes first, and what changes no result comes last."""
    rules = [*_rule_changes(old.rules, new.rules), *_entry_changes(old.fallback, new.fallback)]
    found = [
        _changed(old.scoring, new.scoring),
        _changed(old.outcomes, new.outcomes),
        ChangedEntries("changed", [new.fallback], rules),
        *_list_changes(old.checks, new.checks, "The checks"),
        *_list_changes(old.questions, new.questions, "The questions"),
        *_list_changes(old.judges, new.judges, None),
        _changed(old.input, new.input),
        _changed(old.about, new.about),
    ]
    return [each for each in found if each.changes or each.kind != "changed"]


def _changed(old: Entry, new: Entry) -> ChangedEntries:
    return ChangedEntries("changed", [new], list(_entry_changes(old, new)))


def _list_changes(old: Sequence[Entry], new: Sequence[Entry], ordered_as: str | None) -> Iterator[ChangedEntries]:
    before, after = ({entry.key: entry for entry in entries} for entries in (old, new))
    yield from (ChangedEntries("added", [entry]) for key, entry in after.items() if key not in before)
    yield from (ChangedEntries("removed", [entry]) for key, entry in before.items() if key not in after)
    # A change to what questions inherit is told once.
    alike: dict[str, ChangedEntries] = {}
    for key, entry in after.items():
        if key in before and (changes := list(_entry_changes(before[key], entry))):
            alike.setdefault(repr(changes), ChangedEntries("changed", [], changes)).entries.append(entry)
    yield from alike.values()
    if ordered_as:
        titles = {key: entry.title for key, entry in after.items()}
        yield ChangedEntries("changed", [Entry(ordered_as)], list(_reordering("Order", before, titles)))


def _reordering(label: str, old_keys: Iterable[str], new_names: dict[str, str]) -> Iterator[Change]:
    before = dict.fromkeys(key for key in old_keys if key in new_names)
    after = [key for key in new_names if key in before]
    if list(before) != after:
        yield _reworded(label, *("\n".join(new_names[key] for key in keys) for keys in (before, after)))


def _entry_changes(old: Entry, new: Entry) -> Iterator[Change]:
    yield from _fact_changes(list(_as_facts(old)), list(_as_facts(new)))
    labels = {each.key or each.label: each.label for each in new.answers}
    yield from _reordering(f"Order of the {new.answer_noun}s", (each.key or each.label for each in old.answers), labels)
    yield from map(_changed_examples, compare_examples(old.examples, new.examples))


def _changed_examples(change: ExampleChange) -> Change:
    texts = [(answer, text) for answer, own in change.texts.items() for text in own]
    shown = [
        Fact(excerpt(answer, _MAX_EXAMPLE_CHARS), excerpt(text, _MAX_EXAMPLE_CHARS))
        for answer, text in texts[:_MAX_EXAMPLES_SHOWN]
    ]
    return Change("sentence", f"{change.sentence}.", examples=shown, examples_left=len(texts) - len(shown))


def _as_facts(entry: Entry) -> Iterator[Fact]:
    yield Fact("Wording", entry.title)
    if entry.description:
        yield Fact("Description", entry.description)
    for answer in entry.answers:
        text = ": ".join(filter(None, (answer.label, answer.text)))
        yield Fact(entry.answer_noun.capitalize(), text, key=f"answer {answer.key or answer.label}")
    yield from entry.facts


def _fact_changes(old: Sequence[Fact], new: Sequence[Fact], within: tuple[str, ...] = ()) -> Iterator[Change]:
    before, after = _by_key(old), _by_key(new)
    for key in after | before:
        if key in before and key in after:
            was, now = before[key], after[key]
            if was.text != now.text:
                yield replace(_changed_text(was, now), within=within)
            yield from _fact_changes(was.details, now.details, (*within, now.label))
        elif (fact := after.get(key) or before[key]).tag != "":
            yield Change("added" if key in after else "removed", within=within, fact=replace(fact, tag=None))


def _by_key(facts: Sequence[Fact]) -> dict[tuple[str, int], Fact]:
    """Facts with one key, such as two gates on a question, are matched in order."""
    seen, keyed = Counter[str](), {}
    for fact in facts:
        seen[key := fact.key or fact.label] += 1
        keyed[key, seen[key]] = fact
    return keyed


def _changed_text(old: Fact, new: Fact) -> Change:
    if new.style == "value" and max(len(old.text), len(new.text)) <= _MAX_VALUE_CHARS:
        # Otherwise it would go "from 0 to 10 to 1 to 5".
        was, now = (f"“{each.text}”" if " to " in old.text + new.text else each.text for each in (old, new))
        return Change("sentence", f"The {new.label[0].lower()}{new.label[1:]} goes from {was} to {now}.")
    return replace(_reworded(new.label, old.text, new.text), is_code=new.style == "code")


def _reworded(label: str, old: str, new: str) -> Change:
    return Change("reworded", label, before=old, after=new)


def _rule_changes(old: Sequence[Fact], new: Sequence[Fact]) -> Iterator[Change]:
    """Rules have no names, and their order matters, so they are matched as the lines of two texts are."""
    for edit in find_edits([rule.key for rule in old], [rule.key for rule in new]):
        if len(edit.old) == len(edit.new):
            pairs = zip(edit.old, edit.new, strict=True)
            yield from (_reworded(new[now].label, old[was].text, new[now].text) for was, now in pairs)
        else:
            yield from (Change("removed", fact=old[at]) for at in edit.old)
            yield from (Change("added", fact=new[at]) for at in edit.new)
