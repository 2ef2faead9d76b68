"""What a request does after its commit: start the work in this process, and perhaps wait for it.

Nothing depends on this. If the process dies the lease runs out, and a worker carries on.
"""

import time
from concurrent.futures import wait
from typing import Any, TypeVar

from accounts.database import release_connection
from accounts.work.jobs import Job
from accounts.work.leases import claim, hasten
from issuance.engine import contingency
from issuance.engine.accepting import HEAVY, Accepted
from issuance.engine.event_delivery import EVENTS
from issuance.engine.transmission import TRANSMISSION, attempts_with_context, transmit
from issuance.engine.voidings import VOIDINGS
from issuance.layouts.drafts import Kind
from issuance.models import Attempt, Document, Event, Outcome, Status, Voiding

# A till is promised a printable note within 10 seconds.
TILL_SECONDS = 7.0
EVENT_SECONDS = 20.0
POLL_SECONDS = 0.2

Sent = TypeVar("Sent", Event, Voiding)


def send(accepted: Accepted, seconds: float = 0) -> Document:
    """Start the transmission, and answer the document as it stands after its outcome or `seconds`."""
    document, attempt = accepted.document, accepted.document.attempt
    at_a_till = document.kind == Kind.NFCE and document.profile.nfce_contingency
    seconds = min(seconds, TILL_SECONDS) if at_a_till else seconds
    deadline = time.monotonic() + seconds
    if accepted.first_send:
        running = TRANSMISSION.start(attempt, lambda claimed: transmit(claimed, accepted.first_send))
        if not seconds:
            return document
        release_connection()
        wait([running], seconds)
        if running.done() and attempt.state == Attempt.State.AUTHORIZED == document.status:
            return document
    if at_a_till and seconds:
        contingency.go_offline(attempts_with_context().get(pk=attempt.pk))
    return await_document(document, deadline - time.monotonic())


def await_document(document: Document, seconds: float) -> Document:
    """A fresh copy, once it is no longer pending or `seconds` have passed."""
    rows = Document.objects.select_related("attempt", "reference").defer(
        *(f"attempt__{name}" for name in HEAVY)
    )
    deadline = time.monotonic() + seconds
    while (fresh := rows.get(pk=document.pk)).status == Status.PENDING and time.monotonic() < deadline:
        pause()
    fresh.profile = fresh.attempt.profile = document.profile
    return fresh


def send_event(event: Event, seconds: float = EVENT_SECONDS) -> Event:
    return _send_message(EVENTS, event, seconds)


def send_voiding(voiding: Voiding, seconds: float = EVENT_SECONDS) -> Voiding:
    return _send_message(VOIDINGS, voiding, seconds)


def send_corrected(attempt: Attempt, seconds: float = TILL_SECONDS) -> Document:
    _start_and_wait(TRANSMISSION, attempt, seconds)
    return await_document(attempt.document, 0)


def _send_message(job: Job[Sent], message: Sent, seconds: float) -> Sent:
    if message.state != Outcome.PENDING:
        return message
    hasten(job.rows().filter(pk=message.pk))  # a caller who asks again need not sit out the pause
    deadline = time.monotonic() + seconds
    while True:
        # Retries that fall due meanwhile are made here too, so the caller's wait does not need a worker.
        _start_and_wait(job, message, deadline - time.monotonic())
        fresh = job.rows().get(pk=message.pk)
        if fresh.state != Outcome.PENDING or time.monotonic() >= deadline:
            return fresh
        pause()


def _start_and_wait(job: Job[Any], row: Any, seconds: float) -> None:
    running = [job.start(claimed) for claimed in claim(job.rows(), [row.pk])]
    release_connection()
    wait(running, max(seconds, 0))


def pause() -> None:
    release_connection()
    time.sleep(POLL_SECONDS)
