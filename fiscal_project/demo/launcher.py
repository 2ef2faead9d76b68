"""`carimbo demo`: web server, workers and simulator on loopback, in one process group."""

import argparse
import fcntl
import os
import sys
from pathlib import Path

import django
import urllib3
from django.core.exceptions import ImproperlyConfigured

from fiscal_project.demo.companies import TECHNICAL_CONTACT
from fiscal_project.keys import stored_key
from fiscal_project.processes.ports import ensure_free
from fiscal_project.processes.supervisor import Child, Supervisor

HOST = "127.0.0.1"


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="carimbo demo", description=__doc__)
    parser.add_argument("--port", type=int, default=8000, help="the simulator's control API takes the next")
    parser.add_argument("--data-dir", type=Path, default=Path("demo-data"))
    options = parser.parse_args(arguments)
    folder = options.data_dir.resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "demo.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ImproperlyConfigured(f"Another demo is running on {folder}.") from None
        (folder / "demo.json").unlink(missing_ok=True)  # its presence says that the demo is ready
        _run(folder, options.port)


def _run(folder: Path, port: int) -> None:
    port, control_port, tls_port = (ensure_free(HOST, each) for each in (port, port + 1, 0))
    base_url, simulator_url = f"http://{HOST}:{port}", f"http://{HOST}:{control_port}"
    os.environ.update(environment(folder, base_url, simulator_url, f"https://{HOST}:{tls_port}"))
    with Supervisor() as supervisor:
        ports = ["--port", str(control_port), "--tls-port", str(tls_port)]
        simulator = ["simulator", "--data-dir", str(folder / "simulator"), *ports]
        supervisor.start(Child(simulator, quiet=True, stops_last=True))
        django.setup()
        from accounts.database import close_pools
        from fiscal_project.demo import seeding, welcome
        from fiscal_project.processes import services

        services.prepare_database()
        _wait_for(supervisor, f"{simulator_url}/stats")
        access = {"base_url": base_url, "simulator_url": simulator_url, **seeding.seed(folder)}
        supervisor.start(*services.clusters(), services.web(f"{HOST}:{port}", processes=2))
        _wait_for(supervisor, f"{base_url}/readyz")
        seeding.write_private(folder / "demo.json", access)
        print(welcome.text(access, folder), flush=True)
        close_pools()
        supervisor.keep_alive()


def environment(folder: Path, base_url: str, control_url: str, tls_url: str) -> dict[str, str]:
    contact = dict(TECHNICAL_CONTACT)
    csrt = f"PR={contact.pop('csrt_id')}:{contact.pop('csrt')}"
    return {
        "DATA_DIR": str(folder),
        "SECRET_KEY": stored_key(folder / "secret_key"),
        "ENCRYPTION_KEYS": stored_key(folder / "encryption_keys"),
        "PUBLIC_URL": base_url,
        "SIMULATOR_ONLY": "true",
        "SIMULATOR_URL": tls_url,
        "SIMULATOR_CONTROL_URL": control_url,
        "SIMULATOR_ROOT": str(folder / "simulator" / "root.pem"),
        "ALLOWED_PRIVATE_NETWORKS": "127.0.0.0/8,::1/128",
        "EMAIL_URL": f"filemail:///{folder / 'mail'}",
        "CSRT_HOMOLOGATION": csrt,
        **{f"TECHNICAL_CONTACT_{name.upper()}": value for name, value in contact.items()},
    }


def _wait_for(supervisor: Supervisor, url: str) -> None:
    while supervisor.all_alive():
        try:
            if urllib3.request("GET", url, retries=False, timeout=5).status == 200:
                return
        except urllib3.exceptions.HTTPError:
            pass
        supervisor.pause(0.1)
    sys.exit("carimbo: the demo could not start; the reason is above.")
