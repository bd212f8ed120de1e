"""The interface between the engine and a provider of decision models, built in or from a plug-in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol
from urllib.parse import urlsplit

import msgspec

from verdict_client.engine.calls.destinations import Address, env_setting, resolve_destination
from verdict_client.engine.calls.retrying import RetryingCall
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.permissions import Permissions, url_origin
from verdict_client.records import Fault
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.judges import DecisionJudge


class Option(msgspec.Struct, frozen=True):
    """One answer on offer: an option, a level's label or number, or `false` or `true`.

    `examples` are texts that deserve this answer, sorted. Each is comparable with the `text` of the inputs.
    """

    id: str
    description: str | None = None
    examples: tuple[str, ...] = ()


class ModelQuestion(msgspec.Struct, frozen=True):
    """A noul (yes or no) offers `false` then `true`, a score its levels from the lowest, and a choice its options.

    `key` is unique in its request and matches `[A-Za-z0-9_.-]{1,100}`. `instructions` is never empty.
    """

    key: str
    kind: Literal["noul", "choice", "score"]
    instructions: str
    options: tuple[Option, ...]


class Distribution(msgspec.Struct, frozen=True):
    """A probability for each option, in their order, and the provider's own confidence.

    The engine checks their range and sum, and renormalises them.
    """

    probabilities: tuple[float, ...]
    confidence: float | None = None


class BareAnswer(msgspec.Struct, frozen=True):
    """An answer without probabilities: an option's id, or the expected position among the levels, from 0.

    No confidence can be computed for it, and the provider's own is on a scale of its own.
    """

    label: str | float
    confidence: float | None = None


class Decision(msgspec.Struct, frozen=True):
    """An answer for each question, in their order, and the model that gave them if the reply names it."""

    answers: tuple[Distribution | BareAnswer | Fault, ...]
    model: str | None = None


class Decider(Protocol):
    """One model, with its endpoint and key. Making one is cheap and does no I/O, and threads share it."""

    @property
    def model(self) -> str:
        """The model that is asked for."""

    @property
    def max_questions(self) -> int | None:
        """The most questions that one request may hold."""

    def decide(self, questions: Sequence[ModelQuestion], inputs: JudgeInputs, call: RetryingCall, /) -> Decision:
        """Makes one request, counted on `call`. A `VerdictError` becomes the error of every question."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Setup:
    """A judge's model, options, URL and key, once permitted. `base_url` is empty if the provider has no address."""

    model: str
    options: Mapping[str, Any]
    base_url: str = ""
    key: str | None = field(default=None, repr=False)
    named_by_rubric: bool = False
    key_remedy: str | None = None

    @property
    def origin(self) -> str:
        return url_origin(self.base_url)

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
        return judge.model or (self.model_variable and env_setting(self.model_variable)) or self.default_model

    def set_up(self, judge: DecisionJudge, permissions: Permissions) -> Setup:
        model = self.model_for(judge)
        if self.address is None:
            if judge.base_url or judge.api_key_env:
                raise InvalidInput(f"{judge.provider} takes no baseUrl or apiKeyEnv", code="invalid_options")
            return Setup(model=model, options=judge.options)
        destination = resolve_destination(judge, self.address, permissions)
        return Setup(
            model=model,
            options=judge.options,
            base_url=destination.url,
            key=destination.key,
            named_by_rubric=bool(judge.base_url),
            key_remedy=destination.key_remedy,
        )
