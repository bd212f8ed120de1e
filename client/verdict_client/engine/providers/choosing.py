"""Finds the decider that a judge names."""

from verdict_client.engine.permissions import Permissions
from verdict_client.engine.providers import installed, local
from verdict_client.engine.providers.hosted import cloudflare, inception, openai, openrouter, self_hosted, typesafe
from verdict_client.engine.providers.protocol import Decider
from verdict_client.engine.providers.provider import Provider
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.judges import DecisionJudge

_HOSTED = {
    "typesafe": typesafe.PROVIDER,
    "cloudflare": cloudflare.PROVIDER,
    "openrouter": openrouter.PROVIDER,
    "openai": openai.PROVIDER,
    "inception": inception.PROVIDER,
    "systemone": self_hosted.PROVIDER,
}
_SHORT_NAMES: dict[str, tuple[str, str | None]] = {
    "jev": ("typesafe", "jev-latest"),
    "jev-preview": ("typesafe", "jev-preview"),
    "clef": ("cloudflare", "clef"),
    "clef-flash": ("cloudflare", "clef-flash"),
    "local": ("local", None),
}


def model_of(judge: DecisionJudge, *, here: bool = True) -> str:
    """The model that this judge asks for: on this machine if `here`, else where no setting chooses one.

    It needs no key, but raises for an unknown provider.
    """
    if judge.provider == "local":
        return judge.model or local.DEFAULT_MODEL
    provider = _provider(judge.provider)
    return provider.model_for(judge) if here else judge.model or provider.default_model


def decider_for(judge: DecisionJudge, permissions: Permissions) -> Decider:
    """Raises a `VerdictError` for what this machine lacks: the provider, an extra, an allowance or a key."""
    if judge.provider == "local":
        return local.local_decider(judge, permissions)
    provider = _provider(judge.provider)
    return provider.decider(provider.set_up(judge, permissions))


def model_choice(name: str) -> tuple[str, str | None]:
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
    if provider := _HOSTED.get(name) or installed.provider_named(name):
        return provider
    known = ", ".join(dict.fromkeys([*_HOSTED, "local", *installed.provider_names()]))
    raise InvalidInput(
        f"there is no provider {name!r} on this machine; use one of {known}, or install the package that adds it",
        code="unknown_provider",
    )
