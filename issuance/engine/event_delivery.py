"""Taking an event to its outcome."""

from typing import Any

from django.db import transaction

from accounts.alarms import raise_alarm
from accounts.work.jobs import Job
from issuance.authority.answers import Answer, Verdict
from issuance.engine import events, exchanges, history, states
from issuance.engine.exchanges import QUERY, SEND, Trail
from issuance.layouts.drafts import Kind
from issuance.models import Attempt, Event, Exchange, Outcome
from issuance.models.events import CANCELLATION_BY_SUBSTITUTION

REFUSALS = (Verdict.REJECTED, Verdict.SWITCHED_OFF, Verdict.NOT_FOUND)
# A query that gives one of these has listed the note's events; ours would have been registered from it.
LISTINGS = (Verdict.AUTHORIZED, Verdict.CANCELLED, Verdict.NOT_FOUND)


def deliver(event: Event) -> None:
    just_claimed = True
    while event.lease_token:
        with transaction.atomic():
            _lock(event)
            exchange = _next_step(event, Trail(event), just_claimed) if event.lease_token else None
        if exchange is None:
            return
        _perform(event, exchange)
        just_claimed = False


def ask_for_events(client: Any, kind: str, key: str) -> Answer:
    return (client.voiding_events if kind == Kind.NFSE else client.query)(key)  # type: ignore[no-any-return,unused-ignore]


def _lock(event: Event) -> None:
    if event.attempt:
        states.lock(event.attempt)
    exchanges.lock_message(event)


def _perform(event: Event, exchange: Exchange) -> None:
    xml, sending = bytes(event.signed_xml), exchange.operation == SEND
    with exchanges.performed(
        event,
        exchange,
        lambda client: client.send_event(xml) if sending else ask_for_events(client, event.kind, event.key),
        event.key,
    ) as answer:
        _lock(event)
        if not sending:
            assert event.attempt
            states.learn(event.attempt, answer)
        # Only a query can say whether an unlinked cancellation (136) took effect.
        elif answer.verdict == Verdict.REGISTERED or (
            answer.verdict == Verdict.UNLINKED and not event.cancels
        ):
            _register(event, exchanges.receipt_of(answer))


def _next_step(event: Event, trail: Trail, just_claimed: bool) -> Exchange | None:
    last, note = trail.last_send, event.attempt
    listed = trail.last_query_said(*LISTINGS)
    claimed = trail.last_send_was(Verdict.DUPLICATE, Verdict.UNLINKED, Verdict.CANCELLED)
    refused = trail.last_send_was(*REFUSALS)
    if last and note is None and claimed:
        # A recipient cannot query the note, and its event has no content that could differ.
        return _register(event, {**exchanges.words_of(last), "received_at": last.finished_at})
    if last and note and event.cancels and note.state == Attempt.State.CANCELLED:
        return _register(
            event, {**exchanges.words_of(trail.all[-1]), "received_at": trail.all[-1].finished_at}
        )
    if last and refused and (listed or note is None or not trail.doubtful):
        return _reject(event, last)
    if last and claimed and listed and sum(each.verdict == last.verdict for each in trail.sends) > 1:
        return _reject(event, last)  # something else on the note stands in the way (E0840)
    news = trail.last is last and (claimed or refused or len(trail.sends) == 1) and bool(trail.doubtful)
    if not (just_claimed or news or (listed and len(trail.sends) == 1)):
        return exchanges.back_off(event)
    must_ask = (claimed or refused) and not listed
    if note and (must_ask or (trail.doubtful and trail.last is last)):
        wait = exchanges.obstacle(event, trail, QUERY) or exchanges.debit_query(event, event.key)
        if not wait:
            return exchanges.begin(event, QUERY)
        if must_ask:
            return event.release(wait)
    if wait := exchanges.obstacle(event, trail, SEND):
        return event.release(wait)
    return exchanges.begin(event, SEND)


def _register(event: Event, facts: dict[str, Any]) -> None:
    if event.state != Outcome.REGISTERED:
        event.change(state=Outcome.REGISTERED, **facts, **states.FINISHED)
        states.event_registered(event)


def _reject(event: Event, rejection: Exchange) -> None:
    event.change(state=Outcome.REJECTED, **exchanges.words_of(rejection), **states.FINISHED)
    note = event.attempt
    if note is None:
        return
    history.record(
        note.document, "event_rejected", event=event.pk.hex, code=event.code, message=event.message
    )
    if note.state != Attempt.State.SURPLUS:
        return
    if event.type == CANCELLATION_BY_SUBSTITUTION:
        events.cancel_surplus(note, by_substitution=False)
    else:
        text = f"A nota {note.key} está em duplicidade, e seu cancelamento foi recusado: {event.code} {event.message}"
        raise_alarm("duplicate", note.pk, event.profile, text)
        states.settle_earlier(note, Attempt.State.DUPLICATE)


EVENTS = Job(
    lambda: Event.objects.select_related("profile__company", "attempt__document").defer(
        "attempt__signed_xml"
    ),
    deliver,
    threads=64,
    lanes={"authorizer": 24, "profile_id": 8},
)
