"""Runs a rubric's patterns under a time limit."""

import itertools
import time
from typing import TYPE_CHECKING

from verdict_shared.errors import InvalidInput

if TYPE_CHECKING:
    import regex

PATTERN_SECONDS = 1.0
# For all the patterns of one evaluation, or 500 runaway criteria would cost 500 seconds.
EVALUATION_SECONDS = 3.0


class Runaway(InvalidInput):
    """A pattern or schema that ran past its time limit."""

    code = "runaway"


class Matcher:
    """Matches patterns for one evaluation, for as long as its time lasts."""

    def __init__(self, seconds: float = EVALUATION_SECONDS) -> None:
        self._seconds_left = seconds

    def count(self, pattern: "regex.Pattern[str]", text: str, *, at_most: int) -> int:
        if self._seconds_left <= 0:
            raise Runaway("the rubric's other patterns used up the time limit for one evaluation")
        # Processor time, so that a busy machine does not fail a sound pattern.
        started = time.thread_time()
        try:
            return sum(1 for _ in itertools.islice(pattern.finditer(text, timeout=PATTERN_SECONDS), at_most))
        except (TimeoutError, MemoryError):
            raise Runaway(
                f"the pattern {pattern.pattern[:100]!r} ran past its time limit of {PATTERN_SECONDS:g} s; "
                "rewrite it without nested or overlapping repeats"
            ) from None
        finally:
            self._seconds_left -= time.thread_time() - started
