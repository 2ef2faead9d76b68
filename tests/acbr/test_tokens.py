import base64

import jwt
import pytest
from django.test import Client

from accounts.credentials import revoke
from tests.acbr.client import TOKEN_PATH, Acbr, answered, note, refused

UNKNOWN_NOTE = "/nfe/nfe_" + "0" * 32


def ask_token(api, path=TOKEN_PATH, **changes):
    form = {
        "grant_type": "client_credentials",
        "client_id": api.credential.label,
        "client_secret": api.secret,
    }
    return Client().post(path, form | changes)


@pytest.mark.parametrize("path", [TOKEN_PATH, "/oauth/token"])
def test_both_token_routes_grant_the_scopes_asked_for(api, path):
    response = ask_token(api, path, scope="nfe cep")
    granted = answered(response)
    assert (granted["token_type"], granted["scope"], granted["expires_in"]) == ("bearer", "nfe cep", 2592000)
    assert response["Cache-Control"] == "no-store"
    api.token = granted["access_token"]
    assert api.listed("/nfe") == []
    assert refused(api.get("/nfce"), 403)["code"] == "InsufficientScope"


def test_basic_credentials_with_no_scope_get_every_scope(api):
    basic = base64.b64encode(f"{api.credential.label}:{api.secret}".encode()).decode()
    response = Client().post(
        TOKEN_PATH,
        "grant_type=client_credentials",
        "application/x-www-form-urlencoded",
        headers={"Authorization": f"Basic {basic}"},
    )
    assert answered(response)["scope"] == "empresa nfe nfce nfse distribuicao-nfe"


@pytest.mark.parametrize(
    ("changes", "status", "code"),
    [
        ({"client_secret": "wrong"}, 401, "invalid_client"),
        ({"client_id": "wrong\0"}, 401, "invalid_client"),
        ({"grant_type": "password"}, 400, "unsupported_grant_type"),
        ({"grant_type": ""}, 400, "invalid_request"),
        ({"scope": "nfe nfs"}, 400, "invalid_scope"),
    ],
)
def test_a_bad_token_request_gets_an_oauth_error(api, changes, status, code):
    assert answered(ask_token(api, **changes), status)["error"] == code


def test_another_dialects_secret_gets_no_token(api, shop):
    credential, secret = shop.credential("native")
    assert ask_token(api, client_id=credential.label, client_secret=secret).status_code == 401


def test_a_token_must_be_present_and_signed_here(api):
    assert Client().get(UNKNOWN_NOTE).status_code == 401
    claims = jwt.decode(api.token, options={"verify_signature": False})
    for api.token in (
        "",
        "çç",
        jwt.encode(claims, jwt.Key.from_secret("k" * 32)),
        jwt.encode(claims, None, "none"),
    ):
        assert refused(api.get(UNKNOWN_NOTE), 401)["code"] == "Unauthorized"


def test_a_token_lasts_thirty_days(api, clock):
    clock.skip(days=29)
    assert api.listed("/nfe") == []
    clock.skip(days=2)
    assert "expirou" in refused(api.get(UNKNOWN_NOTE), 401)["message"]


def test_revoking_the_credential_ends_its_tokens(api):
    revoke(api.credential)
    assert api.get(UNKNOWN_NOTE).status_code == ask_token(api).status_code == 401


def test_blocking_the_account_ends_its_tokens(api, shop):
    shop.account.active = False
    shop.account.save()
    assert api.get(UNKNOWN_NOTE).status_code == ask_token(api).status_code == 401


def test_a_token_on_the_other_environments_host_is_refused(api, settings):
    settings.PRODUCTION_HOSTS, settings.HOMOLOGATION_HOSTS = ["prod.example.com"], ["hom.example.com"]
    settings.ALLOWED_HOSTS = [".example.com"]
    assert (
        "Audience [aud] claim"
        in refused(api.get(UNKNOWN_NOTE, headers={"Host": "prod.example.com"}), 401)["message"]
    )
    assert api.get(UNKNOWN_NOTE, headers={"Host": "hom.example.com"}).status_code == 404


def test_only_a_production_credential_takes_both_environments(cast, impatient):
    live = cast.company(environment="production")
    cast.company(live.account, tax_id=live.tax_id)
    production, homologation = Acbr(live), Acbr(live, "homologation")
    body = note(live) | {"ambiente": "producao"}

    assert refused(homologation.post("/nfe", body), 403)["code"] == "Forbidden"
    real = answered(production.post("/nfe", body))
    trial = production.issue()

    assert (real["ambiente"], trial["ambiente"]) == ("producao", "homologacao")
    assert homologation.get(f"/nfe/{real['id']}").status_code == 404
    assert homologation.get(f"/nfe/{trial['id']}").status_code == 200
    assert homologation.get("/nfe", cpf_cnpj=live.tax_id, ambiente="producao").status_code == 403
    assert [each["id"] for each in production.listed("/nfe", ambiente="producao")] == [real["id"]]
