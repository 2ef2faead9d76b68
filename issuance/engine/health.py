"""Which authorizers are down, which SVCs are active and which services have blocked us."""

import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q, Value
from django.utils import timezone

from accounts import holds
from accounts.models import Profile, Realm
from accounts.work.leases import hasten
from issuance.authority.answers import TURNED_AWAY, Answer, Verdict
from issuance.authority.endpoints import svc_authorizer
from issuance.engine.issuers import home_of
from issuance.engine.refusals import OnHold
from issuance.layouts.drafts import Kind
from issuance.models import Attempt, Block, Event, Health, Voiding
from issuance.models.base import Message

# Every request reads this knowledge, so each process keeps it this long.
SNAPSHOT_SECONDS = 0.5
# An SVC's word that it is active is trusted this long; a 114 ends it sooner.
SVC_TRUSTED = timedelta(minutes=5)
# Its word that it is off is trusted this long, unless home is down: the questions are rationed.
SVC_OFF_TRUSTED = timedelta(seconds=100)
BLOCK = timedelta(minutes=65)
HOLD = "hold"  # read along with the blocks, so that it costs no query of its own
TROUBLE = (Verdict.UNSENT, Verdict.UNAVAILABLE, Verdict.UNKNOWN)
WAITING = (Attempt.State.PENDING, Attempt.State.REPLACED)


@dataclass
class _Snapshot:
    taken: float
    rows: dict[tuple[str, str, str, str], Health]
    blocks: dict[str, datetime]


_latest: list[_Snapshot] = []


def _snapshot() -> _Snapshot:
    for snapshot in _latest[:1]:
        if time.monotonic() - snapshot.taken < SNAPSHOT_SECONDS:
            return snapshot
    blocks = Block.objects.filter(until__gt=timezone.now()).values_list("subject", "until")
    snapshot = _Snapshot(
        time.monotonic(),
        {(row.realm, row.authorizer, row.kind, row.state): row for row in Health.objects.all()},
        dict(blocks.union(holds.in_force().values_list(Value(HOLD), "held_since"), all=True)),
    )
    _latest[:] = [snapshot]
    return snapshot


def refresh() -> None:
    _latest.clear()


def is_held(realm: str) -> bool:
    return realm == Realm.PRODUCTION and HOLD in _snapshot().blocks


def ensure_not_held(profile: Profile) -> None:
    if is_held(profile.realm):
        raise OnHold


def known(realm: str, authorizer: str, kind: str, state: str = "") -> Health | None:
    return _snapshot().rows.get((realm, authorizer, kind, state))


def is_down(realm: str, authorizer: str, kind: str) -> bool:
    row = known(realm, authorizer, kind)
    return row is not None and not row.available


def update(realm: str, authorizer: str, kind: str, state: str = "", **changes: Any) -> Health:
    row, _ = Health.objects.get_or_create(
        realm=realm, authorizer=authorizer, kind=kind, state=state, defaults={"available": not state}
    )
    Health.objects.filter(pk=row.pk).update(**changes)
    refresh()
    return row


def set_available(row: Health, available: bool, message: str) -> None:
    now, rows = timezone.now(), Health.objects.filter(pk=row.pk)
    rows.update(checked_at=now, message=message, **({"failures": 0} if available else {}))
    changed = rows.exclude(available=available).update(available=available, since=now)
    refresh()
    if changed:
        _wake_waiting_work(row, available)


def _wake_waiting_work(row: Health, available: bool) -> None:
    concerned = Q(realm=row.realm, kind=row.kind)
    concerned &= Q(profile__company__state=row.state) if row.state else Q(authorizer=row.authorizer)
    if available or row.kind == Kind.NFE:
        hasten(Attempt.objects.filter(concerned, state__in=WAITING))
    if available and not row.state:
        hasten(Event.objects.filter(concerned))
        hasten(Voiding.objects.filter(concerned))


def svc_of(profile: Profile, realm: str) -> str:
    return svc_authorizer(profile.company.state, realm == Realm.PRODUCTION)


def svc_is_active(profile: Profile, realm: str) -> bool:
    """Whether the SVC recently said so. When its word is old or missing, a probe is requested."""
    svc, state = svc_of(profile, realm), profile.company.state
    row = known(realm, svc, Kind.NFE, state)
    age = timezone.now() - row.checked_at if row and row.checked_at else SVC_TRUSTED
    active = bool(row and row.available and age < SVC_TRUSTED)
    urgent = not active and is_down(realm, home_of(profile, Kind.NFE), Kind.NFE)
    stale = age > (SVC_TRUSTED / 2 if active else SVC_OFF_TRUSTED)
    if (urgent or stale) and not (row and row.due_at):
        _request_probe(update(realm, svc, Kind.NFE, state, witness=profile))
    return active


def _request_probe(row: Health) -> None:
    Health.objects.filter(pk=row.pk, due_at=None).update(due_at=timezone.now())
    refresh()


def observe(message: Message, answer: Answer) -> None:
    """Learn from an answer. A failure is only a suspicion: the status service confirms an outage."""
    profile, where = message.profile, (message.realm, message.authorizer, message.kind)
    if message.authorizer.startswith("SVC"):
        row = known(*where, profile.company.state)
        if row and answer.verdict == Verdict.SVC_OFF:
            set_available(row, False, answer.message)
    elif answer.verdict in TROUBLE:
        # Some hosts refuse a bad certificate by dropping the connection, so an unproven one is no witness.
        if profile.proven or answer.verdict == Verdict.UNAVAILABLE or answer.http_status == 503:
            suspect(message, answer.message)
    elif answer.verdict not in TURNED_AWAY:
        row = known(*where)
        if row and (row.failures or not row.available):
            set_available(row, True, answer.message)


def suspect(message: Message, why: str) -> None:
    where = (message.realm, message.authorizer, message.kind)
    _request_probe(update(*where, failures=F("failures") + 1, message=why, witness=message.profile))


def block(message: Message, service: str) -> None:
    until = timezone.now() + BLOCK
    Block.objects.update_or_create(subject=_block_subject(message, service), defaults={"until": until})
    transaction.on_commit(refresh)


def _block_subject(message: Message, service: str) -> str:
    # An unproven company's block stays its own, or it could silence the CNPJ's real holder.
    holder = message.profile.company.tax_id if message.profile.proven else message.profile_id
    return f"{message.realm}:{message.authorizer}:{message.kind}:{service}:{holder}"


def blocked_until(message: Message, service: str) -> datetime | None:
    until = _snapshot().blocks.get(_block_subject(message, service))
    return until if until and until > timezone.now() else None
