"""Compiles a rubric's patterns. Matching can be given a time limit; compiling cannot, so it is sized first."""

import re
from typing import TYPE_CHECKING

from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.limits import MAX_PATTERN_CHARS

if TYPE_CHECKING:
    import regex

# g and u are accepted for patterns copied from JavaScript: every match is counted, and text is Unicode, anyway.
_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE, "g": 0, "u": 0}

_SET = r"\[\^?\]?(?:\[:\^?[\w =:&.-]++\]|\\.|[^\]])*+\]"
_COMMENT_OR_FLAGS = r"\(\?#(?:\\.|[^)])*+\)|\(\?[\w-]*+\)"
_PIECE = re.compile(rf"\\.|{_SET}|{_COMMENT_OR_FLAGS}|\{{(?P<least>[0-9]++)(?:,[0-9]*+)?\}}|.", re.DOTALL)
_CHANGES_SYNTAX = re.compile(r"\(\?[\w-]*(?:x|V1)[\w-]*[):]")


class PatternError(InvalidInput):
    code = "invalid_pattern"


def compile_pattern(pattern: str, flags: str | None = None) -> "regex.Pattern[str]":
    import regex  # heavy, and most rubrics have no pattern

    if unknown := sorted(set(flags or "") - _FLAGS.keys()):
        raise PatternError(f"unknown flag {unknown[0]!r}; use the letters i, m, s and x")
    if unrolled_size(pattern, flags) > MAX_PATTERN_CHARS:
        raise PatternError(
            f"with its repeats written out, the pattern is over {MAX_PATTERN_CHARS:,} characters; repeat less"
        )
    try:
        return regex.compile(pattern, sum(_FLAGS[letter] for letter in set(flags or "")), cache_pattern=False)
    except RecursionError:
        raise PatternError("the pattern is nested too deeply; flatten it") from None
    except (regex.error, ValueError, KeyError, OverflowError) as error:
        raise PatternError(
            f"not a valid pattern: {error}; put a backslash before a symbol that is meant as text"
        ) from None


def unrolled_size(pattern: str, flags: str | None = None) -> int:
    """An upper bound on the pattern's length with required repeats written out, as the compiler does."""
    if len(pattern) > MAX_PATTERN_CHARS:
        return len(pattern)
    if "x" in (flags or "") or _CHANGES_SYNTAX.search(pattern):
        return _size_if_all_nested(pattern)
    # For each open group: its size so far, and the size of its last element, which a repeat multiplies.
    groups = [[0, 0]]
    for piece in _PIECE.finditer(pattern):
        text = piece[0]
        if text == "(":
            groups.append([0, 0])
        elif piece["least"] or text == "+":
            groups[-1][0] += groups[-1][1] * int((piece["least"] or "1").lstrip("0")[:9] or 0)
        elif not text.startswith("(?"):
            size = groups.pop()[0] if text == ")" and len(groups) > 1 else 1
            groups[-1] = [groups[-1][0] + size, size]
        if groups[-1][0] > MAX_PATTERN_CHARS:
            break
    return sum(size for size, _ in groups)


def _size_if_all_nested(pattern: str) -> int:
    """Comments can hide brackets and split numbers, so here every count multiplies everything."""
    size = len(pattern)
    for count in re.findall(r"\{((?:[0-9\s]++|#[^\n]*+)++)|\)(?:\s|#[^\n]*+)*+\+", pattern):
        size *= int(re.sub(r"#[^\n]*|\s", "", count).lstrip("0")[:9] or 1) + 1
        if size > MAX_PATTERN_CHARS:
            break
    return size
