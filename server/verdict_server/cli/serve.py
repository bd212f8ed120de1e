"""`verdict-server serve`."""

import logging
import multiprocessing
import os
import signal
import socket
import threading

import click
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from verdict_server.access.service import has_keys
from verdict_server.cli.common import echo_json, json_option, with_database
from verdict_server.settings import Settings
from verdict_shared.errors import InvalidInput

_FIRST_KEY = """\
This database has no keys yet. Make the first one, in the same folder or with the same VERDICT_DATABASE_URL:
  verdict-server key create --org ORG --name NAME --role admin
Then give it to:
  verdict login --server {url} --with-key"""


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8787, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free port.")
@click.option("--workers", default=1, show_default=True, type=click.IntRange(min=1), help="Worker processes.")
@json_option
def command(host: str, port: int, workers: int, as_json: bool) -> None:
    """Migrate the database and serve the API."""
    address, port = _free_address(host, port)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    is_set_up = with_database(has_keys)
    click.echo(f"Serving on {url}", err=True)
    if not is_set_up:
        click.echo(_FIRST_KEY.format(url=url), err=True)
    if as_json:
        echo_json({"url": url})
    Granian(
        f"{__name__}:start_worker",
        factory=True,
        interface=Interfaces.ASGI,
        address=address,
        port=port,
        workers=workers,
        websockets=False,
        respawn_failed_workers=True,
        workers_kill_timeout=10,
        log_level=LogLevels.warning,
        log_dictconfig={"loggers": {}},
    ).serve()


def _free_address(host: str, port: int) -> tuple[str, int]:
    """Granian sets SO_REUSEPORT, and so would silently share a port with a server that is already there."""
    if not host:
        # As from an unset shell variable. A socket would take it for every address.
        raise InvalidInput("--host is empty. Give an address, or 0.0.0.0 for all of them.")
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            address: tuple[str, int] = probe.getsockname()[:2]
            return address
    except (OSError, TypeError) as error:
        raise InvalidInput(f"Cannot listen on {host}:{port}: {error}. Choose another --host or --port.") from None


def start_worker() -> object:
    """Granian calls this in each worker, for the application."""
    from verdict_server.app import create_app

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    return create_app(Settings.from_environment())


def _end_with(parent: multiprocessing.process.BaseProcess) -> None:
    """If the main process is killed outright, its workers must not go on holding the port."""
    parent.join()
    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
