"""Says in a line what an evaluation judged, from what the store kept or from its run's file."""

import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple

import msgspec

from verdict_client.flows.records import FlowRun
from verdict_client.records import CaseText, StoredEvaluation, StoredInput
from verdict_client.records.case_texts import excerpt_of
from verdict_client.review.case_places import CasePlaces
from verdict_client.store import evaluations
from verdict_client.store.database import Store

EXCERPT_CHARS = 120
# Inputs that are larger, such as photographs, are not read just to list them.
MAX_READ_BYTES = 1_000_000

_INPUTS_QUOTED = 10
_NAMED_SOURCE = re.compile(r"input \d+ \((.+)\)", re.DOTALL)


class Item(NamedTuple):
    """The start of its `text`, and its `name`, such as a file's or a case's place. Either may be unknown."""

    text: str | None = None
    name: str | None = None
    is_kept: bool = True


class ItemLookup:
    """For one page."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.places = CasePlaces(store, access=None)

    def of(self, stored: StoredEvaluation) -> Item:
        if case := self.places.find(stored):
            return Item(excerpt_of(case.text, EXCERPT_CHARS), short_location(case))
        inputs = evaluations.load_small_inputs(self._store, stored.evaluation.id, MAX_READ_BYTES)
        first = (inputs or [])[:_INPUTS_QUOTED]
        texts = (excerpt_of(each.text, EXCERPT_CHARS) for each in first if each.text.strip())
        text = excerpt_of(" · ".join(texts), EXCERPT_CHARS) or None
        if stored.run_id or stored.batch_id or not (text or stored.subject == stored.evaluation.id):
            return Item(text, stored.subject, is_kept=inputs != [])
        names = dict.fromkeys(filter(None, map(file_name, first)))
        return Item(text, ", ".join(names) or None, is_kept=inputs != [])

    def by_id(self, evaluation_id: str) -> Item:
        return self.of(evaluations.load(self._store, evaluation_id))


def file_name(given: StoredInput) -> str | None:
    """The path, URL or upload's name that an input had. A label is none."""
    found = _NAMED_SOURCE.fullmatch(given.source)
    return found[1] if found and found[1] not in given.names else None


def short_location(case: CaseText) -> str:
    """Without the file's folder, which could crowd out the place."""
    return msgspec.structs.replace(case, file=PurePath(case.file).name).location


def flow_items(store: Store, runs: Iterable[FlowRun]) -> dict[str, Item]:
    """By the run's id, what its first stage judged."""
    lookup = ItemLookup(store)
    return {run.id: lookup.by_id(run.path[0].evaluation.id) for run in runs}
