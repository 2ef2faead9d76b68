"""Where each company's downloads stand."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Profile
from dfe_sync.models import Gap, Service, Stream, Subscription
from dfe_sync.streams import asking, queue

ADVICE = (
    "Desligue qualquer outro programa que baixe os documentos deste CNPJ, como o do contador: a SEFAZ guarda"
    " um só cursor e bloqueia por uma hora quem o disputa. Se havia um, informe o último NSU dele. Quem nunca"
    " usou a distribuição, ou parou há mais de 60 dias, recebe só os documentos emitidos daqui em diante."
)


class State(models.TextChoices):
    OFF = "off", _("switched off")
    STARTING = "starting", _("starting")
    QUEUED = "queued", _("queued")
    RUNNING = "running", _("downloading")
    RESTING = "resting", _("resting")
    BLOCKED = "blocked", _("blocked by the authority (656)")
    PAUSED = "paused", _("paused by a fault")
    HELD = "held", _("paused by an operator")


@dataclass(frozen=True)
class StreamStatus:
    profile: Profile
    service: str
    enabled: bool
    state: State
    reason: str = ""  # why it is paused or waiting
    next_at: datetime | None = None
    position: int | None = None  # 1 is the front of the queue
    # The rest is known only to a company that shares the stream.
    stream: Stream | None = None
    cursor: int | None = None
    max_nsu: int | None = None
    failures: int = 0
    code: str = ""
    message: str = ""
    answered_at: datetime | None = None
    lookups_left: int | None = None
    gaps: list[Gap] = field(default_factory=list)  # still open


def status_of(profile: Profile) -> list[StreamStatus]:
    """One for each service."""
    return statuses_of([profile])


def next_sync(profile: Profile, service: str = Service.NFE) -> datetime | None:
    """None when the stream is off or paused by an operator."""
    return next(each.next_at for each in status_of(profile) if each.service == service)


def statuses_of(profiles: Sequence[Profile]) -> list[StreamStatus]:
    """In a constant number of queries."""
    rows = Subscription.objects.filter(profile__in=profiles).select_related("stream")
    subscriptions = {(row.profile_id, row.service): row for row in rows}
    streams = [row.stream for row in rows if row.stream]
    quotas, gaps = asking.quotas_left(streams), defaultdict(list)
    for gap in Gap.objects.filter(stream__in=streams, closed_at=None).order_by("first"):
        gaps[gap.stream_id].append(gap)
    waiting = Stream.objects.filter(due_at__lte=timezone.now()).order_by("queued_at")
    places = list(waiting.values_list("queued_at", flat=True)) if streams else []
    statuses = []
    for profile in profiles:
        for service in Service.values:
            status = _status(profile, service, subscriptions.get((profile.pk, service)))
            if stream := status.stream:
                position = bisect_left(places, stream.queued_at) + 1 if status.state == State.QUEUED else None
                status = replace(
                    status, position=position, lookups_left=quotas[stream.pk], gaps=gaps[stream.pk]
                )
            statuses.append(status)
    return statuses


def _status(profile: Profile, service: str, subscription: Subscription | None) -> StreamStatus:
    if not (profile.active and getattr(profile, f"sync_{service}")):
        return StreamStatus(profile, service, False, State.OFF)
    stream = subscription.stream if subscription else None
    if stream is None:
        if subscription and subscription.problem:
            return StreamStatus(
                profile, service, True, State.PAUSED, subscription.problem, subscription.due_at
            )
        return StreamStatus(profile, service, True, State.STARTING, next_at=timezone.now())
    figures = ("cursor", "max_nsu", "failures", "code", "message", "answered_at")
    state, reason, next_at = _state(stream)
    return StreamStatus(
        profile,
        service,
        True,
        state,
        reason,
        next_at,
        stream=stream,
        **{name: getattr(stream, name) for name in figures},
    )


def _state(stream: Stream) -> tuple[State, str, datetime | None]:
    now, allowed = timezone.now(), queue.next_allowed(stream)
    if stream.held:
        return State.HELD, "", None
    if asking.blocked_until(stream):
        return State.BLOCKED, str(Stream.Wait.BLOCKED.label), allowed
    # While a turn is under way, its wait is the one committed in case the answer is lost.
    if stream.lease_token and stream.wait == Stream.Wait.UNANSWERED and stream.due_at and stream.due_at > now:
        return State.RUNNING, "", now
    if stream.not_before <= now:
        return State.QUEUED, "", now
    if stream.wait == Stream.Wait.REFUSED:
        return State.PAUSED, f"{stream.code} {stream.message}".strip(), allowed
    return State.RESTING, stream.get_wait_display(), allowed
