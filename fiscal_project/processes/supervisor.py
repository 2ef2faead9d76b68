"""Keeps child commands running until told to stop."""

import logging
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from types import TracebackType

import psutil

# Long enough for a request to the authority to finish.
DRAIN_SECONDS = 40
RESTART_SECONDS = 1
STARTUP_SECONDS = 60

logger = logging.getLogger(__name__)


@dataclass
class Child:
    arguments: list[str]  # of the `carimbo` command
    environment: dict[str, str] = field(default_factory=dict)
    quiet: bool = False
    stops_last: bool = False
    # Seconds. A child that has them is given a file, as `--pulse FD`, and touches it for as long as it works.
    stalled_after: float = 0

    def __str__(self) -> str:
        return " ".join([self.arguments[0], *self.environment.values()])


class Running:
    def __init__(self, child: Child) -> None:
        self.child, self.pulse = child, tempfile.TemporaryFile()  # noqa: SIM115
        self.touched = self._touched()
        self.deadline = time.monotonic() + max(child.stalled_after, STARTUP_SECONDS)
        pulse = ["--pulse", str(self.pulse.fileno())] if child.stalled_after else []
        self.process = subprocess.Popen(
            [sys.executable, sys.argv[0], *child.arguments, *pulse],
            env={**os.environ, **child.environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if child.quiet else None,
            pass_fds=[self.pulse.fileno()],
        )

    def has_stalled(self) -> bool:
        if (touched := self._touched()) != self.touched:
            self.touched, self.deadline = touched, time.monotonic() + self.child.stalled_after
        return bool(self.child.stalled_after and time.monotonic() > self.deadline)

    def kill(self) -> None:
        """With its descendants, since a frozen one would keep its locks."""
        if self.process.poll() is None:
            main = psutil.Process(self.process.pid)
            for each in [main, *main.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            self.process.wait()
        self.pulse.close()

    def _touched(self) -> int:
        return os.fstat(self.pulse.fileno()).st_mtime_ns


class Stopped(Exception):
    """A signal arrived."""


class Supervisor:
    def __init__(self) -> None:
        self.running: list[Running] = []
        self.stopping = False

    def __enter__(self) -> Supervisor:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "stopping", True))
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> bool:
        for last in (False, True):
            _drain([each for each in self.running if each.child.stops_last == last])
        return kind is Stopped

    def start(self, *children: Child) -> None:
        self.running += map(Running, children)

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)
        if self.stopping:
            raise Stopped

    def all_alive(self) -> bool:
        return all(each.process.poll() is None for each in self.running)

    def keep_alive(self) -> None:
        while True:
            self.pause(0.2)
            for index, each in enumerate(self.running):
                if (code := each.process.poll()) is not None or each.has_stalled():
                    what = "has stalled" if code is None else f"ended with {code}"
                    logger.error("%s %s; starting it again", each.child, what)
                    each.kill()
                    self.pause(RESTART_SECONDS)
                    self.running[index] = Running(each.child)


def _drain(group: list[Running]) -> None:
    """All at once, so that each has the whole time."""
    deadline = time.monotonic() + DRAIN_SECONDS
    for each in group:
        each.process.terminate()
    for each in group:
        with suppress(subprocess.TimeoutExpired):
            each.process.wait(deadline - time.monotonic())
        each.kill()
