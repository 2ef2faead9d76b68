import json
import threading
from decimal import Decimal

import pytest
from django.db import connection

from accounts.idempotency import keys
from accounts.idempotency.bodies import Upload, request_hash
from accounts.models import Company, IdempotencyRecord, Profile
from accounts.work.jobs import all_sweeps, finish_running
from issuance.dialects.native import invoices
from issuance.engine import dispatch
from issuance.models import Reference
from tests.calling import at_once, in_thread
from tests.cast import new_cnpj
from tests.native.client import Native, answered, invoice


class Death(BaseException):
    """Like a kill, it gives the request no chance to tidy up."""


def raising(error):
    def fail(*args, **options):
        raise error

    return fail


def assert_replay(response, first):
    assert (response.status_code, response.content) == (first.status_code, first.content)
    assert response["Idempotent-Replayed"] == "true"


def new_company(**changes):
    return {"cnpj": new_cnpj(), "razao_social": "Nova Ltda", "regime_tributario": "mei", **changes}


@pytest.fixture
def held(monkeypatch):
    """Stops each request between its commit and its transmission, until `held.release` is set."""
    gate = threading.Event()
    gate.release, send = threading.Event(), dispatch.outcome

    def hold(*args):
        gate.set()
        assert gate.release.wait(20)
        return send(*args)

    monkeypatch.setattr(dispatch, "outcome", hold)
    return gate


@pytest.mark.parametrize(
    ("rejection", "wait", "status"),
    [(None, None, 201), (None, 0, 202), ("E0312", None, 422), ("E1208", None, 422)],
)
def test_the_same_key_and_body_get_the_first_bytes_again(api, shop, authority, rejection, wait, status):
    if rejection:
        authority.fault("nfse", "reject", code=rejection, count=1)
    first = api.post("/v1/nfse", invoice(shop), key="k", wait=wait)
    answered(first, status)
    assert "Idempotent-Replayed" not in first
    finish_running()
    assert_replay(api.post("/v1/nfse", invoice(shop), key="k"), first)
    assert Reference.objects.count() == 1
    assert len(authority.documents(shop)) == (0 if rejection else 1)


def test_key_order_and_whitespace_do_not_count_and_any_key_of_the_account_replays(api, shop):
    body = invoice(shop, referencia="r")
    first = api.post("/v1/nfse", body, key="pedido nº 1".encode().decode("latin-1"))
    respelt = json.dumps(body, sort_keys=True, indent=4, ensure_ascii=False).encode()
    assert_replay(Native(shop).post("/v1/nfse", respelt, key="pedido nº 1".encode().decode("latin-1")), first)
    assert IdempotencyRecord.objects.get().key == "pedido nº 1"


def test_bodies_are_compared_by_value():
    def same(one, other):
        return request_hash("route", {"v": one}) == request_hash("route", {"v": other})

    assert same(100, Decimal("100.00"))
    assert same(Decimal("1.50"), Decimal("1.5"))
    assert same(Upload("a.csv", b"1"), Upload("b.csv", b"1"))
    assert not same(Upload("a.csv", b"1"), Upload("a.csv", b"2"))
    assert not same(Decimal("1.5"), "1.5")
    assert not same(Decimal("1e999999"), Decimal("2e999999"))
    assert not same(Decimal(f"0.{'1' * 40}"), Decimal(f"0.{'1' * 41}"))


def test_another_body_or_route_is_a_conflict_and_is_recorded(api, shop):
    first = api.post("/v1/nfse", invoice(shop), key="k")
    error = answered(api.post("/v1/nfse", invoice(shop, servico={"descricao": "Outro"}), key="k"), 409)
    assert (error["codigo"], error["erros"][0]["campo"]) == ("idempotencia_conflito", "servico.descricao")
    assert "POST /v1/nfse" in answered(api.post("/v1/companies", invoice(shop), key="k"), 409)["mensagem"]
    assert_replay(api.post("/v1/nfse", invoice(shop), key="k"), first)
    record = IdempotencyRecord.objects.with_counts().get()
    assert (record.replays, record.conflicts, record.resource_id) == (1, 2, first.json()["id"])
    assert record.repeats.earliest("pk").differences == ["servico.descricao"]
    assert Reference.objects.count() == 1


def test_a_key_is_scoped_to_its_account_and_environment(api, shop, outsider):
    body = new_company()
    for caller in (api, Native(outsider), Native(shop, "production")):
        response = caller.post("/v1/companies", body, key="k")
        answered(response, 201)
        assert "Idempotent-Replayed" not in response


def test_a_twin_waits_for_the_first_call_and_replays_it(api, shop, pool, held):
    first = in_thread(pool, api.post, "/v1/nfse", invoice(shop), key="k")
    assert held.wait(20)
    threading.Timer(0.3, held.release.set).start()
    assert_replay(api.post("/v1/nfse", invoice(shop), key="k"), first.result())
    answered(first.result(), 201)


def test_a_twin_that_waits_too_long_is_told_to_retry(api, shop, pool, held, monkeypatch):
    monkeypatch.setattr(keys, "TWIN_WAIT_SECONDS", 0.1)
    first = in_thread(pool, api.post, "/v1/nfse", invoice(shop), key="k")
    assert held.wait(20)
    twin = api.post("/v1/nfse", invoice(shop), key="k")
    held.release.set()
    assert (answered(twin, 409)["codigo"], twin.json()["retentavel"], twin["Retry-After"]) == (
        "conflito",
        True,
        "1",
    )
    answered(first.result(), 201)
    assert_replay(api.post("/v1/nfse", invoice(shop), key="k"), first.result())


@pytest.mark.parametrize("reference", [None, "r"])
def test_racing_twins_all_get_one_invoice(api, shop, authority, monkeypatch, reference):
    monkeypatch.setattr(keys, "TWIN_WAIT_SECONDS", 20)
    body = invoice(shop, referencia=reference)
    responses = at_once([lambda: api.post("/v1/nfse", body, key="k")] * 8)
    assert {(each.status_code, each.content) for each in responses} == {(201, responses[0].content)}
    assert sum("Idempotent-Replayed" in each for each in responses) == 7
    assert len(authority.documents(shop)) == Reference.objects.count() == 1
    assert answered(api.post("/v1/nfse", invoice(shop)), 201)["numero_dps"] == "2"


def test_racing_twins_all_get_one_company(api):
    body = new_company()
    responses = at_once([lambda: api.post("/v1/companies", body, key="k")] * 6)
    assert {(each.status_code, each.content) for each in responses} == {(201, responses[0].content)}


def test_of_racing_bodies_under_one_key_only_one_creates(api, shop, factory):
    bodies = [invoice(company, valor=value) for company in (shop, factory) for value in (1, 2, 3)]
    responses = at_once([lambda body=body: api.post("/v1/nfse", body, key="k") for body in bodies])
    assert sorted(each.json().get("codigo", "") for each in responses) == ["", *["idempotencia_conflito"] * 5]
    assert Reference.objects.count() == 1


def test_a_call_that_created_nothing_keeps_nothing(api, shop, outsider, monkeypatch):
    answered(api.post("/v1/nfse", invoice(shop, referencia="r")), 201)
    answered(api.post("/v1/nfse", invoice(shop, referencia="r"), key="k"), 409)
    answered(api.post("/v1/nfse", invoice(shop, valor="x"), key="k"), 422)
    answered(api.post("/v1/nfse", invoice(outsider), key="k"), 404)
    with monkeypatch.context() as patch:
        patch.setattr(invoices, "outcome", raising(RuntimeError))
        assert answered(api.post("/v1/nfse", invoice(shop), key="k"), 500)["retentavel"]
    with monkeypatch.context() as patch:
        patch.setattr("django.conf.settings.PRODUCTION_HOSTS", ["testserver"])
        answered(api.post("/v1/nfse", invoice(shop), key="k"), 403)
    Profile.objects.update(nfse_enabled=False)
    answered(api.post("/v1/nfse", invoice(shop), key="k"), 412)
    Profile.objects.update(nfse_enabled=True)
    assert not IdempotencyRecord.objects.exists()
    assert answered(api.post("/v1/nfse", invoice(shop), key="k"), 201)["numero_dps"] == "2"


@pytest.mark.parametrize("key", [None, "k"])
def test_a_fault_after_the_commit_answers_the_invoice_and_not_a_500(api, shop, monkeypatch, key):
    monkeypatch.setattr(dispatch, "outcome", raising(RuntimeError))
    assert answered(api.post("/v1/nfse", invoice(shop), key=key), 202)["id"].endswith(
        Reference.objects.get().pk.hex
    )


def test_after_a_day_the_key_is_free_and_each_body_replays_its_own(api, shop, clock):
    first = api.post("/v1/nfse", invoice(shop), key="k")
    clock.skip(hours=23, minutes=59)
    answered(api.post("/v1/nfse", invoice(shop, valor=2), key="k"), 409)
    clock.skip(minutes=2)
    assert_replay(api.post("/v1/nfse", invoice(shop), key="k"), first)
    second = api.post("/v1/nfse", invoice(shop, valor=2), key="k")
    assert answered(second, 201)["id"] != first.json()["id"]
    assert_replay(api.post("/v1/nfse", invoice(shop), key="k"), first)
    assert_replay(api.post("/v1/nfse", invoice(shop, valor=2), key="k"), second)
    answered(api.post("/v1/nfse", invoice(shop, valor=3), key="k"), 409)


def test_racing_twins_take_a_lapsed_key_over_once(api, shop, clock, monkeypatch):
    monkeypatch.setattr(keys, "TWIN_WAIT_SECONDS", 20)
    api.post("/v1/nfse", invoice(shop), key="k")
    clock.skip(hours=25)
    responses = at_once([lambda: api.post("/v1/nfse", invoice(shop, valor=2), key="k")] * 5)
    assert {(each.status_code, each.content) for each in responses} == {(201, responses[0].content)}
    assert Reference.objects.count() == 2


def test_after_thirty_days_the_key_is_new_and_the_reference_still_protects(api, shop, clock):
    assert keys.forget_old_keys in [sweep.function for sweep in all_sweeps()]
    body = invoice(shop, referencia="r")
    first = api.post("/v1/nfse", body, key="k")
    clock.skip(days=29)
    keys.forget_old_keys()
    assert_replay(api.post("/v1/nfse", body, key="k"), first)
    clock.skip(days=1, minutes=1)
    keys.forget_old_keys()
    assert not IdempotencyRecord.objects.exists()
    assert answered(api.post("/v1/nfse", body, key="k"), 409)["codigo"] == "referencia_duplicada"


def test_the_retry_of_a_call_that_died_after_creating_gets_that_invoice(
    api, shop, authority, clock, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(dispatch, "outcome", raising(Death))
        with pytest.raises(Death):
            api.post("/v1/nfse", invoice(shop), key="k")
    clock.skip(seconds=15)
    retry = api.post("/v1/nfse", invoice(shop), key="k")
    clock.run(minutes=5)
    made = answered(api.get(f"/v1/nfse/{answered(retry, 202)['id']}"), 200)
    assert [held["key"] for held in authority.documents(shop)] == [made["chave"]]
    assert_replay(api.post("/v1/nfse", invoice(shop), key="k"), retry)


def test_a_call_presumed_dead_answers_the_bytes_that_its_retry_made_final(api, shop, clock, pool, held):
    frozen = in_thread(pool, api.post, "/v1/nfse", invoice(shop), key="k")
    assert held.wait(20)
    clock.skip(seconds=15)
    retry = api.post("/v1/nfse", invoice(shop), key="k")
    held.release.set()
    answered(retry, 202)
    assert_replay(retry, frozen.result())


@pytest.mark.parametrize("key", ["", "k" * 256, "a\0b"])
def test_an_unusable_key_is_refused(api, shop, key):
    assert answered(api.post("/v1/nfse", invoice(shop), key=key), 422)["campo"] == "Idempotency-Key"


def test_neither_the_snapshot_nor_a_secret_is_stored_in_the_clear(api):
    body = new_company(nfce={"csc_id": "1", "csc": "SEGREDO-DO-CSC"})
    made = answered(api.post("/v1/companies", body, key="k"), 201)
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM accounts_idempotencyrecord")
        stored = str(cursor.fetchall())
    assert "Nova Ltda" in stored
    assert "SEGREDO-DO-CSC" not in stored
    assert made["criada_em"] not in stored
    assert request_hash("POST /v1/companies", body) not in stored
    body["nfce"]["csc"] = "OUTRO"
    answered(api.post("/v1/companies", body, key="k"), 409)
    assert Company.objects.filter(legal_name="Nova Ltda").count() == 1
