import base64
import json
from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from accounts.models import Profile, RefusedRequest
from tests.acbr.client import Acbr, answered, note, refused
from tests.cast import Member, new_cnpj
from tests.shared_files import reference_file


def company(tax_id, address=None, **changes):
    place = {"logradouro": "Rua A", "numero": "1", "bairro": "Sé", "codigo_municipio": "3550308", "uf": "SP"}
    return {
        "cpf_cnpj": tax_id,
        "nome_razao_social": "Nova Loja Ltda",
        "inscricao_estadual": "110.042.490.114",
        "email": "loja@example.com",
        "endereco": {**place, "cep": "01001-000", **(address or {})},
        **changes,
    }


def certificate(cast, tax_id):
    pfx, password = cast.pfx(tax_id)
    return {"certificado": base64.b64encode(pfx).decode(), "password": password}


def picture(kind="PNG", size=(40, 20)):
    file = BytesIO()
    Image.new("1" if size[0] > 100 else "RGB", size).save(file, kind)
    return file.getvalue()


@pytest.mark.parametrize("environment", ["homologation", "production"])
def test_a_company_set_up_through_the_api_can_issue(shop, cast, environment):
    api, tax_id = Acbr(shop, environment), new_cnpj()
    made = answered(api.post("/empresas", company(tax_id, nome_fantasia=None)))
    assert (made["endereco"]["cep"], made["endereco"]["cidade"]) == ("01001000", "São Paulo")
    assert refused(api.post("/empresas", company(tax_id)))["code"] == "EmpresaAlreadyExists"
    assert refused(api.get(f"/empresas/{tax_id}/certificado"), 404)["code"] == "CertificateNotFound"
    installed = answered(api.put(f"/empresas/{tax_id}/certificado", certificate(cast, tax_id)))
    assert answered(api.get(f"/empresas/{tax_id}/certificado")) == installed
    answered(api.put(f"/empresas/{tax_id}/nfe", {"ambiente": "homologacao", "CRT": 1}))

    api.member = Member(Profile.objects.get(company__tax_id=tax_id, environment="homologation"))
    assert api.issue()["status"] == "autorizado"


def test_the_example_is_accepted(api):
    body = json.loads(reference_file("acbr/examples/synthetic-post-empresas.json").read_bytes())
    assert answered(api.post("/empresas", body))["cpf_cnpj"] == body["cpf_cnpj"]


def test_put_replaces_the_record_and_takes_what_get_gave(api, shop):
    path = f"/empresas/{shop.tax_id}"
    read = answered(api.get(path))
    assert answered(api.put(path, read)) == read
    replaced = answered(api.put(path, company(shop.tax_id)))
    assert (read["inscricao_municipal"], replaced.get("inscricao_municipal")) == ("12345", None)
    assert "'cpf_cnpj'" in refused(api.put(path, company(new_cnpj())))["message"]


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"cpf_cnpj": "11222333000100"}, "cpf_cnpj"),
        ({"email": "x"}, "email"),
        ({"nome_razao_social": "a\0"}, "nome_razao_social"),
        ({"endereco": None}, "endereco"),
        ({"endereco": "x"}, "endereco"),
        ({"address": {"cep": "1"}}, "endereco.cep"),
        ({"address": {"uf": "PR"}}, "endereco.uf"),
        ({"address": {"codigo_municipio": "1"}}, "endereco.codigo_municipio"),
        ({"address": {"rua": "x"}}, "endereco.rua"),
    ],
)
def test_a_bad_company_is_refused_by_the_callers_name_for_the_field(api, changes, field):
    assert f"O campo '{field}'" in refused(api.post("/empresas", company(new_cnpj(), **changes)))["message"]


def test_the_list_has_the_accounts_companies_and_filters(api, shop, factory, outsider):
    def listed(**query):
        return [each["cpf_cnpj"] for each in answered(api.get("/empresas", **query))["data"]]

    assert listed() == listed(nome_razao_social="empresa de") == [factory.tax_id, shop.tax_id]
    assert listed(cpf_cnpj=shop.tax_id, nome_razao_social="outra") == [shop.tax_id]
    assert listed(nome_razao_social="%") == listed(cpf_cnpj=outsider.tax_id) == []


def test_deleting_a_company_stops_it_issuing_and_keeps_its_notes(api, shop):
    issued = api.issue()
    assert api.delete(f"/empresas/{shop.tax_id}").status_code == 204
    assert api.get(f"/empresas/{shop.tax_id}").status_code == api.post("/nfe", note(shop)).status_code == 404
    assert api.listed("/nfe") == [issued]
    assert api.get(f"/nfe/{issued['id']}/xml").status_code == 200
    answered(api.post("/empresas", company(shop.tax_id)))
    assert api.issue()["status"] == "autorizado"


@pytest.mark.parametrize("part", ["file", "Input"])
def test_a_certificate_is_uploaded_as_multipart(api, shop, cast, part):
    path, (pfx, password) = f"/empresas/{shop.tax_id}/certificado", cast.pfx(shop.tax_id)
    assert api.delete(path).status_code == 204
    assert api.get(path).status_code == 404
    assert (
        "'file'"
        in refused(api.upload(f"{path}/upload", **{part: SimpleUploadedFile("a.pfx", pfx)}))["message"]
    )
    uploaded = answered(
        api.upload(f"{path}/upload", password=password, **{part: SimpleUploadedFile("a.pfx", pfx)})
    )
    assert uploaded["cpf_cnpj"] == shop.tax_id
    assert answered(api.get("/empresas/certificados"))["data"] == [uploaded]
    assert answered(api.get("/empresas/certificados", expires_in=0))["data"] == []


def test_a_bad_certificate_is_refused_and_its_secrets_are_not_logged(api, shop, cast):
    path, good = f"/empresas/{shop.tax_id}/certificado", certificate(cast, shop.tax_id)
    before = answered(api.get(path))
    for body in (good | {"password": "wrong"}, good | {"certificado": "ç"}, certificate(cast, new_cnpj())):
        assert "'certificado'" in refused(api.put(path, body))["message"]
    assert api.put(f"{path}/upload", good).status_code == 400
    assert answered(api.get(path)) == before
    logged = [each.request_body for each in RefusedRequest.objects.all() if each.request_body]
    assert {value for body in logged for value in body.values()} == {"***"}


def test_a_logo_is_stored_served_and_removed(api, shop):
    path = f"/empresas/{shop.tax_id}/logotipo"
    assert api.upload(path, Input=SimpleUploadedFile("logo.png", picture("JPEG"))).status_code == 204
    served = api.get(path)
    assert (served.content, served["Content-Type"]) == (picture("JPEG"), "image/jpeg")
    assert api.delete(path).status_code == 204
    assert api.get(path).status_code == 404


@pytest.mark.parametrize(
    "content",
    [b"<svg/>", picture("GIF"), picture()[:45], picture() + b"\0" * 205_000, picture(size=(5000, 5000))],
    ids=["svg", "gif", "cut", "heavy", "huge"],
)
def test_a_bad_logo_is_refused(api, shop, content):
    response = api.upload(f"/empresas/{shop.tax_id}/logotipo", file=SimpleUploadedFile("logo.png", content))
    assert "'file'" in refused(response)["message"]


def test_a_test_credential_changes_nothing_that_production_uses(cast):
    live = cast.company(environment="production", csc_id="1", csc="SEGREDO")
    api, path = Acbr(cast.company(live.account, tax_id=live.tax_id)), f"/empresas/{live.tax_id}"

    def production():
        rows = Profile.objects.filter(pk=live.profile.pk)
        return rows.values().get(), rows.values("company__updated_at").get()

    before = production()
    numbering = {"lote": 1, "serie": "1", "numero": 50}
    forbidden = [
        api.put(path, company(live.tax_id)),
        api.put(f"{path}/nfe", {"ambiente": "homologacao", "CRT": 3}),
        api.put(f"{path}/nfse", {"ambiente": "homologacao", "rps": numbering, "regTrib": {"opSimpNac": 1}}),
        api.put(f"{path}/distnfe", {"ambiente": "producao", "distribuicao_automatica": True}),
    ]
    assert {each.status_code for each in forbidden} == {403}
    assert answered(api.get(f"{path}/nfce"))["sefaz"] == {"id_csc": 0, "csc": ""}
    answered(api.put(f"{path}/nfse", {"ambiente": "homologacao", "rps": numbering}))
    assert api.upload(f"{path}/logotipo", file=SimpleUploadedFile("a.png", picture())).status_code == 204
    assert api.delete(f"{path}/certificado").status_code == api.delete(path).status_code == 204
    answered(api.post("/empresas", company(live.tax_id)))

    assert production() == before
    assert Acbr(live).get(f"{path}/logotipo").status_code == 404
    assert answered(Acbr(live).get(f"{path}/nfse"))["rps"]["numero"] == 1


def test_another_account_reaches_no_company_route(shop, outsider):
    stranger, path = Acbr(outsider), f"/empresas/{shop.tax_id}"
    responses = [
        stranger.get(path + end) for end in ("", "/certificado", "/logotipo", "/nfe", "/nfce", "/nfse")
    ]
    responses += [stranger.delete(path + end) for end in ("", "/certificado", "/logotipo")]
    responses += [
        stranger.put(path, company(shop.tax_id)),
        stranger.put(f"{path}/nfe", {"ambiente": "homologacao"}),
    ]
    assert {refused(each, 404)["code"] for each in responses} == {"EmpresaNotFound"}


def test_the_company_routes_need_their_scope(shop):
    assert Acbr(shop, scope="nfe").get("/empresas").status_code == 403
