"""The django-q2 cluster, against the ways in which it is known to fail."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone
from django_q.models import OrmQ, Schedule
from django_q.scheduler import scheduler

from accounts.work.leases import LONGEST_HOLD_SECONDS
from fiscal_project.processes import cluster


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
