"""Requests to a distribution service, one at a time for each stream."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from uuid import uuid4

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts.database import release_connection
from accounts.models import Profile
from accounts.work.leases import LEASE, holding
from dfe_sync.documents.importer import Incoming
from dfe_sync.models import Service, Stream
from dfe_sync.streams import queue
from issuance.authority.answers import Verdict
from issuance.authority.distribution import CteDistribution, NfeDistribution, NfseDistribution, Page
from issuance.engine import budgets, links
from issuance.engine.refusals import Refusal, TooSoon
from issuance.layouts.places import STATE_CODES
from issuance.models import Budget

CLIENTS: dict[str, Any] = {
    Service.NFE: NfeDistribution,
    Service.CTE: CteDistribution,
    Service.NFSE: NfseDistribution,
}
# SEFAZ allows 20 single requests an hour, by key or NSU. Background work stops early, to leave room for callers.
LIVE_PACE, QUEUED_PACE, GAP_PACE = (0,) * 20, (0,) * 16, (0,) * 10
POLL_SECONDS = 0.03


class Blocked(TooSoon):
    pass


class Busy(Refusal):
    """Another request for this stream has not ended."""


def ask(stream: Stream, profile: Profile, question: Callable[[Any], Page]) -> Page:
    try:
        connection, target = links.link(profile, stream.realm)
    except links.Unreachable as error:
        return Page(error.answer)
    return question(
        CLIENTS[stream.service](connection, target, stream.tax_id, STATE_CODES[profile.company.state])
    )


def deliveries(page: Page, origin: str, stream: Stream | None = None) -> list[Incoming]:
    return [
        Incoming(each.content, origin, nsu=each.nsu, schema=each.schema, stream=stream, error=each.error)
        for each in page.documents
    ]


@contextmanager
def borrowed(stream: Stream, seconds: float) -> Iterator[None]:
    """Hold the stream's lease between two turns. It keeps its place in the queue. Raises Busy."""
    token, deadline = uuid4(), time.monotonic() + seconds
    while True:
        now = timezone.now()
        free = Stream.objects.filter(Q(lease_token=None) | Q(due_at__lte=now), pk=stream.pk)
        if free.exclude(asking_until__gt=now).update(lease_token=token, due_at=now + LEASE):
            break
        if time.monotonic() >= deadline:
            raise Busy
        release_connection()
        time.sleep(POLL_SECONDS)
    stream.lease_token = token
    try:
        with holding(stream):
            yield
    finally:
        with transaction.atomic():
            queue.reschedule(queue.lock(stream.pk), token)


def ask_single(
    stream: Stream, profile: Profile, pace: tuple[int, ...], question: Callable[[Any], Page]
) -> Page:
    """Ask a borrowed stream for one key or NSU, within the quota. Raises Blocked, TooSoon or Busy."""
    deadline = queue.request_deadline()
    with transaction.atomic():
        fresh = queue.lock(stream.pk)
        if fresh.lease_token != stream.lease_token:
            raise Busy
        if until := blocked_until(fresh):
            raise Blocked(until)
        if until := budgets.debit(_quota_subject(stream), pace):
            raise TooSoon(until)
        stream.save_held(asking_until=deadline)
    page = ask(stream, profile, question)
    with transaction.atomic():
        fresh = queue.lock(stream.pk)
        changes: dict[str, Any] = {"asking_until": None} if fresh.asking_until == deadline else {}
        if page.answer.verdict == Verdict.BLOCKED:
            changes |= queue.block(stream, profile, page.answer)
        elif page.answer.verdict == Verdict.UNSENT:
            budgets.refund(_quota_subject(stream))
        queue.reschedule(fresh, **changes)
    if page.answer.verdict == Verdict.BLOCKED:
        raise Blocked(changes["blocked_until"])
    return page


def blocked_until(stream: Stream) -> datetime | None:
    return stream.blocked_until if stream.blocked_until and stream.blocked_until > timezone.now() else None


def quotas_left(streams: list[Stream]) -> dict[int, int]:
    """By stream id."""
    rows = Budget.objects.filter(subject__in=[_quota_subject(stream) for stream in streams])
    spent, since = (
        dict(rows.values_list("subject", "spent")),
        timezone.now().timestamp() - budgets.WINDOW_SECONDS,
    )
    return {
        stream.pk: len(LIVE_PACE) - sum(at > since for at in spent.get(_quota_subject(stream), ()))
        for stream in streams
    }


def _quota_subject(stream: Stream) -> str:
    return f"distribution:{stream.realm}:{stream.service}:{stream.tax_id}"
