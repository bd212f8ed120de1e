"""Parameters that many routes take. Their patterns keep odd text away from the database."""

from typing import Annotated

from litestar.di import NamedDependency
from litestar.params import HeaderParameter, PathParameter, QueryParameter, SkipValidation

from verdict_server.db import Database
from verdict_shared.names import NAME_PATTERN, VERSION_ID_PATTERN, VERSION_PREFIX_PATTERN
from verdict_shared.wire.base import CURSOR_PATTERN, IDEMPOTENCY_KEY_PATTERN, MAX_PAGE

DEFAULT_LIMIT = 100

CurrentDatabase = NamedDependency[SkipValidation[Database]]

PathName = Annotated[str, PathParameter(pattern=NAME_PATTERN)]
PathVersionId = Annotated[str, PathParameter(pattern=VERSION_ID_PATTERN)]
QueryName = Annotated[str | None, QueryParameter(pattern=NAME_PATTERN)]
QueryVersionPrefix = Annotated[str | None, QueryParameter(pattern=VERSION_PREFIX_PATTERN)]
Limit = Annotated[int, QueryParameter(ge=1, le=MAX_PAGE)]
Cursor = Annotated[str | None, QueryParameter(pattern=CURSOR_PATTERN, description="The `next` of the page before.")]
IdempotencyKey = Annotated[
    str | None,
    HeaderParameter(
        name="Idempotency-Key",
        pattern=IDEMPOTENCY_KEY_PATTERN,
        description="A retry with the same key and body gets the first result, and changes nothing more.",
    ),
]


def position(cursor: str | None) -> int | None:
    return int(cursor) if cursor else None
