import pytest
from django.db import connection
from django.utils import timezone

from accounts.work.jobs import finish_running
from issuance.dialects.focus import issuing
from tests.focus.client import Focus, download
from tests.focus.samples import JUSTIFICATION, differences, note, vendor_example


def test_a_note_is_queued_and_then_authorized(shop, focus, authority):
    response = focus.post("/v2/nfe", note(shop), ref="a1")
    assert response.status_code == 202
    assert response.json() == {"cnpj_emitente": shop.tax_id, "ref": "a1", "status": "processando_autorizacao"}
    finish_running()
    answer = focus.get("/v2/nfe/a1").json()
    assert (answer["status"], answer["status_sefaz"], answer["numero"]) == ("autorizado", "100", "1")
    assert answer["chave_nfe"] == "NFe" + authority.documents(shop)[0]["key"]


def test_a_query_costs_two_statements(shop, focus):
    focus.issue("nfe", "a1", note(shop))
    statements = []
    with connection.execute_wrapper(
        lambda execute, sql, *rest: statements.append(sql) or execute(sql, *rest)
    ):
        focus.get("/v2/nfe/a1")
    assert len(statements) == 2


def test_a_synchronous_company_gets_the_outcome_or_202(shop, focus, authority, monkeypatch):
    shop.set(synchronous_nfe=True)
    response = focus.post("/v2/nfe", note(shop), ref="a1")
    assert (response.status_code, response.json()["status"]) == (201, "autorizado")
    monkeypatch.setattr(issuing, "SYNCHRONOUS_SECONDS", 0.2)
    authority.fault("authorization", "unavailable")
    response = focus.post("/v2/nfe", note(shop), ref="a2")
    assert (response.status_code, response.json()["status"]) == (202, "processando_autorizacao")


def test_completa_adds_the_note_and_its_protocol(shop, focus):
    brief = focus.issue("nfe", "a1", note(shop, items=2))
    answer = focus.get("/v2/nfe/a1", completa=1).json()
    assert answer.keys() - brief.keys() == {"requisicao_nota_fiscal", "protocolo_nota_fiscal"}
    assert [item["codigo_produto"] for item in answer["requisicao_nota_fiscal"]["itens"]] == ["P1", "P2"]
    assert answer["protocolo_nota_fiscal"]["numero_protocolo"] == brief["protocolo"]
    assert answer["protocolo_nota_fiscal"]["chave_nfe"] == brief["chave_nfe"].removeprefix("NFe")


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b'{"a": NaN}', b"\xff"])
def test_a_body_that_is_no_json_object_is_415(focus, body):
    response = focus.post("/v2/nfe", body, ref="a1")
    assert (response.status_code, response.json()["codigo"]) == (415, "formato_invalido")


def test_a_company_that_is_not_ready_is_told_why(shop, focus, clock):
    shop.set(nfce_enabled=False)
    assert focus.post("/v2/nfce", note(shop, "nfce"), ref="a1").json()["codigo"] == "empresa_nao_habilitada"
    clock.skip(days=4000)
    response = focus.post("/v2/nfe", note(shop), ref="a1")
    assert (response.status_code, response.json()["codigo"]) == (400, "certificado_vencido")


def test_an_nfce_is_answered_inside_the_request_whatever_its_outcome(shop, focus, authority):
    response = focus.post("/v2/nfce", note(shop, "nfce"), ref="a1", completa=1)
    answer = response.json()
    assert (response.status_code, answer["status"]) == (201, "autorizado")
    assert answer["chave_nfe"].removeprefix("NFe") in answer["qrcode_url"]
    assert "protocolo_nota_fiscal" in answer
    assert "contingencia_offline" not in answer
    authority.fault("authorization", "reject", code=778)
    response = focus.post("/v2/nfce", note(shop, "nfce"), ref="a2")
    assert (response.status_code, response.json()["status"]) == (201, "erro_autorizacao")


def test_an_nfce_goes_offline_in_an_outage_and_is_transmitted_later(shop, focus, authority, clock):
    authority.fault("authorization", "unavailable")
    offline = focus.post("/v2/nfce", note(shop, "nfce"), ref="a1").json()
    assert (offline["status"], offline["contingencia_offline_efetivada"]) == ("autorizado", False)
    assert b"<tpEmis>9</tpEmis>" in download(offline["caminho_xml_nota_fiscal"]).content
    assert focus.post("/v2/nfce", note(shop, "nfce"), ref="a1").json()["codigo"] == "already_processed"
    assert focus.delete("/v2/nfce/a1", JUSTIFICATION).status_code == 503
    authority.clear_faults()
    clock.run(minutes=10)
    answer = focus.get("/v2/nfce/a1").json()
    assert (answer["chave_nfe"], answer["contingencia_offline_efetivada"]) == (offline["chave_nfe"], True)
    assert b"<protNFe" in download(offline["caminho_xml_nota_fiscal"]).content


def test_an_unanswered_nfce_shows_as_the_earlier_attempt(shop, focus, authority, clock):
    authority.fault("authorization", "lose_reply")
    authority.fault("query", "unavailable")
    answer = focus.post("/v2/nfce", note(shop, "nfce"), ref="a1").json()
    earlier = answer["tentativa_anterior"]
    assert (answer["numero"], earlier["numero"], earlier["status"]) == ("2", "1", "processando_autorizacao")
    authority.clear_faults()
    clock.run(minutes=20)
    answer = focus.get("/v2/nfce/a1").json()
    assert (answer["status"], answer["tentativa_anterior"]["status"]) == ("autorizado", "cancelado")
    assert b"110112" in download(answer["tentativa_anterior"]["caminho_xml_cancelamento"]).content
    assert "caminho_xml_cancelamento" not in answer
    assert len(authority.documents(shop, "authorized")) == 1


def test_a_till_may_send_a_receipt_that_it_printed_offline(shop, focus, authority):
    refusal = focus.post("/v2/nfce", note(shop, "nfce"), ref="a1", forma_emissao="offline").json()
    assert {error["campo"] for error in refusal["erros"]} == {"numero", "serie", "codigo_unico"}
    assert (
        focus.post("/v2/nfce", {}, ref="a1", forma_emissao="x").json()["codigo"]
        == "forma_emissao_nao_informada"
    )
    printed = note(shop, "nfce", numero=7, serie=600, codigo_unico="48151623")
    answer = focus.issue("nfce", "a1", printed, forma_emissao="offline")
    assert answer["chave_nfe"][-22:-1] == "600000000007948151623"
    assert answer["contingencia_offline_efetivada"] is True


def test_a_rejected_offline_note_is_corrected_and_never_reissued(shop, focus, authority):
    authority.fault("authorization", "reject", code=778, count=1)
    printed = note(shop, "nfce", numero=7, serie=600, codigo_unico="48151623")
    rejected = focus.issue("nfce", "a1", printed, forma_emissao="offline")
    assert (rejected["status"], rejected["contingencia_offline"]) == ("erro_autorizacao", True)
    assert focus.post("/v2/nfce", printed, ref="a1").json()["codigo"] == "already_processed"

    dearer = note(shop, "nfce", items=2)
    assert focus.post("/v2/nfce/a1/correcao", dearer).json()["erros"][0]["campo"] == "items"
    printed["items"][0]["codigo_ncm"] = "48201000"
    response = focus.post("/v2/nfce/a1/correcao", printed)
    answer = response.json()
    assert (response.status_code, answer["status"], answer["chave_nfe"]) == (
        200,
        "autorizado",
        rejected["chave_nfe"],
    )
    assert b"48201000" in download(answer["caminho_xml_nota_fiscal"]).content
    assert focus.post("/v2/nfce/a1/correcao", printed).json()["codigo"] == "already_processed"
    assert len(authority.documents(shop)) == 1


def test_the_vendors_remessa_is_authorized(cast):
    company = cast.company(state="PR")
    now = timezone.now().isoformat()
    body = vendor_example("nfe-remessa-strings") | {
        "cnpj_emitente": company.tax_id,
        "data_emissao": now,
        "data_entrada_saida": now,
    }
    answer = Focus(company.focus_token).issue("nfe", "a1", body)
    assert answer["status"] == "autorizado", answer
    assert not differences(answer, vendor_example("responses/nfe-autorizado"))


def test_the_vendors_card_sale_is_authorized(shop, focus):
    body = vendor_example("nfce-card-sale") | {
        "cnpj_emitente": shop.tax_id,
        "data_emissao": timezone.now().isoformat(),
    }
    answer = focus.issue("nfce", "a1", body)
    assert answer["status"] == "autorizado", answer
    assert not differences(answer, vendor_example("responses/nfce-autorizado"))


def test_answers_have_the_keys_and_types_of_the_vendors(factory, authority):
    focus = Focus(factory.focus_token)
    answers = {"nfe-erro-validacao-schema": focus.post("/v2/nfe", {}, ref="a1").json()}
    authority.fault("authorization", "reject", code=778, count=1)
    answers["nfe-erro-autorizacao"] = focus.issue("nfe", "a1", note(factory))
    focus.issue("nfe", "a1", note(factory))
    focus.post("/v2/nfe/a1/carta_correcao", vendor_example("nfe-carta-correcao"))
    answers["nfe-autorizado-cce"] = focus.get("/v2/nfe/a1").json()
    focus.delete("/v2/nfe/a1", vendor_example("cancel"))
    answers["nfe-cancelado"] = complete = focus.get("/v2/nfe/a1", completa=1).json()
    focus.issue("nfce", "b1", note(factory, "nfce"))
    focus.delete("/v2/nfce/b1", vendor_example("cancel"))
    answers["nfce-cancelado"] = focus.get("/v2/nfce/b1").json()
    voiding = vendor_example("nfe-inutilizacao") | {"cnpj": factory.tax_id}
    answers["nfe-inutilizacao"] = focus.post("/v2/nfe/inutilizacao", voiding).json()
    authority.fault("authorization", "unavailable")
    answers["nfce-offline"] = focus.post("/v2/nfce", note(factory, "nfce"), ref="b2").json()

    for name, answer in answers.items():
        example = vendor_example(f"responses/{name}")
        assert not differences(answer, example), name
        assert answer.get("status") == example.get("status")
    for name, example in vendor_example("responses/nfe-completa-events").items():
        assert not differences(complete[name], example), name
