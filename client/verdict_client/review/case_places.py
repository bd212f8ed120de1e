"""Finds the cases that runs sent to the inbox in those runs' files."""

from collections.abc import Iterable
from typing import Any

import msgspec

from verdict_client.engine.permissions import InputAccess
from verdict_client.records import CaseText, StoredEvaluation
from verdict_client.records.case_texts import MAX_TEXT_CHARS, CaseMention
from verdict_client.records.runs import case_evaluation_id
from verdict_client.review.inbox import InboxItem
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.store import evaluations
from verdict_client.store.database import Store
from verdict_shared.formatting import excerpt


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

    def of_items(self, items: Iterable[InboxItem]) -> dict[str, CaseMention]:
        """By evaluation, the case of each item that a run sent, and the text of each whose subject is only its id."""
        wanted = (item for item in items if item.run_id or item.subject == item.evaluation_id)
        return {item.evaluation_id: self._mention(item) for item in wanted}

    def _mention(self, item: InboxItem) -> CaseMention:
        mention = CaseMention(case=item.subject)
        if found := self.find(evaluations.load(self._store, item.evaluation_id)):
            return mention.found_as(found)
        # It has no place in a file, but the store holds the inputs of whatever waits for people.
        text = "\n".join(each.text for each in evaluations.load_inputs(self._store, item.evaluation_id))
        return msgspec.structs.replace(mention, text=excerpt(text, MAX_TEXT_CHARS) or None)

    @property
    def changes(self) -> list[str]:
        """A sentence for each file that was looked in, and has changed or gone."""
        files = dict.fromkeys((each.file, each.state) for each in self._by_run.values())
        wording = {"changed": "has changed since its run", "gone": "is gone or cannot be read"}
        return [f"{file} {wording[state]}." for file, state in files if state in wording]


def item_with_case(item: InboxItem, case: CaseMention | None) -> dict[str, Any]:
    """An item as JSON for this machine's user. `InboxItem` has no room for a path, since the judging API sends it."""
    shown = {name: getattr(case, name, None) for name in ("text", "file", "line", "location")}
    return {**msgspec.to_builtins(item), **shown}
