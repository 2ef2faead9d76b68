from dataclasses import replace

import pytest

from accounts.models import Alarm
from accounts.work.jobs import finish_running
from issuance.authority.sefin import Sefin
from issuance.models import Attempt
from tests.native.client import Native, answered, invoice


def start(api, shop):
    made = answered(api.post("/v1/nfse", invoice(shop), wait=0), 202)
    finish_running()
    return f"/v1/nfse/{made['id']}"


def layouts_sent():
    return "".join(Attempt.objects.order_by("pk").values_list("layout", flat=True))


@pytest.mark.parametrize("fault", ["lose_reply", "drop_request", "garbage"])
def test_one_fault_is_mended_within_the_request(api, shop, authority, fault):
    authority.fault("nfse", fault, count=1)
    made = answered(api.post("/v1/nfse", invoice(shop)), 201)
    assert [held["key"] for held in authority.documents(shop)] == [made["chave"]]


@pytest.mark.parametrize("fault", ["lose_reply", "drop_request", "garbage", "unavailable"])
def test_a_lasting_fault_is_never_a_failure_and_ends_in_one_invoice(api, shop, authority, clock, fault):
    authority.fault("nfse", fault)
    path = start(api, shop)
    clock.run(minutes=1)
    assert answered(api.get(path), 200)["status"] in ("transmitindo", "autorizada")
    authority.clear_faults()
    clock.run(minutes=5)
    assert [held["key"] for held in authority.documents(shop)] == [answered(api.get(path), 200)["chave"]]


def test_not_found_shortly_after_success_doubles_nothing(api, shop, authority, clock):
    authority.post("/settings", nfse_lookup_lag_seconds=20)
    authority.fault("nfse", "lose_reply", count=1)
    path = start(api, shop)
    assert answered(api.get(path), 200)["status"] == "transmitindo"
    clock.run(minutes=2)
    assert [held["key"] for held in authority.documents(shop)] == [answered(api.get(path), 200)["chave"]]


@pytest.mark.parametrize("status", [400, 409])
def test_a_strangers_invoice_under_our_number_is_not_adopted(cast, api, shop, authority, status):
    authority.post("/settings", nfse_duplicate_status=status)
    stranger = cast.company(tax_id=shop.tax_id)
    theirs = answered(Native(stranger).post("/v1/nfse", invoice(stranger, valor="7.00")), 201)
    stranger.profile.counters.update(owned=False)  # as if it were another program
    error = answered(api.post("/v1/nfse", invoice(shop)), 422)
    assert (error["nfse"]["erro"]["codigo"], error["nfse"]["chave"]) == ("E0014", None)
    assert Alarm.objects.get().kind == "number_taken"
    ours = answered(api.post(f"/v1/nfse/{error['nfse']['id']}/reenvio", invoice(shop)), 201)
    assert [held["key"] for held in authority.documents(shop)] == [theirs["chave"], ours["chave"]]


def test_the_layout_that_the_authority_takes_is_found_and_remembered(api, shop, authority):
    for layout, sent in (("B", "B"), ("A", "BBA"), ("A", "BBAA"), ("B", "BBAAAB"), ("B", "BBAAABB")):
        authority.post("/settings", nfse_layout=layout)
        answered(api.post("/v1/nfse", invoice(shop)), 201)
        assert layouts_sent() == sent
    assert [held["number"] for held in authority.documents(shop)] == [1, 2, 3, 4, 5]


def test_a_pinned_layout_is_the_only_one_sent(api, shop, authority, settings):
    settings.NFSE_LAYOUT = "A"
    assert answered(api.post("/v1/nfse", invoice(shop)), 422)["nfse"]["erro"]["codigo"] == "E1235"
    authority.post("/settings", nfse_layout="A")
    answered(api.post("/v1/nfse", invoice(shop)), 201)
    assert layouts_sent() == "AA"


@pytest.fixture
def without_digests(monkeypatch):
    """As for a DPS typed at the national site, which has no signature."""
    query = Sefin.query
    monkeypatch.setattr(Sefin, "query", lambda client, dps: replace(query(client, dps), digest=""))


def test_a_strangers_unsigned_dps_under_our_number_is_not_adopted(cast, api, shop, without_digests):
    stranger = cast.company(tax_id=shop.tax_id)
    answered(Native(stranger).post("/v1/nfse", invoice(stranger, valor="7.00")), 201)
    stranger.profile.counters.update(owned=False)

    assert answered(api.post("/v1/nfse", invoice(shop)), 422)["nfse"]["erro"]["codigo"] == "E0014"


def test_our_invoice_is_known_by_its_content_when_it_has_no_digest(api, shop, authority, without_digests):
    authority.fault("nfse", "lose_reply", count=1)

    assert answered(api.post("/v1/nfse", invoice(shop)), 201)["chave"] == authority.documents(shop)[0]["key"]
