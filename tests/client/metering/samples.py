"""A store with some use in it."""

from datetime import date

from verdict_client.metering import ledger
from verdict_client.metering.ledger import Tally
from verdict_client.records import Usage
from verdict_client.store.keys import make_key


def record(store, key, day, judgments, cost):
    usage = Usage(calls=judgments, input_tokens=400 * judgments, output_tokens=20 * judgments, cost=cost)
    with store.of_tenant(key.tenant if key else "default").writing() as connection:
        ledger.add(connection, day, key and key.id, Tally(judgments=judgments) + Tally.of(usage))


def record_march(store):
    """Returns the keys by name. The model that `search` asks has no price."""
    helpdesk, search = (make_key(store, "acme", name) for name in ("helpdesk", "search"))
    record(store, helpdesk, date(2025, 3, 1), 100, 0.1)
    record(store, helpdesk, date(2025, 3, 31), 200, 0.2)
    record(store, search, date(2025, 3, 31), 40, None)
    record(store, None, date(2025, 3, 31), 5, 0.0)
    record(store, helpdesk, date(2025, 4, 1), 7, 0.007)
    return {"helpdesk": helpdesk, "search": search}
