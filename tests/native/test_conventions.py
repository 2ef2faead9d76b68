from django.test import Client

from accounts.credentials import revoke
from tests.native.client import Native, answered

ERROR_MEMBERS = ["codigo", "mensagem", "campo", "correcao", "retentavel", "requisicao_id", "erros"]


def test_an_unknown_route_answers_the_error_body(shop):
    response = Native(shop).post("/v1/nada", {})
    error = answered(response, 404)
    assert list(error) == ERROR_MEMBERS
    assert error["requisicao_id"] == response["X-Request-Id"]


def test_only_a_live_native_key_is_let_in(shop):
    api = Native(shop)
    revoke(api.credential)
    for header in ("", f"Bearer {api.secret}", f"Bearer {shop.focus_token}", "Basic YTpi", "Bearer çã"):
        response = Client().get("/v1/nfse", headers={"Authorization": header})
        assert answered(response, 401)["codigo"] == "nao_autenticado"
        assert response["WWW-Authenticate"] == "Bearer"


def test_a_suspended_account_is_forbidden(shop):
    shop.account.active = False
    shop.account.save()
    assert answered(Native(shop).get("/v1/nfse"), 403)["codigo"] == "conta_suspensa"


def test_a_production_host_refuses_a_test_key(shop, settings):
    settings.PRODUCTION_HOSTS = ["testserver"]
    assert answered(Native(shop).get("/v1/nfse"), 403)["codigo"] == "ambiente_incorreto"
