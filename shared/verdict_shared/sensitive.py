"""Finds text that looks private: keys, e-mail addresses and phone numbers. Patterns miss some."""

import re

# How the keys of well-known services start.
KEY_PREFIX = (
    r"(?:vk|vsk|evl|sk|gsk|xai|pk|rk|hf|gh[pousr]|github_pat|glpat|xox[a-z]|whsec)[-_][\w-]{16}"
    r"|AKIA[0-9A-Z]{16}|AIza[\w-]{30}|eyJ[\w-]{10,500}\.eyJ"
)

# Each starts only at a boundary and repeats within bounds, so a scan takes time in proportion to the text.
_SENSITIVE_PATTERNS = {
    "a key": re.compile(
        rf"(?<![\w-])(?:{KEY_PREFIX}|-----BEGIN [A-Z ]{{0,30}}PRIVATE KEY"
        r"|(?i:bearer|api[ _-]?key|secret|password|token)[\"']?[ :=]{1,4}[\"']?(?=[\w/+=.-]{0,100}[0-9])[\w/+=.-]{16})"
    ),
    "an e-mail address": re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,5}\.[A-Za-z]{2}"),
    "a phone number": re.compile(
        r"(?<![\w.+-])(?:\+[0-9](?:[ ().-]{0,2}[0-9]){7,14}"
        r"|\(?[0-9]{3}\)?[ .-]?[0-9]{3}[ .-][0-9]{4}|0[0-9]{1,4}(?:[ -]?[0-9]){7,9})(?![\w-])"
    ),
}


def sensitive_kinds(text: str) -> list[str]:
    """Such as "an e-mail address"."""
    return [kind for kind, pattern in _SENSITIVE_PATTERNS.items() if pattern.search(text)]
