"""Keeps what takes a pass over every case to compute, and computes it in the background for a long run."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

MAX_CACHED = 6
# Up to this many cases take a second or two, which a request waits for.
MAX_CASES_AWAITED = 10_000

# Computes the value, and calls its argument once for each case that it reads.
Build = Callable[[Callable[[], None]], T]


class Reading(NamedTuple):
    """How far the pass over the cases has got."""

    done: int
    total: int


class Job(Generic[T]):
    """One computation, which starts at once."""

    def __init__(self, build: Build[T]) -> None:
        self._future = Future[T]()
        self._done = 0
        self.error_was_shown = False
        # A daemon, so that Ctrl-C does not wait for it.
        threading.Thread(target=self._run, args=[build], daemon=True).start()

    def result(self) -> T:
        self.error_was_shown = self._future.exception() is not None
        return self._future.result()

    def result_or_progress(self, cases: int) -> T | Reading:
        if cases > MAX_CASES_AWAITED and not self._future.done():
            return Reading(min(self._done, cases), cases)
        return self.result()

    def _run(self, build: Build[T]) -> None:
        try:
            self._future.set_result(build(self._count_case))
        except Exception as error:
            self._future.set_exception(error)

    def _count_case(self) -> None:
        self._done += 1


class CasesCache(Generic[T]):
    """The most recently used jobs. It is thread-safe, and requests for one key share one job."""

    def __init__(self) -> None:
        self._jobs = OrderedDict[Hashable, Job[T]]()
        self._lock = threading.Lock()

    def job(self, key: Hashable, build: Build[T]) -> Job[T]:
        with self._lock:
            # A job that failed is tried again, since the cause may pass, as a locked store does.
            if key not in self._jobs or self._jobs[key].error_was_shown:
                self._jobs[key] = Job(build)
            self._jobs.move_to_end(key)
            if len(self._jobs) > MAX_CACHED:
                self._jobs.popitem(last=False)
            return self._jobs[key]
