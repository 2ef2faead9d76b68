"""Rows that one worker at a time may work on.

`due_at` says when a row next needs work. Claiming it moves `due_at` a lease ahead, so the work of a
holder that dies simply falls due again. The token fences out a holder that wakes up late.
"""

import logging
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid4

from django.db import DatabaseError, close_old_connections, models
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

# Short, so that a crash is mended soon; a living holder renews it.
LEASE = timedelta(seconds=15)
RENEWAL_SECONDS = 4
# A holder that is alive but stuck loses the row after this long.
LONGEST_HOLD_SECONDS = 900

logger = logging.getLogger(__name__)


class LeaseLost(Exception):
    """Another worker has the row now, or the row needs no more work."""


class Leased(models.Model):
    due_at = models.DateTimeField(_("next work at"), null=True, blank=True, editable=False)
    lease_token = models.UUIDField(null=True, blank=True, editable=False)

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="%(class)s_due")]

    def lease_new(self) -> None:
        """Before the first save: the row is born claimed by its maker."""
        self.due_at, self.lease_token = timezone.now() + LEASE, uuid4()

    def save_held(self, **changes: Any) -> None:
        """Write these fields if the lease is still ours. Inside a transaction, this also locks the row."""
        held = type(self)._base_manager.filter(pk=self.pk, lease_token=self.lease_token)
        if self.lease_token is None or not held.update(**(changes or {"lease_token": self.lease_token})):
            raise LeaseLost
        for name, value in changes.items():
            setattr(self, name, value)

    def release(self, due_at: datetime | None, **changes: Any) -> None:
        """Give the row up until `due_at`, or for good."""
        self.save_held(due_at=due_at, lease_token=None, **changes)


def claim[Row: Leased](rows: QuerySet[Row], pks: Iterable[Any], *, early: bool = False) -> list[Row]:
    """Those that are due and that nobody else got first; with `early`, also the resting ones."""
    now, token, pks = timezone.now(), uuid4(), list(pks)
    free = Q(due_at__lte=now) | Q(lease_token=None, due_at__isnull=False) if early else Q(due_at__lte=now)
    if not rows.model._base_manager.filter(free, pk__in=pks).update(due_at=now + LEASE, lease_token=token):
        return []
    return list(rows.filter(pk__in=pks, lease_token=token))


def hasten[Row: Leased](rows: QuerySet[Row]) -> int:
    """Make resting rows due now."""
    now = timezone.now()
    return rows.filter(lease_token=None, due_at__gt=now).update(due_at=now)


class _Keeper:
    """Renews the leases that this process holds, from one thread."""

    def __init__(self) -> None:
        self.reset()
        os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self.held: dict[object, tuple[type[Leased], Any, UUID | None, float]] = {}
        self.started = threading.Lock()

    @contextmanager
    def holding(self, row: Leased) -> Iterator[None]:
        if self.started.acquire(blocking=False):
            threading.Thread(target=self._run, name="leases", daemon=True).start()
        handle = object()
        self.held[handle] = (type(row), row.pk, row.lease_token, time.monotonic())
        try:
            yield
        finally:
            del self.held[handle]

    def _run(self) -> None:
        while True:
            time.sleep(RENEWAL_SECONDS)
            by_model = defaultdict(list)
            for model, pk, token, since in list(self.held.values()):
                if token and 1 < time.monotonic() - since < LONGEST_HOLD_SECONDS:
                    by_model[model].append((pk, token))
            for model, pairs in by_model.items():
                pks, tokens = zip(*pairs, strict=True)
                try:
                    rows = model._base_manager.filter(pk__in=pks, lease_token__in=tokens)
                    rows.update(due_at=timezone.now() + LEASE)
                except DatabaseError:
                    logger.exception("Leases could not be renewed")
                close_old_connections()


holding = _Keeper().holding
