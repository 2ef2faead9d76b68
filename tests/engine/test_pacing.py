"""Work resumes soon after a fault ends, and stays under the authority's limits while it lasts."""

import pytest

from accounts.work.jobs import run_until_idle
from accounts.work.leases import hasten
from issuance.engine import dispatch, events, voidings
from issuance.engine.probes import ask_status
from issuance.models import Attempt, Exchange
from tests.engine.issuing import assert_books_balance, current, issue
from tests.native.client import Native, answered, invoice

REASON = "Venda desfeita a pedido do cliente"


@pytest.fixture
def factory(factory):
    assert ask_status(factory.profile, "nfe").code == "107"
    return factory


def sends(message):
    return Exchange.objects.filter(subject=message.pk, operation="send").count()


@pytest.mark.parametrize("fault", ["unavailable", "drop_request"])
def test_a_note_is_authorized_within_a_minute_of_a_five_minute_fault(factory, authority, clock, fault):
    authority.fault("authorization", fault)
    issue(factory)
    clock.run(minutes=5)

    authority.clear_faults()
    clock.run(seconds=62)

    assert current(factory).status == "authorized"


@pytest.mark.parametrize("seconds", [30, 70, 130])
def test_a_lost_reply_is_found_within_a_minute_of_the_queries_returning(factory, authority, clock, seconds):
    authority.fault("authorization", "lose_reply", count=1)
    authority.fault("query", "drop_request")
    issue(factory)
    clock.run(seconds=seconds)

    authority.clear_faults()
    clock.run(seconds=62)

    assert current(factory).status == "authorized"


def test_service_invoices_resume_soon_after_an_outage(shop, authority, clock):
    authority.fault("nfse", "unavailable")
    for reference in "abc":
        answered(Native(shop).post("/v1/nfse", invoice(shop, referencia=reference), wait=0), 202)
    clock.run(minutes=7)

    authority.clear_faults()
    clock.run(seconds=50)

    assert {current(shop, reference).status for reference in "abc"} == {"authorized"}


def test_an_outage_leaves_the_queries_that_a_cancellation_needs_afterwards(factory, authority, clock):
    document = issue(factory)
    authority.fault("home", "lose_reply")
    dispatch.send_event(events.cancel(document, REASON), 0)
    clock.run(minutes=25)

    authority.clear_faults()
    clock.run(minutes=4)

    assert current(factory).status == "cancelled"


def test_an_outage_leaves_the_queries_that_an_expired_receipt_needs_afterwards(factory, authority, clock):
    factory.set(nfce_contingency=False)
    authority.fault("home", "lose_reply")
    issue(factory, kind="nfce", wait=0)
    clock.run(minutes=40)

    authority.clear_faults()
    clock.run(minutes=4)

    assert current(factory).status == "authorized"


def test_a_replaced_note_is_settled_soon_after_each_of_many_outages(factory, authority, clock):
    for outage in range(8):
        authority.fault("home", "lose_reply")
        issue(factory, f"sale{outage}")
        clock.run(seconds=20)
        authority.clear_faults()
        clock.run(seconds=62)

        assert len(authority.documents(factory, "authorized")) == outage + 1
        assert current(factory, f"sale{outage}").status == "authorized"
    assert_books_balance(authority, factory)


def test_one_struggling_service_does_not_use_up_the_right_to_ask_the_svc(factory, authority, clock):
    authority.fault("authorization", "unavailable", authorizer="PR")
    for sale in range(10):
        issue(factory, f"sale{sale}")
        clock.run(seconds=9)
    asked = [row for row in authority.get("/requests") if row["authorizer"] == "SVC-RS"]

    assert len([row for row in asked if row["certificate_cnpj"] == factory.tax_id]) <= 4


def test_a_note_that_is_woken_again_and_again_stays_under_the_limit_of_repeats(factory, authority, clock):
    factory.set(nfe_contingency=False)
    authority.fault("authorization", "reject", code=999)
    attempt = issue(factory).attempt

    for _ in range(90):
        hasten(Attempt.objects.all())
        run_until_idle()

    assert sends(attempt) <= 30


def test_a_cancellation_that_is_asked_for_again_is_sent_at_once(factory, authority, clock):
    document = issue(factory)
    authority.fault("event", "unavailable")
    events.cancel(document, REASON)
    clock.run(minutes=5)
    authority.clear_faults()

    assert dispatch.send_event(events.cancel(document, REASON), 3).state == "registered"


def test_a_voiding_that_keeps_failing_stays_under_the_limit_of_repeats(factory, authority, clock):
    authority.fault("voiding", "reject", code=999)
    voiding = voidings.void(factory.profile, "nfe", 1, 5, 6, REASON)

    clock.run(hours=1)

    assert 10 < sends(voiding) <= 20
