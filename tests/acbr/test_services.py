import json
from datetime import UTC, datetime

import pytest
from django.utils import timezone

from issuance.engine import cities
from issuance.models import Document
from tests.acbr.client import answered, note, refused, root_tag, service
from tests.shared_files import reference_file


@pytest.fixture(autouse=True)
def _no_city_is_known():
    cities.forget()
    yield
    cities.forget()


def test_a_service_invoice_is_issued_read_and_cancelled(api, shop, authority):
    issued = api.issue("nfse", reference="os1")
    path, [held] = f"/nfse/{issued['id']}", authority.documents(shop)
    assert (issued["status"], issued["codigo_verificacao"]) == ("autorizada", held["key"])
    assert issued["DPS"] == {"serie": "1", "nDPS": "1"}
    assert issued["numero"].isdigit()
    assert answered(api.get(path)) == api.issue("nfse", reference="os1") == issued
    assert api.listed("/nfse", chave=held["key"]) == [issued]
    assert [root_tag(api.get(path + end)) for end in ("/xml", "/xml/dps")] == ["NFSe", "DPS"]
    assert answered(api.post(f"{path}/sincronizar"))["status"] == "sincronizado"

    assert "'codigo'" in refused(api.post(f"{path}/cancelamento", {"codigo": "7"}))["message"]
    event = answered(api.post(f"{path}/cancelamento", {"codigo": "2", "motivo": "Serviço não foi prestado"}))

    assert (event["status"], event["codigo"]) == ("concluido", "2")
    assert answered(api.post(f"{path}/cancelamento")) == answered(api.get(f"{path}/cancelamento")) == event
    [cancelled] = api.listed("/nfse")
    assert (cancelled["status"], cancelled["cancelamento"]) == ("cancelada", event)
    assert root_tag(api.get(f"{path}/cancelamento/xml")) == "evento"
    assert [each["status"] for each in authority.documents(shop)] == ["cancelled"]


def test_the_example_is_authorized(api, shop):
    body = json.loads(reference_file("acbr/examples/synthetic-post-nfse-dps.json").read_bytes())
    body["infDPS"] |= {
        "dhEmi": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}.000Z",
        "dCompet": timezone.localdate().isoformat(),
        "prest": {"CNPJ": shop.tax_id},
    }
    assert answered(api.post("/nfse/dps", body))["status"] == "autorizada"


def test_a_rejection_is_negada_with_its_message_and_is_never_reissued(api, shop, authority):
    authority.fault("nfse", "reject", cnpj=shop.tax_id, code="E0312")
    rejected = api.issue("nfse", reference="os1")
    authority.clear_faults()
    assert (rejected["status"], rejected["mensagens"][0]["codigo"]) == ("negada", "E0312")
    assert api.issue("nfse", reference="os1") == rejected
    assert authority.documents(shop) == []


def test_a_substitution_shows_on_the_old_invoice(api, shop):
    old = api.issue("nfse")
    new = api.issue("nfse", subst={"chSubstda": old["codigo_verificacao"], "cMotivo": "01"})
    assert [each["status"] for each in api.listed("/nfse")] == ["autorizada", "substituida"], new


def test_a_notes_reference_collides_with_a_service_invoices(api, shop):
    api.issue("nfse", reference="a1")
    assert "deve ser único" in refused(api.post("/nfe", note(shop, reference="a1")))["message"]


def test_a_city_with_its_own_system_says_so(api, factory, authority):
    authority.post("/settings", nfse_own_system=["4106902"])
    assert "sistema próprio" in refused(api.post("/nfse/dps", service(factory)))["message"]
    assert not Document.objects.exists()
    assert "sistema próprio" in answered(api.get("/nfse/cidades/4106902"))["observacao"]
    national = answered(api.get("/nfse/cidades/1302603"))
    assert (national["municipio"], national["provedor"]) == ("Manaus", "PadraoNacional")
    assert "observacao" not in national
    assert refused(api.get("/nfse/cidades/123"), 404)["code"] == "CidadeNotFound"
