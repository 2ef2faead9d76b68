"""Two machines and a simulator, as real processes that share nothing but the database."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import requests
from cryptography.fernet import Fernet

from tests.running_demo import CHECKOUT, free_port_pair, wait_until

COMMAND = [sys.executable, str(Path(__file__).with_name("carimbo.py"))]


class Machine:
    """A process group."""

    def __init__(self, name, arguments, url, folder):
        self.name, self.arguments, self.url = name, [str(each) for each in arguments], url
        self.log = folder / f"{name}.log"
        self.process = None

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*COMMAND, *self.arguments], stdout=log, stderr=log, start_new_session=True
            )

    def keep_running(self):
        """What a service manager does."""
        if self.process.poll() is not None:
            self.signal(signal.SIGKILL)
            self.start()

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        if self.process:
            self.signal(signal.SIGKILL)
            self.process.wait()

    def pids(self):
        listing = subprocess.run(
            ["ps", "-o", "pid=", "-g", str(self.process.pid)], capture_output=True, text=True
        )
        return sorted(map(int, listing.stdout.split()))

    def wait_until_up(self, path):
        def answers():
            self.keep_running()
            with suppress(requests.RequestException):
                return requests.get(self.url + path, timeout=10).ok

        wait_until(answers, 180)


class Installation:
    def __init__(self, folder, sabotage):
        control = free_port_pair()
        arguments = [
            "simulator",
            "--data-dir",
            folder / "simulator",
            "--port",
            control,
            "--tls-port",
            control + 1,
        ]
        self.simulator = Machine("simulator", arguments, f"http://127.0.0.1:{control}", folder)
        self.machines = []
        for name in ("first", "second"):
            address = f"127.0.0.1:{free_port_pair()}"
            self.machines.append(
                Machine(name, ["serve", "--bind", address, "--processes", 1], f"http://{address}", folder)
            )
        os.environ.update(
            PYTHONPATH=str(CHECKOUT),
            DJANGO_SETTINGS_MODULE="fiscal_project.settings",
            SECRET_KEY=Fernet.generate_key().decode(),
            ENCRYPTION_KEYS=Fernet.generate_key().decode(),
            SIMULATOR_ONLY="true",
            SIMULATOR_URL=f"https://127.0.0.1:{control + 1}",
            SIMULATOR_CONTROL_URL=self.simulator.url,
            SIMULATOR_ROOT=str(folder / "simulator" / "root.pem"),
            ALLOWED_PRIVATE_NETWORKS="127.0.0.0/8",
            AUTHORITY_TIMEOUT="10",
            EMAIL_URL="dummymail://",
            CHAOS_SABOTAGE="1" if sabotage else "",
        )

    def control(self, method, path, **options):
        response = requests.request(method, self.simulator.url + path, timeout=300, **options)
        response.raise_for_status()
        return response.json() if response.content else None

    def start_simulator(self):
        self.simulator.start()
        self.simulator.wait_until_up("/stats")

    def start_machines(self):
        for machine in self.machines:
            machine.start()
        for machine in self.machines:
            machine.wait_until_up("/readyz")

    def drain(self):
        for machine in self.machines:
            machine.process.terminate()
        for machine in self.machines:
            with suppress(subprocess.TimeoutExpired):
                machine.process.wait(60)
        self.kill()

    def kill(self):
        for machine in (*self.machines, self.simulator):
            machine.kill()
