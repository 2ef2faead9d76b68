import json

import pytest

from tests.shared_files import reference_file

from .provider import CURITIBA, SAO_PAULO, taker
from .swagger import departures

SEFIN = "/SefinNacional"
EVENTS = "/nfse/{chaveAcesso}/eventos"
EVENT = EVENTS + "/{tipoEvento}/{numSeqEvento}"
HEADER = {"tipoAmbiente", "versaoAplicativo", "dataHoraProcessamento"}


def test_the_live_services_quirks_are_copied(provider):
    missing = provider.get(f"{SEFIN}/dps/{provider.dps_id(1)}").json()
    assert (missing["tipoAmbiente"], "versaoAplicativo" in missing) == (0, False)
    issued = provider.send(number=1).json()
    key = issued["chaveAcesso"]
    assert (issued["idDps"], issued["alertas"]) == (f"NFS{key}", None)
    duplicate = provider.send(number=1).json()
    assert (duplicate["idDPS"], set(duplicate["erros"][0])) == (provider.dps_id(1), {"Codigo", "Descricao"})
    assert set(provider.get(f"{SEFIN}/nfse/{key}/eventos/101101/1").json()) == HEADER
    wrong_path = provider.get(f"{SEFIN}/DPS/consulta/{provider.dps_id(1)}")
    assert (wrong_path.status_code, wrong_path.headers["Content-Type"]) == (404, "text/html")
    assert provider.get(f"{SEFIN}/DANFSe").status_code == 501


def test_answers_depart_from_the_swagger_only_where_the_live_service_does(provider, stranger):
    issued = provider.send(number=1)
    key = issued.json()["chaveAcesso"]
    note, dps = f"{SEFIN}/nfse/{key}", f"{SEFIN}/dps/{provider.dps_id(1)}"
    cases = [
        ("/nfse", issued, 201, {"$.alertas: type"}),
        ("/nfse", provider.send(number=1), 400, {"$.erros[]: additionalProperties"}),
        ("/dps/{id}", provider.get(dps), 200, set()),
        ("/dps/{id}", provider.get(dps[:-1]), 400, set()),
        ("/dps/{id}", provider.get(dps[:-1] + "2"), 404, {"$: required", "$.tipoAmbiente: enum"}),
        ("/nfse/{chaveAcesso}", provider.get(note), 200, set()),
        ("/nfse/{chaveAcesso}", provider.get(note[:-1]), 400, set()),
        ("/nfse/{chaveAcesso}", stranger.get(note), 403, set()),
        ("/nfse/{chaveAcesso}", provider.get(f"{SEFIN}/nfse/{'1' * 50}"), 404, set()),
        (EVENT, provider.get(f"{note}/eventos/101101/1"), 404, {"$: required"}),
        (EVENTS, provider.event(key), 201, set()),
        (EVENTS, provider.event(key), 400, {"$.erro: type"}),
        (EVENT, provider.get(f"{note}/eventos/101101/1"), 200, {"$: required", "$: additionalProperties"}),
        (EVENT, stranger.get(f"{note}/eventos/101101/1"), 401, set()),
        (EVENT, provider.get(f"{note}/eventos/1/1"), 422, set()),
    ]
    for route, response, status, expected in cases:
        assert (response.status_code, departures("sefin-production", route, response)) == (status, expected)


def test_anyone_may_ask_whether_a_dps_exists_but_only_a_party_learns_its_key(provider, stranger):
    provider.issue(number=1)
    provider.issue(number=2, taker=taker(stranger.cnpj))
    paths = [f"{SEFIN}/dps/{provider.dps_id(number)}" for number in (1, 2, 3)]
    assert [stranger.call("HEAD", path).status_code for path in paths] == [200, 200, 404]
    assert [stranger.get(path).status_code for path in paths] == [403, 200, 404]


@pytest.mark.parametrize(
    ("path", "route", "sample"),
    [
        ("convenio", "convenio", "convenio"),
        ("01.07.01.000/2027-01-02/aliquota", "{codigoServico}/{competencia}/aliquota", "aliquota"),
    ],
)
def test_municipal_parameters_equal_the_real_answers(authority, provider, path, route, sample):
    active = provider.get(f"/parametrizacao/{CURITIBA}/{path}")
    assert active.json() == json.loads(reference_file(f"nfse/samples/adn-{sample}-200.json").read_bytes())
    assert departures("adn-parametrizacao", "/{codigoMunicipio}/" + route, active) == set()


def test_municipal_parameters_follow_the_lists_of_cities(authority, provider):
    def issuer_flags(city):
        agreement = provider.get(f"/parametrizacao/{city}/convenio").json()["parametrosConvenio"]
        return agreement["aderenteEmissorNacional"], agreement["situacaoEmissaoPadraoContribuintesRFB"]

    assert [issuer_flags(city) for city in (CURITIBA, SAO_PAULO, "2927408")] == [(1, 1), (1, 0), (0, 0)]
    authority.post("/settings", nfse_inactive=[CURITIBA])
    paths = ["convenio", "01.07.01.000/2027-01-02/aliquota", "010701000/2027-01-02/aliquota", "x/y/aliquota"]
    found = [provider.get(f"/parametrizacao/{CURITIBA}/{path}").status_code for path in paths]
    assert found == [404, 404, 400, 400]
