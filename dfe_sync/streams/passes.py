"""The figures of each run through the queue, and how many connections the next one gets."""

import threading
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Min, Q
from django.utils import timezone

from accounts.statements import Select
from dfe_sync.models import Pass, Stream
from dfe_sync.streams import queue

# For each `downloads` cluster.
FEWEST_CONNECTIONS, USUAL_CONNECTIONS, MOST_CONNECTIONS = 2, 24, 96
QUICK_SECONDS, SLOW_SECONDS = 10, 60
KEPT = timedelta(days=7)


@dataclass(frozen=True)
class _Turn:
    started_at: datetime
    ended_at: datetime
    documents: int
    failed: bool


# Turns are tallied in memory and written a few times a second, so that they do not all queue for one row.
_unwritten: list[_Turn] = []
_lock = threading.Lock()
_connections = USUAL_CONNECTIONS
_latest = Select(lambda: Pass.objects.order_by("-pk")[:1])


def connections() -> int:
    return _connections


def count_turn(started_at: datetime, documents: int, *, failed: bool) -> None:
    with _lock:
        _unwritten.append(_Turn(started_at, timezone.now(), documents, failed))


def keep_figures() -> None:
    """Write what this process has done, end the pass if it is over, and adopt its verdict."""
    global _connections
    with _lock:
        turns = _unwritten.copy()
        _unwritten.clear()
    latest = _latest()
    _connections = connections_after(latest)
    if turns:
        latest = _add(turns)
    if latest and not latest.finished and _is_over(latest):
        streams = Stream.objects.filter(answered_at__gte=latest.started_at).count()
        Pass.objects.filter(pk=latest.pk).update(finished=True, streams=streams)
        queue.put_back()


def connections_after(last: Pass | None) -> int:
    if last is None or not last.finished:
        return last.connections if last else USUAL_CONNECTIONS
    if last.errors >= 3 and last.errors * 5 > last.turns:
        return max(last.connections // 2, FEWEST_CONNECTIONS)
    if last.seconds > SLOW_SECONDS and last.streams > last.connections:
        return min(last.connections * 2, MOST_CONNECTIONS)
    if last.connections < USUAL_CONNECTIONS:
        return last.connections if last.errors else min(last.connections * 2, USUAL_CONNECTIONS)
    if last.seconds < QUICK_SECONDS:
        return max(last.connections * 3 // 4, USUAL_CONNECTIONS)
    return last.connections


def forget_old_passes() -> None:
    Pass.objects.filter(finished=True, started_at__lt=timezone.now() - KEPT).delete()


@transaction.atomic
def _add(turns: list[_Turn]) -> Pass:
    start = min(turn.started_at for turn in turns)
    defaults = {"started_at": start, "last_turn_at": start, "connections": _connections}
    current, _ = Pass.objects.select_for_update().get_or_create(finished=False, defaults=defaults)
    current.started_at = min(current.started_at, start)
    current.last_turn_at = max(current.last_turn_at, *(turn.ended_at for turn in turns))
    current.turns += len(turns)
    current.documents += sum(turn.documents for turn in turns)
    current.errors += sum(turn.failed for turn in turns)
    current.save()
    return current


def _is_over(current: Pass) -> bool:
    """When the queue drains. If it never does, once a slow pass has served all who were there at its start."""
    queued = Q(due_at__lte=timezone.now()) | Q(lease_token__isnull=False) | Q(wait=Stream.Wait.PACING)
    first = Stream.objects.filter(queued, due_at__isnull=False).aggregate(at=Min("queued_at"))["at"]
    return first is None or (current.seconds > SLOW_SECONDS and first > current.started_at)
