import pytest
from django.db import transaction

from issuance.authority.sefin import Sefin
from issuance.engine import cities
from tests.native.client import answered, invoice

CURITIBA = "4106902"


@pytest.fixture
def asked(monkeypatch):
    """The cities that the authority was asked about. With `asked.fails` set, it has no answer."""

    class Asked(list):
        fails = False

    found, agreement = Asked(), Sefin.agreement

    def spy(client, city_code):
        found.append(city_code)
        return None if found.fails else agreement(client, city_code)

    monkeypatch.setattr(Sefin, "agreement", spy)
    return found


def test_a_city_is_asked_about_once_in_hours(api, factory, asked, clock):
    for _ in range(2):
        answered(api.post("/v1/nfse", invoice(factory)), 201)
    assert asked == [CURITIBA]
    clock.skip(hours=7)
    cities.ensure_national_issuer(factory.profile)
    assert asked == [CURITIBA] * 2


def test_an_unknown_answer_stops_nothing_and_is_not_asked_for_each_note(api, factory, asked):
    asked.fails = True
    for _ in range(2):
        answered(api.post("/v1/nfse", invoice(factory)), 201)
    assert asked == [CURITIBA]


def test_one_companys_failure_does_not_hide_the_answer_from_another(shop, factory, authority, asked):
    authority.post("/settings", nfse_inactive=[CURITIBA])
    asked.fails = True
    assert cities.agreement_lookup(shop.profile)(CURITIBA)
    asked.fails = False
    assert not cities.agreement_lookup(factory.profile)(CURITIBA)


def test_nothing_is_asked_inside_a_transaction(factory, asked):
    with transaction.atomic():
        assert cities.agreement_lookup(factory.profile)(CURITIBA)
    assert asked == []
