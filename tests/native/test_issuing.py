import pytest
from lxml import etree

from accounts.companies.registry import change_registration
from accounts.models import Profile
from accounts.work.jobs import finish_running
from issuance.engine import numbers
from issuance.models import Document, HistoryEntry, Reference
from tests.calling import at_once
from tests.native.client import Native, answered, invoice


def rejected(api, shop, authority, code="E0312", **changes):
    authority.fault("nfse", "reject", code=code, count=1)
    return answered(api.post("/v1/nfse", invoice(shop, **changes)), 422)


def test_the_shortest_request_is_authorized(api, shop, authority):
    made = answered(api.post("/v1/nfse", invoice(shop, referencia="p-1", valor=150.5)), 201)
    [held] = authority.documents(shop)
    assert (made["status"], made["referencia"], made["valor"]) == ("autorizada", "p-1", "150.50")
    assert (made["chave"], made["numero"], made["numero_dps"]) == (held["key"], "1", "1")
    assert made["tomador"] == {"documento": "11444777000161", "nome": "Cliente de Teste Ltda"}
    assert answered(api.get(f"/v1/nfse/{made['id']}"), 200) == made
    xml = etree.fromstring(api.get(made["caminho_xml"]).content)
    assert xml.find("{*}infNFSe").get("Id") == f"NFS{made['chave']}"


@pytest.mark.parametrize(("state", "regime"), [("SP", 4), ("RJ", 2), ("PR", 3), ("AM", 3)])
def test_every_regime_is_authorized_from_the_same_request(cast, state, regime):
    company = cast.company(state=state, tax_regime=regime)
    answered(Native(company).post("/v1/nfse", invoice(company)), 201)


def test_without_waiting_the_answer_is_202_and_a_look_up_can_wait(api, shop):
    made = answered(api.post("/v1/nfse", invoice(shop), wait=0), 202)
    assert (made["status"], made["chave"], made["caminho_xml"]) == ("transmitindo", None, None)
    assert answered(api.call("GET", f"/v1/nfse/{made['id']}", wait=10), 200)["status"] == "autorizada"


def test_a_rejection_is_explained_and_carries_the_invoice(api, shop, authority):
    error = rejected(api, shop, authority)
    assert (error["codigo"], error["retentavel"]) == ("nfse_rejeitada", False)
    assert error["erros"][0]["codigo"] == error["nfse"]["erro"]["codigo"] == "E0312"
    assert error["nfse"]["erro"]["explicacao"] in error["mensagem"]
    assert f"{error['nfse']['id']}/reenvio" in error["correcao"]
    assert answered(api.get(f"/v1/nfse/{error['nfse']['id']}/xml"), 409)["status"] == "rejeitada"


def test_a_refused_certificate_is_a_transmission_failure(api, shop, authority):
    error = rejected(api, shop, authority, "E1208")
    assert (error["codigo"], error["nfse"]["status"]) == ("falha_transmissao", "falha_transmissao")
    assert not authority.documents(shop)
    answered(api.post(f"/v1/nfse/{error['nfse']['id']}/reenvio", invoice(shop)), 201)


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"valor": "muito"}, "valor"),
        ({"valr": 1}, "valr"),
        ({"\ud800": 1}, "?"),
        ({"tomador": {"documento": "11444777000162", "nome": "Cliente"}}, "tomador.documento"),
        ({"empresa_id": None}, "empresa_id"),
        ({"empresa_id": [1]}, "empresa_id"),
        ({"referencia": "x" * 61}, "referencia"),
        ({"referencia": "a\0b"}, "referencia"),
        ({"referencia": "~auto:1"}, "referencia"),
        ({"referencia": 1001.0}, "referencia"),
        ({"serie": 70000}, "serie"),
    ],
)
def test_a_bad_field_is_named_and_takes_no_number(api, shop, changes, field):
    error = answered(api.post("/v1/nfse", invoice(shop, **changes), key="k"), 422)
    assert (error["codigo"], error["campo"]) == ("validacao", field)
    assert not Reference.objects.exists()
    assert numbers.next_number(shop.profile, "nfse", 1) == 1


@pytest.mark.parametrize("raw", [b"", b"{", b"[]", b'{"valor": NaN}', b"[" * 100_000])
def test_an_unreadable_body_is_a_400(api, raw):
    assert answered(api.post("/v1/nfse", raw, key="k"), 400)["codigo"] == "corpo_invalido"


def test_a_company_that_is_not_ready_is_told_all_that_it_lacks(api, shop):
    Profile.objects.filter(pk=shop.profile.pk).update(certificate=None, nfse_enabled=False)
    error = answered(api.post("/v1/nfse", invoice(shop)), 412)
    assert [each["codigo"] for each in error["erros"]] == ["emissao_desabilitada", "certificado_ausente"]


@pytest.mark.parametrize("again", ["1001", 1001, " 1001 "])
def test_a_repeated_reference_names_the_existing_invoice(api, shop, authority, again):
    first = answered(api.post("/v1/nfse", invoice(shop, referencia="1001")), 201)
    for value in ("9.00", "not even valid"):
        error = answered(api.post("/v1/nfse", invoice(shop, referencia=again, valor=value)), 409)
        assert (error["codigo"], error["nfse_id"]) == ("referencia_duplicada", first["id"])
        assert error["status"] == "autorizada"
    assert len(authority.documents(shop)) == 1
    requests = HistoryEntry.objects.filter(what="request").order_by("pk")
    assert [entry.detail["status"] for entry in requests] == [201, 409, 409]


def test_a_reference_belongs_to_one_company(api, shop, factory):
    for company in (shop, factory):
        answered(api.post("/v1/nfse", invoice(company, referencia="1")), 201)


def test_racing_requests_with_one_reference_make_one_invoice(api, shop, authority):
    responses = at_once([lambda: api.post("/v1/nfse", invoice(shop, referencia="r"))] * 6)
    assert sorted(each.status_code for each in responses) == [201, *[409] * 5]
    assert len(authority.documents(shop)) == 1


def test_only_a_resend_reissues_a_rejected_invoice_and_its_id_stays(api, shop, authority):
    failed = rejected(api, shop, authority, referencia="r")["nfse"]
    assert answered(api.post("/v1/nfse", invoice(shop, referencia="r")), 409)["status"] == "rejeitada"
    path = f"/v1/nfse/{failed['id']}/reenvio"
    assert answered(api.post(path, invoice(shop, referencia="outra")), 422)["campo"] == "referencia"
    assert answered(api.post(path), 422)["codigo"] == "validacao"
    fixed = answered(api.post(path, invoice(shop, valor="9.90", empresa_id=None)), 201)
    assert (fixed["id"], fixed["referencia"], fixed["valor"]) == (failed["id"], "r", "9.90")
    assert answered(api.post(path, invoice(shop)), 409)["codigo"] == "estado_invalido"
    assert answered(api.get("/v1/nfse"), 200)["dados"] == [fixed]
    assert len(authority.documents(shop)) == 1


def test_racing_resends_make_one_invoice(api, shop, authority):
    path = f"/v1/nfse/{rejected(api, shop, authority)['nfse']['id']}/reenvio"
    responses = at_once([lambda: api.post(path, invoice(shop))] * 5)
    assert sorted(each.status_code for each in responses) == [201, *[409] * 4]
    assert len(authority.documents(shop)) == 1


def test_an_invoice_whose_outcome_is_unknown_cannot_be_resent(api, shop, authority):
    authority.fault("nfse", "drop_request")
    made = answered(api.post("/v1/nfse", invoice(shop), wait=0), 202)
    finish_running()
    assert (
        answered(api.post(f"/v1/nfse/{made['id']}/reenvio", invoice(shop)), 409)["status"] == "transmitindo"
    )


def test_a_dry_run_shows_the_unsigned_dps_and_leaves_nothing(api, shop, authority):
    body = invoice(shop, referencia="r")
    preview = answered(api.post("/v1/nfse/validacoes", body), 200)
    assert "<vServ>150.00</vServ>" in preview["xml"]
    assert "Signature" not in preview["xml"]
    assert not Document.objects.exists()
    assert answered(api.post("/v1/nfse", body), 201)["numero_dps"] == preview["numero_dps"] == "1"
    assert answered(api.post("/v1/nfse/validacoes", body), 409)["codigo"] == "referencia_duplicada"
    assert (
        answered(api.post("/v1/nfse/validacoes", invoice(shop, numero=1)), 409)["codigo"]
        == "numero_indisponivel"
    )
    assert answered(api.post("/v1/nfse/validacoes", invoice(shop, valor=-1)), 422)["campo"] == "valor"
    assert len(authority.documents(shop)) == 1


def test_a_substitute_voids_the_invoice_that_it_names(api, shop, authority):
    old = answered(api.post("/v1/nfse", invoice(shop)), 201)
    substitution = {"chave": old["chave"], "motivo": "Descrição do serviço incorreta"}
    new = answered(api.post("/v1/nfse", invoice(shop, substituicao=substitution)), 201)
    assert new["chave_substituida"] == old["chave"]
    assert answered(api.get(f"/v1/nfse/{old['id']}"), 200)["status"] == "substituida"
    assert [held["key"] for held in authority.documents(shop, "authorized")] == [new["chave"]]


def test_a_city_with_its_own_system_is_named_before_anything_is_sent(api, factory, authority):
    change_registration(
        factory.profile.company, "homologation", city_code="2927408", city="Salvador", state="BA"
    )
    error = answered(api.post("/v1/nfse", invoice(factory)), 412)
    assert "Salvador (BA) usa um sistema próprio" in error["mensagem"]
    assert not Reference.objects.exists()


def test_the_authoritys_word_on_an_own_system_gets_the_same_explanation(api, shop, authority):
    assert "São Paulo (SP) usa um sistema próprio" in rejected(api, shop, authority, "E0039")["mensagem"]
