import base64
import io
from datetime import timedelta

import pytest
from django.utils import timezone
from PIL import Image

from accounts.credentials import create_credential
from accounts.models import Account, Company, Profile, RefusedRequest
from issuance.models import Document
from tests.bodies import focus_note
from tests.cast import new_cnpj
from tests.focus.client import Focus, download
from tests.focus.samples import differences, note, vendor_example


def master(account, environment="production"):
    return Focus(create_credential(account, "focus_master", environment)[1])


def certificate(cast, tax_id, **options):
    pfx, password = cast.pfx(tax_id, **options)
    return {"arquivo_certificado_base64": base64.b64encode(pfx).decode(), "senha_certificado": password}


def path_of(company):
    return f"/v2/empresas/{company.profile.company_id}"


@pytest.fixture
def account(cast):
    return Account.objects.create(name="Conta")


@pytest.fixture
def body(cast):
    tax_id = new_cnpj()
    return {
        "cnpj": tax_id,
        "nome": "Loja Nova Ltda",
        "inscricao_estadual": 110042490114,
        "regime_tributario": "1",
        "logradouro": "Rua Nova",
        "numero": 10,
        "bairro": "Centro",
        "municipio": "sao paulo",
        "uf": "SP",
        "cep": 1001000,
        **certificate(cast, tax_id),
    }


def test_a_new_company_issues_with_its_token_from_the_number_given(account, body):
    numbering = {"serie_nfe_homologacao": "3", "proximo_numero_nfe_homologacao": "500"}
    answer = master(account).post("/v2/empresas", {"empresa": body | numbering}).json()
    assert (answer["codigo_municipio"], answer["cep"], answer["certificado_cnpj"]) == (
        "3550308",
        "01001000",
        body["cnpj"],
    )
    assert (answer["proximo_numero_nfe_homologacao"], answer["proximo_numero_nfe_producao"]) == (500, 1)
    issued = Focus(answer["token_homologacao"]).issue("nfe", "a1", focus_note(body["cnpj"]))
    assert (issued["status"], issued["serie"], issued["numero"]) == ("autorizado", "3", "500")
    assert Focus(answer["token_producao"]).get("/v2/nfe/a1").status_code == 404
    assert Focus(answer["token_producao"]).get("/v2/empresas").status_code == 401
    assert master(account).post("/v2/empresas", body).json()["erros"][0]["campo"] == "cnpj"
    refusal = master(account).put(f"/v2/empresas/{answer['id']}", numbering).json()
    assert refusal["erros"][0]["campo"] == "proximo_numero_nfe_homologacao"


def test_the_vendors_company_is_created(cast, account):
    example = vendor_example("empresa-create") | {"cnpj": new_cnpj()}  # its own has wrong check digits
    answer = master(account).post("/v2/empresas", example | certificate(cast, example["cnpj"])).json()
    assert not differences(answer, vendor_example("responses/empresa")), answer
    assert (answer["csc_nfce_producao"], answer["csc_nfce_homologacao"]) == ("ABCDEF", None)


def test_a_dry_run_saves_nothing(account, body):
    answer = master(account).post("/v2/empresas", body, dry_run=1).json()
    assert (answer["nome"], answer["token_producao"]) == ("Loja Nova Ltda", None)
    assert not Company.objects.exists()


def test_certificate_faults_are_worded_as_the_vendors_and_save_nothing(cast, account, body):
    for change, words in [
        ({"senha_certificado": "errada"}, "Houve um erro ao instalar o certificado"),
        ({"arquivo_certificado_base64": "ç"}, "Houve um erro ao instalar o certificado"),
        (certificate(cast, new_cnpj()), "Certificado não pertence ao CNPJ informado"),
        (
            certificate(cast, body["cnpj"], not_after=timezone.now() - timedelta(days=1)),
            "Certificado com prazo de validade vencido",
        ),
    ]:
        response = master(account).post("/v2/empresas", body | change)
        (error,) = response.json()["erros"]
        assert (response.status_code, error["campo"]) == (422, "arquivo_certificado_base64")
        assert error["mensagem"].startswith(f"Arquivo certificado base64 {words}")
    assert not Company.objects.exists()
    assert "errada" not in str(list(RefusedRequest.objects.values()))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("cnpj", "11222333000180"),
        ("cnpj", None),
        ("nome", None),
        ("nome", "a\0"),
        ("municipio", "Atlântida"),
        ("regime_tributario", 9),
        ("habilita_nfe", "talvez"),
        ("habilita_nfe", []),
        ("serie_nfe_producao", 1000),
        ("proximo_numero_nfe_producao", 0),
        ("smtp_endereco", {"a": 1}),
        ("arquivo_logo_base64", "AAAA"),
    ],
)
def test_a_bad_field_is_named(account, body, name, value):
    response = master(account).post("/v2/empresas", body | {name: value})
    assert (response.status_code, [error["campo"] for error in response.json()["erros"]]) == (422, [name])
    assert not Company.objects.exists()


def test_what_was_read_can_be_sent_back_unchanged(account, body):
    client = master(account)
    told = {"exibe_fatura_danfe": True, "smtp_senha": "segredo", "senha_responsavel": "segredo"}
    created = client.post("/v2/empresas", body | told).json()
    assert created["exibe_fatura_danfe"] is True
    assert client.put(f"/v2/empresas/{created['id']}", created).json() == created
    assert "segredo" not in str(list(Profile.objects.values("vendor_settings")))


def test_either_service_switch_opens_the_service_routes(shop):
    client = master(shop.account, "homologation")
    for change, enabled in [
        ({"habilita_nfse": False, "habilita_nfsen_homologacao": True}, True),
        ({"habilita_nfse": False}, True),
        ({"habilita_nfsen_homologacao": False}, False),
        ({"habilita_nfse": True}, True),
        ({"habilita_nfse": False}, False),
    ]:
        assert client.put(path_of(shop), change).json().items() >= change.items()
        shop.profile.refresh_from_db()
        assert shop.profile.nfse_enabled is enabled


def test_a_homologation_token_neither_reads_nor_changes_production(cast, account, body):
    secrets = {"csc_nfce_producao": "SEGREDO", "serie_cte_producao": "77"}
    created = master(account).post("/v2/empresas", body | secrets).json()
    path, client = f"/v2/empresas/{created['id']}", master(account, "homologation")
    production = Profile.objects.filter(environment="production").values()
    before = production.get()

    changes = {"habilita_nfe": False, "nfe_sincrono": True, "proximo_numero_nfe_producao": 9}
    answer = client.put(path, changes | certificate(cast, body["cnpj"])).json()
    assert answer["habilita_nfe"] is False
    assert set(answer["campos_ignorados"]) == {"nfe_sincrono", "proximo_numero_nfe_producao"}
    assert client.put(path, {"nome": "Outro nome"}).status_code == 403
    for seen in (answer, client.get("/v2/empresas").json()[0], client.delete(path).json()):
        assert {value for name, value in seen.items() if name.endswith("_producao")} == {None}
    assert client.post("/v2/empresas", body | {"nome": "Outro nome"}).json()["nome"] == body["nome"]
    assert production.all().get() == before
    assert master(account).get(path).json()["token_producao"] == created["token_producao"]


def test_a_list_has_only_the_accounts_companies(shop, factory, outsider):
    client = master(shop.account)
    response = client.get("/v2/empresas", offset=1)
    assert (response["X-Total-Count"], [each["cnpj"] for each in response.json()]) == ("2", [factory.tax_id])
    assert [each["cnpj"] for each in client.get("/v2/empresas", cnpj=shop.tax_id).json()] == [shop.tax_id]
    for call in (client.get, client.put, client.delete):
        assert call(path_of(outsider)).status_code == 404


def test_deleting_ends_access_and_keeps_the_fiscal_records(shop, focus):
    file = focus.issue("nfe", "a1", note(shop))["caminho_xml_nota_fiscal"]
    client = master(shop.account)
    assert client.delete(path_of(shop)).json()["cnpj"] == shop.tax_id
    assert [
        each.status_code for each in (client.get(path_of(shop)), focus.get("/v2/nfe/a1"), download(file))
    ] == [404, 401, 404]
    assert Document.objects.count() == 1


def test_a_renewed_certificate_serves_the_branches_that_have_none_of_their_own(cast, account, body):
    client = master(account)
    bare = {name: value for name, value in body.items() if "certificado" not in name}
    for branch, own in (("0002", False), ("0003", True)):
        client.post(
            "/v2/empresas", bare | {"cnpj": new_cnpj(body["cnpj"][:8], branch), "certificado_especifico": own}
        )
    client.post("/v2/empresas", body)
    assert [each["certificado_cnpj"] for each in client.get("/v2/empresas").json()] == [
        body["cnpj"],
        None,
        body["cnpj"],
    ]


def test_a_logo_is_stored_served_and_deleted(shop):
    image, client = io.BytesIO(), master(shop.account)
    Image.new("RGB", (8, 8)).save(image, "PNG")
    answer = client.put(
        path_of(shop), {"arquivo_logo_base64": base64.b64encode(image.getvalue()).decode()}
    ).json()
    assert download(answer["caminho_logo"]).content == image.getvalue()
    assert client.put(path_of(shop), {"delete_logo": True}).json()["caminho_logo"] is None
