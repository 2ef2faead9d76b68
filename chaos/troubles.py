"""What goes wrong while the clients work."""

import os
import signal
import subprocess
import threading
from collections import Counter
from contextlib import suppress

import psycopg

from accounts.work.leases import LEASE

SERVICES = ["authorization", "authorization", "query", "event", "voiding", "nfse", "nfse", "distribution"]
FAULTS = ["lose_reply", "lose_reply", "drop_request", "garbage", "unavailable", "delay"]


class Troubles:
    """One thread breaks processes and another the authority, each going through all its troubles in turn."""

    def __init__(self, installation, rng):
        self.installation, self.rng = installation, rng
        self.over, self.counts = threading.Event(), Counter()
        lists = (
            [
                self.kill_a_machine,
                self.kill_a_process,
                self.freeze_a_machine,
                self.restart_postgres,
                self.delete_tasks,
            ],
            [self.outage, self.passing_faults, self.passing_faults, self.rejections],
        )
        self.threads = [threading.Thread(target=self._cause, args=[each], daemon=True) for each in lists]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *error):
        self.over.set()
        for thread in self.threads:
            thread.join()
        self.installation.control("DELETE", "/faults")

    def had_each(self):
        return len(self.counts) == 8

    def _cause(self, troubles):
        while True:
            for trouble in self.rng.sample(troubles, len(troubles)):
                if self.over.wait(self.rng.uniform(2, 8)):
                    return
                trouble()
                self.counts[trouble.__name__.replace("_", " ")] += 1

    def _machine(self):
        for machine in self.installation.machines:
            machine.keep_running()
        return self.rng.choice(self.installation.machines)

    def kill_a_machine(self):
        machine = self._machine()
        machine.kill()
        machine.start()

    def kill_a_process(self):
        with suppress(ProcessLookupError, IndexError):
            os.kill(self.rng.choice(self._machine().pids()[1:]), signal.SIGKILL)

    def freeze_a_machine(self):
        """It wakes after its leases have passed to the other."""
        machine = self._machine()
        machine.signal(signal.SIGSTOP)
        self.over.wait(LEASE.seconds + self.rng.uniform(3, 10))
        machine.signal(signal.SIGCONT)

    def restart_postgres(self):
        subprocess.run(os.environ["POSTGRES_RESTART"], shell=True, check=True, stdout=subprocess.DEVNULL)

    def delete_tasks(self):
        with psycopg.connect(os.environ["DATABASE_URL"]) as database:
            database.execute("DELETE FROM django_q_ormq")

    def _fault(self, service, fault, **options):
        if fault == "delay":
            options["seconds"] = self.rng.choice([1, 8, 12, 25])  # around the till's deadline and the timeout
        self.installation.control("POST", "/faults", json={"service": service, "fault": fault, **options})

    def passing_faults(self):
        for service in self.rng.sample(SERVICES, 4):
            self._fault(service, self.rng.choice(FAULTS), count=self.rng.randint(1, 5))

    def rejections(self):
        self._fault("authorization", "reject", code=778, count=self.rng.randint(1, 4))
        self._fault("nfse", "reject", code="E0312", count=self.rng.randint(1, 2))

    def outage(self):
        """The first loses replies, the worst case: the authority has notes that Carimbo must replace."""
        self._fault("home", self.rng.choice(FAULTS) if self.counts["outage"] else "lose_reply")
        self.over.wait(self.rng.uniform(6, 15))
        self.installation.control("DELETE", "/faults")
