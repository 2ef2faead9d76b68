import pytest

from accounts.models import Alarm
from issuance.engine import dispatch, files, numbers, voidings
from issuance.engine.refusals import NumberUnavailable, SeriesUnavailable
from issuance.models import Jump, Voiding
from tests.engine.issuing import accept, assert_books_balance, deliver_behind_its_back, issue, ledger

REASON = "Numeracao pulada por engano"


def rejected(company, authority, ref="sale1", **overrides):
    authority.fault("authorization", "reject", code=778, count=1)
    document = issue(company, ref, **overrides)
    assert document.status == "rejected"
    return document


def test_each_kind_and_series_counts_on_its_own(shop):
    made = [issue(shop, "a"), issue(shop, "b"), issue(shop, "c", serie=2), issue(shop, "d", "nfce")]

    assert [(each.attempt.series, each.attempt.number) for each in made] == [(1, 1), (1, 2), (2, 1), (1, 1)]


def test_the_counter_steps_over_numbers_that_callers_brought(shop):
    for number in (2, 3, 5):
        issue(shop, f"own{number}", numero=number)

    assert [issue(shop, ref).attempt.number for ref in "abc"] == [1, 4, 6]


def test_a_number_in_use_is_refused_naming_its_holder(shop):
    issue(shop, "first", numero=9)

    with pytest.raises(NumberUnavailable, match="'first'"):
        accept(shop, "second", numero=9)


def test_a_rejected_number_is_not_reused_unless_the_caller_asks_for_it(factory, authority, clock):
    rejected(factory, authority)

    assert issue(factory).attempt.number == 2
    assert issue(factory, "sale2", numero=1).status == "authorized"
    clock.run(days=2)
    assert_books_balance(authority, factory)


def test_an_abandoned_number_is_voided_after_a_last_query(factory, authority, clock):
    rejected(factory, authority)

    clock.run(hours=25)

    assert ledger(factory) == {1: "voided"}
    assert [row["service"] for row in authority.get("/requests", cnpj=factory.tax_id)][-2:] == [
        "query",
        "voiding",
    ]
    assert_books_balance(authority, factory)


def test_an_abandoned_number_is_a_recorded_gap_where_voiding_was_abolished(shop, authority, clock):
    rejected(shop, authority)

    clock.run(days=2)

    assert ledger(shop) == {1: "gap"}
    assert not Voiding.objects.exists()


def test_a_callers_number_is_never_voided_unasked(factory, authority, clock):
    rejected(factory, authority, numero=5)

    clock.run(days=45)

    assert ledger(factory) == {5: "abandoned"}
    assert not Voiding.objects.exists()


def test_the_last_query_finds_a_note_that_must_be_cancelled_instead(factory, authority, clock):
    attempt = rejected(factory, authority).attempt
    clock.skip(hours=20)
    deliver_behind_its_back(attempt)

    clock.run(hours=5)

    assert len(authority.documents(factory, "cancelled")) == 1
    assert_books_balance(authority, factory)


@pytest.mark.parametrize("fault", ["lose_reply", "drop_request", "garbage", "unavailable"])
def test_a_voiding_survives_a_fault_and_a_repeat_makes_no_second(factory, authority, clock, fault):
    authority.fault("voiding", fault, count=1)
    voiding = voidings.void(factory.profile, "nfe", 1, 1, 3, REASON)
    clock.run(minutes=1)

    again = voidings.void(factory.profile, "nfe", 1, 1, 3, REASON)

    assert (again.pk, again.state) == (voiding.pk, "registered")
    assert again.protocol.encode() in files.voiding_xml(again)
    assert issue(factory).attempt.number == 4
    assert_books_balance(authority, factory)


def test_a_range_with_a_used_number_is_refused_before_it_is_sent(factory):
    issue(factory, numero=2)

    with pytest.raises(NumberUnavailable, match="'sale1'"):
        voidings.void(factory.profile, "nfe", 1, 1, 3, REASON)


def test_a_rejected_voiding_leaves_its_numbers_free(factory, authority):
    authority.fault("voiding", "reject", code=241, count=1)

    voiding = dispatch.send_voiding(voidings.void(factory.profile, "nfe", 1, 1, 3, REASON))

    assert (voiding.state, voiding.code) == ("rejected", "241")
    assert issue(factory).attempt.number == 1


def test_a_refused_automatic_voiding_is_a_gap_with_an_alarm(factory, authority, clock):
    rejected(factory, authority)
    authority.fault("voiding", "reject", code=241, count=1)

    clock.run(hours=25)

    assert ledger(factory) == {1: "gap"}
    assert Alarm.objects.get().kind == "voiding_refused"


def test_setting_the_next_number_records_the_jump_and_never_goes_back_over_used_ones(shop):
    numbers.set_next_number(shop.profile, "nfe", 1, 500, "Outro sistema")

    assert issue(shop).attempt.number == 500
    assert list(Jump.objects.values_list("first", "last")) == [(1, 499)]
    with pytest.raises(NumberUnavailable, match="500"):
        numbers.set_next_number(shop.profile, "nfe", 1, 400, "Engano")


def test_a_series_belongs_to_the_first_company_whose_certificate_the_authority_accepts(cast, shop):
    accountant = cast.company(tax_id=shop.tax_id)
    numbers.set_next_number(accountant.profile, "nfe", 1, 900, "Ainda sem prova")

    assert issue(shop).attempt.number == 1
    with pytest.raises(SeriesUnavailable):
        accept(accountant)
    assert issue(accountant, serie=2).status == "authorized"
