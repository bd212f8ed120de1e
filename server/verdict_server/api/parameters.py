"""Parameters that many routes take. Their patterns keep odd text away from the database."""

from typing import Annotated

from litestar.di import NamedDependency
from litestar.params import PathParameter, QueryParameter, SkipValidation

from verdict_server.db import Database
from verdict_shared.names import NAME_PATTERN, VERSION_ID_PATTERN, VERSION_PREFIX_PATTERN
from verdict_shared.wire.base import MAX_PAGE

DEFAULT_LIMIT = 100

CurrentDatabase = NamedDependency[SkipValidation[Database]]

PathName = Annotated[str, PathParameter(pattern=NAME_PATTERN)]
PathVersionId = Annotated[str, PathParameter(pattern=VERSION_ID_PATTERN)]
QueryName = Annotated[str | None, QueryParameter(pattern=NAME_PATTERN)]
QueryVersionPrefix = Annotated[str | None, QueryParameter(pattern=VERSION_PREFIX_PATTERN)]
Limit = Annotated[int, QueryParameter(ge=1, le=MAX_PAGE)]
Cursor = Annotated[
    str | None, QueryParameter(pattern=r"^[0-9]{1,18}$(?!\n)", description="The `next` of the page before.")
]


def position(cursor: str | None) -> int | None:
    return int(cursor) if cursor else None
