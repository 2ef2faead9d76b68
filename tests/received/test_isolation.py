"""Another account, and the other environment, get nothing on any route."""

from types import SimpleNamespace

import pytest

from accounts.companies.registry import change_settings
from accounts.credentials import focus_token
from tests.acbr.client import Acbr
from tests.focus.client import Focus, download
from tests.native.client import Native, answered
from tests.received.inbox import Inbox

ACBR = "/distribuicao/nfe"


@pytest.fixture
def held(inbox):
    """A note with a letter and a manifestation, and the ids that each dialect gave out."""
    [key] = inbox.receive(role="recipient")
    body = {**inbox.acbr_company, "chave_acesso": key, "tipo_evento": "210210"}
    manifestation = answered(inbox.acbr.post(f"{ACBR}/manifestacoes", body), 200)["id"]
    inbox.event(key, "correction")
    inbox.sync()
    run = answered(inbox.distribute("cons-chave", cons_chave=key), 200)
    document = f"{ACBR}/documentos/{run['documentos'][0]['id']}"
    event = inbox.read(f"/{key}/eventos")["dados"][-1]["id"]
    native = [
        "",
        "/xml",
        "/pdf",
        "/manifestacao",
        "/eventos",
        f"/eventos/{event}/xml",
        f"/eventos/{event}/pdf",
    ]
    return SimpleNamespace(
        key=key,
        native=[f"/v1/recebidas/{key}{rest}" for rest in native],
        key_list=f"/v1/recebidas/consultas/{inbox.post('/consultas', chaves=[key]).json()['id']}",
        focus=[f"/v2/nfes_recebidas/{key}{end}" for end in ("", ".xml", "/carta_correcao.xml", "/manifesto")],
        acbr=[
            f"{ACBR}/{run['id']}",
            f"{ACBR}/manifestacoes/{manifestation}",
            document,
            f"{document}/xml",
            f"{document}/pdf",
        ],
    )


def statuses(get, paths, **query):
    return {get(path, **query).status_code for path in paths}


def assert_native_is_closed(api, inbox, held):
    company = {"empresa_id": inbox.member.id}
    period = {"emitida_de": "2020-01-01", "emitida_ate": "2099-01-01"}
    assert statuses(inbox.native.get, [*held.native, held.key_list], **company) == {200}
    assert statuses(
        api.get, [*held.native, held.key_list, "/v1/recebidas", "/v1/recebidas/fila"], **company
    ) == {404}
    assert api.get("/v1/recebidas/exportacao", **company, **period).status_code == 404
    assert api.post("/v1/recebidas/consultas", {**company, "chaves": [held.key]}).status_code == 404
    assert api.post(held.native[3], {**company, "tipo": "confirmacao"}).status_code == 404


def assert_focus_is_closed(api, inbox, held):
    assert statuses(inbox.focus.get, held.focus) == {200}
    assert statuses(api.get, [*held.focus, f"{held.focus[0]}.pdf"]) == {404}
    assert api.post(held.focus[3], {"tipo": "confirmacao"}).status_code == 404
    assert api.post(f"{held.focus[0]}/hook").status_code == 404
    assert api.get("/v2/nfes_recebidas").json() == []


ACBR_LISTS = [ACBR, f"{ACBR}/documentos", f"{ACBR}/manifestacoes", f"{ACBR}/notas-sem-manifestacao"]


def test_another_account_gets_nothing(inbox, held, outsider, authority, clock):
    other = Inbox(authority, outsider, clock)
    assert_native_is_closed(other.native, inbox, held)
    assert_focus_is_closed(other.focus, inbox, held)
    assert (other.keys(), other.get(f"/{held.key}").status_code) == ([], 403)
    assert (statuses(inbox.acbr.get, held.acbr), statuses(other.acbr.get, held.acbr)) == ({200}, {404})
    assert statuses(other.acbr.get, ACBR_LISTS, **inbox.acbr_company) == {404}
    assert [other.acbr.listed(path) for path in ACBR_LISTS] == [[]] * 4
    assert (
        other.acbr.post(ACBR, {**inbox.acbr_company, "tipo_consulta": "dist-nsu", "dist_nsu": 0}).status_code
        == 404
    )
    body = {**inbox.acbr_company, "chave_acesso": held.key, "tipo_evento": "210200"}
    assert other.acbr.post(f"{ACBR}/manifestacoes", body).status_code == 404


def test_production_has_none_of_homologations_documents(inbox, held):
    assert_native_is_closed(Native(inbox.member, "production"), inbox, held)
    production = inbox.member.profile.company.profiles.get(environment="production")
    change_settings(production, active=True)
    assert_focus_is_closed(Focus(focus_token(production)), inbox, held)
    native, acbr = Native(inbox.member, "production"), Acbr(inbox.member, "production")
    assert native.get("/v1/recebidas", empresa_id=inbox.member.id).json()["dados"] == []
    assert statuses(native.get, held.native[:3], empresa_id=inbox.member.id) == {
        412
    }  # no certificate to ask with
    assert statuses(native.get, [*held.native[4:], held.key_list], empresa_id=inbox.member.id) == {404}
    assert [acbr.listed(path, ambiente="producao") for path in ACBR_LISTS] == [[]] * 4
    assert statuses(inbox.acbr.get, ACBR_LISTS, cpf_cnpj=inbox.member.tax_id, ambiente="producao") == {403}


def test_a_pdfs_address_opens_that_note_only(inbox):
    key, other = inbox.receive(2)
    address = inbox.focus.get(f"/v2/nfes_recebidas/{key}.pdf")["Location"]
    wrong = [address.replace(key, other), address.replace("_development", "")]
    assert (download(address).status_code, statuses(download, wrong)) == (200, {404})
