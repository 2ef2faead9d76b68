"""One turn of the queue: commit the wait, fetch a page, then commit the page with its cursor."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import close_old_connections, transaction
from django.db.models import Q
from django.utils import timezone

from accounts.alarms import resolve_alarms
from accounts.models import Profile
from accounts.requests import storable
from accounts.statements import Select, update
from accounts.work.jobs import DOWNLOADS, Job
from accounts.work.leases import LeaseLost
from dfe_sync.documents import importer
from dfe_sync.models import Origin, Service, Stream
from dfe_sync.streams import access, asking, gaps, passes, queue, subscriptions
from issuance.authority.answers import Answer, Verdict
from issuance.authority.distribution import Page

PAGE_SIZE = 50
TRIES_AT_THE_FRONT = 3
AFTER_REFUSAL = timedelta(minutes=10)
NFSE_PACE = timedelta(seconds=1)  # faster pages are answered with HTTP 429
SERVED = (Verdict.DOCUMENTS, Verdict.NO_DOCUMENTS)

logger = logging.getLogger(__name__)
Wait = Stream.Wait
_subscribers = Select(
    lambda stream_id: Profile.objects.filter(subscriptions__stream=stream_id).only("updated_at")
)


@dataclass(frozen=True)
class Turn:
    stream: Stream  # as it was when the request left
    members: list[Profile]

    @property
    def asker(self) -> Profile:
        """Members take turns to ask, so that a revoked certificate is found out."""
        return self.members[self.stream.turns % len(self.members)]


def take_turn(claimed: Stream) -> None:
    started_at = timezone.now()
    turn = _begin(claimed)
    if turn is None:
        return
    page = asking.ask(turn.stream, turn.asker, lambda client: client.after(turn.stream.cursor))
    try:
        incoming = asking.deliveries(page, Origin.DISTRIBUTION, turn.stream)
        _settle(turn, page, [importer.prepare(each) for each in incoming])
    except Exception:
        # The authority's cursor has moved, so asking again would earn a 656. The page becomes a gap instead.
        logger.exception("A page of %s could not be stored", turn.stream)
        close_old_connections()
        _settle(turn, page, [])
    passes.count_turn(started_at, len(page.documents), failed=page.answer.verdict not in SERVED)


@transaction.atomic
def _begin(claimed: Stream) -> Turn | None:
    stream = queue.lock(claimed.pk)
    if stream.lease_token != claimed.lease_token:
        raise LeaseLost
    members = access.members_of(stream)
    if stream.held or not members or queue.next_allowed(stream) > timezone.now():
        queue.reschedule(stream, claimed.lease_token)
        return None
    # If this worker dies, the answer may have been a 137: so the wait is committed now, and shortened later.
    deadline = queue.request_deadline()
    not_before = deadline if stream.pending else deadline + queue.REST
    update(stream, asking_until=deadline, not_before=not_before, wait=Wait.UNANSWERED, turns=stream.turns + 1)
    return Turn(stream, members)


@transaction.atomic
def _settle(turn: Turn, page: Page, prepared: list[importer.Prepared]) -> None:
    stream, answer = queue.lock(turn.stream.pk), page.answer
    if prepared:
        for profile in _recipients(turn):
            importer.store(profile, prepared)
    changes = queue.block(stream, turn.asker, answer) if answer.verdict == Verdict.BLOCKED else {}
    # A worker that wakes after another has asked keeps its documents, and says nothing of the cursor.
    if stream.turns == turn.stream.turns:
        changes |= {
            "answered_at": timezone.now(),
            "code": storable(answer.code, 20),
            "message": storable(answer.message, 1000),
            **_outcome(turn, page, {each.columns["nsu"] for each in prepared}),
        }
        if stream.asking_until == turn.stream.asking_until:
            changes["asking_until"] = None
    queue.reschedule(stream, turn.stream.lease_token, **changes)


def _recipients(turn: Turn) -> list[Profile]:
    """Somebody may have joined or left while the request was out."""
    current = {(each.pk, each.updated_at) for each in _subscribers.rows(turn.stream.pk)}
    if current == {(member.pk, member.updated_at) for member in turn.members}:
        return turn.members
    return access.members_of(turn.stream) or [turn.asker]


def _outcome(turn: Turn, page: Page, stored: set[int | None]) -> dict[str, Any]:
    stream, answer, now = turn.stream, page.answer, timezone.now()
    if answer.verdict in SERVED:
        return _served(turn, page, stored)
    if answer.verdict == Verdict.BLOCKED:
        changes = {"not_before": now, "wait": Wait.BLOCKED, "pending": False}
        if page.last_nsu:  # where another program, or a page that was lost, left the cursor
            gaps.record(stream, turn.asker, stream.cursor + 1, page.last_nsu, set())
            changes |= {"cursor": page.last_nsu, "started": True}
        return changes
    failures = {"failures": stream.failures + 1}
    if answer.verdict == Verdict.CERTIFICATE:
        subscriptions.refuse(stream, turn.asker, answer.message)
        return {"not_before": now, "wait": "", **failures}
    if answer.verdict == Verdict.UNKNOWN and not stream.pending and not _is_outage(stream, answer):
        return _to_the_back(now + queue.REST, Wait.UNANSWERED) | failures
    if answer.verdict in (Verdict.REJECTED, Verdict.SWITCHED_OFF):
        subscriptions.report_refusal(stream, answer.message)
        return _to_the_back(now + AFTER_REFUSAL, Wait.REFUSED) | failures
    if answer.http_status == 429:
        return _to_the_back(now + queue.back_off(stream.failures), Wait.BACKING_OFF) | failures
    if (extra := stream.failures + 1 - TRIES_AT_THE_FRONT) >= 0:
        return _to_the_back(now + queue.back_off(extra), Wait.BACKING_OFF) | failures
    # It keeps the place that it was taken from, which was the front.
    return {"not_before": now, "wait": "", **failures}


def _served(turn: Turn, page: Page, stored: set[int | None]) -> dict[str, Any]:
    stream, now = turn.stream, timezone.now()
    cursor = page.last_nsu or stream.cursor
    if stream.service == Service.NFSE:  # its NSUs have holes, and any page may be asked for again
        if page.documents and not stored:
            return _to_the_back(now + AFTER_REFUSAL, Wait.BACKING_OFF)
        more, next_page = bool(page.documents), _to_the_back(now + NFSE_PACE, Wait.PACING)
    else:
        more = cursor < page.max_nsu if page.max_nsu else len(page.documents) == PAGE_SIZE
        next_page = _to_the_back(now, "")
        # From zero, the authority starts at the oldest document that it still has.
        oldest = min((each.nsu for each in page.documents if each.nsu), default=cursor + 1)
        gaps.record(stream, turn.asker, stream.cursor + 1 if stream.cursor else oldest, cursor, stored)
    if stream.failures:
        subscriptions.report_recovery(stream)
    if stream.blocked_until:
        resolve_alarms(stream.pk, "stream_blocked")
    pending = more and page.answer.verdict == Verdict.DOCUMENTS and cursor > stream.cursor
    return {
        "cursor": cursor,
        "max_nsu": page.max_nsu or (None if pending else cursor),
        "started": True,
        "pending": pending,
        "failures": 0,
        **({"blocked_until": None} if stream.blocked_until else {}),
        **(next_page if pending else _to_the_back(now + queue.REST, Wait.CAUGHT_UP)),
    }


def _is_outage(stream: Stream, answer: Answer) -> bool:
    """The authority itself reported a failure, so this was no lost "nothing new"."""
    return bool(answer.code) or (stream.service == Service.NFSE and (answer.http_status or 0) >= 500)


def _to_the_back(when: datetime, wait: str) -> dict[str, Any]:
    return {"not_before": when, "queued_at": when, "wait": wait}


TURNS = Job(
    Stream.objects.all,
    take_turn,
    passes.connections,
    queue=DOWNLOADS,
    order=("queued_at",),
    spared=~Q(realm="production"),
)
