"""Builds an environment's snapshot."""

from dataclasses import dataclass

import msgspec
import sqlalchemy as sa
from blake3 import blake3

from verdict_server.registry.service.scope import Scope
from verdict_server.registry.tables import pointers, versions
from verdict_shared.wire.delivery import Snapshot, SnapshotEntry


@dataclass(frozen=True)
class EncodedSnapshot:
    """The ETag hashes the content, because a restored database reuses revisions."""

    body: bytes
    etag: str


async def read_snapshot(scope: Scope, environment_name: str) -> EncodedSnapshot:
    async with scope.reading() as work:
        environment = await work.environment(environment_name)
        its_version = sa.and_(versions.c.project_id == work.project.id, versions.c.id == pointers.c.version_id)
        query = sa.select(pointers, versions.c.frozen).join_from(pointers, versions, its_version)
        rows = await work.connection.execute(query.where(pointers.c.environment_id == environment.id))
    rubrics = {
        row.name: SnapshotEntry(version_id=row.version_id, revision=row.revision, rubric=msgspec.Raw(row.frozen))
        for row in sorted(rows, key=lambda row: row.name)
    }
    body = msgspec.json.encode(Snapshot(revision=environment.revision, rubrics=rubrics))
    return EncodedSnapshot(body, f'"{blake3(body).hexdigest()[:32]}"')
