from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from accounts.companies.certificates import install_certificate, read_certificate
from accounts.models import Alarm, Profile
from accounts.work.jobs import run_until_idle
from fiscal_project.simulator.pki import CertificateAuthority
from issuance.authority.sefaz import Sefaz
from issuance.engine import budgets, consulting, dispatch, events, files, health, links, states, voidings
from issuance.engine.refusals import TooSoon
from issuance.engine.transmission import ask, transmit
from issuance.models import Attempt, Document, Exchange, HistoryEntry, Reference
from issuance.models.base import Undeletable
from tests.cast import Member, shared_key
from tests.engine.issuing import (
    accept,
    assert_books_balance,
    current,
    deliver_behind_its_back,
    issue,
    ledger,
)


def test_a_note_is_authorized_with_one_exchange_and_keeps_the_bytes(shop, authority):
    document = issue(shop)

    assert (document.status, document.attempt.code, document.attempt.number) == ("authorized", "100", 1)
    [exchange] = Exchange.objects.all()
    assert document.attempt.protocol.encode() in bytes(exchange.response)
    assert bytes(document.attempt.signed_xml) in files.note_xml(document.attempt)
    assert list(HistoryEntry.objects.order_by("pk").values_list("what", flat=True)) == [
        "accepted",
        "authorized",
    ]
    assert_books_balance(authority, shop)


@pytest.mark.parametrize("fault", ["lose_reply", "drop_request", "garbage", "unavailable"])
@pytest.mark.parametrize("count", [1, 4])
def test_a_fault_in_authorization_ends_with_one_note_under_its_first_number(
    shop, authority, clock, fault, count
):
    authority.fault("authorization", fault, count=count)

    issue(shop)
    clock.run(minutes=5)

    assert (current(shop).status, current(shop).attempt.number) == ("authorized", 1)
    assert len(authority.documents(shop)) == 1
    assert_books_balance(authority, shop)


@pytest.mark.parametrize("fault", ["lose_reply", "drop_request", "garbage", "unavailable"])
def test_a_lost_reply_is_recovered_when_queries_fail_too(shop, authority, clock, fault):
    authority.fault("authorization", "lose_reply", count=1)
    authority.fault("query", fault, count=3)

    issue(shop)
    clock.run(minutes=5)

    assert current(shop).status == "authorized"
    assert_books_balance(authority, shop)


def test_a_death_before_the_commit_leaves_no_reference_and_no_number(shop):
    with transaction.atomic():
        accept(shop)
        transaction.set_rollback(True)

    assert not Reference.objects.exists()
    assert issue(shop).attempt.number == 1


@pytest.mark.parametrize("arrived", [False, True])
def test_a_death_after_the_commit_is_mended_by_a_worker(shop, authority, clock, arrived):
    attempt = accept(shop).document.attempt
    if arrived:
        deliver_behind_its_back(attempt)

    clock.run(seconds=20)

    assert (current(shop).status, current(shop).attempt.key) == ("authorized", attempt.key)
    assert_books_balance(authority, shop)


def test_a_failure_while_storing_the_outcome_keeps_the_answer_and_is_mended(
    shop, authority, clock, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(states, "set_status", lambda *_: 1 / 0)
        assert issue(shop).status == "pending"
    assert Exchange.objects.get().code == "100"

    clock.run(minutes=2)

    assert current(shop).status == "authorized"
    assert_books_balance(authority, shop)


def test_an_authorization_that_could_not_be_stored_outweighs_a_rejected_resend(
    shop, authority, clock, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(states, "set_status", lambda *_: 1 / 0)
        issue(shop)
    authority.fault("authorization", "reject", code=778)

    clock.run(minutes=2)

    assert current(shop).status == "authorized"
    assert_books_balance(authority, shop)


def test_a_frozen_worker_that_wakes_has_its_answer_recorded_and_changes_nothing(shop, authority, clock):
    frozen = accept(shop)
    clock.run(seconds=20)
    protocol = current(shop).attempt.protocol

    attempt = frozen.document.attempt
    transmit(attempt, (frozen.first_send, ask(attempt, frozen.first_send)))

    assert Exchange.objects.get(pk=frozen.first_send.pk).code in ("204", "100")
    assert current(shop).attempt.protocol == protocol
    assert HistoryEntry.objects.filter(what="authorized").count() == 1
    assert_books_balance(authority, shop)


def test_nothing_is_sent_from_inside_a_transaction(shop):
    with transaction.atomic():
        accepted = accept(shop)
        with pytest.raises(RuntimeError, match="inside a transaction"):
            ask(accepted.document.attempt, accepted.first_send)


def test_a_first_send_that_is_rejected_is_final_at_once(factory, authority):
    authority.fault("authorization", "reject", code=778, count=1)

    document = issue(factory)

    assert (document.status, document.attempt.code) == ("rejected", "778")
    assert ledger(factory) == {1: "abandoned"}


def test_a_rejected_resend_is_not_final_until_a_query_after_the_quarantine(shop, authority, clock):
    attempt = accept(shop).document.attempt
    authority.fault("authorization", "reject", code=778, count=1)
    clock.run(seconds=25)
    assert Exchange.objects.filter(code="778").exists()
    assert current(shop).status == "pending"

    deliver_behind_its_back(attempt)
    clock.run(minutes=3)

    assert current(shop).status == "authorized"
    assert_books_balance(authority, shop)


def abandoned_in_doubt(company, authority, clock, **overrides):
    attempt = accept(company, **overrides).document.attempt
    authority.fault("authorization", "reject", code=778, count=1)
    clock.run(seconds=100)
    assert current(company).status == "rejected"
    return attempt


def test_an_abandoned_key_that_turns_up_authorized_is_cancelled(shop, authority, clock):
    attempt = abandoned_in_doubt(shop, authority, clock)
    assert issue(shop).status == "authorized"

    deliver_behind_its_back(attempt)
    assert len(authority.documents(shop, "authorized")) == 2
    clock.run(minutes=40)

    assert [row["key"] for row in authority.documents(shop, "cancelled")] == [attempt.key]
    assert_books_balance(authority, shop)


def test_539_adopts_an_earlier_attempt_of_the_same_reference(shop, authority, clock):
    first = abandoned_in_doubt(shop, authority, clock, numero=7)
    deliver_behind_its_back(first)

    issue(shop, numero=7)
    clock.run(minutes=40)

    assert (current(shop).status, current(shop).attempt.key) == ("authorized", first.key)
    assert not Alarm.objects.exists()
    assert_books_balance(authority, shop)


def test_the_same_key_sent_again_is_not_cancelled_by_the_watch_on_its_first_try(shop, authority, clock):
    same = {"numero": 7, "codigo_unico": "48271635", "data_emissao": timezone.now().isoformat()}
    first = abandoned_in_doubt(shop, authority, clock, **same)

    assert issue(shop, **same).attempt.key == first.key
    clock.run(days=4)

    assert current(shop).status == "authorized"
    assert_books_balance(authority, shop)


def test_an_answer_without_a_digest_does_not_cancel_the_note_that_took_over_a_key(
    shop, authority, clock, monkeypatch
):
    same = {"numero": 7, "codigo_unico": "48271635"}
    first = abandoned_in_doubt(shop, authority, clock, **same)
    assert issue(shop, natureza_operacao="Venda corrigida", **same).attempt.key == first.key
    query = Sefaz.query
    monkeypatch.setattr(Sefaz, "query", lambda client, key: replace(query(client, key), digest=""))

    clock.run(hours=1)

    assert_books_balance(authority, shop)


def test_a_rejected_notes_number_that_a_stranger_then_uses_is_a_gap_with_an_alarm(
    cast, factory, authority, clock
):
    other_system = cast.company(tax_id=factory.tax_id, state="PR", tax_regime=3)
    stranger = accept(other_system).document.attempt
    Attempt.objects.filter(pk=stranger.pk).update(due_at=None)
    authority.fault("authorization", "reject", code=778, count=1)
    assert issue(factory).status == "rejected"
    deliver_behind_its_back(stranger)

    clock.run(days=2)

    assert ledger(factory) == {1: "gap"}
    assert Alarm.objects.get().kind == "number_taken"


def test_539_from_a_stranger_is_a_rejection_with_an_alarm(cast, shop, authority, clock):
    other_system = cast.company(tax_id=shop.tax_id)
    stranger = accept(other_system).document.attempt
    Attempt.objects.filter(pk=stranger.pk).update(due_at=None)
    deliver_behind_its_back(stranger)

    document = issue(shop)
    clock.run(days=2)

    assert (document.status, document.attempt.code) == ("rejected", "539")
    assert stranger.key in Alarm.objects.get(kind="number_taken").message
    assert ledger(shop) == {1: "gap"}
    assert Attempt.objects.filter(profile=shop.profile).count() == 1


def test_hours_of_failing_queries_earn_no_656(shop, authority, clock):
    before = authority.answers(656)
    authority.fault("authorization", "lose_reply", count=1)
    authority.fault("query", "lose_reply")

    issue(shop)
    clock.run(hours=3)
    authority.clear_faults()
    clock.run(hours=1)

    assert current(shop).status == "authorized"
    assert authority.answers(656) == before


def test_callers_cannot_spend_the_queries_reserved_for_recovery(shop):
    document = issue(shop)
    for _ in budgets.CALLER_QUERIES:
        assert consulting.consult(document).code == "100"

    with pytest.raises(TooSoon):
        consulting.consult(document)
    subject = budgets.key_subject("simulator", document.attempt.key)
    assert (budgets.debit(subject, budgets.RECOVERY_QUERIES) or timezone.now()) < timezone.now() + timedelta(
        seconds=10
    )


def test_656_pauses_that_service_for_that_company_for_over_an_hour(shop, outsider, authority, clock):
    authority.fault("authorization", "reject", code=656, count=1)
    issue(shop)
    issue(shop, "sale2")
    assert issue(outsider).status == "authorized"

    clock.run(minutes=61)
    assert (
        Exchange.objects.filter(subject__in=Attempt.objects.filter(profile=shop.profile).values("pk")).count()
        == 1
    )
    clock.run(minutes=10)

    assert_books_balance(authority, shop)
    assert len(authority.documents(shop)) == 2


def lose_the_database(*_):
    raise OperationalError


@pytest.mark.parametrize("step", [(states, "learn"), (links, "note_proof")], ids=["applying", "afterwards"])
def test_a_656_is_obeyed_though_the_database_fails_around_it(shop, authority, clock, monkeypatch, step):
    authority.fault("authorization", "reject", code=656, count=1)
    with monkeypatch.context() as patch:
        patch.setattr(*step, lose_the_database)
        attempt = issue(shop).attempt

    clock.run(minutes=5)

    assert [each.code for each in Exchange.objects.filter(subject=attempt.pk)] == ["656"]


def test_a_failure_after_the_commit_does_not_take_the_outcome_from_its_caller(shop, monkeypatch):
    monkeypatch.setattr(links, "note_proof", lose_the_database)

    with dispatch.outcome(accept(shop), 60) as document:
        assert document.status == "authorized"

    assert current(shop).status == "authorized"


def test_work_held_up_by_an_expired_certificate_resumes_when_it_is_renewed(cast, shop, authority, clock):
    expire_soon(cast, shop)
    authority.fault("authorization", "unavailable")
    key = issue(shop).attempt.key
    clock.run(minutes=2)
    authority.clear_faults()
    clock.run(minutes=10)
    assert current(shop).status == "pending"
    assert Alarm.objects.get(kind="certificate").resolved_at is None

    install_certificate(shop.profile, read_certificate(*cast.pfx(shop.tax_id)))
    clock.run(minutes=1)

    assert (current(shop).status, current(shop).attempt.key) == ("authorized", key)
    assert Alarm.objects.get(kind="certificate").resolved_at


def expire_soon(cast, company):
    soon = timezone.now() + timedelta(minutes=1)
    install_certificate(company.profile, read_certificate(*cast.pfx(company.tax_id, not_after=soon)))


def renew_after_expiry(cast, company, authority, clock):
    clock.run(minutes=3)
    authority.clear_faults()
    install_certificate(company.profile, read_certificate(*cast.pfx(company.tax_id)))
    clock.run(minutes=5)


def test_an_unanswered_note_is_signed_again_with_the_renewed_certificate(cast, shop, authority, clock):
    expire_soon(cast, shop)
    authority.fault("authorization", "drop_request")
    key = issue(shop).attempt.key

    renew_after_expiry(cast, shop, authority, clock)

    assert (current(shop).status, current(shop).attempt.key) == ("authorized", key)
    clock.run(days=4)
    assert_books_balance(authority, shop)


def test_events_and_voidings_are_signed_again_with_the_renewed_certificate(cast, factory, authority, clock):
    expire_soon(cast, factory)
    document = issue(factory)
    authority.fault("home", "unavailable")
    events.cancel(document, "Venda desfeita a pedido do cliente")
    voidings.void(factory.profile, "nfe", 1, 5, 5, "Numero pulado pelo sistema")

    renew_after_expiry(cast, factory, authority, clock)

    assert current(factory).status == "cancelled"
    assert ledger(factory) == {1: "held", 5: "voided"}


def test_a_certificate_that_the_authority_refuses_fails_the_note_and_is_no_outage(shop, outsider, tmp_path):
    homemade = CertificateAuthority(tmp_path).issue(shop.tax_id, "FALSA", key=shared_key())
    install_certificate(shop.profile, read_certificate(*homemade))

    document = issue(shop)
    run_until_idle()

    assert document.status == "failed"
    assert not shop.profile.counters.get().owned
    assert not health.is_down("simulator", "SP", "nfe")
    assert issue(outsider).status == "authorized"


def test_two_companies_issuing_at_once_never_use_each_others_certificate(shop, outsider, authority):
    def send(job):
        company, index = job
        try:
            draft_owner = Member(Profile.objects.get(pk=company.profile.pk))
            with dispatch.outcome(accept(draft_owner, f"sale{index}"), 30) as document:
                return document.status
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        statuses = list(
            pool.map(send, [(company, index) for index in range(10) for company in (shop, outsider)])
        )

    assert set(statuses) == {"authorized"}
    for company in (shop, outsider):
        seen = authority.get("/requests", cnpj=company.tax_id)
        assert len(seen) == 10
        assert {(row["certificate_cnpj"], row["cnpj"]) for row in seen} == {(company.tax_id, company.tax_id)}
        assert sorted(int(row["number"]) for row in authority.documents(company)) == list(range(1, 11))


def test_fiscal_records_cannot_be_deleted(shop):
    document = issue(shop)

    for delete in (document.delete, Document.objects.all().delete, HistoryEntry.objects.all().delete):
        with pytest.raises(Undeletable):
            delete()
