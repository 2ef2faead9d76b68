import ssl
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from standardwebhooks import Webhook

from accounts.models import Alarm, Delivery, DeliveryTry, Endpoint, Environment
from accounts.outbox import posting
from accounts.outbox.delivery import DELIVERIES
from accounts.outbox.schedule import forget_old_outbox
from accounts.outbox.webhooks import Notice, publish, publish_many
from accounts.work.jobs import run_until_idle
from accounts.work.leases import claim
from tests.authority import pki
from tests.outbox.subscribing import announce, subscribe


def test_an_event_arrives_signed(shop, receiver):
    secret = subscribe(shop, receiver)["segredo"]

    announce(shop)
    run_until_idle()

    [call] = receiver.calls
    event = Webhook(secret).verify(call.body, call.headers)
    assert event == {
        "id": call.headers["webhook-id"],
        "evento": "lote.concluido",
        "criado_em": event["criado_em"],
        "ambiente": "homologacao",
        "empresa_id": shop.id,
        "dados": {"nome": "Ação"},
    }
    assert Delivery.objects.values_list("state", "subject").get() == ("sent", "subject-1")


def test_only_those_who_asked_hear_of_it(shop, factory, outsider, new_receiver):
    asked = [{}, {"empresa_id": shop.id}, {"eventos": ["lote.*"]}, {"eventos": ["lote.concluido", "*"]}]
    listening, deaf = new_receiver(), new_receiver()
    for fields in asked:
        subscribe(shop, listening, **fields)
    for fields in ({"empresa_id": factory.id}, {"eventos": ["nfe.*"]}, {"ativo": False}):
        subscribe(shop, deaf, **fields)
    subscribe(shop, deaf, Environment.PRODUCTION)
    subscribe(outsider, deaf)

    announce(shop)
    announce(shop, "nfe_recebida")  # Focus's, which "*" does not cover
    run_until_idle()

    assert (len(listening.calls), deaf.calls) == (len(asked), [])


def test_a_change_that_rolls_back_publishes_nothing(shop, receiver):
    subscribe(shop, receiver)

    with transaction.atomic():
        assert announce(shop)
        transaction.set_rollback(True)
    run_until_idle()

    assert receiver.calls == []


def test_a_page_of_notices_costs_one_query_unheard_and_three_heard(shop, receiver):
    built = []
    notices = [Notice("recebida.nova", n, lambda n=n: built.append(n) or {"n": n}) for n in range(50)]
    with transaction.atomic(), CaptureQueriesContext(connection) as unheard:
        publish_many(shop.profile, notices)
    assert (len(unheard), built) == (1, [])

    subscribe(shop, receiver)
    with transaction.atomic(), CaptureQueriesContext(connection) as heard:
        publish_many(shop.profile, notices)
    assert len(heard) == 3
    run_until_idle()
    assert sorted(call.json["dados"]["n"] for call in receiver.calls) == list(range(50))


def test_a_payload_that_cannot_be_built_is_an_alarm_and_not_an_exception(shop, receiver):
    subscribe(shop, receiver)
    assert publish(shop.profile, "lote.concluido", "x", lambda: 1 / 0) == []
    assert Alarm.objects.get().kind == "webhook_unbuilt"


def test_a_failing_endpoint_is_tried_for_a_day_and_alarmed_until_it_recovers(shop, receiver, clock):
    subscribe(shop, receiver)
    receiver.status = 500
    announce(shop)

    clock.run(hours=23)
    assert Delivery.objects.get().state == "pending"
    clock.run(hours=3)

    tries = list(DeliveryTry.objects.all())
    assert tries[-1].at - tries[0].at > timedelta(days=1)
    assert {each.http_status for each in tries} == {500}
    assert len(receiver.calls) == len(tries) == 11
    assert len({(call.headers["webhook-id"], call.body) for call in receiver.calls}) == 1
    assert (Delivery.objects.get().state, Alarm.objects.get().resolved_at) == ("failed", None)

    receiver.status = 204
    announce(shop)
    run_until_idle()
    assert Alarm.objects.get().resolved_at
    assert Endpoint.objects.get().failing_since is None


def test_a_delivery_whose_worker_died_is_repeated_with_a_fresh_signature(shop, receiver, clock, monkeypatch):
    secret = subscribe(shop, receiver)["segredo"]
    [claimed] = claim(DELIVERIES.rows(), [announce(shop)[0].pk])
    real_post = posting.post

    def post_and_die(*args):
        real_post(*args)
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(posting, "post", post_and_die)
        DELIVERIES.start(claimed)
        run_until_idle()
    assert len(receiver.calls) == 1
    clock.skip(minutes=10)
    run_until_idle()

    first, second = receiver.calls
    assert Webhook(secret).verify(second.body, second.headers) == first.json
    assert [each.http_status for each in DeliveryTry.objects.all()] == [None, 200]


def test_a_hanging_endpoint_with_a_backlog_delays_no_other(shop, factory, new_receiver):
    slow, quick = new_receiver(), new_receiver()
    slow.answer = lambda handler: slow.closing.wait()
    subscribe(shop, slow, empresa_id=shop.id)
    subscribe(shop, quick, empresa_id=factory.id)
    publish_many(shop.profile, [Notice("recebida.nova", n, dict) for n in range(300)])
    announce(factory)

    DELIVERIES.start_due()

    arrived = quick.called.wait(5)
    slow.closing.set()
    assert arrived
    assert len(slow.calls) <= DELIVERIES.lanes["endpoint_id"]


def test_the_guard_is_asked_again_at_each_delivery(shop, receiver, settings):
    subscribe(shop, receiver)
    settings.ALLOWED_PRIVATE_NETWORKS = []

    announce(shop)
    run_until_idle()

    assert receiver.connections == 0
    assert "privado" in DeliveryTry.objects.get().error


def test_old_deliveries_are_swept_but_not_one_still_owed(shop, receiver, clock):
    subscribe(shop, receiver)
    announce(shop)
    run_until_idle()
    [owed] = announce(shop)

    clock.skip(days=31)
    forget_old_outbox()

    assert (list(Delivery.objects.all()), DeliveryTry.objects.count()) == ([owed], 0)


def test_a_redirect_is_a_failure_and_is_not_followed(new_receiver):
    first, second = new_receiver(), new_receiver()
    redirect = f"HTTP/1.1 307 X\r\nLocation: {second.url}\r\nContent-Length: 0\r\n\r\n"
    first.answer = lambda handler: handler.wfile.write(redirect.encode())

    assert "Redirecionamentos" in posting.post(first.url, b"{}", {}).error
    assert second.connections == 0


@pytest.mark.parametrize(
    ("start", "status"), [(b"HTTP/1.1 200 X\r\nX: ", None), (b"HTTP/1.1 200 X\r\n\r\n", 200)]
)
def test_an_answer_that_drips_is_cut_off(receiver, monkeypatch, start, status):
    def drip(handler):
        handler.wfile.write(start)
        while not receiver.closing.wait(0.05):
            handler.wfile.write(b"x")

    receiver.answer = drip
    monkeypatch.setattr(posting, "TIMEOUT_SECONDS", 0.5)

    reply = posting.post(receiver.url, b"{}", {})

    assert (reply.http_status, "0.5 segundos" in reply.error) == (status, status is None)
    assert len(reply.response) <= 11


def test_only_the_start_of_an_endless_answer_is_kept(receiver):
    def flood(handler):
        handler.wfile.write(b"HTTP/1.1 200 X\r\n\r\n")
        while True:
            handler.wfile.write(b"a\0\xffb" * 1000)

    receiver.answer = flood
    assert posting.post(receiver.url, b"{}", {}) == (200, "a\ufffdb" * 250, "")


def test_an_answer_that_is_not_http_is_not_shown(receiver):
    receiver.answer = lambda handler: handler.wfile.write(b"220 some other service\r\n")
    assert posting.post(receiver.url, b"{}", {}) == (None, "", "O destino não respondeu em HTTP.")


def test_a_urls_password_query_and_accents_are_sent_as_a_browser_would(receiver):
    posting.post(receiver.url.replace("//", "//erp:s%40nha@") + "/ação?t=1#x", b"{}", {})
    [call] = receiver.calls
    assert (call.path, call.headers["authorization"]) == ("/hook/a%C3%A7%C3%A3o?t=1", "Basic ZXJwOnNAbmhh")


def test_https_needs_a_trusted_certificate_for_that_host(new_receiver, tmp_path, monkeypatch):
    (tmp_path / "server.pem").write_bytes(pki.server_pem())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    receiver = new_receiver(tls=context)
    assert "certificado TLS" in posting.post(receiver.url, b"{}", {}).error

    trusting = ssl.create_default_context(cadata=pki.pem(pki.authority()).decode())
    monkeypatch.setattr(posting, "tls_context", lambda: trusting)
    assert "certificado TLS" in posting.post(receiver.url.replace("127.0.0.1", "localhost"), b"{}", {}).error
    assert receiver.calls == []
    assert posting.post(receiver.url, b"{}", {}) == (200, "ok", "")
