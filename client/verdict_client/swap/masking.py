"""Hides what looks like a secret in source code, before the code is sent to a provider.

Hiding too much costs little, since no question is about one literal's value. Patterns miss some secrets.
"""

import re
from typing import NamedTuple

from verdict_shared.sensitive import KEY_PREFIX

HIDDEN = "[hidden]"

_WORD = r"key|secret|token|credentials?|auth|authorization|cookie|signature|salt|pwd|passw(?:or)?d|passphrase|_pass|_pw"
# The end of a name such as api_key, clientSecret or DB_PASSWORD_2, but not of max_tokens or keyword.
_NAME = rf"(?i:(?:{_WORD})(?:[_.-]?(?:id|key|hash|value|prod|live|test|dev|[0-9]{{1,3}}))?)"
_GAP = r"\s{0,80}+"
_TYPE = r"(?:(?:: ?| )&?[A-Za-z][\w.\[\]| ]{0,40}+)?"
_QUOTED = r"""[bfru@]?(?P<quote>"{3}|'{3}|["'`])(?P<secret>(?:\\.|(?!(?P=quote))[^\\\n]){1,2000}+)(?P=quote)"""
# Such as SecretStr("…"), but not getenv("…"), whose argument is only a name.
_WRAPPER = rf"(?:\w{{1,20}}+(?<!env)(?<!get)\({_GAP})?"

# Each finds a `secret`. Repeats are bounded or never go back, so a scan takes time in proportion to the text.
_PATTERNS = (
    # A provider's key, and a private key to its end or else to the end of the text.
    rf"(?<![\w-])(?P<secret>(?:{KEY_PREFIX})[\w.-]*+)",
    r"(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]{0,40}-----|\Z))",
    # A literal that is assigned to such a name, is its default, or is passed to a setter.
    rf"{_NAME}[\"']?\]?{_TYPE}{_GAP}(?::=|=>|={{1,3}}|:){_GAP}{_WRAPPER}{_QUOTED}",
    rf"{_NAME}(?:\(|[\"'],|[\"']?[\])]?{_GAP}(?:\|\||\?\?|\bor\b)){_GAP}{_QUOTED}",
    # The same without quotes, as in YAML, an .env file, a command line, a query or a connection string.
    rf"{_NAME}(?:=|: | = )(?P<secret>[^\s\"'`(\[{{$|>][^\s(\[]{{3,200}}+)(?<![,;)])(?=[ \t]{{0,80}}+(?:\r?$|#))",
    rf"(?:\b[A-Z0-9_]{{0,40}}(?:{_WORD.upper()})=|--[a-z-]{{0,40}}{_NAME}[ =])(?P<secret>[^\s\"'`$\[-]\S*+)",
    rf"[?&;][\w-]{{0,40}}?(?:{_NAME}|sig)=(?P<secret>[^\s&;\"'`{{$]++)",
    # A password after a user's name, and a header's credentials.
    r"://[^\s/:@\"']{0,200}+:(?P<secret>[^\s/\"']{1,200})@",
    r" (?:-u|--user) [\"']?[^\s:]{0,200}+:(?P<secret>[^\s\"']++)",
    rf"(?i:auth){_GAP}=?{_GAP}[(\[][^,\n]{{1,100}}+,{_GAP}{_QUOTED}",
    r"\b(?:Bearer|Basic(?! [a-z]{1,20}\b)) (?P<secret>[\w/+=.~-]{8,}+)",
)
_LONG_WORD = re.compile(r"[\w+/-]{20,}+={0,2}")
_DIGIT_CHANGE = re.compile(r"[A-Za-z](?=[0-9])|[0-9](?=[A-Za-z])")
_CASE_CHANGE = re.compile(r"[a-z](?=[A-Z])|[A-Z](?=[A-Z][a-z])")


class MaskedText(NamedTuple):
    text: str
    hidden: int


def mask_secrets(text: str) -> MaskedText:
    """`hidden` counts the places that were replaced."""
    spans = [found.span("secret") for pattern in _PATTERNS for found in re.finditer(pattern, text, re.MULTILINE)]
    spans += [found.span() for found in _LONG_WORD.finditer(text) if _looks_random(found[0])]
    kept: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not kept:
            kept.append(text[done:start])
        done = max(done, end)
    return MaskedText(HIDDEN.join([*kept, text[done:]]), len(kept))


def _looks_random(word: str) -> bool:
    """A name or a path changes between letters and digits, or between cases, less often than a key does."""
    digit_changes, case_changes = len(_DIGIT_CHANGE.findall(word)), len(_CASE_CHANGE.findall(word))
    return digit_changes >= 4 or (digit_changes + case_changes) / len(word) >= 0.2
