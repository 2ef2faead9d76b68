"""What a request does after its commit: start the work in this process, and perhaps wait for it.

Nothing depends on this. If the process dies the lease runs out, and a worker carries on.
"""

import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from typing import Any

from accounts.database import release_connection
from accounts.work.jobs import Job
from accounts.work.leases import claim, hasten
from issuance.authority.answers import Answer, Verdict
from issuance.engine import contingency
from issuance.engine.accepting import HEAVY, Accepted
from issuance.engine.event_delivery import EVENTS
from issuance.engine.transmission import TRANSMISSION, ask, attempts_with_context, learning, transmit
from issuance.engine.voidings import VOIDINGS
from issuance.layouts.drafts import Kind
from issuance.models import Attempt, Document, Event, Exchange, Outcome, Status, Voiding

# A till is promised a printable note within 10 seconds.
TILL_SECONDS = 7.0
EVENT_SECONDS = 20.0
POLL_SECONDS = 0.2
# Callers who wait on an authorizer that hangs must not take all of the web server's threads.
CROWD, CROWDED_SECONDS = 96, 2.0


def send(accepted: Accepted) -> Document:
    """Start the transmission. From here on another thread changes the document."""
    if accepted.first_send:
        _start(accepted.document.attempt, accepted.first_send)
    return accepted.document


@contextmanager
def outcome(accepted: Accepted, seconds: float) -> Iterator[Document]:
    """Start the transmission, and yield the document as it stands after its outcome or `seconds`.

    When the first send authorizes it, the block runs in the transaction that records so, and what the caller
    writes about its own answer needs no further commit.
    """
    document, attempt = accepted.document, accepted.document.attempt
    at_a_till = document.kind == Kind.NFCE and document.profile.nfce_contingency
    seconds = min(seconds, TILL_SECONDS) if at_a_till else seconds
    if TRANSMISSION.busy("authorizer", attempt.authorizer) >= CROWD:
        seconds = min(seconds, CROWDED_SECONDS)
    deadline = time.monotonic() + seconds
    if accepted.first_send and (answer := _await_authorization(attempt, accepted.first_send, seconds)):
        with learning(attempt, accepted.first_send, answer) as authorized:
            if authorized:
                yield document
                return
    if at_a_till:
        contingency.go_offline(attempts_with_context().get(pk=attempt.pk))
    yield await_document(document, deadline - time.monotonic())


def _start(attempt: Attempt, exchange: Exchange, waiting: Future[Answer] | None = None) -> Future[None]:
    """An authorization is handed to a caller who is still `waiting`, to record. All else is dealt with here."""

    def work(claimed: Attempt) -> None:
        answer = ask(claimed, exchange)
        if waiting and answer.verdict == Verdict.AUTHORIZED and waiting.set_running_or_notify_cancel():
            waiting.set_result(answer)
        else:
            transmit(claimed, (exchange, answer))

    return TRANSMISSION.start(attempt, work)


def _await_authorization(attempt: Attempt, exchange: Exchange, seconds: float) -> Answer | None:
    waiting: Future[Answer] = Future()
    release_connection()
    futures: list[Future[Any]] = [waiting, _start(attempt, exchange, waiting)]
    wait(futures, seconds, FIRST_COMPLETED)
    return None if waiting.cancel() else waiting.result()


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


def _send_message[Sent: (Event, Voiding)](job: Job[Sent], message: Sent, seconds: float) -> Sent:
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
