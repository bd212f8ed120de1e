"""Finds the text of a run's cases, and their place, in the file that the run remembers.

Invariants:
- A text or a line is given only for a case whose inputs, as the file has them now, have the digest that was judged.
- No text is stored. It goes only to a reader who could read the file.
"""

import functools
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import msgspec

from verdict_client.engine.permissions import InputAccess
from verdict_client.files import display_path
from verdict_client.records import Case, CaseText, FileInput, Input, JsonInput, Part, TextInput
from verdict_client.records.inputs import AddedInput
from verdict_client.runs.case_index import CaseIndex
from verdict_client.runs.cases import CaseSource, CheckedCases
from verdict_client.runs.sources import FoundFile, RememberedFile, load_source, locate
from verdict_client.runs.storage import load_cases
from verdict_client.store import versions
from verdict_client.store.database import Store
from verdict_client.store.rows import row_by_prefix
from verdict_client.workspace.cases.fingerprint import Fingerprint, fingerprint_of
from verdict_client.workspace.cases.table_cases import Columns
from verdict_client.workspace.cases.written import normalize_name
from verdict_shared.caching import cached_property
from verdict_shared.documents.problems import suggest
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.schema import Field

# `unknown`: the run remembers no file. `withheld`: this reader may not read it.
FileState = Literal["unchanged", "changed", "gone", "unknown", "withheld"]

_NOTICES: dict[FileState, str] = {
    "changed": "{file} has changed since this run began. Cases are shown where they are now, and an edited or "
    "removed one has no text.",
    "gone": "{file} is gone or cannot be read, so this run's cases have no text. If you have it elsewhere, run it "
    "again from there, which reuses the answers.",
    "unknown": "This run remembers no file, so its cases have no text. Run its cases again from a file, which reuses "
    "the answers.",
    "withheld": "This run's file may not be read here, so its cases have no text.",
}

# How many of a run's cases are looked for in a file that has the name of its missing one.
_CASES_COMPARED = 100

_indexing = threading.Lock()


@dataclass
class CaseTexts:
    """The cases of one file. It is not parsed until a case is looked for. `file` is its name, as a reader types it.

    `part` says which of its cases were judged, unless all were. `content_hash` is that of the file as it is now.
    """

    state: FileState
    file: str | None = None
    part: Part | None = None
    _fields: Sequence[Field] = ()
    _make_index: Callable[[], CaseIndex] = field(default=CaseIndex)
    _has_missed: bool = False
    content_hash: str | None = None

    @classmethod
    def of_checked(cls, cases: CheckedCases) -> "CaseTexts":
        """For a command that has the cases in hand, which may be from a pipe. Use it while they are open."""
        source, rubric = replace(cases.source, columns=cases.columns_read), cases.rubric
        if not (rubric and cases.fingerprint) or (now := fingerprint_of(source.path)) == cases.fingerprint:
            return cls("unchanged", source.name, cases.part, cases.fields, lambda: CaseIndex.of_checked(cases))
        # The file was edited during the run, so the lines in hand may be wrong.
        if now is None:
            return cls("gone", source.name, cases.part)
        return cls("changed", source.name, cases.part, cases.fields, lambda: CaseIndex.of_file(rubric, source))

    @classmethod
    def of_run(cls, store: Store, run_id: str, *, access: InputAccess | None) -> "CaseTexts":
        """`access` limits a caller from outside. It is None only for the user of this machine.

        A process parses a file once for as long as it is unchanged, so a page may call this at every refresh.
        """
        run_id, version_id = row_by_prefix(store, "runs", "id, version_id", run_id)
        source = load_source(store, run_id)
        file, part = (source.file, source.part) if source else (None, None)
        if not file:
            return cls("unknown", part=part)
        path, fingerprint, state = find_file(store, run_id, version_id, file, access)
        if (name := _name_for(path, access)) is None:
            return cls("withheld", part=part)
        if fingerprint is None:
            return cls("gone", name, part)
        make_index = functools.partial(_index_of, _IndexKey.of(store, version_id, file, path, fingerprint, access))
        fields = versions.require(store, version_id).rubric.fields
        return cls(state, name, part, fields, make_index, content_hash=fingerprint.content_hash)

    @property
    def notice(self) -> str | None:
        """What to tell the reader, unless all is as it was. Ask after looking for the cases."""
        if self.state == "unchanged" and self._has_missed:
            return f"Some cases in {self.file} have no text, since a file that they read has changed or gone."
        return _NOTICES[self.state].format(file=self.file) if self.state in _NOTICES else None

    @cached_property
    def _index(self) -> CaseIndex:
        return self._make_index()

    def __getstate__(self) -> dict[str, object]:
        """A copy has the cases themselves, since those that were in memory cannot be read again."""
        return vars(self) | {"_index": self._index, "_make_index": CaseIndex}

    def read_file(self) -> None:
        """Parses the file now, so that no case that is looked for waits, or needs the cases to be open."""
        self._index.read_all()

    def case(self, case_id: str, digest: str) -> Case | None:
        """The case as the file has it now. Only its inputs are sure to be those that were judged."""
        case = self._index.find(case_id, digest)
        self._has_missed = self._has_missed or case is None
        return case

    def digests_of(self, case_id: str) -> list[str]:
        """The digests of the cases that have this id now. One case's name may be another's id."""
        return self._index.digests_of(case_id)

    def find(self, case_id: str, digest: str) -> CaseText | None:
        if not ((case := self.case(case_id, digest)) and self.file):
            return None
        text, layout = "\n".join(_input_lines(case.inputs, self._fields)), self._index.layout
        return CaseText(text=text, file=self.file, line=case.line, sheet=layout.sheet, unit=layout.unit)

    def column(self, name: str) -> Callable[[str, str], str | None]:
        """A function from a case's id and digest to its cell: "" if that is empty, and None if the case is not found.

        With `of_checked`, the cases' source needs `keep_columns`.
        """
        if self.state not in ("unchanged", "changed"):
            raise InvalidInput(f"The column {name[:100]!r} cannot be read. {self.notice}", code="no_cases_file")
        names = self._index.column_names()
        alike = [each for each in names if normalize_name(each) == normalize_name(name)]
        if not alike:
            raise InvalidInput(f"{self.file} has no column {name[:100]!r}; {suggest(name, names)}", code="no_column")
        exact = name if name in alike else alike[0]
        return lambda case_id, digest: case.columns.get(exact, "") if (case := self.case(case_id, digest)) else None


def find_file(
    store: Store, run_id: str, version_id: str, file: RememberedFile, access: InputAccess | None
) -> FoundFile:
    """A file that has only its name in common with the run's is taken for it if it has half of the run's cases."""

    def has_its_cases(path: Path, fingerprint: Fingerprint) -> bool:
        if _name_for(path, access) is None:
            return False
        index = _index_of(_IndexKey.of(store, version_id, file, path, fingerprint, access))
        with closing(load_cases(store, run_id)) as cases:
            found = [bool(index.find(case.id, case.digest)) for case in itertools.islice(cases, _CASES_COMPARED)]
        return any(found) and 2 * sum(found) >= len(found)

    return locate(store, file, has_its_cases)


def _name_for(path: Path, access: InputAccess | None) -> str | None:
    """The file's name for this reader, or None if they may not read it."""
    if access is None:
        return display_path(path)
    try:
        access.path_to(str(path))
    except (InvalidInput, OSError, RuntimeError):  # the last is a loop of links
        return None
    folder = (access.folder or Path()).resolve()
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name


@dataclass(frozen=True)
class _IndexKey:
    """All that an index depends on. A version's id says what its rubric is, whichever store holds it."""

    path: Path
    fingerprint: Fingerprint
    columns: bytes
    access: InputAccess | None
    version_id: str
    store: Store = field(compare=False)

    @classmethod
    def of(
        cls,
        store: Store,
        version_id: str,
        file: RememberedFile,
        path: Path,
        now: Fingerprint,
        access: InputAccess | None,
    ) -> "_IndexKey":
        limits = access.starting_from(path.parent) if access else None
        return cls(path, now, msgspec.json.encode(file.columns), limits, version_id, store)


def _index_of(key: _IndexKey) -> CaseIndex:
    with _indexing:  # so that pages which refresh together parse the file once
        index = _index_file(key)
        if fingerprint_of(key.path) != key.fingerprint:  # it was edited meanwhile, so the index is not that of its key
            _index_file.cache_clear()
        return index


@functools.lru_cache(maxsize=8)
def _index_file(key: _IndexKey) -> CaseIndex:
    source = CaseSource(key.path, msgspec.json.decode(key.columns, type=Columns), access=key.access)
    return CaseIndex.of_file(versions.require(key.store, key.version_id).rubric, source)


def _input_lines(inputs: Sequence[Input], fields: Sequence[Field]) -> Iterator[str]:
    """Each input or field, after its name if it has one. A file or a page is given by its path or address."""
    keys = [each.key for each in fields]
    for given in inputs:
        if isinstance(given, JsonInput) and isinstance(given.data, dict) and keys and not given.label:
            values = {key: given.data[key] for key in keys if given.data.get(key) is not None}
            if values:
                yield from (f"{key}: " * (len(keys) > 1) + _value_text(value) for key, value in values.items())
                continue
        yield f"{given.label}: " * bool(given.label) + _input_text(given)


def _value_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _input_text(given: Input) -> str:
    match given:
        case TextInput():
            return given.text
        case JsonInput():
            return _value_text(given.data)
        case FileInput():
            return given.path or given.filename or f"({given.__struct_config__.tag} given as base64)"
        case AddedInput():
            return f"{given.kind} {_value_text(given.fields)}"
    return given.url
