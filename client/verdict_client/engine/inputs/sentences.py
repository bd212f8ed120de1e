"""A text's sentences."""

import re
from collections.abc import Iterator
from itertools import accumulate, chain, pairwise

_LIST_NUMBER = re.compile(r"\s*(\d{1,3}\.)+\s+(?=\S)")
# sentencex takes quadratic time where no space follows a sentence, as in Chinese, so it sees only this many characters.
_WINDOW = 4_000


def sentences_of(text: str, language: str | None = None) -> Iterator[str]:
    """Trimmed, and in order, with nothing but space left out. A line break always ends one.

    `language` is a code such as `de` or `pt-BR`.
    """
    code = (language or "en").partition("-")[0].lower()
    for line in text.split("\n"):
        for start, end in pairwise(chain([0], _breaks_in(line, code), [len(line)])):
            if sentence := line[start:end].strip():
                yield sentence


def _breaks_in(line: str, language: str) -> Iterator[int]:
    import sentencex  # most rubrics never split a text

    start = found.end() if (found := _LIST_NUMBER.match(line)) else 0
    while True:
        parts = sentencex.segment(language, line[start : start + _WINDOW])
        # The last part may go on past the window, so its end is no break.
        breaks = [start + length for length in accumulate(map(len, parts[:-1]))]
        yield from breaks
        if start + _WINDOW >= len(line):
            return
        start = breaks[-1] if breaks else start + _WINDOW // 2
