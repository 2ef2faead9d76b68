from typing import Any

from accounts.work.jobs import Job, Sweep

JOBS: list[Job[Any]] = []
SWEEPS: list[Sweep] = []
