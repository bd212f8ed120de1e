"""An index of a file's cases by the digest of their inputs, so that finding a few does not read them all again."""

import itertools
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import msgspec

from verdict_client.engine.inputs.reading import check_inputs
from verdict_client.records import Case
from verdict_client.runs.cases import CaseSource, CheckedCases
from verdict_client.workspace.cases.reading import CasesFile, Layout
from verdict_shared.errors import InvalidInput, VerdictError
from verdict_shared.rubric.schema import Rubric

_WITH_DIGEST_AND_ID = "SELECT record FROM cases WHERE digest = ? AND id = ?"
_FIRST_WITH_DIGEST = "SELECT record FROM cases WHERE rowid = (SELECT min(rowid) FROM cases WHERE digest = ?)"
_INSERT = "INSERT INTO cases VALUES (?, ?, ?)"
_BATCH = 1_000

# What is pickled: the layout, the columns' names and the table's rows.
_IndexState = tuple[Layout, dict[str, None], list[tuple[str, str, bytes]]]


class CaseIndex:
    """Any thread may use it. It is in a temporary database, which has no name on disk and ends with this object."""

    def __init__(self) -> None:
        self.layout = Layout()
        self._unread: Iterator[tuple[str, Case]] = iter(())
        self._column_names: dict[str, None] = {}
        self._lock = threading.Lock()
        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._database.execute("CREATE TABLE cases (digest TEXT NOT NULL, id TEXT NOT NULL, record BLOB NOT NULL)")
        self._database.execute("CREATE INDEX cases_by_digest ON cases (digest, id)")

    @classmethod
    def of_checked(cls, cases: CheckedCases) -> "CaseIndex":
        """It reads only as far as it has to, since a command mostly shows a few of the first cases."""
        index = cls()
        index._unread = ((each.digest, each.case) for each in cases)
        index.layout = cases.layout
        return index

    @classmethod
    def of_file(cls, rubric: Rubric, source: CaseSource) -> "CaseIndex":
        """Every case that can be read, whatever is wrong with the others."""
        # A label's column or the sheet may have been renamed since, and neither is needed to know a case.
        unlabelled = replace(source.columns, expect={})
        attempts = [source.columns, unlabelled, replace(unlabelled, sheet=None)]
        for columns in (each for at, each in enumerate(attempts) if each not in attempts[:at]):
            index, file = cls(), replace(source, columns=columns, lenient=True, keep_columns=True).open(rubric)
            index._unread = _readable_cases(file, source, rubric)
            has_cases = index.read_all()
            index.layout = file.layout
            if has_cases:
                break
        return index

    def __getstate__(self) -> _IndexState:
        self.read_all()
        with self._lock:
            return self.layout, self._column_names, self._database.execute("SELECT * FROM cases").fetchall()

    def __setstate__(self, state: _IndexState) -> None:
        CaseIndex.__init__(self)
        self.layout, self._column_names, rows = state
        with self._database:
            self._database.executemany(_INSERT, rows)

    def find(self, case_id: str, digest: str) -> Case | None:
        """The case with these inputs. Of several, the one with this id, or else the first."""
        with self._lock:
            while not (row := self._database.execute(_WITH_DIGEST_AND_ID, [digest, case_id]).fetchone()):
                if not self._read(_BATCH):
                    break
            row = row or self._database.execute(_FIRST_WITH_DIGEST, [digest]).fetchone()
        return msgspec.json.decode(row[0], type=Case) if row else None

    def digests_of(self, case_id: str) -> list[str]:
        self.read_all()
        with self._lock:
            self._database.execute("CREATE INDEX IF NOT EXISTS cases_by_id ON cases (id)")
            return [row[0] for row in self._database.execute("SELECT digest FROM cases WHERE id = ?", [case_id])]

    def column_names(self) -> list[str]:
        self.read_all()
        return list(self._column_names)

    def read_all(self) -> bool:
        with self._lock:
            return self._read(None)

    def _read(self, most: int | None) -> bool:
        """Adds the next cases. Returns whether there were any."""

        def rows() -> Iterator[tuple[str, str, bytes]]:
            for digest, case in itertools.islice(self._unread, most):
                self._column_names.update(dict.fromkeys(case.columns))
                yield digest, case.id, msgspec.json.encode(case)

        with self._database:
            return self._database.executemany(_INSERT, rows()).rowcount > 0


def _readable_cases(file: CasesFile, source: CaseSource, rubric: Rubric) -> Iterator[tuple[str, Case]]:
    with suppress(VerdictError):  # a fault that reading cannot get past leaves the cases above it
        for case in file.cases():
            with suppress(InvalidInput):
                yield check_inputs(case.inputs, source.input_access(case), rubric.fields), case
