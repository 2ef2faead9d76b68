"""A stream's place in the queue. `due_at` is derived from its waits, so nothing here can cut one short."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from accounts.alarms import raise_alarm
from accounts.models import Profile
from accounts.requests import storable
from accounts.statements import Select, update
from dfe_sync.models import Stream, Subscription
from issuance.authority.answers import Answer
from issuance.engine.health import BLOCK

# Sent inside a transaction when a fault pauses or blocks a download. Arguments: profile, service, message.
download_stopped = Signal()

# The authority's hour, counted from when its answer came, and a margin for its clock.
REST = timedelta(hours=1, seconds=20)
BACK_OFF_SECONDS = (5, 10, 20, 40, 80, 160, 300)

_locked = Select(lambda pk: Stream.objects.select_for_update(no_key=True).filter(pk=pk))
_any_subscription = Select(lambda stream_id: Subscription.objects.filter(stream=stream_id)[:1])


def stream_of(profile: Profile, service: str) -> Stream:
    """For a proven company only."""
    return Stream.objects.get_or_create(tax_id=profile.company.tax_id, realm=profile.realm, service=service)[
        0
    ]


def lock(stream_id: int) -> Stream:
    stream = _locked(stream_id)
    assert stream
    return stream


def back_off(failures: int) -> timedelta:
    return timedelta(seconds=BACK_OFF_SECONDS[min(failures, len(BACK_OFF_SECONDS) - 1)])


def request_deadline() -> datetime:
    """When a request that leaves now is surely over, even if its sender has died."""
    return timezone.now() + timedelta(seconds=settings.AUTHORITY_TIMEOUT + 5)


def next_allowed(stream: Stream) -> datetime:
    return max(filter(None, (stream.not_before, stream.blocked_until, stream.asking_until)))


def reschedule(stream: Stream, token: UUID | None = None, **changes: Any) -> None:
    """Write these changes to a locked stream and end the lease `token`. Another's lease is left to its holder."""
    for name, value in changes.items():
        setattr(stream, name, value)
    if stream.lease_token in (None, token):
        runs = not stream.held and _any_subscription(stream.pk)
        changes |= {"lease_token": None, "due_at": next_allowed(stream) if runs else None}
    if changes:
        update(stream, **changes)


def block(stream: Stream, profile: Profile, answer: Answer) -> dict[str, Any]:
    """The changes that a 656 makes. Any request before it ends would start the hour again."""
    text = f"A SEFAZ bloqueou a distribuição de {stream}: {storable(answer.message, 1000)}"
    raise_alarm("stream_blocked", stream.pk, profile, text)
    for subscription in stream.subscriptions.select_related("profile__company"):
        download_stopped.send(Stream, profile=subscription.profile, service=stream.service, message=text)
    until = timezone.now() + BLOCK
    return {"blocked_until": until, "queued_at": until}


@transaction.atomic
def pause(stream: Stream) -> None:
    """For every account that shares it. Look-ups by key go on."""
    reschedule(lock(stream.pk), held=True)
    stream.refresh_from_db()


@transaction.atomic
def resume(stream: Stream) -> None:
    """It rejoins the queue when its wait is over."""
    reschedule(lock(stream.pk), held=False)
    stream.refresh_from_db()


def put_back() -> None:
    """Return to the queue every wanted stream that is out of it. Each still sits out its own wait."""
    out = Stream.objects.filter(due_at=None, held=False, subscriptions__isnull=False)
    for stream_id in set(out.values_list("pk", flat=True)):
        with transaction.atomic():
            reschedule(lock(stream_id))
