"""Fetches an environment's snapshot. Nothing in one is used, or cached, before its hash has been checked."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import httpx

from verdict_client.remote.address import Address
from verdict_client.remote.project import environment_path
from verdict_client.remote.replies import Reply, no_reply, ssl_context
from verdict_shared.rubric.frozen import Version, open_version
from verdict_shared.wire.delivery import Snapshot


@dataclass(frozen=True, slots=True)
class VerifiedSnapshot:
    """`confirmed_at` is when the server last vouched for it, in seconds since the epoch."""

    snapshot: Snapshot
    versions: Mapping[str, Version]
    etag: str | None
    confirmed_at: float


def verify(snapshot: Snapshot, etag: str | None, confirmed_at: float) -> VerifiedSnapshot:
    versions = {name: open_version(entry.version_id, bytes(entry.rubric)) for name, entry in snapshot.rubrics.items()}
    # The tag goes back in a header, so one that could not is dropped.
    usable = etag is not None and etag.isascii() and etag.isprintable() and etag == etag.strip()
    return VerifiedSnapshot(snapshot, versions, etag if usable else None, confirmed_at)


def settle(reply: Reply, held: VerifiedSnapshot | None) -> VerifiedSnapshot:
    """What a service should hold after this reply."""
    if held and held.etag and reply.response.status_code == 304:
        return VerifiedSnapshot(held.snapshot, held.versions, held.etag, time.time())
    reply.raise_for_problem()
    return verify(reply.decode(Snapshot), reply.response.headers.get("ETag"), time.time())


@dataclass(frozen=True)
class SnapshotSource:
    """Each fetch has a connection of its own. That is cheap once a minute, and leaves nothing open across a fork."""

    address: Address
    project: str
    environment: str
    timeout: float

    def fetch(self, held: VerifiedSnapshot | None) -> Reply:
        deadline = time.monotonic() + self.timeout
        with (
            self._translating(),
            httpx.Client(verify=ssl_context()) as client,
            client.stream(**self._request(held)) as response,
        ):
            reply = Reply(self.address.url, response, deadline)
            for chunk in response.iter_raw():
                reply.add(chunk)
            return reply

    async def fetch_async(self, held: VerifiedSnapshot | None) -> Reply:
        deadline = time.monotonic() + self.timeout
        with self._translating():
            async with (
                asyncio.timeout(self.timeout),
                httpx.AsyncClient(verify=ssl_context()) as client,
                client.stream(**self._request(held)) as response,
            ):
                reply = Reply(self.address.url, response, deadline)
                async for chunk in response.aiter_raw():
                    reply.add(chunk)
                return reply

    def _request(self, held: VerifiedSnapshot | None) -> dict[str, Any]:
        return {
            "method": "GET",
            "url": f"{self.address.url}{environment_path(self.project, self.environment)}/snapshot",
            "headers": self.address.headers | ({"If-None-Match": held.etag} if held and held.etag else {}),
            "timeout": self.timeout,
        }

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            raise no_reply(self.address.url, error) from error
