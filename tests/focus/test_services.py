import pytest
from django.utils import timezone

from accounts.companies.registry import change_registration
from tests.focus.client import Focus, download
from tests.focus.samples import differences, vendor_example
from tests.service_bodies import focus_municipal, focus_national

ROUTES = [("nfsen", focus_national), ("nfse", focus_municipal)]


@pytest.mark.parametrize(("route", "body"), ROUTES)
def test_a_service_invoice_is_issued_once_and_cancelled(shop, focus, authority, route, body):
    response = focus.post(f"/v2/{route}", body(shop.tax_id), ref="a0")
    assert (response.status_code, response.json()["status"]) == (202, "processando_autorizacao")
    answer = focus.issue(route, "a1", body(shop.tax_id))
    assert (answer["status"], answer["numero_rps"], answer["cnpj_prestador"]) == (
        "autorizado",
        "2",
        shop.tax_id,
    )
    assert answer["codigo_verificacao"].encode() in download(answer["caminho_xml_nota_fiscal"]).content
    for other, _ in ROUTES:
        assert focus.post(f"/v2/{other}", {}, ref="a1").json()["codigo"] == "already_processed"
    assert "NFS-e" in focus.get("/v2/nfe/a1").json()["mensagem"]

    assert focus.delete(f"/v2/{route}/a1").json() == {"status": "cancelado"}
    cancelled = focus.get(f"/v2/{route}/a1", completa=1).json()
    assert b"e101101" in download(cancelled["caminho_xml_cancelamento"]).content
    assert [row["key"] for row in authority.documents(shop, "cancelled")] == [answer["codigo_verificacao"]]


@pytest.mark.parametrize(("route", "body"), ROUTES)
def test_another_provider_is_refused(focus, outsider, route, body):
    assert focus.post(f"/v2/{route}", body(outsider.tax_id), ref="a1").json()["codigo"] == "permissao_negada"


def test_a_rejection_lists_the_authoritys_errors_and_frees_the_ref(shop, focus, authority):
    authority.fault("nfse", "reject", code="E0310", count=1)
    answer = focus.issue("nfsen", "a1", focus_national(shop.tax_id))
    assert (answer["status"], answer["erros"][0]["codigo"]) == ("erro_autorizacao", "E0310")
    assert answer["erros"][0].keys() == {"codigo", "mensagem", "correcao"}
    assert focus.delete("/v2/nfsen/a1").status_code == 400
    assert focus.issue("nfsen", "a1", focus_national(shop.tax_id))["numero_rps"] == "2"


def test_a_replacement_names_the_invoice_that_it_replaces(shop, focus):
    old = focus.issue("nfsen", "a1", focus_national(shop.tax_id))
    body = focus_national(
        shop.tax_id, chave_nfse_substituida=old["codigo_verificacao"], codigo_justificativa_substituicao="01"
    )
    assert focus.issue("nfsen", "a2", body)["numero_nfse_substituida"] == old["numero"]
    assert focus.get("/v2/nfsen/a1").json()["status"] == "substituido"


def test_the_vendors_national_invoice_is_authorized(cast, authority):
    company = cast.company(state="PR", tax_regime=4)
    focus = Focus(company.focus_token)
    body = vendor_example("nfsen") | {"cnpj_prestador": company.tax_id}
    answer = focus.issue("nfsen", "a1", body)
    assert answer["status"] == "autorizado", answer
    assert not differences(answer, vendor_example("responses/nfsen-autorizado"))
    authority.fault("nfse", "reject", code="E0310")
    assert not differences(
        focus.issue("nfsen", "a2", body), vendor_example("responses/nfsen-erro-autorizacao")
    )


def test_the_vendors_municipal_invoice_is_authorized(shop, focus):
    change_registration(shop.profile.company, shop.profile.environment, city_code="3516200", city="Franca")
    body = vendor_example("nfse-municipal") | {"data_emissao": timezone.now().isoformat()}
    body["prestador"]["cnpj"] = shop.tax_id
    answer = focus.issue("nfse", "a1", body)
    assert answer["status"] == "autorizado", answer
    assert not differences(answer, vendor_example("responses/nfse-autorizado"))
