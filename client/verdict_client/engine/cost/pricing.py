"""What a call to a judge costs: what the reply says, else the price in verdict.yaml, else the vendor's list price."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from verdict_client.engine.calls.destinations import env_setting
from verdict_client.engine.calls.reported_usage import ReportedUsage
from verdict_client.engine.calls.retrying import RetryingCall
from verdict_client.engine.cost.list_prices import Seller, has_list_prices, list_cost
from verdict_client.engine.judges.llm import llm_model_name
from verdict_client.engine.judges.llm.vendors import VENDORS
from verdict_client.engine.permissions import url_origin
from verdict_client.engine.providers.lookup import decision_model_name
from verdict_client.records.usage import COST_DECIMALS, NO_USAGE, Usage
from verdict_client.workspace.prices import Price, declared_prices
from verdict_shared.errors import LocalError, VerdictError
from verdict_shared.rubric.judges import DecisionJudge, HttpBenchmark, LlmJudge

logger = logging.getLogger(__name__)

CalledJudge = DecisionJudge | LlmJudge | HttpBenchmark

# What the library of list prices calls each provider of decision models.
_DECISION_VENDORS = {
    "typesafe": "typesafe",
    "cloudflare": "cloudflare",
    "openrouter": "openrouter",
    "openai": "openai-decisions",
    "inception": "inception",
}
_ANY_CALL = ReportedUsage(input_tokens=1000, output_tokens=1000)

_logged_mistakes: set[str] = set()


@dataclass(frozen=True, slots=True)
class Tariff:
    """How one judge's calls are priced. Making one needs no key. `model` is empty for a scoring endpoint."""

    provider: str
    model: str
    seller: Seller | None = None

    @classmethod
    def of(cls, judge: CalledJudge) -> "Tariff":
        if isinstance(judge, HttpBenchmark):
            return cls(url_origin(judge.url), "")
        url = judge.base_url
        if isinstance(judge, LlmJudge):
            model, vendor = llm_model_name(judge), str(judge.provider)
            url = url or env_setting(VENDORS[judge.provider].address.url_variable)
        else:
            try:
                model = decision_model_name(judge)
            except VerdictError:  # a provider that this machine lacks, which asking it will report
                model = judge.model or "default"
            if not (vendor := _DECISION_VENDORS.get(judge.provider, "")):
                return cls(judge.provider, model)
        # This machine's address for a vendor is taken for a gateway to it. A rubric's own may be any server.
        return cls(judge.provider, model, Seller(None if judge.base_url else vendor, url))

    @property
    def name(self) -> str:
        """Its key among the `prices` of verdict.yaml."""
        return f"{self.provider}:{self.model}" if self.model else self.provider

    @property
    def is_free(self) -> bool:
        return self.cost_of(_ANY_CALL) == 0

    @property
    def is_known(self) -> bool:
        """Whether a call's cost will be known. OpenRouter reports it with every reply."""
        is_reported = self.seller is not None and self.seller.vendor == "openrouter"
        return is_reported or self.cost_of(_ANY_CALL) is not None

    @property
    def remedy(self) -> str:
        """How to make an unknown price known."""
        remedy = f"give {self.name} a price under `prices` in verdict.yaml"
        if self.seller and not has_list_prices():
            return f"{remedy}, or get the vendors' list prices with: pip install 'verdict-rubrics[prices]'"
        return remedy

    def usage_of(self, call: RetryingCall) -> Usage:
        """A call that was refused costs nothing. One whose reply was lost may have been billed, so it is unknown."""
        usage = self.usage_of_replies(call)
        return usage + Usage(output_tokens=None, cost=0.0 if self.is_free else None) if call.lost else usage

    def usage_of_replies(self, call: RetryingCall) -> Usage:
        usage = Usage(calls=call.calls, input_tokens=call.input_tokens, output_tokens=0, cost=0.0)
        if self.provider == "local":
            return usage
        unreported = ReportedUsage(output_tokens=None if self.model else 0)
        for reported in [*call.reported, *[unreported] * (call.answered - len(call.reported))]:
            usage += Usage(output_tokens=reported.output_tokens, cost=self.cost_of(reported))
        return usage

    def cost_of(self, reported: ReportedUsage) -> float | None:
        """The model that answered is looked up before the one that was asked, which may be an alias."""
        if self.provider == "local":
            return 0.0
        if reported.cost is not None:
            return reported.cost
        if (prices := _usable_prices()) is None:
            return None
        models = [each for each in dict.fromkeys([reported.model, self.model]) if each]
        for name in (*(f"{self.provider}:{model}" for model in models), self.name, f"{self.provider}:*"):
            if price := prices.get(name.lower()):
                return _declared_cost(price, reported)
        return list_cost(self.seller, self.model, reported) if self.seller else None


def usage_of_call(judge: CalledJudge, call: RetryingCall) -> Usage:
    return Tariff.of(judge).usage_of(call) if call.calls else NO_USAGE


def check_declared_prices() -> None:
    """Raises for a mistake under `prices`. Call it before a run, since a reply is priced only when it arrives."""
    declared_prices()


def _usable_prices() -> Mapping[str, Price] | None:
    """A mistake in verdict.yaml must not fail an evaluation, so it only makes the cost unknown."""
    try:
        return declared_prices()
    except LocalError as error:
        if str(error) not in _logged_mistakes:
            _logged_mistakes.add(str(error))
            logger.warning("Costs are unknown until this is mended. %s", error)
        return None


def _declared_cost(price: Price, reported: ReportedUsage) -> float | None:
    cached, written = reported.cached_tokens, reported.cache_write_tokens
    counts_and_rates = (
        (None if reported.input_tokens is None else reported.input_tokens - cached - written, price.input),
        (cached, price.input if price.cached_input is None else price.cached_input),
        (written, price.input if price.cache_write is None else price.cache_write),
        (reported.output_tokens, price.output),
    )
    if any(rate and count is None for count, rate in counts_and_rates):
        return None
    per_million = sum((count or 0) * (rate or 0) for count, rate in counts_and_rates)
    return round(per_million / 1e6 + (price.call or 0), COST_DECIMALS)
