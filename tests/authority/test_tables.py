import csv

import pytest

from issuance.authority import endpoints
from issuance.authority.codes import VERDICTS, explain
from issuance.authority.endpoints import DATA, Target, home_authorizer, svc_authorizer
from tests.shared_files import reference_file


@pytest.mark.parametrize(
    ("state", "nfe", "nfce", "svc"),
    [
        ("SP", "SP", "SP", "SVC-AN"),
        ("BA", "BA", "SVRS", "SVC-RS"),
        ("MA", "SVAN", "SVRS", "SVC-RS"),
        ("RJ", "SVRS", "SVRS", "SVC-AN"),
    ],
)
def test_each_state_has_its_authorizers(state, nfe, nfce, svc):
    assert (home_authorizer(state, 55), home_authorizer(state, 65), svc_authorizer(state, True)) == (
        nfe,
        nfce,
        svc,
    )


def test_routing_and_addresses_agree_with_the_published_lists():
    with reference_file("sefaz/endpoints.tsv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter="\t"))[1:]
    compared = 0
    for kind, name, model, environment, service, value, *_ in rows:
        production = environment == "production"
        if kind == "map":
            ours = svc_authorizer(name, production) if service == "svc" else home_authorizer(name, int(model))
        elif kind == "service" and not service.startswith(("NFeRet", "Cad", "MDFe")):
            ours = Target(production).sefaz_url(name, int(model), service)
        else:
            continue
        assert ours == value
        compared += 1
    assert compared == 27 * 6 + 2 * len(endpoints._services())


def test_the_simulator_stands_in_for_homologation_only():
    target = Target(False, "https://127.0.0.1:9/")
    assert (
        target.sefaz_url("AN", 57, "CTeDistribuicaoDFe")
        == "https://127.0.0.1:9/sefaz/AN/57/CTeDistribuicaoDFe"
    )
    assert target.nfse_url("SefinNacional") == "https://127.0.0.1:9/SefinNacional"
    with pytest.raises(ValueError, match="homologation"):
        Target(True, "https://127.0.0.1:9")


def test_the_national_system_has_a_host_per_environment():
    assert Target(True).nfse_url("SefinNacional") == "https://sefin.nfse.gov.br/SefinNacional"
    assert Target(False).nfse_url("contribuintes") == "https://adn.producaorestrita.nfse.gov.br/contribuintes"


def test_every_code_with_a_verdict_is_explained_once():
    rows = [line.split("\t") for line in (DATA / "explanations.tsv").read_text("utf-8").splitlines()]
    codes = [code for row in rows for code in row[0].split()]
    assert len(codes) == len(set(codes))
    assert all(len(row) == 3 and all(row) for row in rows)
    assert [code for code in VERDICTS if explain(code) is None] == []
    assert "CSC" in explain("464").remedy
    assert explain("4242") is None
