"""A private PostgreSQL on loopback, started from the installed binaries."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

from tests.support.programs import free_port, require


class Postgres:
    def __init__(self, fsync=False):
        self._fsync = "on" if fsync else "off"
        # Debian keeps the server's programs off the PATH.
        self._programs = (
            require("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)).resolve().parent
        )
        # PostgreSQL refuses to run as root, and another user cannot enter pytest's own temporary folders.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="verdict-postgres-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        self._port = free_port()
        self._run(
            "initdb",
            "--pgdata=data",
            "--username=verdict",
            "--auth=trust",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        )
        self.start()

    def start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync={self._fsync}"
        self._run("pg_ctl", "start", "--pgdata=data", "--wait", "--log=log", "-o", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "--pgdata=data", "--wait", f"--mode={mode}")

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{uuid.uuid4().hex}"
        self._run("createdb", "--host=127.0.0.1", f"--port={self._port}", "--username=verdict", name)
        return f"postgresql://verdict@127.0.0.1:{self._port}/{name}"

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._programs / program, *arguments], cwd=self._folder, user=self._user, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
