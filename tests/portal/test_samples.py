import json

import pytest
from django.test import Client

from accounts.work.jobs import run_until_idle
from issuance.dialects import sample_commands, samples
from issuance.models import Document


def post(path, body, authorization):
    response = Client().post(
        path, json.dumps(body), "application/json", headers={"Authorization": authorization}
    )
    assert response.status_code < 300, response.content


def send_every_sample(company, kinds=("nfe", "nfce")):
    profile = company.profile
    client, secret = company.credential("acbr")
    grant = {"grant_type": "client_credentials", "client_id": client.label, "client_secret": secret}
    acbr = "Bearer " + Client().post("/oauth/token", grant).json()["access_token"]
    focus = f"/v2/{{}}?token={company.focus_token}&ref={{}}"
    for kind in kinds:
        numbered = samples.acbr_note(profile, kind)  # made first and sent later, as when pasting
        post(focus.format(kind, samples.new_reference()), samples.focus_note(profile, kind), "")
        post(f"/{kind}", numbered, acbr)
        post(f"/{kind}", samples.acbr_note(profile, kind), acbr)
    post(focus.format("nfsen", samples.new_reference()), samples.focus_service(profile), "")
    post("/nfse/dps", samples.acbr_service(profile), acbr)
    post("/v1/nfse", samples.native_service(profile), "Bearer " + company.credential("native")[1])
    run_until_idle()
    return [(each.status, each.attempt.message) for each in Document.objects.all()]


@pytest.mark.parametrize(("state", "regime"), [("SP", 1), ("RJ", 2), ("PR", 3), ("AM", 4)])
@pytest.mark.parametrize("settings_of_company", [{}, {"service_defaults": {}}])
def test_every_sample_is_authorized(cast, authority, state, regime, settings_of_company):
    authority.post("/settings", require_ibscbs=True)

    outcomes = send_every_sample(cast.company(state=state, tax_regime=regime, **settings_of_company))

    assert [status for status, _ in outcomes] == ["authorized"] * 9, outcomes


def test_the_samples_suit_an_issuer_with_a_cpf(cast):
    outcomes = send_every_sample(
        cast.company(tax_id="52998224725", state="PR", tax_regime=3, nfe_series=920), ["nfe"]
    )

    assert [status for status, _ in outcomes] == ["authorized"] * 6, outcomes


def test_a_request_for_production_sends_no_body(cast):
    profile = cast.company(environment="production").profile
    commands = [sample_commands.focus(profile, "T"), sample_commands.native(profile, "K")]

    assert not any(" -d " in command for command in commands)
    assert " -d " not in sample_commands.acbr(profile, "I", "S").splitlines()[-1]


def test_a_request_avoids_the_other_environments_host(shop, settings):
    settings.PUBLIC_URL = "https://api.example.com"
    settings.PRODUCTION_HOSTS, settings.HOMOLOGATION_HOSTS = ["api.example.com"], ["teste.example.com"]

    assert "https://teste.example.com/v1/nfse" in sample_commands.native(shop.profile, "K")
