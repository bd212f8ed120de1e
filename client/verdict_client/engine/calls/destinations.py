"""Where a model's requests go, and with which key. The same rules hold for decision and generative judges.

Invariants:
- A provider's key goes to the address that this machine has for that provider, with no entry in VERDICT_ALLOW.
- Any other pair of a key's variable and an address needs an entry, whoever wrote the rubric. Without one, the variable
  is not read.
- Keys come from the environment, and `redact` keeps them out of whatever is shown or stored.
"""

import json
import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote

from verdict_client.engine.permissions import Permissions, how_to_allow
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.endpoints import url_problem
from verdict_shared.rubric.judges import DecisionJudge, LlmJudge

# Servers that need no key are given placeholders such as "x", which must not be redacted inside other words.
_SHORTEST_REAL_KEY = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class Address:
    """A service's default address and key. The URL in `$url_variable` takes precedence over `url`."""

    url: str | None = None
    url_variable: str
    key_variable: str
    needs_key: bool = True

    def url_for(self, judge: DecisionJudge | LlmJudge) -> str:
        """Where the judge's requests would go, unchecked. It is empty if there is no address."""
        return (judge.base_url or env_setting(self.url_variable) or self.url or "").rstrip("/")


@dataclass(frozen=True, slots=True)
class Destination:
    """`key_remedy` is what to tell the user if the service wants the key that was withheld from it."""

    url: str
    key: str | None = field(repr=False)
    key_remedy: str | None = None


def resolve_destination(judge: DecisionJudge | LlmJudge, address: Address, permissions: Permissions) -> Destination:
    url, variable = judge.base_url or _configured_url(address, judge.provider), judge.api_key_env
    if judge.base_url or variable not in (None, address.key_variable):
        permissions.require(url, variable)
    if variable:
        return Destination(url, read_key(variable, judge.provider))
    if not judge.base_url:
        default = address.key_variable
        return Destination(url, read_key(default, judge.provider) if address.needs_key else optional_key(default))
    if permissions.allows(url, address.key_variable):
        return Destination(url, optional_key(address.key_variable))
    remedy = f"no key was sent, since the rubric names this address; {how_to_allow(url, address.key_variable)}"
    return Destination(url, None, remedy)


def env_setting(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _configured_url(address: Address, provider: str) -> str:
    if not (url := env_setting(address.url_variable) or address.url):
        raise InvalidInput(
            f"the {provider} provider has no address; set {address.url_variable}, or the judge's baseUrl",
            code="missing_setting",
        )
    if problem := url_problem(url, f"put the key in {address.key_variable}"):
        raise InvalidInput(f"{address.url_variable}: {problem}", code="invalid_endpoint")
    return url


def read_key(variable: str, owner: str = "the endpoint") -> str:
    if (key := optional_key(variable)) is None:
        raise InvalidInput(f"{variable} is not set; set it to your key for {owner}", code="missing_key")
    return key


def optional_key(variable: str) -> str | None:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InvalidInput(
            f"{variable} holds characters that a header cannot carry; set it to the key alone", code="missing_key"
        )
    return key or None


def redact(text: str, key: str | None) -> str:
    """Call this before truncating a text, or part of the key may be left."""
    if not key:
        return text
    if len(key) < _SHORTEST_REAL_KEY:
        return re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", "[key]", text)
    in_json = json.dumps(key)[1:-1]
    for spelling in (key, in_json, in_json.replace("/", r"\/"), quote(key, safe="")):
        text = text.replace(spelling, "[key]")
    return text
