"""An evaluation as the store keeps it."""

from datetime import datetime

from verdict_client.records.answers import Answers
from verdict_client.records.base import Record
from verdict_client.records.evaluations import Evaluation


class KeptInput(Record, frozen=True, kw_only=True):
    """An input as the judges saw it. `names` are its label and tags, and an image has a `media_type`."""

    source: str
    names: tuple[str, ...]
    text: str
    media_type: str | None = None
    image: bytes | None = None


class Kept(Record, frozen=True, kw_only=True):
    """`subject` says what was judged: a case of the run `run_id`, or the inputs' sources."""

    evaluation: Evaluation
    answers: Answers
    created_at: datetime
    subject: str
    run_id: str | None = None
