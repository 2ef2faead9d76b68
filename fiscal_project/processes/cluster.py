"""A django-q2 cluster, and the task that keeps it draining due rows.

django-q2's schedules fire once a minute at best, and a worker runs one task at a time. So one long task, the
shift, polls for due rows and hands them to threads; the cluster's main process queues the next when it ends.
"""

import logging
import os
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.sharedctypes import RawValue
from typing import Any

from django.db import DatabaseError, close_old_connections
from django_q.brokers import get_broker
from django_q.cluster import Cluster
from django_q.conf import Conf
from django_q.tasks import async_task

from accounts.models.heartbeats import BEAT_SECONDS, beat
from accounts.work.jobs import Job, all_jobs, any_room_made, finish_running

SHIFT_SECONDS = 600  # well inside the task timeout
IDLE_POLL_SECONDS, BUSY_POLL_SECONDS = 0.2, 0.02
# A shift that has not polled for this long is over.
MISSED_SECONDS = 2
DRAIN_SECONDS = 35

logger = logging.getLogger(__name__)
# Shared with the cluster's forked processes.
heartbeat = RawValue("d", 0)
stopping = RawValue("b", 0)


def _shift_is_running() -> bool:
    return bool(time.monotonic() - heartbeat.value < MISSED_SECONDS)


def shift() -> None:
    if _shift_is_running():
        return
    jobs = [job for job in all_jobs() if job.queue == Conf.CLUSTER_NAME]
    next_poll = dict.fromkeys(jobs, 0.0)
    end = time.monotonic() + SHIFT_SECONDS
    while (now := time.monotonic()) < end and not stopping.value:
        heartbeat.value = now
        busy = any_room_made.is_set()
        any_room_made.clear()
        for job in jobs:
            if now >= next_poll[job] or job.made_room.is_set():
                next_poll[job] = now + IDLE_POLL_SECONDS
                job.made_room.clear()
                _start_due(job)
        if busy:  # so that its rows are claimed in batches
            time.sleep(max(now + BUSY_POLL_SECONDS - time.monotonic(), 0))
        any_room_made.wait(min(next_poll.values()) - time.monotonic())
    heartbeat.value = time.monotonic() - MISSED_SECONDS
    if stopping.value:
        finish_running(DRAIN_SECONDS)


def _start_due(job: Job[Any]) -> None:
    try:
        job.start_due()
    except DatabaseError as error:
        logger.error("Due work could not be read: %s", error)
        close_old_connections()
        time.sleep(1)


def run(pulse: int | None) -> bool:
    """Until a signal, which answers True, or until the cluster dies. `pulse` is the supervisor's file."""
    all_jobs()  # imported once, before the forks
    _end_children_with_this_process()
    cluster = Cluster()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: setattr(stopping, "value", 1))
    cluster.start()
    next_beat = time.monotonic()
    while not stopping.value:
        if not cluster.sentinel.is_alive():
            return False
        if pulse is not None and _shift_is_running():
            os.utime(pulse)
        with suppress(DatabaseError):
            if not _shift_is_running() and not get_broker().queue_size():
                async_task(f"{__name__}.shift")
                time.sleep(Conf.POLL)
            if _shift_is_running() and time.monotonic() >= next_beat:
                next_beat = time.monotonic() + BEAT_SECONDS
                beat(Conf.CLUSTER_NAME)
        close_old_connections()
        time.sleep(0.1)
    cluster.stop()
    return True


def _end_children_with_this_process() -> None:
    """Otherwise killing this process would leave workers that nothing watches. They hold a pipe from it."""
    reading, writing = os.pipe()
    unclosed = [writing]

    def exit_on_close() -> None:
        os.read(reading, 1)
        os._exit(1)

    def watch() -> None:
        if unclosed:
            os.close(unclosed.pop())
        threading.Thread(target=exit_on_close, daemon=True).start()

    os.register_at_fork(after_in_child=watch)
