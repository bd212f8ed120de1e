"""What both command lines share: exit codes, and text that cannot move the cursor, recolour or reorder a line."""

import io
import re

from verdict_shared.errors import BudgetReached, Conflict, NotAllowed, NotSignedIn, Unreachable, VerdictError

_EXIT_CODES = {Conflict: 3, NotSignedIn: 4, NotAllowed: 4, Unreachable: 5, BudgetReached: 7}

# Control characters, line separators, bidirectional overrides, and the surrogates that undecodable bytes become.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def exit_code_for(error: VerdictError) -> int:
    """2 is for bad input and for what is not found."""
    return next((code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)), 2)


def use_utf8_in_pipes(*streams: object) -> None:
    """Python would use the locale's encoding there, which on Windows is not UTF-8. A terminal keeps its own."""
    for stream in streams:
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def escape_line(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def escape_lines(text: str) -> str:
    return "\n".join(map(escape_line, text.split("\n")))
