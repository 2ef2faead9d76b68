import io

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from pypdf import PdfReader

from accounts.work.jobs import run_until_idle
from issuance.models import Reference
from tests.native.client import Native, answered, invoice

REASON = {"justificativa": "Valor informado incorretamente"}


@pytest.fixture
def made(api, shop):
    return answered(api.post("/v1/nfse", invoice(shop, referencia="r")), 201)


def references(api, **query):
    return [each["referencia"] for each in answered(api.get("/v1/nfse", **query), 200)["dados"]]


def test_a_cancellation_happens_once_however_often_it_is_asked_for(api, shop, authority, made):
    path = f"/v1/nfse/{made['id']}/cancelamento"
    answered(api.get(f"{path}/xml"), 404)
    cancelled = answered(api.post(path, {**REASON, "codigo_motivo": 2}), 200)
    assert (cancelled["status"], cancelled["cancelamento"]["status"]) == ("cancelada", "registrado")
    assert answered(api.post(path, REASON), 200) == cancelled
    assert b"<cMotivo>2</cMotivo>" in api.get(f"{path}/xml").content
    assert len(authority.documents(shop, "cancelled")) == 1


def test_a_refused_cancellation_is_explained_and_the_invoice_stands(api, authority, made):
    path = f"/v1/nfse/{made['id']}/cancelamento"
    authority.fault("nfse", "reject", code="E0822", count=1)
    error = answered(api.post(path, REASON), 422)
    assert (error["codigo"], error["nfse"]["status"]) == ("cancelamento_rejeitado", "autorizada")
    assert error["nfse"]["cancelamento"]["erro"]["codigo"] == "E0822"
    assert answered(api.post(path, REASON), 200)["cancelamento"]["erro"] is None


def test_a_cancellation_with_no_answer_yet_finishes_by_itself(api, authority, made, clock):
    authority.fault("nfse", "drop_request")
    pending = answered(api.post(f"/v1/nfse/{made['id']}/cancelamento", REASON, wait=0), 202)
    assert (pending["status"], pending["cancelamento"]["status"]) == ("autorizada", "transmitindo")
    authority.clear_faults()
    clock.run(minutes=2)
    assert answered(api.get(f"/v1/nfse/{made['id']}"), 200)["status"] == "cancelada"


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (None, "justificativa"),
        ({"justificativa": "curta"}, "justificativa"),
        ({**REASON, "codigo_motivo": 3}, "codigo_motivo"),
        ({**REASON, "motivo": "x"}, "motivo"),
    ],
)
def test_a_bad_cancellation_names_its_field(api, made, body, field):
    assert answered(api.post(f"/v1/nfse/{made['id']}/cancelamento", body), 422)["campo"] == field


def test_the_danfse_shows_the_key_and_then_the_cancellation(api, made):
    def text():
        return PdfReader(io.BytesIO(api.get(made["caminho_pdf"]).content)).pages[0].extract_text()

    assert made["chave"] in text()
    assert "CANCELADA" not in text()
    api.post(f"/v1/nfse/{made['id']}/cancelamento", REASON)
    assert "CANCELADA" in text()


def test_mail_goes_to_the_given_addresses_or_else_to_the_taker(api, shop, mailoutbox):
    taker = {"documento": "52998224725", "nome": "Pessoa de Teste", "email": "tomador@example.com"}
    path = f"/v1/nfse/{api.post('/v1/nfse', invoice(shop, tomador=taker)).json()['id']}/email"
    assert answered(api.post(path), 202)["emails"] == ["tomador@example.com"]
    answered(api.post(path, {"emails": ["outro@example.com"]}), 202)
    run_until_idle()
    assert sorted(each.to for each in mailoutbox) == [["outro@example.com"], ["tomador@example.com"]]
    assert [each[2] for each in mailoutbox[0].attachments] == ["application/xml", "application/pdf"]


@pytest.mark.parametrize("body", [None, {"emails": []}, {"emails": ["a@example.com\nBcc: b@example.com"]}])
def test_mail_needs_good_addresses(api, made, body):
    assert answered(api.post(f"/v1/nfse/{made['id']}/email", body), 422)["campo"] == "emails"


def test_a_cursor_walks_every_invoice_once_while_more_arrive(api, shop):
    for number in range(5):
        api.post("/v1/nfse", invoice(shop, referencia=number))
    page, seen = answered(api.get("/v1/nfse", limite=2), 200), []
    api.post("/v1/nfse", invoice(shop, referencia="late"))
    while True:
        seen += [each["referencia"] for each in page["dados"]]
        if not page["proximo"]:
            break
        page = answered(api.call("GET", page["proximo"]), 200)
    assert seen == ["4", "3", "2", "1", "0"]


def test_each_filter_narrows_the_list(api, shop, factory, made):
    taker = {"documento": "529.982.247-25", "nome": "Pessoa de Teste"}
    other = api.post(
        "/v1/nfse", invoice(factory, referencia="s", tomador=taker, competencia="2026-03-10")
    ).json()
    api.post(f"/v1/nfse/{other['id']}/cancelamento", REASON)
    today = timezone.localdate().isoformat()
    assert references(api) == references(api, emitida_de=today, emitida_ate=today) == ["s", "r"]
    assert references(api, emitida_ate="01/01/2026") == references(api, emitida_de="2099-01-01") == []
    for only_first in (
        {"empresa_id": shop.id},
        {"chave": f"NFS{made['chave']}"},
        {"competencia_de": "2026-03-11"},
    ):
        assert references(api, **only_first) == ["r"]
    for only_second in ({"status": "cancelada"}, {"documento": taker["documento"]}, {"referencia": "s"}):
        assert references(api, **only_second) == ["s"]
    assert references(api, competencia_ate="2026-03-10") == ["s"]


def test_a_period_finds_its_invoices_in_whatever_order_they_came(api, shop):
    for name, day in zip("abcde", ("01-31", "02-10", "03-01", "02-01", "03-02"), strict=True):
        answered(api.post("/v1/nfse", invoice(shop, referencia=name, competencia=f"2026-{day}")), 201)
    first = answered(
        api.get("/v1/nfse", competencia_de="2026-02-01", competencia_ate="2026-02-28", limite=1), 200
    )
    second = answered(api.call("GET", first["proximo"]), 200)
    assert [each["referencia"] for each in first["dados"] + second["dados"]] == ["d", "b"]
    assert second["proximo"] is None


@pytest.mark.parametrize(
    "query",
    [
        {"stats": "x"},
        {"status": "x"},
        {"cursor": "x"},
        {"limite": 0},
        {"referencia": "\0"},
        {"emitida_de": "x"},
    ],
)
def test_a_bad_filter_is_an_error_and_not_the_whole_list(api, query):
    assert answered(api.get("/v1/nfse", **query), 422)["campo"] == next(iter(query))


def test_a_longer_list_takes_no_more_queries(api, shop, authority):
    authority.fault("nfse", "reject", code="E0312", count=1)
    answered(api.post("/v1/nfse", invoice(shop)), 422)
    counts = []
    for _ in range(3):
        api.post(f"/v1/nfse/{api.post('/v1/nfse', invoice(shop)).json()['id']}/cancelamento", REASON)
        with CaptureQueriesContext(connection) as queries:
            api.get("/v1/nfse")
        counts.append(len(queries))
    assert counts == [4, 4, 4]


def test_another_dialects_invoice_is_listed_but_neither_collides_nor_is_resent(api, shop, authority):
    authority.fault("nfse", "reject", code="E0312", count=1)
    theirs = api.post("/v1/nfse", invoice(shop, referencia="r")).json()["nfse"]
    Reference.objects.update(dialect="focus", scope=f"focus:{shop.profile.pk}")
    answered(api.post("/v1/nfse", invoice(shop, referencia="r")), 201)
    assert [each["origem"] for each in api.get("/v1/nfse").json()["dados"]] == ["nativa", "focus"]
    assert (
        "outra API" in answered(api.post(f"/v1/nfse/{theirs['id']}/reenvio", invoice(shop)), 409)["mensagem"]
    )


def test_another_account_or_environment_gets_nothing(shop, outsider, authority, made):
    path = f"/v1/nfse/{made['id']}"
    for stranger in (Native(outsider), Native(shop, "production")):
        assert references(stranger) == references(stranger, chave=made["chave"]) == []
        answered(stranger.get("/v1/nfse", empresa_id=shop.id), 404)
        for route in ("", "/xml", "/pdf", "/cancelamento/xml"):
            answered(stranger.get(path + route), 404)
        for route in ("/cancelamento", "/reenvio", "/email"):
            answered(stranger.post(path + route, REASON), 404)
        for route in ("/v1/nfse", "/v1/nfse/validacoes"):
            answered(stranger.post(route, invoice(shop)), 404)
    assert len(authority.documents(shop, "authorized")) == 1
