from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.utils import timezone

from accounts.work.jobs import finish_running
from issuance.engine import consulting, dispatch, events, files, links, states
from issuance.engine.issuers import issuer_of, signer_of
from issuance.engine.refusals import WrongState
from issuance.layouts.nfe.events import seal_event
from issuance.models import Event
from tests.engine.issuing import accept, current, issue

REASON = "Venda desfeita a pedido do cliente"
FAULTS = ["lose_reply", "drop_request", "garbage", "unavailable"]


def registered_elsewhere(document, event_type, **detail):
    attempt, profile = document.attempt, document.profile
    sealed = seal_event(
        signer_of(profile),
        issuer_of(profile),
        key=attempt.key,
        event_type=event_type,
        sequence=1,
        detail=detail,
        at=timezone.now(),
    )
    answer = links.ask(
        profile, attempt.realm, attempt.kind, attempt.authorizer, lambda it: it.send_event(sealed.xml)
    )
    assert answer.code == "135"


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("queries_fail", [False, True])
def test_a_cancellation_survives_a_fault(shop, authority, clock, fault, queries_fail):
    document = issue(shop)
    authority.fault("event", fault, count=1)
    if queries_fail:
        authority.fault("query", "garbage", count=2)

    event = events.cancel(document, REASON)
    clock.run(minutes=3)

    event.refresh_from_db()
    assert (current(shop).status, event.state) == ("cancelled", "registered")
    assert event.protocol.encode() in files.event_xml(event)
    assert len(authority.get("/events", key=event.key)) == 1


@pytest.mark.parametrize("fault", FAULTS)
def test_a_letter_survives_a_fault_and_its_repeat_makes_no_second(shop, authority, clock, fault):
    document = issue(shop)
    authority.fault("event", fault, count=1)

    first = events.correct(document, "Correção do endereço de entrega")
    clock.run(minutes=1)
    repeat = events.correct(document, "Correção do endereço de entrega")
    second = dispatch.send_event(events.correct(document, "Correção do peso dos volumes"))

    assert (repeat.pk, repeat.state, second.state) == (first.pk, "registered", "registered")
    assert [int(row["sequence"]) for row in authority.get("/events", key=first.key)] == [1, 2]


def test_simultaneous_cancellations_make_one_event(shop, authority):
    issue(shop)

    def cancel(_):
        try:
            return dispatch.send_event(events.cancel(current(shop), REASON)).state
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(cancel, range(8))) == {"registered"}
    assert Event.objects.count() == 1


def test_a_late_cancellation_accepted_with_155_is_a_cancellation(shop, clock):
    document = issue(shop)
    clock.skip(hours=48)

    event = dispatch.send_event(events.cancel(document, REASON))

    assert (event.code, current(shop).status) == ("155", "cancelled")


def test_a_refused_cancellation_changes_nothing_and_can_be_asked_again(shop, authority):
    document = issue(shop)
    authority.fault("event", "reject", code=690, count=1)

    refused = dispatch.send_event(events.cancel(document, REASON))
    assert (refused.state, refused.code, current(shop).status) == ("rejected", "690", "authorized")

    assert dispatch.send_event(events.cancel(document, REASON)).state == "registered"


def test_a_pending_note_takes_no_event(shop):
    document = accept(shop).document

    for make in (events.cancel, events.correct):
        with pytest.raises(WrongState):
            make(document, REASON)


def test_a_query_adopts_a_cancellation_made_by_another_system(shop):
    document = issue(shop)
    registered_elsewhere(document, "110111", nProt=document.attempt.protocol, xJust=REASON)

    consulting.consult(document)

    assert current(shop).status == "cancelled"
    assert REASON.encode() in files.event_xml(Event.objects.get())


def test_another_systems_letter_is_never_taken_for_ours(shop):
    document = issue(shop)
    registered_elsewhere(document, "110110", xCorrecao="Texto enviado por outro sistema")

    ours = dispatch.send_event(events.correct(document, "Correção do peso dos volumes"))
    again = dispatch.send_event(events.correct(document, "Correção do peso dos volumes"))

    assert (ours.state, ours.code) == ("rejected", "573")
    assert (again.state, again.sequence) == ("registered", 2)


def test_accents_are_folded_only_for_the_states_that_need_it(cast, settings):
    settings.ASCII_STATES = ["PR"]
    text = "Correção do endereço de entrega"

    folded, kept = (events.correct(issue(cast.company(state=state)), text) for state in ("PR", "SP"))

    assert b"Correcao do endereco" in bytes(folded.signed_xml)
    assert text.encode() in bytes(kept.signed_xml)


def test_a_cancellation_that_could_not_be_stored_outweighs_a_rejected_resend(
    shop, authority, clock, monkeypatch
):
    document = issue(shop)
    with monkeypatch.context() as patch:
        patch.setattr(states, "event_registered", lambda *_: 1 / 0)
        dispatch.send_event(events.cancel(document, REASON), 0)
        finish_running()
    authority.fault("event", "reject", code=501)

    clock.run(minutes=2)

    assert current(shop).status == "cancelled"


def test_a_listing_that_could_not_be_stored_does_not_reject_the_cancellation_in_it(
    shop, authority, clock, monkeypatch
):
    document = issue(shop)
    authority.fault("event", "lose_reply", count=1)
    with monkeypatch.context() as patch:
        patch.setattr(states, "event_registered", lambda *_: 1 / 0)
        dispatch.send_event(events.cancel(document, REASON), 0)
        finish_running()
        authority.fault("event", "reject", code=501)
        clock.run(seconds=50)

    clock.run(minutes=20)

    assert current(shop).status == "cancelled"
    assert [event.state for event in Event.objects.all()] == ["registered"]
