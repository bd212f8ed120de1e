"""What a judge's `options` may add to a request.

Only known settings pass. Servers and gateways keep gaining others that fetch addresses, run tools or pass the request
on, and a rubric must not reach those.
"""

from collections.abc import Iterable

from verdict_shared.errors import InvalidInput

SETTINGS = (
    "frequency_penalty",
    "max_completion_tokens",
    "max_tokens",
    "min_p",
    "presence_penalty",
    "reasoning",
    "repetition_penalty",
    "seed",
    "service_tier",
    "temperature",
    "thinking",
    "top_k",
    "top_p",
    "verbosity",
)


def check_options(names: Iterable[str]) -> None:
    for name in names:
        if name not in SETTINGS:
            raise InvalidInput(
                f"a generative judge's `options` cannot hold {name[:100]!r}; they may set {', '.join(SETTINGS)}",
                code="invalid_options",
            )
