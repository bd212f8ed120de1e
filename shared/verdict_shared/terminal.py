"""Makes text safe to print: nothing in it can move the cursor, recolour the screen or reorder a line."""

import re

# Control characters, line separators, bidirectional overrides, and the surrogates that undecodable bytes become.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def many_lines(text: str) -> str:
    return "\n".join(map(one_line, text.split("\n")))
