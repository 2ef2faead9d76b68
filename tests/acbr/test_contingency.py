import pytest

from issuance.engine import dispatch
from tests.acbr.client import Acbr, answered, note, refused, root_tag


@pytest.fixture
def till(factory, monkeypatch):
    monkeypatch.setattr(dispatch, "TILL_SECONDS", 1.5)
    api = Acbr(factory)
    assert answered(api.get("/nfce/sefaz/status", cpf_cnpj=factory.tax_id))["codigo_status"] == 107
    return api


def test_an_offline_nfce_reads_as_printable_and_is_transmitted_under_its_key(till, factory, authority, clock):
    authority.fault("home", "unavailable")
    printed = till.issue("nfce", number=7)
    path = f"/nfce/{printed['id']}"
    assert (printed["status"], printed["tipo_emissao"], printed["numero"]) == ("autorizado", 9, 7)
    assert printed["autorizacao"]["status"] == "pendente"
    assert "numero_protocolo" not in printed["autorizacao"]
    assert root_tag(till.get(f"{path}/xml")) == "NFe"

    authority.clear_faults()
    clock.run(minutes=30)

    final = answered(till.get(path))
    assert (final["chave"], final["autorizacao"]["status"]) == (printed["chave"], "registrado")
    assert [each["key"] for each in authority.documents(factory)] == [printed["chave"]]


def test_with_a_contingency_series_an_unanswered_note_is_replaced_and_both_show(
    till, factory, authority, clock
):
    answered(
        till.put(f"/empresas/{factory.tax_id}/nfce", {"ambiente": "homologacao", "serie_contingencia": 800})
    )
    authority.fault("home", "lose_reply")
    printed = till.issue("nfce", number=7)
    [first] = printed["tentativas_anteriores"]
    assert (printed["status"], printed["serie"], printed["tipo_emissao"]) == ("autorizado", 800, 9)
    assert (first["serie"], first["numero"], first["situacao"]) == (1, 7, "em_verificacao")

    authority.clear_faults()
    clock.run(minutes=30)

    [final] = till.listed("/nfce", chave=first["chave"])
    assert (final["status"], final["tentativas_anteriores"][0]["situacao"]) == ("autorizado", "cancelada")
    assert till.get(f"/nfce/{final['id']}/cancelamento").status_code == 404
    assert [each["key"] for each in authority.documents(factory, "authorized")] == [printed["chave"]]


def test_without_one_it_keeps_its_number_and_waits(till, factory, authority, clock):
    authority.fault("home", "lose_reply")
    waiting = till.issue("nfce", number=7)
    assert (waiting["status"], waiting["serie"], waiting["numero"]) == ("pendente", 1, 7)
    authority.clear_faults()
    clock.run(minutes=30)
    assert answered(till.get(f"/nfce/{waiting['id']}"))["status"] == "autorizado"


def test_a_rejected_offline_note_is_corrected_under_its_key(till, factory, authority, clock, monkeypatch):
    authority.fault("home", "unavailable")
    printed = till.issue("nfce", number=7, reference="v1")
    path = f"/nfce/{printed['id']}/correcao-offline"
    body = note(factory, 7, kind="nfce", reference="v1")
    assert "não permitida" in refused(till.post(path, body))["message"]
    authority.clear_faults()
    authority.fault("authorization", "reject", code=778, count=1)
    clock.run(minutes=30)
    rejected = till.issue("nfce", reference="v1")
    assert rejected["status"] == "rejeitado"
    assert "correcao-offline" in rejected["autorizacao"]["mensagem"]

    assert "'referencia'" in refused(till.post(path, body | {"referencia": "v2"}))["message"]
    assert "'infNFe.det'" in refused(till.post(path, note(factory, 7, kind="nfce", items=2)))["message"]
    body["infNFe"]["det"][0]["prod"]["NCM"] = "49111090"
    corrected = answered(till.post(path, body))

    assert (corrected["status"], corrected["chave"]) == ("autorizado", printed["chave"])
    assert corrected["autorizacao"]["status"] == "registrado"
    assert b"49111090" in till.get(f"/nfce/{printed['id']}/xml").content


def test_the_sefaz_status_is_kept_for_five_minutes(api, shop, authority, clock):
    def status(**query):
        return answered(api.get("/nfe/sefaz/status", cpf_cnpj=shop.tax_id, **query))

    first = status()
    assert (first["autorizador"], first["codigo_status"], first["ambiente"]) == ("SP", 107, "homologacao")
    authority.fault("home", "unavailable")
    clock.skip(minutes=4)
    assert status() == first
    clock.skip(minutes=2)
    assert status()["codigo_status"] == 108
    assert status(autorizador="SVCAN")["autorizador"] == "SVCAN"
    assert (
        "'autorizador'"
        in refused(api.get("/nfe/sefaz/status", cpf_cnpj=shop.tax_id, autorizador="XX"))["message"]
    )
