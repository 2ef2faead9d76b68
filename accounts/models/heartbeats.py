"""Whether each queue's workers are alive, and keeping up."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone

from accounts.work.jobs import QUEUES, all_jobs

BEAT_SECONDS = 5
SILENT_AFTER = timedelta(minutes=1)


class Heartbeat(models.Model):
    """Written by every cluster of that queue, for as long as it polls for due rows."""

    queue = models.CharField(primary_key=True, max_length=20)
    at = models.DateTimeField()


@dataclass(frozen=True)
class QueueState:
    queue: str
    last_beat: datetime | None
    backlog_age: timedelta  # of the oldest row that is due and unclaimed; zero when there is none

    @property
    def silent(self) -> bool:
        return self.last_beat is None or timezone.now() - self.last_beat > SILENT_AFTER


def beat(queue: str) -> None:
    Heartbeat.objects.bulk_create(
        [Heartbeat(queue, timezone.now())],
        update_conflicts=True,
        unique_fields=["queue"],
        update_fields=["at"],
    )


def queue_states() -> list[QueueState]:
    """One indexed query for each job."""
    now, beats = timezone.now(), dict(Heartbeat.objects.values_list("queue", "at"))
    oldest = dict.fromkeys(QUEUES, now)
    for job in all_jobs():
        due = job.rows().filter(due_at__lt=oldest[job.queue]).order_by("due_at")
        oldest[job.queue] = due.values_list("due_at", flat=True).first() or oldest[job.queue]
    return [QueueState(queue, beats.get(queue), now - oldest[queue]) for queue in QUEUES]
