import pytest

from tests.acbr.client import Acbr, answered, refused

TEST = {"ambiente": "homologacao"}


@pytest.mark.parametrize("service", ["nfe", "nfce", "nfse", "distnfe"])
def test_put_takes_what_get_gave(api, shop, service):
    path = f"/empresas/{shop.tax_id}/{service}"
    read = answered(api.get(path))
    assert answered(api.put(path, read)) == answered(api.get(path)) == read


def test_the_csc_is_masked_survives_a_round_trip_and_signs_the_qr_code(api, shop):
    path = f"/empresas/{shop.tax_id}/nfce"
    assert "'sefaz.csc'" in refused(api.put(path, TEST | {"sefaz": {"id_csc": 1, "csc": "***"}}))["message"]
    saved = answered(api.put(path, TEST | {"sefaz": {"id_csc": 2, "csc": "A" * 32}, "versao_qrcode": 2}))
    assert saved["sefaz"] == {"id_csc": 2, "csc": "***"}
    answered(api.put(path, saved))
    shop.profile.refresh_from_db()
    assert shop.profile.csc == "A" * 32
    assert b"|2|2|2|" in api.get(f"/nfce/{api.issue('nfce')['id']}/xml/nota").content


def test_a_put_that_omits_the_regime_and_carimbos_own_keys_keeps_them(api, shop):
    path = f"/empresas/{shop.tax_id}/nfe"
    assert answered(api.get(path)) == TEST | {"CRT": 1}
    saved = answered(api.put(path, TEST | {"serie_contingencia": 800, "contingencia_automatica": False}))
    assert answered(api.put(path, TEST | {"CRT": None})) == saved
    assert saved == TEST | {"CRT": 1, "serie_contingencia": 800, "contingencia_automatica": False}
    assert "serie_contingencia" not in answered(api.put(path, TEST | {"serie_contingencia": None}))
    for series in (1, 970, 10**30):
        assert (
            "'serie_contingencia'" in refused(api.put(path, TEST | {"serie_contingencia": series}))["message"]
        )


def test_the_next_dps_number_carries_over_and_never_goes_back(api, shop):
    path, body = f"/empresas/{shop.tax_id}/nfse", TEST | {"rps": {"lote": 4, "serie": "7", "numero": 120}}
    answered(api.put(path, body))
    assert api.issue("nfse")["DPS"] == {"serie": "7", "nDPS": "120"}
    assert answered(api.get(path))["rps"] == {"lote": 4, "serie": "7", "numero": 121}
    assert "'rps.numero'" in refused(api.put(path, body))["message"]
    assert "'rps.serie'" in refused(api.put(path, TEST | {"rps": body["rps"] | {"serie": "A"}}))["message"]


def test_the_service_regime_is_the_companys_and_a_citys_secrets_are_not_kept(api, shop):
    body = TEST | {
        "rps": {"lote": 1, "serie": "1", "numero": 1},
        "regTrib": {"opSimpNac": 1, "regEspTrib": 6},
        "prefeitura": {"login": "loja", "senha": "segredo"},
    }
    saved = answered(api.put(f"/empresas/{shop.tax_id}/nfse", body))
    assert (saved["regTrib"], saved["prefeitura"]) == (body["regTrib"], {"login": "loja", "senha": "***"})
    assert answered(api.get(f"/empresas/{shop.tax_id}/nfe"))["CRT"] == 3
    shop.profile.refresh_from_db()
    assert "segredo" not in str(shop.profile.vendor_settings)
    assert shop.profile.service_defaults["codigo_tributacao_nacional"] == "010701"


def test_a_production_credential_reads_the_environment_that_it_last_set(shop, cast):
    live = cast.company(shop.account, tax_id=shop.tax_id, environment="production")
    api, path = Acbr(live), f"/empresas/{shop.tax_id}/distnfe"
    assert answered(api.get(path))["ambiente"] == "producao"
    saved = answered(
        api.put(path, TEST | {"distribuicao_automatica": True, "distribuicao_intervalo_horas": 2})
    )
    assert answered(api.get(path)) == answered(Acbr(shop).get(path)) == saved
    for member in (shop, live):
        member.profile.refresh_from_db()
    assert (shop.profile.sync_nfe, live.profile.sync_nfe) == (True, False)
