"""When mail and webhooks are tried again, and how long their records stay."""

from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from accounts.models import Delivery, Endpoint, Mail
from accounts.models.outbox import Outgoing

# The wait after each failed try. Together they span more than a day.
WAITS = (
    *(timedelta(seconds=seconds) for seconds in (5, 30)),
    *(timedelta(minutes=minutes) for minutes in (2, 10, 30)),
    *(timedelta(hours=hours) for hours in (1, 2, 4, 8, 9)),
)
KEPT_FOR = timedelta(days=30)
SWEEP_BATCH = 500


def next_try(tries_made: int) -> datetime | None:
    return timezone.now() + WAITS[tries_made - 1] if tries_made <= len(WAITS) else None


def finish(row: Outgoing, sent: bool, **changes: Any) -> None:
    state = Outgoing.State.SENT if sent else Outgoing.State.FAILED
    row.release(None, state=state, finished_at=timezone.now(), **changes)


def forget_old_outbox() -> None:
    for model in (Delivery, Mail):
        old = model.objects.filter(created_at__lt=timezone.now() - KEPT_FOR, due_at=None)
        while batch := list(old.values_list("pk", flat=True)[:SWEEP_BATCH]):
            model.objects.filter(pk__in=batch).only("pk").delete()
    Endpoint.objects.filter(deleted_at__lt=timezone.now() - KEPT_FOR).delete()
