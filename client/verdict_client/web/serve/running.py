"""Runs the server: the API, the queue's worker, and MCP if it is installed."""

from collections.abc import Callable
from contextlib import closing

from verdict_client.desk.desk import Desk
from verdict_client.web.hosting import Listener
from verdict_client.web.serve.app import create_app
from verdict_client.web.serve.calls import Service
from verdict_client.web.serve.door import Door
from verdict_client.web.serve.queue.worker import Worker

IDLE_CONNECTIONS = 16


def serve(desk: Desk, listener: Listener, on_ready: Callable[[Door], None]) -> None:
    """Until it is told to stop. `desk` is the default tenant's."""
    desk.store.keep_connections(IDLE_CONNECTIONS)
    door = Door(desk, listener.is_loopback)
    with closing(Worker(desk)) as worker:
        app = create_app(Service(door, worker))
        app.on_shutdown.append(worker.close)  # after SIGTERM, uvicorn ends the process and does not return
        on_ready(door)
        listener.serve(app)
