"""Holding production: a restored database is behind the authority, and a staging copy must not speak for it."""

import time

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.alarms import raise_alarm, resolve_alarms
from accounts.models import Installation

ALARM, SUBJECT = "held", "installation"
REFUSAL = (
    "A produção está suspensa enquanto o operador confere o banco de dados, que pode não conhecer as últimas "
    "notas. Nada foi enviado. Repita a mesma requisição mais tarde."
)
# Workers ask many times a second, so each process keeps the answer this long.
KEPT_SECONDS = 1.0

_latest: list[tuple[float, bool]] = []


def installation() -> Installation:
    return Installation.objects.get_or_create(pk=1)[0]


def in_force() -> QuerySet[Installation]:
    return Installation.objects.filter(held_since__isnull=False)


def is_held() -> bool:
    """For background work. Requests use the engine's snapshot, which costs them no query."""
    for taken, held in _latest[:1]:
        if time.monotonic() - taken < KEPT_SECONDS:
            return held
    held = in_force().exists()
    _latest[:] = [(time.monotonic(), held)]
    return held


@transaction.atomic
def hold(reason: str) -> None:
    """`reason` is a Portuguese sentence. A hold that is in force keeps its time and reason."""
    row = Installation.objects.filter(pk=installation().pk, held_since=None)
    if row.update(held_since=timezone.now(), hold_reason=reason):
        raise_alarm(ALARM, SUBJECT, None, f"{reason} A produção está suspensa até `carimbo resume`.")
    transaction.on_commit(_latest.clear)


def lift() -> None:
    in_force().update(held_since=None, hold_reason="")
    resolve_alarms(SUBJECT, ALARM)
    transaction.on_commit(_latest.clear)
