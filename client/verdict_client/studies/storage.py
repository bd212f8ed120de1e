"""Studies in the store. A study keeps its rows and names its runs, and holds no figure."""

from datetime import datetime
from typing import Literal

import msgspec

from verdict_client.records import Record, Run
from verdict_client.runs.storage import require_folder
from verdict_client.store.database import Store
from verdict_client.store.rows import decode, row_by_prefix
from verdict_client.studies.rows import AdTable, Brief, KeywordTable

Kind = Literal["ads", "keywords"]


class RunKey(Record, frozen=True, kw_only=True):
    """Names a run before it exists, so a study has its answers whichever command or batch finishes that run."""

    version_id: str
    cases_hash: str


class StudyHeading(Record, frozen=True, kw_only=True):
    """`name` is the file's, and `rows` counts its ads or results. `model` was asked in place of the template's own.

    `bar` is what it was last made with: a survivor's days, or the beatable results that make a keyword takeable.
    `batch_page` is the address of the batch that judges it, if it was started in `verdict watch`.
    """

    id: str
    kind: Kind
    name: str
    rows: int
    created_at: datetime
    model: str | None
    bar: int
    run: RunKey
    briefs_run: RunKey | None = None
    batch_page: str | None = None


class Study(StudyHeading, frozen=True, kw_only=True):
    table: AdTable | KeywordTable
    briefs: tuple[Brief, ...] = ()


def save_study(store: Store, study: Study) -> None:
    heading = msgspec.convert(study, StudyHeading, from_attributes=True)
    with require_folder(store).writing() as connection:
        connection.execute("DELETE FROM studies WHERE id = ?", [study.id])
        insert = "INSERT INTO studies (id, heading, study) VALUES (?, ?, ?)"
        connection.execute(insert, [study.id, msgspec.json.encode(heading), msgspec.json.encode(study)])


def load_study(store: Store, study_id: str) -> Study:
    """A unique prefix of the id will do."""
    return decode(row_by_prefix(store, "studies", "study", study_id)[0], Study)


def delete_study(store: Store, study_id: str) -> None:
    """Its runs stay, and they hold none of its text."""
    with store.writing() as connection:
        connection.execute("DELETE FROM studies WHERE id = ?", [study_id])


def list_studies(store: Store) -> list[StudyHeading]:
    """The one that was saved last is first."""
    if not store.exists():
        return []
    with store.connect() as connection:
        rows = connection.execute("SELECT heading FROM studies ORDER BY number DESC")
        return [decode(row[0], StudyHeading) for row in rows]


def find_run(store: Store, key: RunKey, model: str | None) -> Run | None:
    """The latest that has finished."""
    query = (
        "SELECT summary FROM runs WHERE version_id = ? AND cases_hash = ? AND summary IS NOT NULL ORDER BY number DESC"
    )
    with store.connect() as connection:
        runs = [decode(row[0], Run) for row in connection.execute(query, [key.version_id, key.cases_hash])]
    return next((run for run in runs if run.repointed_to == model), None)
