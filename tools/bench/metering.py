"""What metering adds to a request to `verdict serve`: counting alone, and then with a quota and a rate."""

import functools
import tempfile
from pathlib import Path

from tests.client.serve.api import RULES
from tests.support.serve import Serve
from tools.bench.figures import Figure, medians, seconds
from verdict_client.metering.limits import change_limit
from verdict_client.metering.meter import RequestMeter
from verdict_client.records import Usage

REPEATS = 100
ONE_CALL = Usage(calls=1, input_tokens=400, output_tokens=20, cost=0.0001)


def meter_one_request(store, key):
    with (meter := RequestMeter(store, key.id)).admitting(1):
        meter.begin()
        meter.add_usage(ONE_CALL)
        meter.count()


def measure():
    """The rubric asks no model, so the request is as short as any can be."""
    with tempfile.TemporaryDirectory() as folder, Serve(Path(folder)) as serve:
        serve.store.keep_connections(4)
        for what, limits in {"no limit": {}, "a quota and a rate": {"quota": 10**9, "rate": 10**9}}.items():
            key = serve.new_key()
            change_limit(store := serve.store.of_tenant(key.tenant), None, **limits)
            with serve.caller(key) as caller:
                metering, request = medians(
                    seconds(functools.partial(meter_one_request, store, key), REPEATS),
                    seconds(functools.partial(caller.evaluate, RULES, "Sorry"), REPEATS),
                )
            detail = f"{metering * 1e3:.2f} ms of {request * 1e3:.2f} ms"
            yield Figure(f"Metering's share of a request, with {what}", metering / request, detail, at_most=0.5)
