"""What runs in each of Granian's worker processes."""

import multiprocessing
import os
import signal
import threading

from verdict_server import logs
from verdict_server.settings import Settings


def start() -> object:
    """Granian calls this for the application."""
    # Until Granian sets its own, this process has the main one's handler, and a stop during the slow import is lost.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    from verdict_server.app import create_app

    settings = Settings.from_environment()
    logs.configure(settings.log_level)
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    return create_app(settings)


def _end_with(parent: multiprocessing.process.BaseProcess) -> None:
    """If the main process is killed outright, its workers must not go on holding the port."""
    parent.join()
    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
