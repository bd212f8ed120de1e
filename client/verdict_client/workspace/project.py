"""verdict.yaml, and the folder that it marks."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from verdict_client import settings
from verdict_client.files import display_path, read_file
from verdict_shared.documents.nodes import MAX_BYTES
from verdict_shared.documents.problems import ProblemReport
from verdict_shared.documents.reading import read_document
from verdict_shared.documents.sections import Section, Text
from verdict_shared.documents.typed import Unread
from verdict_shared.errors import InvalidInput, LocalError
from verdict_shared.names import check_name

PROJECT_FILE = "verdict.yaml"

# From one of these keys, which may follow a byte order mark, up to the next one at the top level.
_SEPARATE_SECTION = re.compile(rb"^(?:\xef\xbb\xbf)?(environments|prices)[ \t]*:.*(\n(?![A-Za-z\"']).*)*", re.MULTILINE)


class ProjectFile(Section, frozen=True, kw_only=True):
    project: Text
    server: Text | None = None
    hub: Text | None = None
    environments: Unread | None = None
    prices: Unread | None = None


@dataclass(frozen=True)
class Workspace:
    """The folder of the nearest verdict.yaml, else the working folder."""

    root: Path

    @classmethod
    def around(cls, folder: Path) -> "Workspace":
        folder = folder.resolve()
        return cls(next((place for place in (folder, *folder.parents) if (place / PROJECT_FILE).is_file()), folder))

    @property
    def data_dir(self) -> Path:
        return settings.data_dir(self.root)

    @property
    def has_project_file(self) -> bool:
        return (self.root / PROJECT_FILE).is_file()

    def lock_key(self, file: Path) -> str:
        """How the lock names a file: the same on every machine and from every working folder."""
        key = Path(os.path.relpath(file.parent.resolve() / file.name, self.root)).as_posix()
        if not key.isprintable():
            raise InvalidInput(f"The path {key!r} holds characters that cannot be shown. Rename the file.")
        return key

    def project_file(self) -> ProjectFile | None:
        """A mistake in `environments` or `prices`, even in its syntax, must stop neither a service nor a rollback."""
        return self.read_project_file_for(None)[0] if self.has_project_file else None

    def read_project_file_for(
        self, section: Literal["environments", "prices"] | None
    ) -> tuple[ProjectFile, ProblemReport]:
        """The file, and the report for the mistakes in that section. A mistake in the other section is ignored."""

        def blank_other(found: re.Match[bytes]) -> bytes:
            return found[0] if found[1].decode() == section else b"\n" * found[0].count(b"\n")

        content = read_file(self.root / PROJECT_FILE, MAX_BYTES)
        try:
            return self._parse(content)
        except LocalError:
            return self._parse(_SEPARATE_SECTION.sub(blank_other, content))

    def _parse(self, content: bytes) -> tuple[ProjectFile, ProblemReport]:
        report = ProblemReport("project file", display_path(self.root / PROJECT_FILE), raises=LocalError)
        found = read_document(content, ProjectFile, report)
        try:
            check_name(found.project, "project")
        except InvalidInput as error:
            report.add_unless_follow_on(("project",), error.message)
        report.raise_if_any()
        return found, report
