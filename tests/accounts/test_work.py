import threading
import time

import pytest
from django.utils import timezone

from accounts.work import leases
from accounts.work.jobs import Job
from accounts.work.leases import LeaseLost, claim
from issuance.models import Health


def due_rows(authorizer, count):
    rows = [Health(authorizer=authorizer, state=str(index), due_at=timezone.now()) for index in range(count)]
    return Health.objects.bulk_create(rows)


def finish(job):
    for future in job.in_flight():
        future.result()


def test_a_row_has_one_holder_and_a_late_one_is_fenced_out(clock):
    [row] = due_rows("SP", 1)
    [first] = claim(Health.objects.all(), [row.pk])
    assert claim(Health.objects.all(), [row.pk]) == []

    clock.skip(seconds=leases.LEASE.seconds + 1)
    [second] = claim(Health.objects.all(), [row.pk])

    with pytest.raises(LeaseLost):
        first.release(None, message="late")
    second.release(None, message="in time")
    assert Health.objects.get().message == "in time"


def test_a_living_holder_keeps_its_lease(database):
    [row] = claim(Health.objects.all(), [due_rows("SP", 1)[0].pk])

    with leases.holding(row):
        for _ in range(300):
            if Health.objects.get().due_at > row.due_at:
                break
            time.sleep(0.1)

    assert Health.objects.get().due_at > row.due_at


def test_a_stuck_lane_leaves_threads_for_the_others(database):
    gate, done = threading.Event(), []

    def work(row):
        if row.authorizer == "SP":
            gate.wait(30)
        row.release(None)
        done.append(row.authorizer)

    job = Job(Health.objects.all, work, threads=4, lanes={"authorizer": 2})
    due_rows("SP", 10)
    due_rows("PR", 3)
    for _ in range(1000):
        job.start_due()
        if len(done) == 3:
            break
        time.sleep(0.01)

    assert done == ["PR"] * 3
    gate.set()
    finish(job)


def test_a_row_that_crashes_its_handler_is_postponed(database):
    job = Job(Health.objects.all, lambda row: 1 / 0, threads=1)
    due_rows("SP", 1)

    job.start_due()
    finish(job)

    row = Health.objects.get()
    assert row.lease_token is None
    assert row.due_at > timezone.now()
