"""A private PostgreSQL server on loopback."""

import glob
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg


class Postgres:
    def __init__(self, folder, durable=False):
        programs = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")) or [shutil.which("initdb")]
        assert programs[-1], "These tests need PostgreSQL's server programs: install Debian's postgresql"
        self._programs = Path(programs[-1]).resolve().parent
        self._folder = folder
        self._syncing = [] if durable else ["-F"]
        self._numbers = itertools.count()
        # PostgreSQL will not run as root.
        self._as = {"user": "nobody", "cwd": folder} if os.geteuid() == 0 else {}
        if self._as:
            shutil.chown(folder, "nobody")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        initdb = [self._programs / "initdb", "-D", folder / "data", "-U", "muster", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(initdb, check=True, capture_output=True, **self._as)

    def url(self, name="postgres"):
        return f"postgresql://muster@127.0.0.1:{self.port}/{name}"

    def start(self):
        options = ["-D", self._folder / "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", *self._syncing]
        with open(self._folder / "log", "ab") as log:
            self._process = subprocess.Popen([self._programs / "postgres", *options], stderr=log, **self._as)
        deadline = time.monotonic() + 120
        while True:
            try:
                psycopg.connect(self.url()).close()
                return
            except psycopg.OperationalError:
                assert self._process.poll() is None, (self._folder / "log").read_text()
                assert time.monotonic() < deadline, "PostgreSQL did not start"
                time.sleep(0.1)

    @property
    def pid(self):
        return self._process.pid

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait(120)

    def crash(self):
        """It ends at once, with no checkpoint and no word to a standby."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait(120)

    def copy_from(self, primary):
        """Replaces the data of this stopped server, which then starts as the other's standby."""
        shutil.rmtree(self._folder / "data")
        command = [self._programs / "pg_basebackup", "-d", primary.url(), "-D", self._folder / "data"]
        options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"]
        subprocess.run([*command, *options], check=True, capture_output=True, **self._as)

    def new_database(self, like="template1"):
        """The URL of an empty database, or of a copy of the one that `like` is the URL of."""
        name = f"test{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {like.rpartition('/')[2]}")
        return self.url(name)

    def drop_database(self, url):
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)


@contextmanager
def running_postgres(durable=False):
    with tempfile.TemporaryDirectory(prefix="muster-postgres-") as folder:
        server = Postgres(Path(folder), durable)
        server.start()
        try:
            yield server
        finally:
            server.stop()
