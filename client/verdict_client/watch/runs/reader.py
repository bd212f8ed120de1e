"""Opens runs and comparisons for their pages."""

from collections.abc import Callable
from pathlib import Path

from verdict_client.batches.uploads import is_uploaded
from verdict_client.records import Run
from verdict_client.runs.case_texts import CaseTexts
from verdict_client.runs.progress import RunProgress
from verdict_client.store.database import Store
from verdict_client.watch.runs.cache import CasesCache, Job, Reading
from verdict_client.watch.runs.comparison import RunComparison
from verdict_client.watch.runs.index import RunIndex
from verdict_client.watch.views.run import RunView, load_run_view


class RunReader:
    """Opens the runs of one store, and keeps what took a pass over their cases.

    A run whose errors are tried again keeps its id, and gets a new finishing time. So that is part of each key.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._indexes = CasesCache[RunIndex]()
        self._comparisons = CasesCache[RunComparison]()

    def open(self, run_id: str) -> tuple[RunView, CaseTexts, RunIndex | Reading]:
        """A finished run. Until its cases have been read, how far that has got stands in for the index."""
        view = load_run_view(self._store, run_id)
        return view, self.texts(view.run), self._index_job(view).result_or_progress(view.run.cases)

    def wait_for_index(self, view: RunView) -> RunIndex:
        return self._index_job(view).result()

    def _index_job(self, view: RunView) -> Job[RunIndex]:
        def build(on_case: Callable[[], None]) -> RunIndex:
            index = RunIndex.build(self._store, view.run, view.rubric, on_case)
            self.texts(view.run).read_file()
            return index

        return self._indexes.job((view.run.run_id, view.run.finished_at), build)

    def compare(self, base: Run, head: Run) -> RunComparison | Reading:
        def build(on_case: Callable[[], None]) -> RunComparison:
            comparison = RunComparison(self._store, base, head, on_case)
            self.texts(head).read_file()
            return comparison

        key = base.run_id, base.finished_at, head.run_id, head.finished_at
        return self._comparisons.job(key, build).result_or_progress(max(base.cases, head.cases))

    def texts(self, run: Run | RunProgress) -> CaseTexts:
        texts = CaseTexts.of_run(self._store, run.run_id, access=None)
        if texts.file and is_uploaded(self._store, Path(texts.file)):
            texts.file = Path(texts.file).name  # where the copy is kept means nothing to whoever sent it
        return texts
