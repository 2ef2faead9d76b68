import pytest

from accounts.models import Account, RefusedRequest
from accounts.work.jobs import finish_running
from issuance.models import Document, HistoryEntry, Number, Reference
from tests.calling import at_once
from tests.focus.client import Focus
from tests.focus.samples import JUSTIFICATION, note

ALREADY = {"codigo": "already_processed", "mensagem": "A nota fiscal já foi autorizada"}


def test_a_missing_ref_is_400(shop, focus):
    for query in ({}, {"ref": ""}):
        response = focus.post("/v2/nfe", note(shop), **query)
        assert response.status_code == 400
        assert response.json() == {
            "codigo": "requisicao_invalida",
            "mensagem": 'Parâmetro "ref" não informado',
        }


@pytest.mark.parametrize(
    "ref", ["a-1", "a_1", "a=", "a/1", "a%201", "%C3%A7", "a1%0A", "a%00", "a.1", "a" * 201]
)
def test_a_bad_ref_is_422_on_every_route(focus, ref):
    answers = [focus.post("/v2/nfe/" + ref + "/carta_correcao"), focus.post(f"/v2/nfce/{ref}/correcao")]
    for route in ("nfe", "nfce", "nfse", "nfsen"):
        path = f"/v2/{route}/{ref}"
        answers += [focus.post(f"/v2/{route}?ref={ref}"), focus.get(path), focus.delete(path)]
        answers += [focus.post(f"{path}/{action}") for action in ("email", "hook")]
    for response in answers:
        body = response.json()
        assert (response.status_code, body["codigo"], body["campo"]) == (422, "erro_validacao", "ref")
        assert body["erros"][0]["campo"] == "ref"


def test_a_ref_has_up_to_200_characters_and_keeps_its_case(shop, focus):
    for ref in ("a" * 200, "A" * 200):
        assert focus.issue("nfe", ref, note(shop))["ref"] == ref
    assert Document.objects.count() == 2


def test_an_account_setting_widens_the_alphabet(shop, focus):
    Account.objects.update(wide_focus_refs=True)
    assert focus.issue("nfe", "a-1_b=", note(shop))["status"] == "autorizado"
    assert focus.get("/v2/nfe/a.1").status_code == 422


def test_a_ref_belongs_to_one_company(shop, focus, factory, authority):
    focus.issue("nfe", "a1", note(shop))
    assert Focus(factory.focus_token).issue("nfe", "a1", note(factory))["status"] == "autorizado"
    assert len(authority.documents(shop)) == len(authority.documents(factory)) == 1


def test_a_resend_while_processing_is_a_pending_operation(shop, focus, authority):
    authority.fault("authorization", "unavailable")
    assert focus.issue("nfe", "a1", note(shop))["status"] == "processando_autorizacao"
    response = focus.post("/v2/nfe", note(shop), ref="a1")
    assert response.status_code == 422
    assert response.json() == {
        "codigo": "pending_operation",
        "mensagem": "A nota fiscal ainda está em processamento",
    }


def test_an_authorized_or_cancelled_ref_is_bound_whatever_the_body(shop, focus, authority):
    focus.issue("nfe", "a1", note(shop))
    for body in (note(shop), {}, b"not JSON"):
        response = focus.post("/v2/nfe", body, ref="a1")
        assert (response.status_code, response.json()) == (422, ALREADY)
    assert focus.delete("/v2/nfe/a1", JUSTIFICATION).json()["status"] == "cancelado"
    assert focus.post("/v2/nfe", note(shop), ref="a1").json() == ALREADY
    assert len(authority.documents(shop)) == 1


def test_a_denied_ref_is_bound(shop, focus):
    focus.issue("nfe", "a1", note(shop))
    Document.objects.update(status="denied")
    assert focus.get("/v2/nfe/a1").json()["status"] == "denegado"
    assert focus.post("/v2/nfe", note(shop), ref="a1").json() == ALREADY


def test_a_rejected_ref_takes_a_new_body_under_a_new_number(shop, focus, authority):
    authority.fault("authorization", "reject", code=778, count=1)
    rejected = focus.issue("nfe", "a1", note(shop))
    assert (rejected["status"], rejected["status_sefaz"]) == ("erro_autorizacao", "778")
    assert focus.issue("nfe", "a1", note(shop, items=2))["numero"] == "2"
    assert [float(row["total"]) for row in authority.documents(shop)] == [42]


def test_the_caller_may_send_a_rejected_notes_number_again(shop, focus, authority):
    authority.fault("authorization", "reject", code=778, count=1)
    focus.issue("nfe", "a1", note(shop))
    assert focus.issue("nfe", "a1", note(shop, numero=1))["numero"] == "1"
    refusal = focus.post("/v2/nfe", note(shop, numero=1), ref="a2").json()
    assert refusal["campo"] == "numero"
    assert "'a1'" in refusal["mensagem"]
    assert focus.get("/v2/nfe/a2").status_code == 404


def test_a_ref_of_another_kind_is_refused_naming_that_kind(shop, focus):
    focus.issue("nfce", "a1", note(shop, "nfce"))
    for response in (focus.post("/v2/nfe", note(shop), ref="a1"), focus.get("/v2/nfe/a1")):
        assert (response.status_code, response.json()["codigo"]) == (422, "erro_validacao")
        assert "NFC-e" in response.json()["mensagem"]


@pytest.mark.parametrize("after_a_rejection", [False, True])
def test_32_simultaneous_posts_make_one_document(shop, focus, authority, after_a_rejection):
    if after_a_rejection:
        authority.fault("authorization", "reject", code=778, count=1)
        focus.issue("nfe", "a1", note(shop))
    body = note(shop)
    answers = at_once([lambda: focus.post("/v2/nfe", body, ref="a1")] * 32)
    finish_running()
    assert sorted(each.status_code for each in answers) == [202] + [422] * 31
    assert {each.json().get("codigo") for each in answers} <= {None, "pending_operation", "already_processed"}
    assert Document.objects.count() == Number.objects.count() == 1 + after_a_rejection
    assert len(authority.documents(shop)) == 1


def test_bad_input_names_each_field_and_leaves_only_a_log_entry(shop, focus):
    body = note(shop, cep_destinatario="x", tipo_documento=None)
    response = focus.post("/v2/nfe", body, ref="a1")
    assert (response.status_code, response.json()["codigo"]) == (422, "erro_validacao_schema")
    assert {error["campo"] for error in response.json()["erros"]} == {"cep_destinatario", "tipo_documento"}
    assert not Reference.objects.exists()
    assert not Number.objects.exists()
    assert RefusedRequest.objects.get().reference == "a1"


def test_every_write_against_a_ref_is_in_its_history(shop, focus):
    focus.issue("nfe", "a1", note(shop))
    focus.post("/v2/nfe", note(shop), ref="a1")
    focus.delete("/v2/nfe/a1", {"justificativa": "curta"})
    entries = HistoryEntry.objects.filter(what="request").order_by("pk")
    assert [(each.detail["method"], each.detail["status"]) for each in entries] == [
        ("POST", 202),
        ("POST", 422),
        ("DELETE", 400),
    ]
    assert not RefusedRequest.objects.exists()
