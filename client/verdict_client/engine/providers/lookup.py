"""Finds the provider and the model that a decision judge names, whether built in or added by a plug-in.

Whatever goes wrong inside a plug-in becomes an error that names its package.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

from verdict_client.engine.calls.destinations import redact
from verdict_client.engine.calls.refusals import quote_safely
from verdict_client.engine.calls.retrying import RetryingCall, Stopped
from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.permissions import Permissions
from verdict_client.engine.providers import local
from verdict_client.engine.providers.hosted import openai, system_one
from verdict_client.engine.providers.hosted.adapter import Adapter
from verdict_client.engine.providers.protocol import (
    BareAnswer,
    Decider,
    Decision,
    Distribution,
    ModelQuestion,
    Provider,
    Setup,
)
from verdict_client.records import Fault
from verdict_shared.errors import InvalidInput, VerdictError
from verdict_shared.rubric.judges import DecisionJudge

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

GROUP = "verdict.providers"


_HOSTED = {
    "typesafe": system_one.TYPESAFE,
    "cloudflare": system_one.CLOUDFLARE,
    "openrouter": system_one.OPENROUTER,
    "openai": openai.OPENAI,
    "inception": system_one.INCEPTION,
    "systemone": system_one.SELF_HOSTED,
}
_SHORT_NAMES: dict[str, tuple[str, str | None]] = {
    "jev": ("typesafe", "jev-latest"),
    "jev-preview": ("typesafe", "jev-preview"),
    "clef": ("cloudflare", "clef"),
    "clef-flash": ("cloudflare", "clef-flash"),
    "local": ("local", None),
}


def decision_model_name(judge: DecisionJudge, *, here: bool = True) -> str:
    """The model that this judge asks for. This machine's settings choose the default only if `here`.

    It needs no key, but raises for an unknown provider.
    """
    if judge.provider == "local":
        return judge.model or local.DEFAULT_MODEL
    provider = _provider(judge.provider)
    return provider.model_for(judge) if here else judge.model or provider.default_model


def decision_server(judge: DecisionJudge) -> str | None:
    """The address or folder where this judge's model is. It needs no key, but raises for an unknown provider."""
    if judge.provider == "local":
        return str(Path(judge.model).absolute()) if judge.model and judge.model.startswith(".") else None
    address = _provider(judge.provider).address
    return address.url_for(judge) if address else None


def is_built_in(provider: str) -> bool:
    return provider == "local" or provider in _HOSTED


def decider_for(judge: DecisionJudge, permissions: Permissions) -> Decider:
    """Raises a `VerdictError` for what this machine lacks: the provider, an extra, an allowance or a key."""
    if judge.provider == "local":
        return local.local_decider(judge, permissions)
    provider = _provider(judge.provider)
    return provider.decider(provider.set_up(judge, permissions))


def keyless_decider(judge: DecisionJudge, permissions: Permissions) -> Decider:
    """For packing questions into requests that are only counted. It needs no key, setting or extra."""
    model = decision_model_name(judge)
    if judge.provider == "local":
        return _CountedDecider(model, None)
    provider = _provider(judge.provider)
    if judge.provider in _HOSTED:  # making one of these may need a setting, such as Cloudflare's account
        return _CountedDecider(model, cast(type[Adapter], provider.decider).limits.questions)
    setup = Setup(model=model, options=judge.options, base_url=(provider.address and provider.address.url) or "")
    return _CountedDecider(model, provider.decider(setup).max_questions)


@dataclass(frozen=True, slots=True)
class _CountedDecider:
    model: str
    max_questions: int | None

    def decide(self, questions: Sequence[ModelQuestion], inputs: JudgeInputs, call: RetryingCall) -> Decision:
        raise Stopped


def parse_model(name: str) -> tuple[str, str | None]:
    """The provider and model that a short name or `PROVIDER:MODEL` stands for. None is the provider's default."""
    if choice := _SHORT_NAMES.get(name.strip()):
        return choice
    provider, _, model = (part.strip() for part in name.partition(":"))
    if not (provider and model):
        raise InvalidInput(
            f"{name!r} names no model; use {', '.join(_SHORT_NAMES)}, or PROVIDER:MODEL", code="unknown_model"
        )
    if provider != "local":
        _provider(provider)
    return provider, model


def _provider(name: str) -> Provider:
    """Built-in names come first, so installing a package cannot redirect a rubric that uses one."""
    if name in _HOSTED:
        return _HOSTED[name]
    if name in _entry_points().names:
        return _load_plugin(name)
    known = ", ".join(dict.fromkeys([*_HOSTED, "local", *sorted(_entry_points().names)]))
    raise InvalidInput(
        f"there is no provider {name!r} on this machine; use one of {known}, or install the package that adds it",
        code="unknown_provider",
    )


class BrokenPlugin(InvalidInput):
    code = "broken_plugin"


@functools.cache
def _entry_points() -> "EntryPoints":
    from importlib.metadata import entry_points  # slow, and most rubrics use no plug-in

    return entry_points(group=GROUP)


@functools.cache
def _load_plugin(name: str) -> Provider:
    entries = list(_entry_points().select(name=name))
    packages = " and ".join(sorted(entry.dist.name if entry.dist else entry.module for entry in entries))
    if len(entries) > 1:
        raise BrokenPlugin(f"{packages} each add a provider {name!r}; uninstall all but one")
    title = f"the provider {name!r} from {packages}"
    with _plugin_errors(title, key=None):
        provider = entries[0].load()
        if not isinstance(provider, Provider):
            raise TypeError(f"{entries[0].value} is not a verdict_client.plugins.Provider")

    def guarded(setup: Setup) -> Decider:
        with _plugin_errors(title, setup.key):
            decider = provider.decider(setup)
            return _GuardedDecider(decider.model, decider.max_questions, title, decider, setup)

    return dataclasses.replace(provider, decider=guarded)


@dataclass(frozen=True, slots=True)
class _GuardedDecider:
    model: str
    max_questions: int | None
    title: str
    decider: Decider
    setup: Setup

    def decide(self, questions: Sequence[ModelQuestion], inputs: JudgeInputs, call: RetryingCall) -> Decision:
        with _plugin_errors(self.title, self.setup.key):
            calls = call.calls
            decision = self.decider.decide(questions, inputs, call)
            if call.calls == calls:  # it did without `persist`, and may still have cost something
                call.calls, call.answered = calls + 1, call.answered + 1
            if len(decision.answers) != len(questions):
                raise ValueError(f"{len(decision.answers)} answers to {len(questions)} questions")
            answers = tuple(map(self._sanitize, decision.answers))
            return Decision(answers, decision.model and redact(decision.model, self.setup.key))

    def _sanitize(self, answer: Distribution | BareAnswer | Fault) -> Distribution | Fault:
        if isinstance(answer, BareAnswer):
            raise TypeError("a plug-in must give probabilities")
        if isinstance(answer, Fault):
            return Fault(code=answer.code, message=redact(answer.message, self.setup.key))
        confidence = None if answer.confidence is None else float(answer.confidence)  # NumPy's cannot be stored
        return Distribution(tuple(map(float, answer.probabilities)), confidence)


@contextlib.contextmanager
def _plugin_errors(title: str, key: str | None) -> Iterator[None]:
    try:
        yield
    except Stopped:
        raise
    except VerdictError as error:
        error.message = redact(error.message, key)
        error.args = (error.message,)
        raise error from None
    except Exception as error:
        cause = quote_safely(f"{type(error).__name__}: {error}", key)
        raise BrokenPlugin(f"{title} failed ({cause}); update or uninstall that package") from None
