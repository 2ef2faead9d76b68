from functools import partial

import pytest
from django.db import transaction
from django.utils import timezone

from accounts.models import Alarm
from accounts.work.jobs import run_until_idle
from issuance.authority.answers import Answer, Verdict
from issuance.authority.sefaz import Sefaz
from issuance.dialects.focus.notes import read_correction
from issuance.engine import consulting, contingency, deadlines, dispatch, events, exchanges, health, states
from issuance.engine.exchanges import Trail
from issuance.engine.probes import ask_status
from issuance.engine.refusals import ReferenceTaken
from issuance.engine.transmission import ask, transmit
from issuance.layouts.drafts import Route
from issuance.models import Attempt, Budget, Exchange
from tests.bodies import focus_note
from tests.engine.issuing import accept, assert_books_balance, current, deliver_behind_its_back, issue, ledger

FAULTS = ["lose_reply", "drop_request", "garbage", "unavailable"]


@pytest.fixture
def factory(factory):
    assert ask_status(factory.profile, "nfe").code == "107"
    return factory


def attempts_of(document):
    return list(document.attempts.order_by("pk").values_list("number", "emission_type", "state"))


def end_outage(authority, clock):
    authority.clear_faults()
    clock.run(minutes=30)


@pytest.mark.parametrize("kind", ["nfe", "nfce"])
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("moment", ["before", "during", "after"])
@pytest.mark.parametrize("seconds", [0, 2, 600])
def test_any_outage_ends_with_one_note_per_reference(factory, authority, clock, kind, fault, moment, seconds):
    """`after`: the authority has the note and the answer is lost. `seconds`: when home returns."""
    if moment == "after":
        authority.fault("authorization", "lose_reply", count=1)
        authority.fault("query", "drop_request", count=1)
        issue(factory, kind=kind)
    authority.fault("home", fault)
    if moment == "before":
        issue(factory, "earlier", kind)
        run_until_idle()
    if moment != "after":
        issue(factory, kind=kind)

    if seconds:
        clock.run(seconds=seconds)
    end_outage(authority, clock)

    assert current(factory).status == "authorized"
    assert_books_balance(authority, factory)
    assert not Alarm.objects.exists()


def test_a_note_that_never_arrived_goes_to_the_svc_under_its_number(factory, authority, clock):
    authority.fault("home", "unavailable")

    issue(factory)
    clock.run(seconds=3)

    assert attempts_of(current(factory)) == [(1, 1, "dropped"), (1, 7, "authorized")]
    assert attempts_of(issue(factory, "sale2")) == [(2, 7, "authorized")]
    end_outage(authority, clock)
    assert attempts_of(issue(factory, "sale3")) == [(3, 1, "authorized")]


@pytest.mark.parametrize(
    ("fault", "state", "number"), [("lose_reply", "cancelled", "held"), ("drop_request", "absent", "voided")]
)
def test_an_unanswered_note_is_replaced_and_settled_when_home_returns(
    factory, authority, clock, fault, state, number
):
    authority.fault("home", fault)
    issue(factory)
    clock.run(seconds=5)
    assert attempts_of(current(factory)) == [(1, 1, "replaced"), (2, 7, "authorized")]

    end_outage(authority, clock)

    assert attempts_of(current(factory)) == [(1, 1, state), (2, 7, "authorized")]
    assert ledger(factory) == {1: number, 2: "held"}


def test_a_note_whose_authorization_could_not_be_stored_never_goes_to_the_svc(
    factory, authority, clock, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(states, "set_status", lambda *_: 1 / 0)
        issue(factory)
    authority.fault("home", "unavailable")
    issue(factory, "sale2")
    clock.run(minutes=3)
    end_outage(authority, clock)

    assert attempts_of(current(factory)) == [(1, 1, "authorized")]
    assert_books_balance(authority, factory)


def test_a_note_stays_home_while_the_svc_is_off(factory, authority, clock):
    for service in ("authorization", "status"):
        authority.fault(service, "unavailable")

    issue(factory)
    clock.run(minutes=5)

    assert attempts_of(current(factory)) == [(1, 1, "pending")]


def test_a_note_that_finds_the_svc_closed_goes_home_under_its_number(factory, authority, clock):
    authority.fault("home", "unavailable")
    issue(factory)
    clock.run(seconds=2)
    authority.clear_faults()

    issue(factory, "sale2")
    clock.run(seconds=2)

    assert attempts_of(current(factory, "sale2")) == [(2, 7, "dropped"), (2, 1, "authorized")]


def test_one_lost_answer_is_not_an_outage(factory, authority):
    authority.post("/settings", svc_active=True)
    authority.fault("authorization", "lose_reply", count=1)

    issue(factory)
    run_until_idle()

    assert not health.is_down("simulator", "PR", "nfe")
    assert attempts_of(issue(factory, "sale2")) == [(2, 1, "authorized")]


def test_an_outage_concerns_one_authorizer_and_model(factory, shop, authority, clock):
    authority.fault("home", "unavailable", cnpj=factory.tax_id)
    issue(factory)
    clock.run(seconds=2)

    assert health.is_down("simulator", "PR", "nfe")
    assert not health.is_down("simulator", "PR", "nfce")
    assert not health.is_down("production", "PR", "nfe")
    assert attempts_of(issue(shop)) == [(1, 1, "authorized")]


def test_a_company_can_switch_contingency_off(factory, authority, clock):
    factory.set(nfe_contingency=False)
    authority.fault("home", "unavailable")

    issue(factory)
    clock.run(minutes=5)

    assert attempts_of(current(factory)) == [(1, 1, "pending")]


def test_a_callers_number_moves_to_the_svc_when_that_is_safe(factory, authority, clock):
    authority.fault("home", "unavailable")

    issue(factory, numero=40)
    clock.run(seconds=3)

    assert attempts_of(current(factory)) == [(40, 1, "dropped"), (40, 7, "authorized")]


@pytest.mark.parametrize("kind", ["nfe", "nfce"])
def test_a_callers_unanswered_number_waits_for_its_answer(factory, authority, clock, kind, monkeypatch):
    monkeypatch.setattr(dispatch, "TILL_SECONDS", 0.5)
    authority.fault("home", "lose_reply")
    issue(factory, kind=kind, numero=40)
    clock.run(minutes=10)
    assert attempts_of(current(factory)) == [(40, 1, "pending")]

    end_outage(authority, clock)

    assert attempts_of(current(factory)) == [(40, 1, "authorized")]


def test_a_callers_unanswered_number_is_replaced_in_the_contingency_series(factory, authority, clock):
    factory.set(nfe_contingency_series=800)
    authority.fault("home", "drop_request")
    issue(factory, numero=40)
    clock.run(seconds=5)
    end_outage(authority, clock)

    assert (current(factory).attempt.series, current(factory).attempt.number) == (800, 1)
    assert ledger(factory) == {1: "held", 40: "abandoned"}


def test_the_original_stands_when_its_replacement_is_rejected(factory, authority, clock):
    authority.fault("home", "lose_reply")
    issue(factory)
    authority.fault("authorization", "reject", code=778)
    clock.run(seconds=5)
    assert current(factory).status == "pending"

    authority.clear_faults()
    clock.run(days=2)

    assert attempts_of(current(factory)) == [(1, 1, "authorized"), (2, 7, "rejected")]
    assert_books_balance(authority, factory)


def test_a_refused_cancellation_makes_an_alarmed_duplicate(factory, authority, clock):
    authority.fault("home", "lose_reply")
    issue(factory)
    clock.run(seconds=5)
    authority.clear_faults()
    authority.fault("event", "reject", code=501)

    clock.run(minutes=30)

    assert attempts_of(current(factory)) == [(1, 1, "duplicate"), (2, 7, "authorized")]
    assert Alarm.objects.get().kind == "duplicate"


def test_an_svc_note_is_cancelled_at_the_svc(factory, authority, clock):
    authority.fault("home", "unavailable")
    issue(factory)
    clock.run(seconds=3)

    event = dispatch.send_event(events.cancel(current(factory), "Venda desfeita a pedido do cliente"))

    assert (event.authorizer, event.state) == ("SVC-RS", "registered")


def test_a_long_outage_earns_no_656_and_raises_alarms_before_the_deadlines(factory, authority, clock):
    before = authority.answers(656)
    authority.fault("home", "lose_reply")
    issue(factory)
    issue(factory, "till", "nfce")
    clock.run(hours=2)
    deadlines.watch_deadlines()
    assert not Alarm.objects.exists()

    clock.skip(hours=19)
    deadlines.watch_deadlines()
    assert {alarm.kind for alarm in Alarm.objects.all()} == {"settlement_deadline", "offline_deadline"}

    end_outage(authority, clock)
    assert not Alarm.objects.filter(resolved_at=None).exists()
    assert authority.answers(656) == before
    assert_books_balance(authority, factory)


def test_a_till_gets_an_offline_note_while_sefaz_hangs(factory, authority, clock, monkeypatch):
    monkeypatch.setattr(dispatch, "TILL_SECONDS", 0.2)
    authority.fault("authorization", "delay", seconds=1.5, count=1)

    document = issue(factory, kind="nfce")

    assert document.status == "offline"
    assert Exchange.objects.get().finished_at is None
    printed = document.attempt.key
    clock.run(minutes=5)
    assert attempts_of(document) == [(1, 1, "cancelled"), (2, 9, "authorized")]
    assert current(factory).attempt.key == printed
    first = document.attempts.get(number=1)
    assert [row["type"] for row in authority.get("/events", key=first.key)] == ["110112"]


def test_an_nfce_never_goes_offline_once_its_request_is_gone(factory, authority, clock):
    accept(factory, kind="nfce")
    authority.fault("home", "drop_request")
    clock.run(minutes=6)
    sends = Exchange.objects.filter(operation="send").count()

    authority.clear_faults()
    clock.run(days=2)

    assert (current(factory).status, attempts_of(current(factory))) == ("failed", [(1, 1, "rejected")])
    assert Exchange.objects.filter(operation="send", subject=current(factory).attempt_id).count() == sends
    assert_books_balance(authority, factory)


def test_an_old_nfce_that_did_arrive_is_found_by_a_query(factory, authority, clock):
    deliver_behind_its_back(accept(factory, kind="nfce").document.attempt)
    clock.skip(minutes=10)

    clock.run(minutes=1)

    assert current(factory).status == "authorized"


def test_a_rejected_offline_note_is_alarmed_never_reissued_and_corrected_under_its_key(
    factory, authority, clock
):
    authority.fault("home", "unavailable")
    printed = issue(factory, kind="nfce").attempt.key
    authority.clear_faults()
    authority.fault("authorization", "reject", code=778, count=1)
    clock.run(days=2)
    assert current(factory).status == "offline_rejected"
    assert Alarm.objects.get().kind == "offline_rejected"
    with pytest.raises(ReferenceTaken):
        accept(factory, kind="nfce")

    body = focus_note(factory.tax_id, kind="nfce", **factory.place)
    body["items"][0]["codigo_ncm"] = "49111090"
    attempt = contingency.correct_offline(current(factory), partial(read_correction, body))
    document = dispatch.send_corrected(attempt)

    assert (document.status, document.attempt.key) == ("authorized", printed)
    assert b"49111090" in bytes(Attempt.objects.get(pk=document.attempt_id).signed_xml)
    assert Alarm.objects.get().resolved_at
    assert_books_balance(authority, factory)


def moved_under_its_number_and_then_arrives(factory, authority, clock):
    """The first send is given up for lost, and reaches home while its successor waits at the SVC."""
    first = accept(factory).document.attempt
    Attempt.objects.filter(pk=first.pk).update(due_at=None)
    clock.skip(minutes=3)
    consulting.consult(current(factory))
    with transaction.atomic():
        route = Route(7, timezone.now(), contingency.JUSTIFICATION)
        contingency._move(first, Trail(first), route)
    deliver_behind_its_back(first)
    return first


def test_an_original_that_stands_keeps_the_number_that_its_rejected_replacement_shared(
    factory, authority, clock
):
    first = moved_under_its_number_and_then_arrives(factory, authority, clock)
    query = exchanges.begin(first, exchanges.QUERY)
    transmit(first, (query, ask(first, query)))
    assert attempts_of(current(factory)) == [(1, 1, "surplus"), (1, 7, "pending")]
    authority.fault("authorization", "reject", code=778)

    clock.run(days=2)

    assert attempts_of(current(factory)) == [(1, 1, "authorized"), (1, 7, "rejected")]
    assert_books_balance(authority, factory)
    assert not Alarm.objects.exists()


def test_a_rejected_offline_note_whose_lost_send_arrives_after_all_is_authorized(factory, authority, clock):
    authority.fault("home", "unavailable")
    offline = issue(factory, kind="nfce").attempt
    exchanges.begin(offline, exchanges.SEND)  # by a worker that then freezes
    authority.clear_faults()
    authority.fault("authorization", "reject", code=778)
    clock.run(minutes=6)
    assert current(factory).status == "offline_rejected"
    authority.clear_faults()

    deliver_behind_its_back(offline)
    clock.run(hours=3)

    assert current(factory).status == "authorized"
    assert Alarm.objects.get(kind="offline_rejected").resolved_at
    assert_books_balance(authority, factory)


def ask_for_the_svc(company):
    health.svc_is_active(company.profile, company.profile.realm)
    run_until_idle()
    return health.svc_is_active(company.profile, company.profile.realm)


def test_a_company_that_has_spent_its_questions_does_not_keep_the_svc_from_others(cast, factory, authority):
    spent = cast.company(state="PR")
    subject = f"status:simulator:SVC-RS:{spent.profile.pk}"
    Budget.objects.create(subject=subject, spent=[timezone.now().timestamp()] * 40)
    authority.fault("home", "unavailable")

    assert not ask_for_the_svc(spent)
    run_until_idle()
    assert ask_for_the_svc(factory)


def test_silence_towards_an_unproven_certificate_does_not_switch_the_svc_off(
    cast, factory, authority, clock, monkeypatch
):
    authority.fault("home", "unavailable")
    assert ask_for_the_svc(factory)
    clock.skip(minutes=3)
    monkeypatch.setattr(Sefaz, "status", lambda *_: Answer(Verdict.UNKNOWN))

    assert ask_for_the_svc(cast.company(state="PR"))
