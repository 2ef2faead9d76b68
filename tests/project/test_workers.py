"""The django-q2 cluster, against the ways in which it is known to fail."""

from datetime import timedelta
from queue import Queue
from threading import Event

from django.conf import settings
from django.core import signing
from django.utils import timezone
from django_q.brokers import get_broker
from django_q.models import OrmQ, Schedule
from django_q.pusher import pusher
from django_q.scheduler import scheduler

from accounts.work.jobs import DOWNLOADS, ISSUANCE
from accounts.work.leases import LONGEST_HOLD_SECONDS
from dfe_sync import jobs as downloading
from fiscal_project.processes import cluster
from issuance import jobs as issuing


def test_a_task_ends_before_its_timeout_and_that_before_it_is_handed_out_again():
    longest = cluster.SHIFT_SECONDS + cluster.DRAIN_SECONDS

    assert min(longest, LONGEST_HOLD_SECONDS) > settings.AUTHORITY_TIMEOUT
    assert longest < settings.Q_CLUSTER["timeout"] < settings.Q_CLUSTER["retry"]


def test_the_slots_missed_during_downtime_are_not_replayed(database):
    missed = timezone.now() - timedelta(minutes=155)
    Schedule.objects.create(func="math.floor", schedule_type=Schedule.MINUTES, minutes=5, next_run=missed)

    for _ in range(3):
        scheduler()

    assert OrmQ.objects.count() == 1


def test_downloads_and_issuing_never_wait_in_one_queue():
    assert {job.queue for job in downloading.JOBS} == {DOWNLOADS}
    assert {job.queue for job in issuing.JOBS} == {ISSUANCE}


def test_a_task_signed_under_another_key_does_not_keep_the_next_shift_from_being_queued(database):
    """The cluster queues a shift only when the queue is empty."""
    broker, tasks, stop = get_broker(), Queue(), Event()
    broker.enqueue(signing.dumps({"func": "math.floor"}, key="the key before a rotation"))
    stop.set()

    pusher(tasks, stop, broker)

    assert (tasks.empty(), OrmQ.objects.count()) == (True, 0)
