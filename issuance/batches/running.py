"""Running batches in short turns, so that none holds a worker, a lock or the transmission queue for long."""

import logging
import time
from contextlib import suppress
from datetime import timedelta

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.outbox.webhooks import publish
from accounts.work.jobs import Job
from accounts.work.leases import hasten
from issuance.batches import deciding, presenters, receiving
from issuance.dialects.native.errors import detail
from issuance.dialects.native.issuing import ensure_can_issue
from issuance.engine.refusals import Lack, NotReady, ReferenceTaken, WrongState
from issuance.models import Batch, BatchRow, HistoryEntry, Status

State = BatchRow.State
# Invoices without an outcome, over all of a company's batches: enough to keep its share of the transmission
# threads busy between turns, and all that piles up during an outage.
MOST_IN_FLIGHT = 40
TURN_ROWS, TURN_SECONDS = 100, 0.5
SHORTEST_REST, LONGEST_REST = timedelta(seconds=0.05), timedelta(seconds=10)
# While callers are issuing one by one, a batch works for a moment and then leaves them the processor.
CALLERS_REMEMBERED, YIELDING_TURN_SECONDS, YIELDING_REST = timedelta(seconds=2), 0.08, timedelta(seconds=0.3)

logger = logging.getLogger(__name__)


def take_turn(batch: Batch) -> None:
    if batch.accepted_at is None:
        receiving.discard(batch)
        return
    in_flight = _still_in_flight(batch)
    rows = list(batch.rows.filter(state=State.WAITING).order_by("line")[:TURN_ROWS])
    if not rows and batch.pk not in in_flight:
        _finish(batch)
        return
    lacks: list[Lack] = []
    room, yields = MOST_IN_FLIGHT - (0 if batch.preview else len(in_flight)), _callers_are_issuing()
    try:
        with suppress(deciding.AlreadyDecided, ReferenceTaken):
            _decide_rows(batch, rows, room, YIELDING_TURN_SECONDS if yields else TURN_SECONDS)
    except NotReady as error:
        lacks = error.lacks
    now = timezone.now()
    if rows and rows[0].state != State.WAITING:
        batch.progressed_at = now
        due_at = now + YIELDING_REST if yields else now
    else:
        # The longer it has been held up, the less often it looks.
        due_at = now + min(max((now - batch.progressed_at) / 4, SHORTEST_REST), LONGEST_REST)
    batch.release(due_at, progressed_at=batch.progressed_at, lacks=[[it.code, it.message] for it in lacks])


def stop(batch: Batch) -> None:
    """No row makes an invoice after this returns. Those already made go on to their outcome."""
    with transaction.atomic():
        this = Batch.objects.filter(pk=batch.pk)
        if this.filter(stopped_at=None, finished_at=None).update(stopped_at=timezone.now()):
            batch.rows.filter(state=State.WAITING).update(state=State.STOPPED)
            hasten(this)
    batch.refresh_from_db(fields=["stopped_at", "finished_at"])
    if batch.stopped_at is None:
        raise WrongState("Este lote já foi concluído.")


def _callers_are_issuing() -> bool:
    """Only the newest history is read, by its key, so this costs the same whatever the table's size."""
    newest = HistoryEntry.objects.order_by("-pk").values_list("what", "at")[: 3 * TURN_ROWS]
    since = timezone.now() - CALLERS_REMEMBERED
    return any(what == "request" and at > since for what, at in newest)


def _still_in_flight(batch: Batch) -> list[object]:
    """The batch of each of the company's rows whose invoice has no outcome yet."""
    running = list(
        Batch.objects.filter(profile=batch.profile_id, finished_at=None).values_list("pk", flat=True)
    )
    sending = BatchRow.objects.filter(batch__in=running, state=State.SENDING)
    found = list(sending.values_list("pk", "batch", "reference__document__status"))
    if settled := [pk for pk, _, status in found if status != Status.PENDING]:
        BatchRow.objects.filter(pk__in=settled).update(state=State.SENT)
    return [owner for _, owner, status in found if status == Status.PENDING]


def _decide_rows(batch: Batch, rows: list[BatchRow], room: int, seconds: float) -> None:
    if not rows:
        return
    if not batch.profile.company.account.active:
        raise NotReady([Lack("conta_suspensa", "Esta conta está suspensa.")])
    ensure_can_issue(batch.profile)
    end = time.monotonic() + seconds
    for row in rows:
        if room <= 0:
            return
        _decide_or_set_aside(row)
        room -= row.state == State.SENDING
        if time.monotonic() > end:
            return


def _decide_or_set_aside(row: BatchRow) -> None:
    """A row that meets a bug must not hold up the others for ever."""
    try:
        deciding.decide(row)
    except NotReady, ReferenceTaken, deciding.AlreadyDecided, OperationalError, InterfaceError:
        raise
    except Exception:
        logger.exception("Line %s of %s failed", row.line, row.batch)
        error = detail(None, "erro_interno", "Erro interno. Esta linha não gerou nota.")
        deciding.conclude(row, State.INVALID, errors=[error])


def _finish(batch: Batch) -> None:
    with transaction.atomic():
        batch.release(None, finished_at=timezone.now(), lacks=[])
        batch.refresh_from_db(fields=["stopped_at"])
        publish(batch.profile, "lote.concluido", batch.pk, lambda: presenters.present(batch))


def batches_with_context() -> QuerySet[Batch]:
    return Batch.objects.select_related("profile__company__account")


# Turns never wait on the network, so more threads would only compete for the interpreter.
BATCHES = Job(batches_with_context, take_turn, threads=3, lanes={"profile_id": 1})
