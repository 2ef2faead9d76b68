"""Every kind of DPS, signed and sent over mutual TLS to the simulator, which shares no code with the writer."""

from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from itertools import count

import pytest
from cryptography.hazmat.primitives.serialization import pkcs12

from issuance.authority.answers import Verdict
from issuance.authority.endpoints import Target
from issuance.authority.sefin import Sefin
from issuance.authority.signing import Signer
from issuance.authority.transport import Connection, Trust
from issuance.dialects.acbr.service_reader import read_dps
from issuance.dialects.focus.service_reader import read_municipal, read_national
from issuance.dialects.native.service_reader import read_service
from issuance.layouts import nfse
from issuance.layouts.drafts import Route
from issuance.layouts.nfse.paths import get
from tests import service_bodies as bodies
from tests.cast import new_cnpj, shared_key
from tests.nfse.cast import ALPHANUMERIC, MEI, NORMAL, SIMPLES, sample, with_defaults

SERIES = 4321  # apart from other tests, which may use the same fixed CNPJs
NUMBERS = count(1)
OWN_CNPJ = new_cnpj()
ISSUERS = {
    "mei": replace(MEI, tax_id=OWN_CNPJ),
    "simples": replace(SIMPLES, tax_id=OWN_CNPJ),
    "sublimit": replace(NORMAL, tax_id=OWN_CNPJ, tax_regime=2),
    "normal": replace(NORMAL, tax_id=OWN_CNPJ),
    "special": with_defaults(replace(NORMAL, tax_id=OWN_CNPJ), regime_especial="6"),
    "alphanumeric": replace(ALPHANUMERIC, tax_id=new_cnpj(root=f"AB{OWN_CNPJ[:6]}", branch="01DE")),
}


class Provider:
    def __init__(self, simulator, issuer, layout):
        pfx, password = simulator.ca.issue(issuer.tax_id, "PRESTADORA DE TESTE LTDA", key=shared_key())
        key, leaf, chain = pkcs12.load_key_and_certificates(pfx, password.encode())
        self.issuer, self.layout, self.signer = issuer, layout, Signer(key, [leaf, *chain])
        connection = Connection(self.signer, Trust(False, (str(simulator.root_path),)), 10)
        self.sefin = Sefin(connection, Target(False, simulator.tls_url))

    def seal(self, body, read=read_service):
        draft = read(body, self.issuer, agreement_active=lambda city: self.sefin.agreement(city).active)
        return draft.seal(self.signer, SERIES, next(NUMBERS), Route(layout=self.layout))

    def issue(self, body, read=read_service):
        sealed = self.seal(body, read)
        answer = self.sefin.authorize(sealed.xml)
        assert (answer.verdict, answer.digest) == (Verdict.AUTHORIZED, sealed.digest), answer
        return answer


@pytest.fixture(params="AB")
def provider(request, authority):
    authority.post("/settings", nfse_layout=request.param)
    return lambda issuer: Provider(authority.simulator, issuer, request.param)


@pytest.mark.parametrize(
    ("regime", "variants"),
    [
        ("mei", ["export", "ibs_cbs"]),
        ("simples", ["withheld", "export", "ibs_cbs"]),
        ("sublimit", ["withheld"]),
        ("normal", list(bodies.VARIANTS)),
        ("special", ["federal"]),
        ("alphanumeric", ["withheld", "ibs_cbs"]),
    ],
)
def test_every_variant_is_authorized(provider, regime, variants):
    company = provider(ISSUERS[regime])
    for changes in ({}, {"tomador": None}, *(bodies.VARIANTS[name] for name in variants)):
        invoice = nfse.read(company.issue(bodies.native(**changes)).receipt)
        assert get(invoice, "DPS/infDPS/valores/vServPrest/vServ") == "1000.00"


def test_the_authority_takes_the_withholdings_off_the_price(provider):
    invoice = nfse.read(
        provider(ISSUERS["normal"]).issue(bodies.native(**bodies.VARIANTS["federal"])).receipt
    )
    assert Decimal(invoice["valores"]["vLiq"]) == 1000 - 15 - 110 - Decimal("46.50")


def test_the_rate_is_sent_for_a_city_without_an_active_agreement(provider, authority):
    authority.post("/settings", nfse_inactive=["3304557"])
    cleaning = {"codigo_tributacao_nacional": "071002", "codigo_municipio_prestacao": "3304557"}
    body = bodies.native(servico={**bodies.SERVICE, **cleaning, "aliquota_iss": 3})
    assert nfse.read(provider(ISSUERS["normal"]).issue(body).receipt)["valores"]["vISSQN"] == "30.00"


@pytest.mark.parametrize("regime", ["simples", "alphanumeric"])
def test_an_invoice_is_replaced_and_its_replacement_cancelled(provider, regime):
    company = provider(ISSUERS[regime])
    old = company.issue(bodies.native()).key
    new = company.issue(bodies.native(substituicao={"chave": old, "motivo": "Descrição incompleta"})).key
    assert company.sefin.voiding_events(old).events[0].type == "105102"
    request = nfse.seal_cancellation(
        company.signer,
        company.issuer,
        key=new,
        reason_code=2,
        justification="Serviço não foi prestado",
        at=datetime.now(UTC),
    )
    assert company.sefin.send_event(request.xml).verdict is Verdict.REGISTERED


def test_the_wrong_layout_is_refused_and_the_reopened_dps_is_accepted_under_the_same_id(provider):
    company = provider(ISSUERS["normal"])
    right, company.layout = company.layout, "AB".replace(company.layout, "")
    first = company.seal(bodies.native(**bodies.VARIANTS["recipient"]))
    assert company.sefin.authorize(first.xml).code == "E1235"
    draft = nfse.reopen(first.xml, first.source, company.issuer)
    second = draft.seal(company.signer, draft.series, draft.number, Route(layout=right))
    assert (second.key, company.sefin.authorize(second.xml).verdict) == (first.key, Verdict.AUTHORIZED)


@pytest.mark.parametrize(
    ("read", "make"),
    [
        (read_national, bodies.focus_national),
        (read_municipal, bodies.focus_municipal),
        (read_dps, bodies.acbr),
    ],
)
def test_the_other_dialects_are_authorized(provider, read, make):
    assert provider(ISSUERS["simples"]).issue(make(OWN_CNPJ), read).key[9:23] == OWN_CNPJ


# Focus's samples name a provider whose CNPJ has wrong check digits (E0080), so that one value is replaced.
def test_focus_national_sample_is_authorized(provider):
    body = sample("focus/examples/nfsen.json") | {"cnpj_prestador": OWN_CNPJ}
    issuer = replace(ISSUERS["mei"], service_defaults={})
    assert provider(issuer).issue(body, read_national).key.startswith("4106902")


@pytest.mark.parametrize("regime", ["mei", "simples", "normal"])
def test_focus_municipal_sample_is_authorized(provider, regime):
    body = sample("focus/examples/nfse-municipal.json")
    body["prestador"]["cnpj"] = OWN_CNPJ
    issuer = replace(ISSUERS[regime], city_code="3516200", state="SP")
    assert provider(issuer).issue(body, read_municipal).key.startswith("3516200")


def test_acbr_sample_is_authorized_unchanged(provider):
    body = sample("acbr/examples/synthetic-post-nfse-dps.json")
    assert provider(SIMPLES).issue(body, read_dps).key.startswith("3550308")
