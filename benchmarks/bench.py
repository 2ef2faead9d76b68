"""One workload's process: a demo of its own, and Django set up on that demo's database."""

import base64
import os
import random
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from urllib.parse import urlsplit

import django

from benchmarks.timing import Api
from fiscal_project.demo.launcher import environment
from tests.running_demo import Demo, running_demo


@dataclass
class Bench:
    demo: Demo
    rng: random.Random

    @property
    def shop(self):
        return self.demo.account["companies"][0]

    def focus(self, token):
        return Api(self.demo, {"Authorization": f"Basic {base64.b64encode(f'{token}:'.encode()).decode()}"})

    def acbr(self):
        return Api(self.demo, self.demo.acbr_headers())

    def native(self):
        return Api(self.demo, {"Authorization": f"Bearer {self.demo.account['api_key']}"})

    def companies(self, states, **settings):
        """A new company of the first account in each of these states, its certificate already proven."""
        from accounts.models import Company
        from issuance.engine.probes import ask_status
        from tests.cast import Cast

        account = Company.objects.get(tax_id=self.shop["cnpj"]).account
        cast = Cast(self.demo.folder / "demo" / "simulator")
        members = [cast.company(account, state=state, **settings) for state in states]
        for member in members:
            ask_status(member.profile, "nfe")
        return members

    def processes(self):
        """The demo's, by process id, with their command lines."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.getsid(int(folder.name)) == self.demo.process.pid:
                    found[int(folder.name)] = (folder / "cmdline").read_text().replace("\0", " ")
        return found

    def resident_megabytes(self):
        """By process id, after its command line."""
        page = os.sysconf("SC_PAGE_SIZE") / 2**20
        return {
            pid: (command, int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * page)
            for pid, command in self.processes().items()
        }

    def simulator_clock(self):
        """A function that answers the processor time that the simulator has used, in seconds."""
        [pid] = [pid for pid, command in self.processes().items() if " simulator " in command]

        def read():
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

        return read


def main(workload, seed):
    with tempfile.TemporaryDirectory() as folder, running_demo(folder) as demo:
        tls = urlsplit(demo.simulator("GET", "/endpoints")["authorization"])
        os.environ.update(
            environment(
                demo.folder / "demo", demo.url, demo.access["simulator_url"], f"https://{tls.netloc}"
            ),
            **demo.environment,
            DJANGO_SETTINGS_MODULE="fiscal_project.settings",
        )
        django.setup()
        from accounts.database import close_pools

        for row in import_module(f"benchmarks.{workload}").run(Bench(demo, random.Random(int(seed)))):
            print(row, flush=True)
        close_pools()


if __name__ == "__main__":
    main(*sys.argv[1:])
