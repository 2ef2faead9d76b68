"""`$inlinecount` for lists that only ever grow, without counting the whole of one at each request."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.core.cache.backends.locmem import LocMemCache
from django.db.models import QuerySet
from django.utils import timezone

from accounts.ids import first_id_at

# An id is made before its row commits, and on a machine whose clock may lag. Past this age, none is still to come.
SETTLED_AFTER = timedelta(minutes=15)

_counted = LocMemCache("counts", {"TIMEOUT": 24 * 3600, "OPTIONS": {"MAX_ENTRIES": 20_000}})


def running_count(name: str, rows: QuerySet[Any]) -> int:
    """Each process counts the old rows once. `name` must stand for these rows and no others."""
    since, total = _counted.get(name, (UUID(int=0), 0))
    settled = max(since, first_id_at(timezone.now() - SETTLED_AFTER))
    total += rows.filter(pk__gte=since, pk__lt=settled).count()
    _counted.set(name, (settled, total))
    return int(total + rows.filter(pk__gte=settled).count())
