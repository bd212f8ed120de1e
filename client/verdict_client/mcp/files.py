"""Reads the files that a tool call names. Messages use the caller's name for a file, never its real path."""

import os
import stat
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from verdict_client.engine.permissions import InputAccess, looks_secret
from verdict_client.records import Split
from verdict_client.runs.cases import CaseSource
from verdict_client.workspace.cases.table_cases import Columns
from verdict_client.workspace.project import Workspace
from verdict_shared.documents.nodes import MAX_BYTES
from verdict_shared.errors import InvalidInput, NotAllowed, NotFound

RUBRIC_SUFFIXES = (".yaml", ".yml", ".json")
_SKIPPED_FOLDERS = ("node_modules", "site-packages", "__pycache__")


def default_readable_folder(workspace: Workspace) -> Path | None:
    """The project's folder, unless it contains the home folder: some MCP clients start their servers in `/` or `~`."""
    return None if Path.home().resolve().is_relative_to(workspace.root) else workspace.root


def is_file_content(given: str) -> bool:
    """Whether this is a file's content rather than its name."""
    return "\n" in given or given.lstrip().startswith(("{", "["))


def readable_file(access: InputAccess, name: str) -> Path:
    """The path of a regular file that the caller is allowed to read, and that opens."""
    if access.folder is None:
        raise NotAllowed("That is a file's path, and no file may be read here.", code="file_not_allowed")
    quoted = repr(name[:200])
    try:
        path = access.path_to(name)
        if is_regular := stat.S_ISREG(path.stat().st_mode):
            path.open("rb").close()
    except InvalidInput as error:
        raise NotAllowed(f"{quoted} may not be read: {error.message}.", code="file_not_allowed") from None
    except FileNotFoundError:
        raise NotFound(f"There is no file {quoted}.", code="file_not_found") from None
    except OSError as error:
        raise InvalidInput(f"Cannot read {quoted}: {error.strerror}.", code="unusable_path") from None
    except (ValueError, RuntimeError):  # the second is a loop of links
        raise InvalidInput(f"{quoted} is not a usable path.", code="unusable_path") from None
    if not is_regular:
        raise InvalidInput(f"{quoted} is not a regular file.", code="unusable_path")
    return path


def read_rubric_file(access: InputAccess, name: str) -> bytes:
    """Reads one byte past the limit, so that the parser refuses a longer file."""
    with readable_file(access, name).open("rb") as file:
        return file.read(MAX_BYTES + 1)


def list_files(access: InputAccess) -> Iterator[str]:
    """The sorted relative paths in the readable folder. It skips secret folders and installed packages."""
    if access.folder is None:
        return
    for folder, folders, files in os.walk(access.folder):
        folders[:] = sorted(name for name in folders if not (looks_secret(name) or name in _SKIPPED_FOLDERS))
        yield from (Path(folder, name).relative_to(access.folder).as_posix() for name in sorted(files))


@dataclass(frozen=True)
class CasesArgument:
    """`cases` is the cases themselves, a file's text, or its path."""

    cases: str | Sequence[Mapping[str, Any]]
    columns: Columns = field(default_factory=Columns)
    split: Split | None = None

    @contextmanager
    def source(self, access: InputAccess) -> Iterator[CaseSource]:
        """However the cases were given, their inputs are limited by `access`."""
        if not self.cases:
            raise InvalidInput("`cases` is empty.", code="no_cases")
        if isinstance(self.cases, str) and not is_file_content(self.cases):
            path = readable_file(access, self.cases)
            yield CaseSource(
                path, self.columns, self.split, access=access.starting_from(path.parent), known_as=self.cases
            )
            return
        # Write a file, so that these cases are checked and hashed like any others. Line N is then case N.
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "cases")  # with no suffix, its start tells a table from JSON
            path.write_bytes(self._content())
            yield CaseSource(
                path,
                replace(self.columns, encoding=None),
                self.split,
                access=access,
                known_as="cases",
                is_temporary=True,
            )

    def _content(self) -> bytes:
        return self.cases.encode() if isinstance(self.cases, str) else msgspec.json.Encoder().encode_lines(self.cases)
