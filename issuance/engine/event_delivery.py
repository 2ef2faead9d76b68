"""Taking an event to its outcome."""

from typing import Any

from django.db import transaction

from accounts.alarms import raise_alarm
from accounts.work.jobs import Job
from issuance.authority.answers import Answer, Verdict
from issuance.authority.sefaz import Sefaz
from issuance.authority.sefin import Sefin
from issuance.engine import budgets, events, exchanges, states
from issuance.engine.exchanges import QUERY, SEND, Trail
from issuance.models import Attempt, Event, Exchange, Outcome
from issuance.models.events import CANCELLATION_BY_SUBSTITUTION

CLAIMS = (Verdict.DUPLICATE, Verdict.UNLINKED, Verdict.CANCELLED)
REFUSALS = (Verdict.REJECTED, Verdict.SWITCHED_OFF, Verdict.NOT_FOUND)
# A query that gives one of these has listed the note's events; ours would have been registered from it.
LISTINGS = (Verdict.AUTHORIZED, Verdict.CANCELLED, Verdict.NOT_FOUND)


def deliver(event: Event) -> None:
    just_claimed = True
    while event.lease_token:
        with transaction.atomic():
            _lock(event)
            trail = Trail(event)
            if event.lease_token:
                _conclude(event, trail)
            exchange = _next_exchange(event, trail, just_claimed) if event.lease_token else None
        if exchange is None:
            return
        _perform(event, exchange)
        just_claimed = False


def ask_for_events(client: Sefaz | Sefin, key: str) -> Answer:
    return client.voiding_events(key) if isinstance(client, Sefin) else client.query(key)


def _lock(event: Event) -> None:
    if event.attempt:
        states.lock(event.attempt)
    exchanges.lock_message(event)


def _perform(event: Event, exchange: Exchange) -> None:
    xml, sending = bytes(event.signed_xml), exchange.operation == SEND
    with exchanges.performed(
        event,
        exchange,
        lambda client: client.send_event(xml) if sending else ask_for_events(client, event.key),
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


def _conclude(event: Event, trail: Trail) -> None:
    """Register or reject the event, if the exchanges so far settle it."""
    last, newest, note = trail.last_send, trail.last, event.attempt
    if last is None or newest is None:
        return
    listed = trail.last_query_said(*LISTINGS)
    # A recipient cannot query the note, and its event has no content that could differ: 573 is enough.
    done = note.state == Attempt.State.CANCELLED and event.cancels if note else last.verdict in CLAIMS
    refused = last.verdict in REFUSALS and (listed or note is None or not trail.doubtful)
    # Twice "I have it" with no such event listed: something else on the note stands in the way (E0840).
    hindered = last.verdict in CLAIMS and listed and sum(each.verdict in CLAIMS for each in trail.sends) > 1
    if done:
        _register(event, {**exchanges.words_of(newest), "received_at": newest.finished_at})
    elif refused or hindered:
        _reject(event, last)


def _next_exchange(event: Event, trail: Trail, just_claimed: bool) -> Exchange | None:
    """Or nothing, once the event is released."""
    must_ask = trail.last_send_was(*CLAIMS, *REFUSALS) and not trail.last_query_said(*LISTINGS)
    unchecked = bool(trail.doubtful) and trail.last is trail.last_send
    first_doubt = len(trail.sends) == 1 and (unchecked or trail.last_query_said(*LISTINGS))
    if not (just_claimed or first_doubt or (must_ask and unchecked)):
        exchanges.back_off(event)
        return None
    wait = None
    if event.attempt and (must_ask or unchecked):
        pace = budgets.RECOVERY_QUERIES if must_ask else budgets.OPTIONAL_QUERIES
        wait = exchanges.obstacle(event, trail, QUERY) or exchanges.debit_query(event, event.key, pace)
        if not wait:
            return exchanges.begin(event, QUERY)
    if wait := wait if must_ask else exchanges.obstacle(event, trail, SEND):
        event.release(wait)
        return None
    exchanges.renew_signature(event)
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
    states.event_rejected(event)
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
