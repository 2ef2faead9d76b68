"""Checks the promises against the database. It asks no authority."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta

from django.db.models import Count, Exists, OuterRef, Q
from django.utils import timezone

from accounts.models import Delivery
from dfe_sync.models import Piece, Stream
from issuance.models import Attempt, Counter, Document, Event, Exchange, Number, Outcome, Status, Voiding

State = Attempt.State
VALID = (State.AUTHORIZED, State.SURPLUS, State.DUPLICATE)
UNSETTLED = (State.PENDING, State.REPLACED)
USES_ITS_NUMBER = (*VALID, *UNSETTLED, State.DENIED, State.CANCELLED)
# Work younger than this is simply in progress.
PATIENCE = timedelta(minutes=15)
RECENT = timedelta(days=7)


def one_valid_note_per_reference() -> Iterator[str]:
    settled = Attempt.objects.filter(state__in=VALID).exclude(
        state=State.SURPLUS, received_at__gt=timezone.now() - PATIENCE
    )
    by_reference = settled.values_list("document__reference", "document__reference__value")
    for _, value, count in by_reference.annotate(count=Count("pk")).filter(count__gt=1):
        yield f"reference {value!r} has {count} authorized notes"
    disowned = Attempt.objects.filter(state=State.DUPLICATE) | Attempt.objects.filter(
        state=State.AUTHORIZED, document__current_for=None
    )
    for key in disowned.values_list("key", flat=True):
        yield f"{key} is authorized, but is not its reference's note"


def nothing_is_left_pending() -> Iterator[str]:
    old = Q(created_at__lt=timezone.now() - PATIENCE) | Q(due_at=None)
    for rows in (
        Attempt.objects.filter(old, state__in=UNSETTLED),
        Event.objects.filter(old, state=Outcome.PENDING),
        Voiding.objects.filter(old, state=Outcome.PENDING),
    ):
        for pk, created_at, due_at in rows.values_list("pk", "created_at", "due_at"):
            plan = f"next tried at {due_at:%F %T} UTC" if due_at else "nothing will try it again"
            yield f"{rows.model.__name__.lower()} {pk.hex} is unsettled since {created_at:%F %T} UTC; {plan}"
    waiting = Document.objects.filter(status__in=(Status.PENDING, Status.OFFLINE))
    for pk in waiting.exclude(attempt__state=State.PENDING).values_list("pk", flat=True):
        yield f"document {pk.hex} waits for an attempt that is over"


def every_number_is_accounted_for() -> Iterator[str]:
    for counter in Counter.objects.all():
        jumps = counter.jumps.values_list("first", "last")
        known = counter.numbers.order_by("number").values_list("number", flat=True).iterator()
        for first, last in _holes(known, 1, counter.next_number - 1, jumps):
            yield f"series {counter}: nothing is known of numbers {first} to {last}"

    own = Attempt.objects.filter(document=OuterRef("document"), number=OuterRef("number"))
    in_use = own.filter(Q(state__in=USES_ITS_NUMBER) | Q(document__status=Status.OFFLINE_REJECTED))
    for row in Number.objects.filter(~Exists(in_use), state=Number.State.HELD).select_related("counter"):
        yield f"series {row.counter}: number {row.number} is held, but no note uses it"
    forgotten = Number.objects.filter(
        ~Exists(own.exclude(due_at=None)), state=Number.State.ABANDONED, from_caller=False
    )
    for row in forgotten.select_related("counter"):
        yield f"series {row.counter}: number {row.number} is abandoned, and nothing will void it"


def every_nsu_is_stored_or_in_a_gap() -> Iterator[str]:
    # The national NFS-e system's sequence has gaps of its own.
    for stream in Stream.objects.exclude(service="nfse"):
        nsus = (
            Piece.objects.filter(stream=stream, nsu__isnull=False)
            .order_by("nsu")
            .values_list("nsu", flat=True)
        )
        if start := nsus.first():  # what came before it was the previous program's, or had expired
            for first, last in _holes(
                nsus.iterator(), start, stream.cursor, stream.gaps.values_list("first", "last")
            ):
                yield f"stream {stream}: NSUs {first} to {last} are neither stored nor in a gap"


def no_recent_block() -> Iterator[str]:
    since = timezone.now() - RECENT
    for subject, at in Exchange.objects.filter(code="656", started_at__gt=since).values_list(
        "subject", "started_at"
    ):
        yield f"a request about {subject.hex} was answered 656 at {at:%F %T} UTC"
    for stream in Stream.objects.filter(blocked_until__gt=since):
        if not stream.gaps.filter(found_at__gt=since).exists():
            yield f"stream {stream} was blocked, and no lost page or moved cursor explains it"


def every_webhook_is_delivered() -> Iterator[str]:
    delivered = Delivery.objects.filter(
        event_id=OuterRef("event_id"), endpoint=OuterRef("endpoint"), state="sent"
    )
    lost = Delivery.objects.filter(Q(state="failed") | Q(state="pending", due_at=None), ~Exists(delivered))
    for row in lost.filter(endpoint__active=True, endpoint__deleted_at=None).exclude(event="webhook.teste"):
        yield f"{row} was never delivered"


def _holes(
    present: Iterable[int | None], start: int, end: int, excused: Iterable[tuple[int, int]]
) -> Iterator[tuple[int, int]]:
    """The ranges within start..end that neither the ascending numbers nor the excused ranges cover."""
    expected = start
    for first, last in heapq.merge(((each, each) for each in present if each is not None), sorted(excused)):
        if expected < first and expected <= end:
            yield expected, min(first - 1, end)
        expected = max(expected, last + 1)
    if expected <= end:
        yield expected, end


CHECKS: list[Callable[[], Iterator[str]]] = [
    one_valid_note_per_reference,
    nothing_is_left_pending,
    every_number_is_accounted_for,
    every_nsu_is_stored_or_in_a_gap,
    no_recent_block,
    every_webhook_is_delivered,
]
