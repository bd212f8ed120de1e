"""Finds the cases that runs sent to the inbox in those runs' files."""

from collections.abc import Iterable
from typing import Any

import msgspec

from verdict_client.engine.permissions import InputAccess
from verdict_client.records import CaseText, StoredEvaluation
from verdict_client.records.runs import case_evaluation_id
from verdict_client.review.inbox import InboxItem
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.store import evaluations
from verdict_client.store.database import Store


class CasePlaces:
    """For one listing or page. `access` is as for `CaseTexts.of_run`."""

    def __init__(self, store: Store, *, access: InputAccess | None) -> None:
        self._store, self._access = store, access
        self._by_run: dict[str, CaseTexts] = {}

    def find(self, stored: StoredEvaluation) -> CaseText | None:
        """None if it is no run's case, or the file no longer has that case under its id."""
        if not stored.run_id:
            return None
        if stored.run_id not in self._by_run:
            self._by_run[stored.run_id] = CaseTexts.of_run(self._store, stored.run_id, access=self._access)
        texts, evaluation = self._by_run[stored.run_id], stored.evaluation
        # The evaluation has no digest, but its id was made from one.
        for digest in texts.digests_of(stored.subject):
            if case_evaluation_id(evaluation.version_id, digest, stored.answers.fetched) == evaluation.id:
                return texts.find(stored.subject, digest)
        return None

    def of_items(self, items: Iterable[InboxItem]) -> dict[str, CaseText]:
        """The cases that are found, by evaluation."""
        stored = (evaluations.load(self._store, item.evaluation_id) for item in items if item.run_id)
        return {each.evaluation.id: case for each in stored if (case := self.find(each))}

    @property
    def changes(self) -> list[str]:
        """A sentence for each file that was looked in, and has changed or gone."""
        files = dict.fromkeys((each.file, each.state) for each in self._by_run.values())
        wording = {"changed": "has changed since its run", "gone": "is gone or cannot be read"}
        return [f"{file} {wording[state]}." for file, state in files if state in wording]


def item_with_case(item: InboxItem, case: CaseText | None) -> dict[str, Any]:
    """An item as JSON for this machine's user. `InboxItem` has no room for a path, since the judging API sends it."""
    shown = {name: getattr(case, name, None) for name in ("text", "file", "line", "location")}
    return {**msgspec.to_builtins(item), **shown}
