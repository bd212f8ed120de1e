"""What a provider declares, and the one place that decides where its calls go and with which key.

Invariants:
- An address or a variable that a rubric names passes `Permissions.require` before any key is read.
- A provider's own key goes to an address that a rubric names only if that pair would pass it too.
"""

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from verdict_client.engine.calls.keys import optional_key, read_key
from verdict_client.engine.permissions import Permissions, origin_of
from verdict_client.engine.providers.protocol import Decider
from verdict_shared.errors import InvalidInput, NotAllowed
from verdict_shared.rubric.endpoints import url_problem
from verdict_shared.rubric.judges import DecisionJudge

_origin_of = functools.lru_cache(maxsize=256)(origin_of)  # needed for every call, and slow to parse


@dataclass(frozen=True, slots=True, kw_only=True)
class Address:
    """Where a service is unless a rubric says otherwise: at `$url_variable`, else at `url`."""

    url: str | None = None
    url_variable: str
    key_variable: str
    needs_key: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Setup:
    """What a judge asks of its provider, once permitted. `base_url` is empty if the provider has no address."""

    model: str
    options: Mapping[str, Any]
    base_url: str = ""
    key: str | None = field(default=None, repr=False)
    named_by_rubric: bool = False

    @property
    def origin(self) -> str:
        return _origin_of(self.base_url)

    @property
    def authorization(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    def url(self, path: str) -> str:
        """`path` under the base URL, which may or may not end in the `/v1` that `path` starts with."""
        base = urlsplit(self.base_url)
        prefix = base.path.rstrip("/").removesuffix("/v1" if path.startswith("/v1/") else "")
        return base._replace(path=prefix + path, fragment="").geturl()


@dataclass(frozen=True, slots=True, kw_only=True)
class Provider:
    """`decider` is called for every evaluation, so it must be cheap. Without an `address`, no key is read."""

    decider: Callable[[Setup], Decider]
    default_model: str
    model_variable: str | None = None
    address: Address | None = None

    def model_for(self, judge: DecisionJudge) -> str:
        return judge.model or (self.model_variable and setting(self.model_variable)) or self.default_model

    def set_up(self, judge: DecisionJudge, permissions: Permissions) -> Setup:
        model = self.model_for(judge)
        if self.address is None:
            if judge.base_url or judge.api_key_env:
                raise InvalidInput(f"{judge.provider} takes no baseUrl or apiKeyEnv", code="invalid_options")
            return Setup(model=model, options=judge.options)
        url = judge.base_url or _own_url(self.address, judge.provider)
        key = _key(self.address, judge, url, permissions)
        return Setup(model=model, options=judge.options, base_url=url, key=key, named_by_rubric=bool(judge.base_url))


def setting(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _own_url(address: Address, provider: str) -> str:
    if not (url := setting(address.url_variable) or address.url):
        raise InvalidInput(
            f"the {provider} provider has no address; set {address.url_variable}, or the judge's baseUrl",
            code="missing_setting",
        )
    if problem := url_problem(url, f"put the key in {address.key_variable}"):
        raise InvalidInput(f"{address.url_variable}: {problem}", code="invalid_endpoint")
    return url


def _key(address: Address, judge: DecisionJudge, url: str, permissions: Permissions) -> str | None:
    if judge.api_key_env:
        permissions.require(url, judge.api_key_env)
        return read_key(judge.api_key_env, judge.provider)
    if judge.base_url:
        permissions.require(url, None)
        try:
            permissions.require(url, address.key_variable)
        except NotAllowed:
            return None
    elif address.needs_key:
        return read_key(address.key_variable, judge.provider)
    return optional_key(address.key_variable)
