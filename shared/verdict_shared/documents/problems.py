"""Collects a document's problems, so that all of them are reported at once."""

import difflib
import heapq
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NoReturn

from verdict_shared.documents.sections import KeyPath, show_path
from verdict_shared.errors import InvalidInput, Problem

MAX_PROBLEMS = 200
_MAX_REPEATS_LISTED = 10
_MAX_CANDIDATES = 2_500


@dataclass
class _Repeats:
    """The later occurrences of the problem at `index`. `lines` has only the first of them."""

    index: int
    count: int = 0
    lines: list[int] = field(default_factory=list)


class ProblemReport:
    """The problems of one document. `kind` is what it should be, such as "rubric"."""

    def __init__(self, kind: str, file: str | None = None, *, raises: type[InvalidInput] = InvalidInput) -> None:
        self._raises = raises
        self.lines: dict[KeyPath, int] = {}
        self.written: set[KeyPath] = set()  # the sections' keys that were given a value
        self._kind = kind
        self.file = file
        self._problems: list[Problem] = []
        self._unreadable: list[KeyPath] = []
        self._repeats: dict[tuple[KeyPath, str], _Repeats] = {}

    def add(self, path: KeyPath, message: str, *, line: int | None = None) -> None:
        # Messages quote the document, which must not be able to break their line or drive the terminal.
        message = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in message)
        self._problems.append(Problem(message, self.file, line or self._line_of(path), show_path(path) or None))
        if len(self._problems) >= MAX_PROBLEMS:
            raise self._error(f" (the first {MAX_PROBLEMS} problems)")

    def add_repeatable(self, path: KeyPath, message: str, *, line: int) -> None:
        """Report a problem that many lines may share. It counts once towards the limit."""
        if repeats := self._repeats.get((path, message)):
            repeats.count += 1
            if len(repeats.lines) < _MAX_REPEATS_LISTED:
                repeats.lines.append(line)
        else:
            self._repeats[path, message] = _Repeats(len(self._problems))
            self.add(path, message, line=line)

    def add_unreadable(self, path: KeyPath, message: str) -> None:
        """Report a value that a placeholder now stands in for."""
        self._unreadable.append(path)
        self.add(path, message)

    def add_unless_follow_on(self, path: KeyPath, message: str) -> None:
        """Report a validation problem, unless an unreadable value at that path may have caused it."""
        if self.readable(path):
            self.add(path, message)

    def readable(self, path: KeyPath) -> bool:
        """Whether the value at `path` was read whole, with no placeholder in or around it."""
        return not any(path[: len(bad)] == bad[: len(path)] for bad in self._unreadable)

    def stop(self, message: str, *, line: int | None = None) -> NoReturn:
        """Report a problem that reading cannot get past."""
        self.add((), message, line=line)
        raise self._error()

    def raise_if_any(self) -> None:
        if self._problems:
            raise self._error()

    def _line_of(self, path: KeyPath) -> int | None:
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path)

    def _with_repeats(self) -> list[Problem]:
        """A few repeats are problems of their own. More are summed up in the first problem of each kind."""
        problems, repeated = list(self._problems), [each for each in self._repeats.values() if each.count]
        are_few = sum(each.count for each in repeated) <= _MAX_REPEATS_LISTED
        for each in repeated:
            first = problems[each.index]
            if are_few:
                problems += (Problem(first.message, first.file, line, first.path) for line in each.lines)
            else:
                lines = ", ".join(map(str, [first.line, *each.lines])) + ", ..." * (each.count > len(each.lines))
                message = f"{first.message} ({each.count + 1:,} times, on lines {lines})"
                problems[each.index] = Problem(message, first.file, first.line, first.path)
        return problems

    def _error(self, note: str = "") -> InvalidInput:
        return self._raises(
            f"{self.file or 'This'} is not a valid {self._kind}{note}:",
            code=f"invalid_{self._kind.replace(' ', '_')}",
            problems=sorted(self._with_repeats(), key=lambda problem: problem.line or 0),
        )


def suggest(word: str, known: Iterable[str]) -> str:
    """The remedy for a misspelt word: the nearest known one, else some of them."""
    # Everything is cut to size first, since a hostile document asks for a hint with each of its problems.
    options = [option[:100] for option in itertools.islice(known, _MAX_CANDIDATES) if option]
    word = word[:100].casefold()
    pairs = _letter_pairs(word)
    likely = heapq.nsmallest(8, options, key=lambda option: len(pairs ^ _letter_pairs(option.casefold())))
    by_folded = {option.casefold(): option for option in likely}
    if near := difflib.get_close_matches(word, by_folded, n=1):
        return f"did you mean {by_folded[near[0]]!r}?"
    shown = ", ".join(show_path((option,)) for option in options[:20])
    return f"use one of: {shown}{', ...' * (len(options) > 20)}" if options else "there are none"


def _letter_pairs(word: str) -> set[tuple[str, str]]:
    return set(itertools.pairwise(f" {word[:40]} "))
