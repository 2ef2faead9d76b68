"""Background work. Each app's `jobs` module lists its JOBS and SWEEPS."""

import logging
import os
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache, cached_property
from importlib import import_module
from typing import Any

from django.db import DatabaseError, close_old_connections
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from accounts import tracing
from accounts.statements import Select
from accounts.work.leases import Leased, LeaseLost, claim, holding

ISSUANCE, DOWNLOADS = QUEUES = ("issuance", "downloads")
APPS = ("accounts", "issuance", "dfe_sync")
# A row that crashes its handler waits this long, so that it cannot crowd out the rest.
AFTER_CRASH = timedelta(seconds=30)
MOST_THREADS = 512

logger = logging.getLogger(__name__)
any_room_made = threading.Event()  # set with each job's own `made_room`


@dataclass(frozen=True)
class Sweep:
    """A function that a django-q2 schedule calls. It may run twice or be skipped."""

    function: Callable[[], object]
    minutes: int
    queue: str = ISSUANCE

    @property
    def name(self) -> str:
        return f"{self.function.__module__}.{self.function.__name__}"


@dataclass(eq=False)
class Job[Row: Leased]:
    """Due rows of one model, worked on by a bounded number of threads."""

    rows: Callable[[], QuerySet[Row]]
    work: Callable[[Row], object]  # gets a claimed row, and ends by releasing it
    threads: int | Callable[[], int]
    # Field to most rows in flight with one value of it: one slow state or company cannot take every thread.
    lanes: Mapping[str, int] = field(default_factory=dict)
    queue: str = ISSUANCE
    order: tuple[str, ...] = ("due_at",)
    # The rows that are still worked on while production is held.
    spared: Q = field(default_factory=lambda: Q(profile__environment="homologation"))
    before_poll: Callable[[], object] | None = (
        None  # for work that no row announces; runs several times a second
    )

    def __post_init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._pool = ThreadPoolExecutor(MOST_THREADS)
        self._lock = threading.Lock()
        self.made_room = threading.Event()  # set whenever a row is finished
        self._running: set[Future[None]] = set()
        self._busy: Counter[tuple[str, Any]] = Counter()

    def busy(self, lane: str, value: Any) -> int:
        return self._busy[lane, value]

    def has_room(self, row: Row) -> bool:
        return self._free_threads() > 0 and all(
            self.busy(name, getattr(row, name)) < most for name, most in self.lanes.items()
        )

    def start(self, row: Row, work: Callable[[Row], object] | None = None) -> Future[None]:
        """Work on a claimed row in another thread."""
        lanes = Counter((name, getattr(row, name)) for name in self.lanes)
        with self._lock:
            self._busy += lanes
            future = self._pool.submit(self._run, row, work or self.work)
            self._running.add(future)
        future.add_done_callback(lambda done: self._finished(done, lanes))
        return future

    def start_due(self) -> int:
        """Claim and start as many due rows as there is room for."""
        if self.before_poll:
            self.before_poll()
        earliest = self._earliest()
        chosen = self._choose() if earliest and earliest.due_at and earliest.due_at <= timezone.now() else []
        claimed = claim(self.rows().order_by(*self.order), chosen) if chosen else []
        for row in claimed:
            self.start(row)
        return len(claimed)

    @cached_property
    def _earliest(self) -> Select[Row]:
        """Most polls find nothing due, and this tells them so at little cost."""
        waiting = self.rows().model._base_manager.filter(due_at__isnull=False)
        return Select(lambda: waiting.order_by("due_at").only("due_at")[:1])

    def _choose(self) -> list[Any]:
        from accounts.holds import is_held  # which needs the models, and they need this module

        allowed = self.spared if is_held() else Q()
        with self._lock:
            busy = self._busy.copy()
        chosen: list[Any] = []
        # One lane's backlog can fill a whole look, so look again past the lanes that it filled.
        while (room := self._free_threads() - len(chosen)) > 0:
            due = self.rows().filter(allowed, due_at__lte=timezone.now()).exclude(pk__in=chosen)
            for name, most in self.lanes.items():
                if full := [value for (lane, value), count in busy.items() if lane == name and count >= most]:
                    due = due.exclude(**{f"{name}__in": full})
            seen, before = due.order_by(*self.order).values_list("pk", *self.lanes)[:room], len(chosen)
            for pk, *values in seen:
                lanes = list(zip(self.lanes, values, strict=True))
                if all(busy[lane] < self.lanes[lane[0]] for lane in lanes):
                    busy.update(lanes)
                    chosen.append(pk)
            if len(seen) < room or len(chosen) == before:
                break
        return chosen

    def in_flight(self) -> list[Future[None]]:
        with self._lock:
            return [future for future in self._running if not future.done()]

    def _free_threads(self) -> int:
        return (self.threads() if callable(self.threads) else self.threads) - len(self._running)

    def _run(self, row: Row, work: Callable[[Row], object]) -> None:
        tracing.work.set(f"{row._meta.model_name}:{row.pk}")
        try:
            with holding(row):
                work(row)
        except LeaseLost:
            logger.info("%s %s passed to another worker", type(row).__name__, row.pk)
        except Exception:
            logger.exception("Work on %s %s failed", type(row).__name__, row.pk)
            close_old_connections()
            with suppress(LeaseLost, DatabaseError):
                row.release(timezone.now() + AFTER_CRASH)
        finally:
            close_old_connections()

    def _finished(self, future: Future[None], lanes: Counter[tuple[str, Any]]) -> None:
        with self._lock:
            self._running.discard(future)
            self._busy -= lanes
        self.made_room.set()
        any_room_made.set()


def _declared(name: str) -> list[Any]:
    return [each for app in APPS for each in getattr(import_module(f"{app}.jobs"), name)]


@cache
def all_jobs() -> list[Job[Any]]:
    return _declared("JOBS")


@cache
def all_sweeps() -> list[Sweep]:
    return _declared("SWEEPS")


def run_sweep(name: str) -> None:
    """django-q2 would store and log a failure's message, which may quote a row."""
    token = tracing.work.set(name)
    try:
        import_string(name)()
    except Exception:
        logger.exception("The sweep failed")
    finally:
        tracing.work.reset(token)


def finish_running(timeout: float | None = None) -> None:
    """Wait for the work that this process has started."""
    wait([future for job in all_jobs() for future in job.in_flight()], timeout)


def run_until_idle() -> None:
    """Do all the work that is due, and whatever that makes due."""
    finish_running()
    while sum(job.start_due() for job in all_jobs()):
        finish_running()
