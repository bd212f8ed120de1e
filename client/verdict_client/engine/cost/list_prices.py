"""Vendors' list prices, from the data that the `genai-prices` library ships with. Nothing is downloaded."""

import functools
import re
from importlib.util import find_spec
from typing import NamedTuple

from verdict_client.engine.calls.reported_usage import ReportedUsage

# Models that a vendor lists, and that anyone may also serve.
_OPEN_WEIGHTS = re.compile("gpt-oss", re.IGNORECASE)


class Seller(NamedTuple):
    """Who bills for a call: the vendor that the library knows at `url`, or failing that the one it calls `vendor`."""

    vendor: str | None
    url: str | None


@functools.cache
def has_list_prices() -> bool:
    return find_spec("genai_prices") is not None


def list_cost(seller: Seller, asked: str, reported: ReportedUsage) -> float | None:
    """None if the library is not installed, does not know the model, or needs a count that the reply lacks."""
    if reported.input_tokens is None or not has_list_prices():
        return None
    answered, there = reported.model or asked, _vendors_at(seller.url) if seller.url else ()
    vendor = there[0] if there and seller.vendor not in there else seller.vendor
    is_gateway = bool(seller.url) and not there
    if not vendor or (is_gateway and _OPEN_WEIGHTS.search(answered)):
        return None
    cost = _cost_at(vendor, answered, reported)
    # A server of one's own may answer to a vendor's name for a model with quite another.
    if cost is None and answered != asked and (not is_gateway or _is_same_family(asked, answered)):
        return _cost_at(vendor, asked, reported)
    return cost


def _is_same_family(asked: str, answered: str) -> bool:
    """As `azure/gpt-4o-2024-08-06` is for `gpt-4o`, and `llama3` is not."""
    return asked.lower().rpartition("/")[2].partition("-")[0] in answered.lower()


def _cost_at(vendor: str, model: str, reported: ReportedUsage) -> float | None:
    from genai_prices import Usage, calc_price  # heavy

    def cost_with(output_tokens: int) -> float:
        usage = Usage(
            input_tokens=reported.input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=reported.cached_tokens,
            cache_write_tokens=reported.cache_write_tokens,
        )
        context = {"service_tier": reported.service_tier} if reported.service_tier else None
        return float(calc_price(usage, model, provider_id=vendor, price_context=context).total_price)

    try:
        cost = cost_with(reported.output_tokens or 0)
        return None if reported.output_tokens is None and cost_with(1) != cost else cost
    except (LookupError, ValueError):
        return None


@functools.lru_cache(maxsize=256)
def _vendors_at(url: str) -> tuple[str, ...]:
    from genai_prices.data_snapshot import get_snapshot  # heavy

    return tuple(each.id for each in get_snapshot().providers if re.match(each.api_pattern, url))
