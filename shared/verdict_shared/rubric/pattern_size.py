"""What a pattern costs to compile. The compiler writes required repeats out, so `(a{999}){999}` takes a gigabyte."""

import re

from verdict_shared.rubric.limits import MAX_PATTERN_CHARS

# Spans in which brackets and counts are mere text. One left open runs to the end, which keeps the scan linear.
_POSIX_CLASS = r"\[:\^?[A-Za-z0-9 &_.-]*+(?:[:=] *+[A-Za-z0-9 &_./-]++)?:\]"
_OPAQUE = rf"\\.|\[\^?\]?(?:{_POSIX_CLASS}|\\.|[^\]])*+\]?|\(\?#(?:\\.|[^)])*+\)?"
_LAYOUT = re.compile(rf"({_OPAQUE})|\s++|#[^\n]*+", re.DOTALL)
_PIECE = re.compile(rf"{_OPAQUE}|\(\?[\w-]*+\)|\{{(?P<least>[0-9]++)(?:,[0-9]*+)?\}}|.", re.DOTALL)

_OPENS_VERBOSE = re.compile(r"\A\(\?(?=[aimsu]*+x)[aimsux]++\)")
# Flags that change the syntax midway or fold one letter into many, and calls, which copy a group.
_EXOTIC = re.compile(r"\(\?(?:[a-zLV01-]*?(?:[xf]|V1)|[-+]?[0-9R&]|P[>&])")
_ANY_COUNT = re.compile(r"\{(?=((?:[0-9\s]|#[^\n]*+)++))|\)(?=(?:\s|#[^\n]*+)*+\+)")

# Measured against a plain character.
_COSTS = {"(": 10, r"\R": 10, r"\X": 10}
_EXOTIC_COST = 50


def unrolled_size(pattern: str, flags: str | None = None) -> int:
    """An upper bound, in plain characters. Counting stops once it is past the limit."""
    if len(pattern) > MAX_PATTERN_CHARS:
        return len(pattern)
    body, opens_verbose = _OPENS_VERBOSE.subn("", pattern)
    if opens_verbose or "x" in (flags or ""):
        body = _LAYOUT.sub(r"\1", body)
    return max(len(pattern), _size_if_all_nested(pattern) if _EXOTIC.search(body) else _size(body))


def _size(pattern: str) -> int:
    total = last = 0  # `last` is the size of the element that a repeat here would multiply
    group_starts: list[int] = []
    for piece in _PIECE.finditer(pattern):
        text = piece[0]
        cost = _COSTS.get(text, len(text))
        total += cost
        if piece["least"] or text == "+":
            total += last * _count(piece["least"] or "1")
        elif text == "(":
            group_starts.append(total - cost)
        elif text == ")" and group_starts:
            last = total - group_starts.pop()
        elif not text.startswith("(?"):  # a repeat reaches back over comments and flags
            last = cost
        if total > MAX_PATTERN_CHARS:
            break
    return total


def _size_if_all_nested(pattern: str) -> int:
    """Where the structure is not plain to see, every count multiplies everything."""
    size = len(pattern) * _EXOTIC_COST
    counts = _ANY_COUNT.finditer(pattern)
    while size <= MAX_PATTERN_CHARS and (count := next(counts, None)):
        size *= _count(re.sub(r"#[^\n]*|\s", "", count[1] or "1")) + 1
    return size


def _count(digits: str) -> int:
    return int(digits.lstrip("0")[:9] or 0)
