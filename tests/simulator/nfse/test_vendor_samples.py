"""Other gateways' example requests, mapped to a DPS by hand, break no rule of the simulator.

The provider is one of the tests' own: the CNPJ in Focus's examples has wrong check digits (E0080).
"""

import json

from tests.shared_files import reference_file

from .provider import MEI, SAO_PAULO, SIMPLES, taker, verdict


def sample(name):
    return json.loads(reference_file(name).read_bytes())


def test_the_national_example_of_focus_is_authorized_for_an_mei(provider):
    body = sample("focus/examples/nfsen.json")
    response = provider.send(
        **MEI,
        issued=body["data_emissao"].replace("-0300", "-03:00"),
        city=str(body["codigo_municipio_emissora"]),
        provider_extra=f"<IM>{body['inscricao_municipal_prestador']}</IM>",
        taker=taker(body["cnpj_tomador"]),
        service=body["codigo_tributacao_nacional_iss"],
        value=f"{body['valor_servico']:.2f}",
    )
    assert verdict(response) == "ok"


def test_the_municipal_example_of_focus_is_authorized_without_its_rate(provider):
    body = sample("focus/examples/nfse-municipal.json")
    response = provider.send(
        issued=body["data_emissao"] + "-03:00",
        city=body["prestador"]["codigo_municipio"],
        taker=taker(body["tomador"]["cnpj"]),
        service=body["servico"]["item_lista_servico"] + "01",
        value=f"{body['servico']['valor_servicos']:.2f}",
    )
    assert verdict(response) == "ok"


def test_the_acbr_example_is_authorized_for_a_simples_shop_once_it_declares_its_rate(provider):
    dps = sample("acbr/examples/synthetic-post-nfse-dps.json")["infDPS"]
    fields = SIMPLES | {
        "city": SAO_PAULO,
        "taker": taker(dps["toma"]["CPF"]),
        "service": dps["serv"]["cServ"]["cTribNac"],
        "value": dps["valores"]["vServPrest"]["vServ"],
    }
    assert verdict(provider.send(**fields | {"total_taxes": MEI["total_taxes"]})) == "E0712"
    assert verdict(provider.send(**fields)) == "ok"
