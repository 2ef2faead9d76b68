"""Keeps child commands running until told to stop."""

import logging
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from types import TracebackType

# Long enough for a request to the authority to finish.
DRAIN_SECONDS = 40
RESTART_SECONDS = 1

logger = logging.getLogger(__name__)


@dataclass
class Child:
    arguments: list[str]  # of the `carimbo` command
    environment: dict[str, str] = field(default_factory=dict)
    quiet: bool = False

    def start(self) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            [sys.executable, sys.argv[0], *self.arguments],
            env={**os.environ, **self.environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if self.quiet else None,
        )


class Stopped(Exception):
    """A signal arrived."""


class Supervisor:
    def __init__(self) -> None:
        self.running: list[tuple[Child, subprocess.Popen[bytes]]] = []
        self.stopping = False

    def __enter__(self) -> "Supervisor":
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "stopping", True))
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> bool:
        # The last started stop first, so that the simulator outlives its clients.
        deadline = time.monotonic() + DRAIN_SECONDS
        for _, process in reversed(self.running):
            process.terminate()
            try:
                process.wait(max(deadline - time.monotonic(), 1))
            except subprocess.TimeoutExpired:
                process.kill()
        return kind is Stopped

    def start(self, *children: Child) -> None:
        self.running += [(child, child.start()) for child in children]

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)
        if self.stopping:
            raise Stopped

    def all_alive(self) -> bool:
        return all(process.poll() is None for _, process in self.running)

    def keep_alive(self) -> None:
        while True:
            self.pause(0.2)
            for index, (child, process) in enumerate(self.running):
                if process.poll() is not None:
                    logger.error(
                        "%s ended with %s; starting it again", child.arguments[0], process.returncode
                    )
                    self.pause(RESTART_SECONDS)
                    self.running[index] = (child, child.start())
