"""Vendors' list prices, from the data that the `genai-prices` library ships with. Nothing is downloaded."""

import functools
import re
from importlib.util import find_spec
from typing import NamedTuple

from verdict_client.engine.calls.reported_usage import ReportedUsage


class Seller(NamedTuple):
    """Who bills for a call: the vendor that the library knows at `url`, or failing that the one it calls `vendor`."""

    vendor: str | None
    url: str | None


@functools.cache
def has_list_prices() -> bool:
    return find_spec("genai_prices") is not None


def list_cost(seller: Seller, model: str, reported: ReportedUsage) -> float | None:
    """None if the library is not installed, does not know the model, or needs a count that the reply lacks."""
    if reported.input_tokens is None or not has_list_prices() or not (vendor := _vendor_of(seller)):
        return None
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
def _vendor_of(seller: Seller) -> str | None:
    if not seller.url:
        return seller.vendor
    from genai_prices.data_snapshot import get_snapshot  # heavy

    there = [each.id for each in get_snapshot().providers if re.match(each.api_pattern, seller.url)]
    return there[0] if there and seller.vendor not in there else seller.vendor
