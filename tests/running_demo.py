"""The demo as its user runs it: real processes, reached over HTTP."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import requests

CHECKOUT = Path(__file__).resolve().parents[1]
INHERITED = ("PATH", "HOME", "LANG", "TMPDIR")


def carimbo(*arguments, **environment):
    """Arguments for subprocess, with none of the tests' settings. CARIMBO_COMMAND names an installed one."""
    installed = os.environ.get("CARIMBO_COMMAND")
    command = [installed] if installed else [sys.executable, str(CHECKOUT / "manage.py")]
    inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
    return {"args": [*command, *map(str, arguments)], "env": {**inherited, **environment}}


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return result


def free_port_pair():
    while True:
        with socket.create_server(("127.0.0.1", 0)) as first, suppress(OSError):
            port = first.getsockname()[1] - 20_000  # below the range that outgoing connections draw from
            with socket.create_server(("127.0.0.1", port)), socket.create_server(("127.0.0.1", port + 1)):
                return port


@contextmanager
def own_database(server):
    """Settings that name a new database on that PostgreSQL server; none for SQLite."""
    if not server:
        yield {}
        return
    name = f"demo_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield {"DATABASE_URL": urlsplit(server)._replace(path=f"/{name}").geturl()}
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


class Demo:
    def __init__(self, folder, **environment):
        self.folder, self.environment, self.port = Path(folder), environment, free_port_pair()
        self.log = self.folder / "output.log"
        self.http = requests.Session()
        self.http.trust_env = False

    def start(self):
        ready = self.folder / "demo" / "demo.json"
        ready.unlink(missing_ok=True)
        command = carimbo("demo", "--port", self.port, "--data-dir", ready.parent, **self.environment)
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                **command, cwd=self.folder, stdout=log, stderr=log, start_new_session=True
            )
        wait_until(lambda: ready.exists() or self.process.poll() is not None)
        assert ready.exists(), self.log.read_text()
        self.access = json.loads(ready.read_text())
        self.url, self.account = self.access["base_url"], self.access["accounts"][0]
        return self

    def kill(self):
        """Every process at once."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        wait_until(self._ports_are_free)

    def simulator(self, method, path, **options):
        response = self.http.request(method, self.access["simulator_url"] + path, **options)
        assert response.ok, response.text
        return response.json() if response.content else None

    def focus(self, company, method, path, **options):
        return self.http.request(method, self.url + path, auth=(company["focus_token"], ""), **options)

    def acbr_headers(self):
        form = {name: self.account[name] for name in ("client_id", "client_secret")}
        token = self.http.post(f"{self.url}/oauth/token", {**form, "grant_type": "client_credentials"})
        return {"Authorization": f"Bearer {token.json()['access_token']}"}

    def _ports_are_free(self):
        with suppress(OSError):
            for port in (self.port, self.port + 1):
                socket.create_server(("127.0.0.1", port)).close()
            return True


@contextmanager
def running_demo(folder, server=None, **environment):
    """On the tests' kind of database, unless `server` says otherwise."""
    with own_database(os.environ.get("DATABASE_URL") if server is None else server) as database:
        demo = Demo(folder, **database, **environment)
        try:
            yield demo.start()
        finally:
            demo.kill()
