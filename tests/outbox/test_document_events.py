import pytest

from accounts.models import Delivery
from accounts.work.jobs import run_until_idle
from issuance.engine import events, voidings
from tests.engine.issuing import current, issue
from tests.focus.client import Focus
from tests.focus.samples import differences, note, vendor_example
from tests.native.client import Native, answered, invoice
from tests.outbox.subscribing import announce, subscribe
from tests.service_bodies import focus_national

REASON = "Venda desfeita a pedido do cliente"


@pytest.fixture
def focus(factory):
    return Focus(factory.focus_token)


@pytest.fixture
def native(factory, new_receiver):
    """A receiver of every native event."""
    receiver = new_receiver()
    subscribe(factory, receiver)
    return receiver


def hook(client, receiver, event, **fields):
    return answered(client.post("/v2/hooks", {"event": event, "url": receiver.url, **fields}), 200)


def test_a_notes_life_in_both_dialects(factory, focus, native, receiver):
    hook(focus, receiver, "nfe", authorization="Bearer abc")

    queried = focus.issue("nfe", "sale1", note(factory))
    events.correct(current(factory), "Correção do endereço de entrega")
    run_until_idle()
    events.cancel(current(factory), REASON)
    run_until_idle()

    assert native.events == ["nfe.autorizada", "nfe.carta_correcao", "nfe.cancelada"]
    assert native.data("nfe.autorizada")["status"] == "autorizada"
    assert native.data("nfe.carta_correcao")["carta_correcao"]["sequencia"] == 1
    assert native.data("nfe.cancelada")["cancelamento"]["justificativa"] == REASON
    assert [(call.json, call.headers["authorization"]) for call in receiver.calls] == [
        (queried, "Bearer abc")
    ]
    assert {each.subject for each in Delivery.objects.all()} == {str(current(factory).pk)}


def test_a_rejection_is_announced_with_its_code(factory, focus, native, receiver, authority):
    hook(focus, receiver, "nfe", authorization="abc", authorization_header="X-Token")
    authority.fault("authorization", "reject", code=778)

    issue(factory)
    run_until_idle()

    assert native.data("nfe.rejeitada")["erro"]["codigo"] == "778"
    [call] = receiver.calls
    assert (call.json["status"], call.headers["x-token"]) == ("erro_autorizacao", "abc")
    assert "authorization" not in call.headers


def test_a_native_invoice_is_announced_as_its_query_shows_it_and_not_to_focus(
    factory, focus, native, receiver
):
    hook(focus, receiver, "nfsen")
    created = answered(Native(factory).post("/v1/nfse", invoice(factory)), 201)
    run_until_idle()
    assert (native.data("nfse.autorizada"), receiver.calls) == (created, [])


def test_an_offline_note_that_is_rejected_is_announced(factory, focus, native, receiver, authority, clock):
    hook(focus, receiver, "nfce_contingencia")
    issue(factory, "online", "nfce")
    authority.fault("home", "unavailable")
    issue(factory, kind="nfce")
    authority.clear_faults()
    authority.fault("authorization", "reject", code=778, count=1)

    clock.run(minutes=30)

    assert native.events == ["nfce.autorizada", "nfce.emitida_offline", "nfce.offline_rejeitada"]
    assert [(call.json["ref"], call.json["status"]) for call in receiver.calls] == [
        ("sale1", "erro_autorizacao")
    ]


def test_each_sale_of_an_outage_is_announced_offline_once(factory, native, authority, clock):
    authority.fault("home", "unavailable")
    for number in range(4):
        issue(factory, f"sale{number}", "nfce")
        clock.run(seconds=2)

    assert native.events == ["nfce.emitida_offline"] * 4


def test_an_earlier_attempt_is_announced_until_it_is_settled(
    factory, focus, native, receiver, authority, clock
):
    issue(factory, "proves_the_certificate")
    hook(focus, receiver, "nfe")
    authority.fault("home", "lose_reply")
    issue(factory)
    clock.run(seconds=5)
    authority.clear_faults()

    clock.run(minutes=30)

    bodies = sorted((call.json for call in native.calls), key=lambda body: body["id"])
    assert native.events[-2:] == ["nfe.tentativa_alterada"] * 2
    settled = bodies[-1]["dados"]
    assert (settled["status"], settled["numero"]) == ("autorizada", "3")
    assert [(each["numero"], each["status"]) for each in settled["tentativas_anteriores"]] == [
        ("2", "cancelada")
    ]
    assert focus.get("/v2/nfe/sale1").json() in [call.json for call in receiver.calls]


def test_a_voiding_is_announced(factory, focus, native, receiver):
    hook(focus, receiver, "inutilizacao")

    voidings.void(factory.profile, "nfe", 1, 5, 7, REASON)
    run_until_idle()

    [call] = receiver.calls
    assert (call.json["status"], call.json["numero_final"]) == ("autorizado", "7")
    assert native.data("inutilizacao.registrada")["protocolo"] == call.json["protocolo_sefaz"]


@pytest.mark.parametrize("route", ["nfe", "nfse", "nfsen"])
def test_a_resend_fires_the_hooks_again_and_lists_them(shop, outsider, receiver, route):
    focus = Focus(shop.focus_token)
    issued_by, body = ("nfe", note(shop)) if route == "nfe" else ("nfsen", focus_national(shop.tax_id))
    queried = focus.issue(issued_by, "sale1", body)
    assert answered(focus.post(f"/v2/{route}/sale1/hook"), 200) == []
    created = hook(focus, receiver, route)

    assert answered(focus.post(f"/v2/{route}/sale1/hook"), 200) == [created]
    answered(Focus(outsider.focus_token).post(f"/v2/{route}/sale1/hook"), 404)
    run_until_idle()

    assert queried["status"] == "autorizado"
    assert [call.json for call in receiver.calls] == [queried]


def test_a_focus_hook_is_counted_and_deleted(factory, focus, receiver):
    created = hook(focus, receiver, "nfe_recebida", cnpj=factory.tax_id)
    path = f"/v2/hooks/{created['id']}"
    for receiver.status in (200, 200, 500):
        announce(factory, "nfe_recebida")
        run_until_idle()

    read = answered(focus.get(path), 200)
    assert (read["request_count"], read["success_count"], read["error_count"]) == (3, 2, 1)
    assert answered(focus.get("/v2/hooks"), 200) == [read]
    assert answered(focus.delete(path), 200) == created | {"deleted": True}
    assert answered(focus.get(path), 404)["mensagem"] == "Seu gatilho não foi encontrado."


def test_a_focus_hook_has_the_vendors_keys_and_types(focus, receiver):
    hook(focus, receiver, "nfe")
    assert differences(focus.get("/v2/hooks").json()[0], vendor_example("responses/hook")) == []


def test_a_company_token_sees_only_its_own_hooks_and_the_master_token_all(
    shop, factory, outsider, focus, receiver
):
    master = Focus(shop.credential("focus_master")[1])
    for_all = hook(master, receiver, "nfe", authorization="the account's secret")
    for_shop = hook(master, receiver, "nfe", cnpj=shop.profile.company.formatted_tax_id)
    subscribe(shop, receiver, eventos=["lote.*"])

    assert [each["id"] for each in master.get("/v2/hooks").json()] == [for_all["id"], for_shop["id"]]
    for stranger in (focus, Focus(outsider.focus_token)):
        assert stranger.get("/v2/hooks").json() == []
        assert {stranger.delete(f"/v2/hooks/{each['id']}").status_code for each in (for_all, for_shop)} == {
            404
        }
    answered(focus.post("/v2/hooks", {"event": "nfe", "url": receiver.url, "cnpj": shop.tax_id}), 422)
    answered(master.post("/v2/hooks", {"event": "nfe", "url": receiver.url, "cnpj": outsider.tax_id}), 404)
    issue(factory)
    [fired] = focus.post("/v2/nfe/sale1/hook").json()
    assert (fired["id"], fired["authorization"]) == (for_all["id"], None)


def test_bad_focus_hooks_are_refused(focus, receiver):
    for number in range(5):
        hook(focus, receiver, "nfe", url=f"{receiver.url}{number}")
    refusals = [
        ({"event": "nfce"}, "evento válido"),
        ({"event": ["nfe"]}, "evento válido"),
        ({"url": None}, "não informado"),
        ({"url": "erp\ud800"}, "URL inválida"),
        ({"authorization": "a\r\nX: y"}, '"authorization"'),
        ({"authorization_header": "Host"}, '"authorization_header"'),
        ({"url": f"{receiver.url}0"}, "Já existe um gatilho"),
        ({}, "limite de 5"),
    ]
    for fields, words in refusals:
        answer = focus.post("/v2/hooks", {"event": "nfe", "url": receiver.url, **fields})
        assert words in answered(answer, 400)["mensagem"]


def test_a_refused_letter_and_a_refused_cancellation_are_announced(factory, native, authority):
    issue(factory)
    authority.fault("event", "reject", code=501)

    events.correct(current(factory), "Correção do endereço de entrega")
    run_until_idle()
    events.cancel(current(factory), REASON)
    run_until_idle()

    assert native.events == ["nfe.autorizada", "nfe.carta_correcao_rejeitada", "nfe.cancelamento_rejeitado"]
    assert native.data("nfe.carta_correcao_rejeitada")["carta_correcao"]["erro"]["codigo"] == "501"
    refused = native.data("nfe.cancelamento_rejeitado")
    assert (refused["status"], refused["cancelamento"]["erro"]["codigo"]) == ("autorizada", "501")
