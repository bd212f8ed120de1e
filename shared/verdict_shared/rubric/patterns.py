"""Compiles a rubric's patterns. Matching can be given a time limit; compiling cannot, so it is sized first."""

import re
from typing import TYPE_CHECKING

from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.limits import MAX_PATTERN_CHARS
from verdict_shared.rubric.pattern_size import unrolled_size

if TYPE_CHECKING:
    import regex

# g and u are accepted for patterns copied from JavaScript: every match is counted, and text is Unicode, anyway.
_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE, "g": 0, "u": 0}


class PatternError(InvalidInput):
    """A pattern that cannot be compiled, or not within the limit."""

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
    except Exception as error:  # beside its own error, the compiler lets ValueError, AttributeError and others out
        raise PatternError(
            f"not a valid pattern: {error!s:.200}; put a backslash before a symbol that is meant as text"
        ) from None
    finally:
        regex.purge()  # it remembers the text of even an uncached pattern, and a server sees them without end
