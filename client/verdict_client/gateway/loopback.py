"""Protects a keyless server on loopback from other web sites, and from other users of the machine.

A web page can send a request here (CSRF), and point its host name at 127.0.0.1 to read the reply (DNS rebinding).
"""

import ipaddress
import os
import re
import struct
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from verdict_shared.errors import NotAllowed

_LOOPBACK = re.compile(r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]{1,5})?")


def require_own_origin(method: str, headers: Mapping[str, str]) -> None:
    """Header names are in lower case. Any port will do, so that a tunnel works."""
    host = headers.get("host", "").lower()
    if not _LOOPBACK.fullmatch(host):
        raise NotAllowed("This server answers only as 127.0.0.1 or localhost.", code="foreign_host")
    # Following a link gives the other site nothing, and no GET changes anything.
    is_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
    is_elsewhere = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if headers.get("origin", f"http://{host}").lower() != f"http://{host}" or (is_elsewhere and not is_link):
        raise NotAllowed("This server takes no requests from other web sites.", code="foreign_origin")


_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_ROOT_UID = 0
_CLOSED_INODE = "0"


def is_other_user(client: Sequence[object] | None, server: Sequence[object] | None) -> bool:
    """Whether another user opened the connection between these (host, port) pairs. Root can read the store anyway."""
    if sys.platform != "linux" or not (client and server):
        return False
    try:
        theirs, ours = _kernel_addresses(client), _kernel_addresses(server)
    except ValueError:  # not an address, as in a server that is called within the process
        return False
    connections = _connections()
    for local, remote, user, inode in connections:
        if local in theirs and remote in ours:
            # Once its process has closed it, a socket is listed as root's.
            return inode == _CLOSED_INODE or int(user) not in (_ROOT_UID, os.geteuid())
    # If neither end is listed, the client has reset the connection. If only ours is, the client is outside Linux (WSL).
    return bool(connections) and not any(local in ours and remote in theirs for local, remote, _, _ in connections)


def is_own_user(client: Sequence[object] | None, server: Sequence[object] | None) -> bool:
    """Whether this user, or root, is known to have opened the connection. Only Linux can tell."""
    if sys.platform != "linux" or not (client and server):
        return False
    try:
        theirs, ours = _kernel_addresses(client), _kernel_addresses(server)
    except ValueError:
        return False
    return any(
        local in theirs and remote in ours and inode != _CLOSED_INODE and int(user) in (_ROOT_UID, os.geteuid())
        for local, remote, user, inode in _connections()
    )


def _connections() -> list[tuple[str, str, str, str]]:
    rows: list[list[str]] = []
    for table in _TABLES:
        with suppress(OSError):
            rows += map(str.split, table.read_text().splitlines()[1:])
    return [(row[1], row[2], row[7], row[9]) for row in rows]


def _kernel_addresses(end: Sequence[object]) -> set[str]:
    """The address as /proc/net/tcp writes it. A program may reach an IPv4 address from an IPv6 socket."""
    address = ipaddress.ip_address(str(end[0]))
    forms = [address.packed]
    if address.version == 4:
        forms.append(ipaddress.ip_address(f"::ffff:{address}").packed)
    words = ("".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", form)) for form in forms)
    return {f"{each}:{int(str(end[1])):04X}" for each in words}
