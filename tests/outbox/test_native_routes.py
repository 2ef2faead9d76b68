import pytest
from django.db import connection
from standardwebhooks import Webhook, WebhookVerificationError

from accounts.models import Delivery, Endpoint, Environment
from accounts.outbox import endpoints
from accounts.outbox.schedule import forget_old_outbox
from accounts.work.jobs import run_until_idle
from tests.native.client import Native, answered
from tests.outbox.subscribing import announce, subscribe


@pytest.fixture
def hook(shop, receiver):
    created = subscribe(shop, receiver, descricao="ERP")
    return created | {"path": f"/v1/webhooks/{created['id']}"}


def test_the_secret_is_shown_once_and_stored_encrypted(api, hook):
    read = answered(api.get(hook["path"]), 200)

    assert hook.keys() - read.keys() == {"segredo", "path"}
    assert answered(api.get("/v1/webhooks"), 200) == {"dados": [read], "proximo": None}
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM accounts_endpoint")
        assert hook["segredo"][6:] not in str(cursor.fetchall())


def test_a_repeated_creation_answers_the_same_secret_and_makes_no_second(api, receiver):
    first, again = (api.post("/v1/webhooks", {"url": receiver.url}, key="k") for _ in range(2))

    assert (again.status_code, again.content, again["Idempotent-Replayed"]) == (201, first.content, "true")
    other = api.post("/v1/webhooks", {"url": receiver.url + "2"}, key="k")
    assert answered(other, 409)["codigo"] == "idempotencia_conflito"
    assert Endpoint.objects.count() == 1


def test_a_patch_changes_only_what_it_names(api, hook, new_receiver):
    moved = new_receiver().url
    api.patch(hook["path"], {"eventos": ["nfe.*"]})
    changed = answered(api.patch(hook["path"], {"url": moved}), 200)
    assert (changed["url"], changed["eventos"], changed["descricao"]) == (moved, ["nfe.*"], "ERP")


def test_bad_input_names_its_field(api, receiver):
    here = receiver.url
    bad = {
        "url": [None, "", 7, [here], "erp", "http://", "http://[", here[7:], "ftp" + here[4:]]
        + [here + tail for tail in (" x", "\r\nX: y", "\0", "\ud800", "\u200b", "x" * 2000)]
        + ["http://127.0.0.1:99999/", "http://127.0.0.1:0/"],
        "eventos": [[], "nfe.*", ["nfe"], ["nfe.voou"], [{}], None],
        "descricao": ["\0", "\ud800", "x" * 201],
        "ativo": ["talvez", {}],
        "empresa_id": [""],
        "segredo": ["x"],
    }
    for field, values in bad.items():
        for value in values:
            error = answered(api.post("/v1/webhooks", {"url": here, field: value}), 422)
            assert error["campo"].startswith(field), value
    assert not Endpoint.objects.exists()


def test_a_private_address_is_refused_at_once(api, receiver, settings):
    settings.ALLOWED_PRIVATE_NETWORKS = []
    assert "privado" in answered(api.post("/v1/webhooks", {"url": receiver.url}), 422)["mensagem"]


def test_there_is_a_limit(api, hook, receiver, monkeypatch):
    monkeypatch.setattr(endpoints, "MOST_NATIVE", 1)
    assert answered(api.post("/v1/webhooks", {"url": receiver.url}), 409)["codigo"] == "limite_de_webhooks"


def test_another_account_or_environment_reaches_nothing(shop, outsider, hook, receiver):
    path = hook["path"]
    delivery = f"{path}/entregas/{announce(shop)[0].public_id}"
    for stranger in (Native(outsider), Native(shop, Environment.PRODUCTION)):
        assert answered(stranger.get("/v1/webhooks"), 200)["dados"] == []
        answers = [
            *(stranger.get(each) for each in (path, f"{path}/entregas", delivery, "/v1/webhooks/x")),
            *(stranger.post(each) for each in (f"{path}/teste", f"{path}/segredo", f"{delivery}/reenvio")),
            stranger.patch(path, {"ativo": False}),
            stranger.delete(path),
        ]
        assert {answer.status_code for answer in answers} == {404}
    answered(Native(outsider).post("/v1/webhooks", {"url": receiver.url, "empresa_id": shop.id}), 404)


def test_a_trial_answers_with_the_result_and_is_not_retried(api, hook, receiver):
    assert answered(api.post(f"{hook['path']}/teste"), 200)["status"] == "entregue"
    [call] = receiver.calls
    assert Webhook(hook["segredo"]).verify(call.body, call.headers)["evento"] == "webhook.teste"

    receiver.status = 503
    failed = answered(api.post(f"{hook['path']}/teste"), 200)
    assert (failed["status"], failed["proxima_tentativa_em"]) == ("falhou", None)
    assert [(each["status_http"], each["resposta"]) for each in failed["tentativas"]] == [(503, "ok")]


def test_both_secrets_verify_during_the_overlap_and_then_only_the_new(api, hook, receiver, clock):
    def verifies(secret):
        api.post(f"{hook['path']}/teste")
        try:
            return bool(Webhook(secret).verify(receiver.calls[-1].body, receiver.calls[-1].headers))
        except WebhookVerificationError:
            return False

    old = hook["segredo"]
    new, retried = (answered(api.post(f"{hook['path']}/segredo", key="k"), 200)["segredo"] for _ in range(2))
    assert new == retried != old
    assert (verifies(old), verifies(new)) == (True, True)

    clock.skip(hours=25)
    assert (verifies(old), verifies(new)) == (False, True)

    api.post(f"{hook['path']}/segredo", {"sobreposicao_horas": 0})
    assert not verifies(new)


def test_a_redelivery_repeats_the_event_and_keeps_the_first_record(api, shop, hook, receiver):
    announce(shop)
    run_until_idle()
    deliveries = f"{hook['path']}/entregas"
    [first] = answered(api.get(deliveries), 200)["dados"]

    again = answered(api.post(f"{deliveries}/{first['id']}/reenvio"), 202)
    assert answered(api.get(deliveries, status="pendente"), 200)["dados"] == [again]
    run_until_idle()

    assert [call.json for call in receiver.calls] == [first["corpo"]] * 2
    assert {call.headers["webhook-id"] for call in receiver.calls} == {first["evento_id"]}
    assert answered(api.get(f"{deliveries}/{first['id']}"), 200) == first
    assert answered(api.get(deliveries, limite=1), 200)["proximo"]
    assert answered(api.get(deliveries, evento="nfe.autorizada"), 200)["dados"] == []


def test_a_deleted_webhook_gets_nothing_more_and_is_swept(api, shop, hook, receiver, clock):
    announce(shop)
    assert api.delete(hook["path"]).status_code == 204
    announce(shop)
    run_until_idle()

    assert (receiver.calls, Delivery.objects.get().state) == ([], "failed")
    answered(api.patch(hook["path"], {"ativo": True}), 404)
    clock.skip(days=31)
    forget_old_outbox()
    assert not Endpoint.objects.exists()


def test_a_webhook_that_is_switched_off_says_so(api, hook):
    api.patch(hook["path"], {"ativo": False})
    assert answered(api.post(f"{hook['path']}/teste"), 409)["codigo"] == "webhook_desativado"
