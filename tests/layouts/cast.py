"""An issuer, a signer, and ways to look at what they seal."""

from datetime import UTC, datetime
from functools import cache

import pytest
from lxml import etree

from issuance.layouts import nfe
from issuance.layouts.drafts import Issuer, Kind, Route, TechnicalContact
from issuance.layouts.problems import LayoutError
from tests.authority import pki
from tests.bodies import acbr_note

CNPJ = "11222333000181"
OTHER_CNPJ = "11444777000161"
KEY = "35270112ABC34501DE35550010000001231482716353"
CONTACT = TechnicalContact(OTHER_CNPJ, "Suporte", "suporte@example.com", "1133334444", "1", "SEGREDO")
SHOP = Issuer(
    CNPJ,
    production=False,
    legal_name="Papelaria São João Ltda",
    state_registration="110042490114",
    tax_regime=1,
    street="Rua de Teste",
    street_number="100",
    district="Centro",
    city_code="3550308",
    city="São Paulo",
    state="SP",
    postal_code="01001000",
)
REASON = "Sem comunicação com a SEFAZ"


def contingency(emission_type):
    return Route(emission_type, datetime.now(UTC), REASON)


@cache
def signer():
    return pki.company("shop")


def content(kind="nfe", items=1, **ide):
    """A good infNFe that leaves its number to Carimbo."""
    tree = acbr_note(CNPJ, None, kind=kind, items=items, series=None)["infNFe"]
    tree["ide"] |= ide
    return tree


def sealed(tree, kind=Kind.NFE, issuer=SHOP, route=None, number=1):
    return nfe.prepare(tree, kind, issuer).seal(signer(), 1, number, route or Route())


def plain(xml):
    """The root element, without its namespace."""
    return etree.fromstring(xml.replace(b' xmlns="http://www.portalfiscal.inf.br/nfe"', b""))


def faults(call, *arguments, **options):
    with pytest.raises(LayoutError) as caught:
        call(*arguments, **options)
    return {"/".join(map(str, problem.path)): problem.code for problem in caught.value.problems}
