"""Driving the queue one step at a time."""

from django.utils import timezone

from accounts.work.jobs import finish_running
from accounts.work.leases import claim
from dfe_sync.streams.subscriptions import SUBSCRIPTIONS
from dfe_sync.streams.turns import TURNS


class Killed(BaseException):
    """Nothing catches it, so nothing is cleaned up, as when a process is killed."""

    @classmethod
    def now(cls, *arguments):
        raise cls


def join_streams():
    while SUBSCRIPTIONS.start_due():
        finish_running()


def one_turn():
    """Serve the stream at the front of the queue, and answer it."""
    front = TURNS.rows().filter(due_at__lte=timezone.now()).order_by(*TURNS.order).first()
    TURNS.work(*claim(TURNS.rows(), [front.pk]))
    return front
