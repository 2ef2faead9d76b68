import base64

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from accounts.models import Company, Profile, RefusedRequest
from fiscal_project.demo.companies import SERVICE_DEFAULTS
from tests.cast import new_cnpj
from tests.native.client import Native, answered, invoice

CONTACT = {
    "cnpj": "11.444.777/0001-61",
    "nome": "Suporte",
    "email": "ti@example.com",
    "telefone": "(41) 3000-0000",
}


def register(api, **changes):
    body = {"cnpj": new_cnpj(), "razao_social": "Nova Ltda", "regime_tributario": "normal", **changes}
    return answered(api.post("/v1/companies", body), 201)


def certificate(cast, tax_id):
    pfx, password = cast.pfx(tax_id)
    return {"arquivo": base64.encodebytes(pfx).decode(), "senha": password}


def pending(api, company_id, kind):
    found = answered(api.get(f"/v1/companies/{company_id}/prontidao"), 200)[kind]
    assert found["pronta"] == (not found["pendencias"])
    return [each["campo"] for each in found["pendencias"]]


def test_a_company_goes_from_nothing_to_an_invoice_by_following_its_readiness(cast, api, shop):
    company = register(api)
    path = f"/v1/companies/{company['id']}"
    assert pending(api, company["id"], "nfse")[:3] == [
        "certificado",
        "endereco.codigo_municipio",
        "nfse.padroes.codigo_tributacao_nacional",
    ]
    answered(api.post(f"{path}/certificado", certificate(cast, company["cnpj"])), 200)
    changes = {
        "endereco": {"cidade": "curitiba", "uf": "pr"},
        "nfse": {"serie": 7, "proximo_numero": 500, "padroes": SERVICE_DEFAULTS[3]},
    }
    assert answered(api.patch(path, changes), 200)["endereco"]["codigo_municipio"] == "4106902"
    assert pending(api, company["id"], "nfse") == []
    made = answered(api.post("/v1/nfse", invoice(shop, empresa_id=company["id"])), 201)
    assert (made["serie"], made["numero_dps"]) == (7, "500")
    now = answered(api.get(path), 200)
    assert (now["nfse"]["proximo_numero"], now["certificado"]["aceito_pelo_fisco"]) == (501, True)

    goods = ["endereco", "inscricao_estadual", "responsavel_tecnico"]
    assert pending(api, company["id"], "nfce") == goods
    assert pending(api, company["id"], "nfe") == [*goods, "responsavel_tecnico.csrt"]
    address = {"logradouro": "Rua A", "numero": 1, "bairro": "Centro", "cep": "80010-000"}
    contact = {**CONTACT, "csrt_id": "01", "csrt": "ABC123"}
    changes = {"endereco": address, "inscricao_estadual": "123.45678-50", "responsavel_tecnico": contact}
    answered(api.patch(path, changes), 200)
    assert pending(api, company["id"], "nfe") == []


def test_readiness_tells_of_a_city_with_its_own_system(cast):
    company = cast.company(state="SP", tax_regime=3)
    api = Native(company)
    api.patch(f"/v1/companies/{company.id}", {"endereco": {"codigo_municipio": 2927408}})
    [lack] = api.get(f"/v1/companies/{company.id}/prontidao").json()["nfse"]["pendencias"]
    assert (lack["codigo"], lack["impede"]) == ("municipio_com_sistema_proprio", True)


def test_a_repeated_company_names_the_existing_one(api, shop):
    body = {
        "cnpj": shop.profile.company.formatted_tax_id,
        "razao_social": "Outra",
        "regime_tributario": "mei",
    }
    assert answered(api.post("/v1/companies", body), 409)["empresa_id"] == shop.id


def test_a_person_or_an_alphanumeric_cnpj_can_be_a_company(api):
    assert register(api, cnpj="12.abc.345/01de-35")["cnpj"] == "12ABC34501DE35"
    person = register(api, cnpj=None, cpf="529.982.247-25")
    assert (person["cnpj"], person["cpf"]) == (None, "52998224725")


def test_a_change_touches_only_what_it_names_and_shows_no_secret(api, shop):
    path = f"/v1/companies/{shop.id}"
    expected = answered(api.get(path), 200)
    changes = {
        "nfce": {"csc_id": "2", "csc": "SEGREDO", "serie_contingencia": 900},
        "nfse": {"padroes": {"aliquota_iss": 3, "codigo_nbs": None}},
        "responsavel_tecnico": {"nome": "Novo Suporte"},
        "email": None,
        "enviar_email": True,
    }
    response = api.patch(path, changes)
    expected["nfce"] |= {"csc_id": "2", "serie_contingencia": 900}
    expected["nfse"]["padroes"] |= {"aliquota_iss": "3.00", "regime_apuracao_simples": "1"}
    del expected["nfse"]["padroes"]["codigo_nbs"]
    expected["responsavel_tecnico"]["nome"] = "Novo Suporte"
    expected |= {"email": None, "enviar_email": True}
    assert answered(response, 200) == {**expected, "avisos": []}
    assert answered(api.get(path), 200) == expected
    shop.profile.refresh_from_db()
    assert shop.profile.csc == "SEGREDO"
    assert "SEGREDO" not in response.text
    assert shop.profile.technical_contact["csrt"] not in response.text


def test_switching_downloads_on_takes_the_last_nsu_and_gives_notice(api, shop):
    changes = {"sincronizar_nfe": True, "ultimo_nsu_nfe": "000000000001678", "ciencia_automatica": True}
    changed = answered(api.patch(f"/v1/companies/{shop.id}", changes), 200)
    assert [each["codigo"] for each in changed["avisos"]] == ["pare_outros_programas", "sem_historico"]
    profile = Profile.objects.get(pk=shop.profile.pk)
    assert (profile.sync_nfe, profile.sync_cte, profile.automatic_awareness) == (True, False, True)
    assert profile.starting_nsus == {"nfe": 1678}


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"razao": "x"}, "razao"),
        ({"razao_social": ""}, "razao_social"),
        ({"razao_social": "a\ud800"}, "razao_social"),
        ({"endereco": {"bairro": "中心"}}, "endereco.bairro"),
        ({"cnpj": "11444777000161"}, "cnpj"),
        ({"regime_tributario": ["mei"]}, "regime_tributario"),
        ({"email": "sem arroba"}, "email"),
        ({"endereco": "Rua A"}, "endereco"),
        ({"endereco": None}, "endereco"),
        ({"endereco": {"cep": "123"}}, "endereco.cep"),
        ({"endereco": {"uf": "RJ"}}, "endereco.cidade"),
        ({"endereco": {"cidade": "Atlântida"}}, "endereco.cidade"),
        ({"endereco": {"codigo_municipio": "4106902", "uf": "SP"}}, "endereco.uf"),
        ({"nfe": {"serie": 10**30}}, "nfe.serie"),
        ({"nfe": {"serie_contingencia": 1}}, "nfe.serie_contingencia"),
        ({"nfe": {"proximo_numero": 10**9}}, "nfe.proximo_numero"),
        ({"nfe": {"series": 2}}, "nfe.series"),
        ({"nfce": {"versao_qrcode": 1}}, "nfce.versao_qrcode"),
        ({"nfse": {"serie": 0}}, "nfse.serie"),
        ({"nfse": {"padroes": {"aliquota_iss": 9}}}, "nfse.padroes.aliquota_iss"),
        ({"nfse": {"padroes": {"aliquota": 2}}}, "nfse.padroes.aliquota"),
        ({"responsavel_tecnico": {"cnpj": "11222333000181"}}, "responsavel_tecnico.nome"),
        ({"sincronizar_nfe": "talvez"}, "sincronizar_nfe"),
    ],
)
def test_a_bad_change_names_its_field_and_changes_nothing(api, shop, changes, field):
    path = f"/v1/companies/{shop.id}"
    before = api.get(path).json()
    assert answered(api.patch(path, {"nome_fantasia": "Mudou", **changes}), 422)["campo"] == field
    assert api.get(path).json() == before


def test_the_next_number_never_goes_back_over_a_used_one(api, shop):
    api.post("/v1/nfse", invoice(shop))
    error = answered(api.patch(f"/v1/companies/{shop.id}", {"nfse": {"proximo_numero": 1}}), 422)
    assert "já usou o número 1" in error["mensagem"]


def test_a_certificate_can_come_as_a_form(cast, api):
    company = register(api)
    pfx, password = cast.pfx(company["cnpj"])
    form = {"arquivo": SimpleUploadedFile("a1.pfx", pfx), "senha": password}
    installed = answered(api.upload(f"/v1/companies/{company['id']}/certificado", form), 200)
    assert installed["certificado"]["documento"] == company["cnpj"]


def test_a_bad_certificate_is_explained_and_no_part_of_it_is_kept(cast, api, shop):
    path, good = f"/v1/companies/{shop.id}/certificado", certificate(cast, shop.tax_id)
    for body, code in (
        ({**good, "senha": "errada"}, "certificado_ilegivel"),
        ({**good, "arquivo": "não é base64"}, "formato"),
        (certificate(cast, new_cnpj()), "certificado_de_outro_titular"),
    ):
        assert answered(api.post(path, body), 422)["erros"][0]["codigo"] == code
    assert [refusal.request_body for refusal in RefusedRequest.objects.all()] == [None] * 3
    assert Profile.objects.get(pk=shop.profile.pk).certificate_id == shop.profile.certificate_id


def test_companies_are_listed_by_page_and_by_cnpj(api, shop, factory, outsider):
    page = answered(api.get("/v1/companies", limite=1), 200)
    last = answered(api.call("GET", page["proximo"]), 200)
    assert [each["id"] for each in page["dados"] + last["dados"]] == [shop.id, factory.id]
    assert last["proximo"] is None
    assert (
        api.get("/v1/companies", cnpj=factory.profile.company.formatted_tax_id).json()["dados"]
        == last["dados"]
    )


def test_another_account_or_environment_gets_nothing(cast, shop, outsider):
    path = f"/v1/companies/{shop.id}"
    for stranger in (Native(outsider), Native(shop, "production")):
        assert shop.id not in stranger.get("/v1/companies").text
        answered(stranger.get(path), 404)
        answered(stranger.get(f"{path}/prontidao"), 404)
        answered(stranger.patch(path, {"enviar_email": True}), 404)
        answered(stranger.post(f"{path}/certificado", certificate(cast, shop.tax_id)), 404)


def test_a_test_key_changes_nothing_that_production_uses(cast):
    company = cast.company(environment="production")
    live, test, path = Native(company), Native(company, "homologation"), f"/v1/companies/{company.id}"
    before = (live.get(path).json(), list(Company.objects.values()))
    assert register(test, cnpj=company.tax_id, razao_social="Outro Nome")["id"] == company.id
    assert answered(test.patch(path, {"razao_social": "Outro Nome"}), 403)["codigo"] == "permissao_negada"
    settings = {
        "nfse": {"proximo_numero": 900, "padroes": SERVICE_DEFAULTS[1] | {"aliquota_iss": 4}},
        "nfe": {"habilitada": False},
        "responsavel_tecnico": CONTACT,
        "sincronizar_nfe": True,
    }
    answered(test.patch(path, settings), 200)
    answered(test.post(f"{path}/certificado", certificate(cast, company.tax_id)), 200)
    assert (live.get(path).json(), list(Company.objects.values())) == before
    assert Profile.objects.get(pk=company.profile.pk).certificate_id == company.profile.certificate_id
