"""Reads and checks a file of cases, before anything is judged or stored."""

import itertools
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

import msgspec
from blake3 import blake3

from verdict_client.engine.inputs.exhibits import JudgeInputs
from verdict_client.engine.inputs.reading import check_inputs, is_fetched, read_inputs
from verdict_client.engine.permissions import STRANGERS_INPUTS, InputAccess
from verdict_client.files import display_path
from verdict_client.records import Case, FileInput, Labels, Part, Split
from verdict_client.runs.labels import CriterionLevels
from verdict_client.runs.parts import PartWanted, choose
from verdict_client.workspace.cases.fingerprint import Fingerprint, fingerprint_of
from verdict_client.workspace.cases.labels import MAX_WARNINGS, read_split
from verdict_client.workspace.cases.reading import CasesFile, Layout, ReadRecords
from verdict_client.workspace.cases.table_cases import Columns
from verdict_shared.documents.problems import suggest
from verdict_shared.errors import InvalidInput, VerdictError
from verdict_shared.rubric.schema import Field, Rubric

_PIECE_BYTES = 1 << 16


@dataclass(frozen=True)
class CaseSource:
    """A cases file, and how to read it. If `lenient`, a label that the rubric cannot read is left out.

    For someone else's cases, `access` limits what their inputs may read, and `known_as` names the file in messages.
    With `keep_columns`, each case has all its cells. A run does not remember a file that `is_temporary`.
    `by` names the columns that a report is to be sliced by. With `records`, the cases are in memory, and `path` only
    says where their relative paths start.
    """

    path: Path
    columns: Columns
    split: Split | None = None
    lenient: bool = False
    access: InputAccess | None = None
    known_as: str | None = None
    part: PartWanted = field(default_factory=PartWanted)
    keep_columns: bool = False
    by: tuple[str, ...] = ()
    is_temporary: bool = False
    records: ReadRecords | None = None

    @property
    def name(self) -> str:
        return self.known_as or display_path(self.path)

    def open(self, rubric: Rubric | None, *, inputs_needed: bool = True) -> CasesFile:
        file = CasesFile(
            self.path,
            rubric,
            self.columns,
            lenient=self.lenient,
            inputs_needed=inputs_needed,
            keep_columns=self.keep_columns or bool(self.by),
            also_used=self.by,
            records=self.records,
        )
        file.report.file = self.name
        return file

    def includes(self, case: Case) -> bool:
        return self.split is None or read_split(self.split) == case.labels.split

    def input_access(self, case: Case) -> InputAccess:
        if case.origin:
            return STRANGERS_INPUTS
        return self.access or InputAccess(self.path.parent, private_addresses=True, no_secrets=True)


class CheckedCase(msgspec.Struct, frozen=True):
    """`digest` is the hash of the case's inputs, including the content of files."""

    position: int
    digest: str
    case: Case


class CaseHashes:
    """Computes a run's `inputs_hash`, `cases_hash` and `evidence_hash`."""

    def __init__(self) -> None:
        self._inputs, self._cases, self._evidence = blake3(), blake3(), blake3()

    def add(self, case_id: str, digest: str, labels: Labels, labels_as_written: str) -> None:
        self._inputs.update(digest.encode())
        self._cases.update(msgspec.json.encode((case_id, digest, labels), order="sorted"))
        self._evidence.update(msgspec.json.encode((case_id, digest, labels_as_written)))

    @property
    def inputs(self) -> str:
        return self._inputs.hexdigest(length=20)

    @property
    def cases(self) -> str:
        return self._cases.hexdigest(length=20)

    @property
    def evidence(self) -> str:
        return self._evidence.hexdigest(length=20)


class _Spool:
    """Cases in a temporary file, with their totals."""

    def __init__(self, file: IO[bytes], cases: Iterable[tuple[str, Case]]) -> None:
        self.count, self.labelled, self.fetches, self.hashes = 0, 0, False, CaseHashes()
        self._file, short_digests = file, array("Q")
        for digest, case in cases:
            self.hashes.add(case.id, digest, case.labels, case.labels_as_written)
            short_digests.append(_shorten(digest))
            file.write(msgspec.json.encode(CheckedCase(self.count, digest, case)) + b"\n")
            self.count += 1
            self.labelled += case.labels.given
            self.fetches = self.fetches or is_fetched(case.inputs)
        self._repeated = {one for one, following in itertools.pairwise(sorted(short_digests)) if one == following}

    def __iter__(self) -> Iterator[CheckedCase]:
        return map(msgspec.json.Decoder(CheckedCase).decode, itertools.chain.from_iterable(self._pieces()))

    def _pieces(self) -> Iterator[list[bytes]]:
        """Each reader keeps its own place, so one may pause while another reads."""
        offset = 0
        while True:
            self._file.seek(offset)
            if not (lines := self._file.readlines(_PIECE_BYTES)):
                return
            offset = self._file.tell()
            yield lines

    def repeated(self) -> Iterator[CheckedCase]:
        """The cases that may have the same inputs as another."""
        return (each for each in (self if self._repeated else ()) if _shorten(each.digest) in self._repeated)


class FileChanged(VerdictError):
    code = "file_changed"


@dataclass(frozen=True)
class CheckedCases:
    """Valid cases, copied to a temporary file so that an edit to the original cannot affect a run halfway.

    `labelled` counts the cases with any label. `fetches` means that some input comes over the network.
    `fingerprint` is the file's, if it can be read again. `part` is set if some of its cases were left out.
    """

    source: CaseSource
    rubric: Rubric | None
    fields: tuple[Field, ...]
    count: int
    labelled: int
    fetches: bool
    inputs_hash: str
    cases_hash: str
    evidence_hash: str
    warnings: list[str]
    layout: Layout
    fingerprint: Fingerprint | None
    part: Part | None
    _spool: _Spool

    @property
    def columns_read(self) -> Columns:
        """The source's, with the sheet that was chosen."""
        return replace(self.source.columns, sheet=self.layout.sheet)

    def __iter__(self) -> Iterator[CheckedCase]:
        return iter(self._spool)

    def load_inputs(self, checked: CheckedCase) -> JudgeInputs:
        """Reads a case's inputs. Raises `InvalidInput` for late faults, such as a dead page or a PDF with no text."""
        inputs, access = checked.case.inputs, self.source.input_access(checked.case)
        evidence = read_inputs(inputs, access, self.fields)
        has_files = any(isinstance(each, FileInput) and each.path for each in inputs)
        if has_files and check_inputs(inputs, access) != checked.digest:
            raise FileChanged(f"A file of case {checked.case.id[:100]} changed during the run. Run it again.")
        return evidence


@contextmanager
def check_cases(rubric: Rubric | None, source: CaseSource) -> Iterator[CheckedCases]:
    """Reads every case and its inputs, and reports all of the file's problems at once.

    With no `rubric`, the cases are for protecting an environment, and must have labels.
    """
    file, fields = source.open(rubric), rubric.fields if rubric else ()
    # Before the file is read, so that an edit meanwhile counts as a change.
    fingerprint = None if source.is_temporary or source.records else fingerprint_of(source.path)
    with ExitStack() as stack:
        spool = _Spool(stack.enter_context(tempfile.TemporaryFile()), _valid_cases(file, source, fields))
        if not (rubric or file.may_be_labelled):
            raise InvalidInput(f"{file.report.file} has no labels, so it is evidence of nothing.", code="no_labels")
        if part := source.part.out_of(spool.count):
            chosen = choose(part, spool, lambda each: (each.digest, each.case.id))
            spool = _Spool(stack.enter_context(tempfile.TemporaryFile()), ((each.digest, each.case) for each in chosen))
        if rubric:
            file.warnings.extend(itertools.islice(_label_conflicts(rubric, source, spool.repeated()), MAX_WARNINGS))
        yield CheckedCases(
            source=source,
            rubric=rubric,
            fields=fields,
            count=spool.count,
            labelled=spool.labelled,
            fetches=spool.fetches,
            inputs_hash=spool.hashes.inputs,
            cases_hash=spool.hashes.cases,
            evidence_hash=spool.hashes.evidence,
            warnings=file.warnings,
            layout=file.layout,
            fingerprint=fingerprint,
            part=part,
            _spool=spool,
        )


def _valid_cases(file: CasesFile, source: CaseSource, fields: tuple[Field, ...]) -> Iterator[tuple[str, Case]]:
    """Each case of the split, after its digest. At the end it raises the file's problems."""
    is_empty, other_splits = True, set[str]()
    for case in file.cases():
        if not source.includes(case):
            other_splits.add(case.labels.split or "")
            continue
        try:
            digest = check_inputs(case.inputs, source.input_access(case), fields)
        except InvalidInput as error:
            file.report.add((), error.message, line=case.line)
            continue
        is_empty = False
        yield digest, case
    file.report.raise_if_any()
    if is_empty:
        split = f" in the {source.split} split; {suggest(source.split, sorted(other_splits))}" if source.split else ""
        raise InvalidInput(f"{file.report.file} has no cases{split or '.'}")


def _shorten(digest: str) -> int:
    """Eight bytes a case are enough to find those that may repeat. Their whole digests are compared afterwards."""
    return int(digest[:16], 16)


def _label_conflicts(rubric: Rubric, source: CaseSource, cases: Iterable[CheckedCase]) -> Iterator[str]:
    """A warning for each label that differs from an earlier one for the same inputs."""
    levels, first = CriterionLevels(rubric), dict[tuple[str, str], tuple[object, int]]()
    for each in cases:
        labels, line = each.case.labels, each.case.line
        given: dict[str, object] = {name: levels.nearest(name, label) for name, label in labels.expected.items()}
        for name, label in (given if labels.passed is None else given | {"the verdict": labels.passed}).items():
            earlier, earlier_line = first.setdefault((each.digest, name), (label, line))
            if label != earlier:
                yield (
                    f"{source.name}:{line}: line {earlier_line} has the same inputs and another label for {name}. "
                    "No answer can agree with both, so they count as one disagreement; correct one"
                )
