"""Checks a file of cases, before anything is judged or stored."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import msgspec
from blake3 import blake3

from verdict_client.engine.inputs.evidence import Evidence
from verdict_client.engine.inputs.reading import check_inputs, is_fetched, read_inputs
from verdict_client.engine.permissions import STRANGERS_INPUTS, Reach
from verdict_client.records import Case, FileInput, Split
from verdict_client.workspace.cases.reading import CasesFile
from verdict_client.workspace.cases.table_cases import Columns
from verdict_shared.errors import InvalidInput, VerdictError
from verdict_shared.rubric.schema import Rubric


@dataclass(frozen=True)
class CaseSource:
    """A cases file, and how to read it."""

    path: Path
    columns: Columns
    split: Split | None = None

    def reach_of(self, case: Case) -> Reach:
        return STRANGERS_INPUTS if case.origin else Reach(self.path.parent, private_addresses=True)


class CheckedCase(msgspec.Struct, frozen=True):
    """`digest` is that of its inputs as they were read, files included."""

    position: int
    digest: str
    case: Case


class FileChanged(VerdictError):
    code = "file_changed"


@dataclass(frozen=True)
class CheckedCases:
    """Cases that a rubric can read, set aside so that an edit to their file cannot reach a run halfway.

    `labelled` counts those with any label, and `fetches` says that some input comes over the network.
    """

    source: CaseSource
    count: int
    labelled: int
    fetches: bool
    inputs_hash: str
    cases_hash: str
    evidence_hash: str
    warnings: list[str]
    _spool: IO[bytes]

    def __iter__(self) -> Iterator[CheckedCase]:
        self._spool.seek(0)
        return map(msgspec.json.Decoder(CheckedCase).decode, self._spool)

    def evidence_of(self, checked: CheckedCase) -> Evidence:
        """Raises `InvalidInput` for what shows only now, such as a page that is down or a PDF with no text."""
        inputs, reach = checked.case.inputs, self.source.reach_of(checked.case)
        evidence = read_inputs(inputs, reach)
        has_files = any(isinstance(each, FileInput) and each.path for each in inputs)
        if has_files and check_inputs(inputs, reach) != checked.digest:
            raise FileChanged(f"A file of case {checked.case.id[:100]} changed during the run. Run it again.")
        return evidence


@contextmanager
def check_cases(rubric: Rubric | None, source: CaseSource) -> Iterator[CheckedCases]:
    """Reads every case and its inputs, and refuses the file with all of its problems."""
    file = CasesFile(source.path, rubric, source.columns)
    count, labelled, fetches = 0, 0, False
    inputs_hash, cases_hash, evidence_hash = blake3(), blake3(), blake3()
    with tempfile.TemporaryFile() as spool:
        for case in file.cases():
            if source.split and case.labels.split != source.split:
                continue
            try:
                digest = check_inputs(case.inputs, source.reach_of(case))
            except InvalidInput as error:
                file.report.add((), error.message, line=case.line)
                continue
            inputs_hash.update(digest.encode())
            cases_hash.update(msgspec.json.encode((case.id, digest, case.labels), order="sorted"))
            evidence_hash.update(msgspec.json.encode((case.id, digest, case.labels_as_written)))
            spool.write(msgspec.json.encode(CheckedCase(count, digest, case)) + b"\n")
            count, labelled, fetches = count + 1, labelled + case.labels.given, fetches or is_fetched(case.inputs)
        file.report.raise_if_any()
        if not count:
            split = f" in the {source.split} split" if source.split else ""
            raise InvalidInput(f"{file.report.file} has no cases{split}.")
        yield CheckedCases(
            source,
            count,
            labelled,
            fetches,
            inputs_hash.hexdigest(length=20),
            cases_hash.hexdigest(length=20),
            evidence_hash.hexdigest(length=20),
            file.warnings,
            spool,
        )


def evidence_hash_of(source: CaseSource) -> str:
    """What a report on these cases has as its `casesHash`, whichever rubric judged them."""
    with check_cases(None, source) as cases:
        return cases.evidence_hash
