"""The evaluations that were made on this machine."""

from datetime import UTC, datetime

import msgspec

from verdict_client.records import Evaluation
from verdict_client.store.database import Store


def save(store: Store, evaluation: Evaluation) -> None:
    with store.connect() as connection:
        connection.execute(
            "INSERT INTO evaluations (id, version_id, created_at, evaluation) VALUES (?, ?, ?, ?)",
            (evaluation.id, evaluation.version_id, datetime.now(UTC).isoformat(), msgspec.json.encode(evaluation)),
        )
