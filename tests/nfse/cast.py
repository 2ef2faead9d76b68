"""Issuers of each regime, the shortest DPS tree, and ways to look at the result."""

import json
from dataclasses import replace
from decimal import Decimal

import pytest
from lxml import etree

from issuance.dialects.errors import InvalidInput
from issuance.layouts.drafts import Issuer
from issuance.layouts.nfse import preview
from issuance.layouts.nfse.paths import put
from issuance.layouts.problems import LayoutError
from tests.shared_files import reference_file

SERVICE = {"codigo_tributacao_nacional": "010701", "codigo_nbs": "115013000"}
SIMPLES = Issuer(
    "11222333000181",
    production=False,
    tax_regime=1,
    city_code="3550308",
    state="SP",
    service_defaults={**SERVICE, "aliquota_iss": "2.01", "percentual_tributos_simples": "6.00"},
)
NORMAL = replace(
    SIMPLES,
    tax_regime=3,
    city_code="4106902",
    state="PR",
    service_defaults={
        **SERVICE,
        "aliquota_iss": "5.00",
        "percentual_tributos_federais": "13.45",
        "percentual_tributos_estaduais": "0.00",
        "percentual_tributos_municipais": "5.00",
    },
)
MEI = replace(NORMAL, tax_regime=4, service_defaults=SERVICE)
ALPHANUMERIC = replace(NORMAL, tax_id="12ABC34501DE35", city_code="1302603", state="AM")

TAKER = {
    "CNPJ": "11444777000161",
    "xNome": "Cliente Ltda",
    "end": {
        "endNac": {"cMun": "4106902", "CEP": "80010000"},
        "xLgr": "Rua A",
        "nro": "1",
        "xBairro": "Centro",
    },
}
KEY = "41069022211222333000181000000000000126111234567899"


def with_defaults(issuer, **defaults):
    return replace(issuer, service_defaults={**issuer.service_defaults, **defaults})


def tree(changes=None):
    result = {"serv": {"cServ": {"xDescServ": "Suporte"}}, "valores": {"vServPrest": {"vServ": 1000}}}
    for path, value in (changes or {}).items():
        put(result, path, value)
    return result


def written(draft, layout="A"):
    """infDPS, without its namespace."""
    xml = preview(draft, 1, 1, layout).replace(b' xmlns="http://www.sped.fazenda.gov.br/nfse"', b"")
    return etree.fromstring(xml)[0]


def tags(element):
    return " ".join(child.tag for child in element)


def faults(call, *arguments, **options):
    with pytest.raises(LayoutError) as caught:
        call(*arguments, **options)
    return {"/".join(map(str, problem.path)): problem.message for problem in caught.value.problems}


def errors(read, body, issuer=NORMAL):
    with pytest.raises(InvalidInput) as caught:
        read(body, issuer)
    return {error.field: error.message for error in caught.value.errors}


def sample(name):
    return json.loads(reference_file(name).read_text(encoding="utf-8"), parse_float=Decimal)
