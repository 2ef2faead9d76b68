import pytest

from accounts.credentials import revoke
from accounts.models import Account, RefusedRequest
from tests.focus.client import Focus, download
from tests.focus.samples import JUSTIFICATION, note


def test_a_request_without_a_token_is_challenged(database):
    response = Focus(None).get("/v2/nfe/a1")
    assert (response.status_code, response.content) == (401, b"HTTP Basic: Access denied.\n")
    assert response["WWW-Authenticate"].startswith("Basic")


def test_unknown_revoked_and_other_kinds_of_token_are_refused(shop):
    revoked = shop.focus_token
    revoke(shop.profile.credentials.get())
    for token in ("nope", "ç\0", revoked, shop.credential("native")[1], shop.credential("focus_master")[1]):
        response = Focus(token).get("/v2/nfe/a1")
        assert response.status_code == 401
        assert response.json() == {
            "codigo": "permissao_negada",
            "mensagem": "Access token inválido (host: 127.0.0.1)",
        }


def test_the_token_may_be_a_parameter_and_is_never_logged(shop):
    response = Focus(None).post("/v2/nfe", {}, token=shop.focus_token, ref="a1")
    assert response.json()["codigo"] == "erro_validacao_schema"
    assert shop.focus_token not in str(RefusedRequest.objects.values().get())


def test_a_blocked_account_gets_403(shop, focus):
    Account.objects.update(active=False)
    assert focus.get("/v2/nfe/a1").status_code == 403


def test_a_token_works_only_on_its_environments_host(shop, settings):
    settings.PRODUCTION_HOSTS, settings.HOMOLOGATION_HOSTS = ["localhost"], ["127.0.0.1"]
    assert Focus(shop.focus_token, "localhost").get("/v2/nfe/a1").status_code == 401
    assert Focus(shop.focus_token, "127.0.0.1").get("/v2/nfe/a1").status_code == 404


def test_requests_past_the_limit_get_429_until_the_next_minute(focus, outsider, settings, clock):
    settings.RATE_LIMIT = 2
    clock.skip(seconds=int(focus.get("/v2/nfe/a1")["Rate-Limit-Reset"]))
    answers = [focus.get("/v2/nfe/a1") for _ in range(3)]
    assert [(each.status_code, each["Rate-Limit-Remaining"]) for each in answers] == [
        (404, "1"),
        (404, "0"),
        (429, "0"),
    ]
    assert (answers[2].json()["codigo"], answers[2]["Rate-Limit-Limit"]) == ("limite_excedido", "2")
    assert Focus(outsider.focus_token).get("/v2/nfe/a1").status_code == 404
    clock.skip(seconds=60)
    assert focus.get("/v2/nfe/a1").status_code == 404


@pytest.mark.parametrize("path", ["/v2/cte", "/v2/ceps/01001000", "/v2/nfe/a1/econf", "/v2/nfe/a1/evento"])
def test_a_route_that_is_not_served_says_so(focus, path):
    response = focus.post(path, {})
    assert response.status_code == 404
    assert f"não atende a rota POST {path}" in response.json()["mensagem"]


def test_the_wrong_method_names_the_right_one(focus):
    assert focus.get("/v2/nfe").json() == {"codigo": "nao_encontrado", "mensagem": "Utilize o método POST."}


def test_another_companys_token_gets_nothing(shop, focus, factory, outsider, authority):
    focus.issue("nfe", "a1", note(shop))
    for stranger in (Focus(outsider.focus_token), Focus(factory.focus_token)):
        assert stranger.get("/v2/nfe/a1").status_code == 404
        assert stranger.delete("/v2/nfe/a1", JUSTIFICATION).status_code == 404
        assert stranger.post("/v2/nfe/a1/carta_correcao", {"correcao": "x" * 20}).status_code == 404
        refusal = stranger.post("/v2/nfe", note(shop), ref="a2")
        assert (refusal.status_code, refusal.json()["codigo"]) == (422, "permissao_negada")
    assert [row["status"] for row in authority.documents(shop)] == ["authorized"]


def test_a_file_needs_no_token_but_the_whole_of_its_own_path(shop, focus):
    first, second = (focus.issue("nfe", ref, note(shop))["caminho_xml_nota_fiscal"] for ref in ("a1", "a2"))
    response = download(first)
    assert (response.status_code, response["Content-Type"]) == (200, "application/xml")
    assert b"<nfeProc" in response.content
    folder, name = first.rpartition("/")[0], second.rpartition("/")[2]
    for wrong in (f"{folder}/{name}", first.replace("_development", ""), first.replace("-nfe", "-can")):
        assert download(wrong).status_code == 404
    Account.objects.update(active=False)
    assert download(first).status_code == 404
