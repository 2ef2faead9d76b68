"""Companies that are ready to issue against the simulator."""

import random
from dataclasses import dataclass
from functools import cache

from cryptography.hazmat.primitives.asymmetric import rsa
from stdnum.br import cnpj

from accounts.companies.certificates import install_certificate, read_certificate
from accounts.companies.registry import change_settings, register_company
from accounts.credentials import create_credential, focus_token
from accounts.models import Account, Environment, Profile
from fiscal_project.demo.companies import SERVICE_DEFAULTS, TECHNICAL_CONTACT
from fiscal_project.simulator.pki import CertificateAuthority
from issuance.layouts import places

CITIES = {
    "SP": "3550308",
    "PR": "4106902",
    "AM": "1302603",
    "RJ": "3304557",
    "MT": "5103403",
    "MG": "3106200",
}


def new_cnpj(root=None, branch="0001"):
    """Each test has its own, since the simulator remembers every note of the run."""
    start = (root or f"{random.SystemRandom().randrange(10**7, 10**8)}") + branch
    return start + cnpj.calc_check_digits(start)


@cache
def shared_key():
    return rsa.generate_private_key(65537, 2048)


@dataclass
class Member:
    profile: Profile

    @property
    def account(self):
        return self.profile.company.account

    @property
    def tax_id(self):
        return self.profile.company.tax_id

    @property
    def id(self):
        return self.profile.company.public_id

    @property
    def place(self):
        """What the builders of request bodies need to suit this company."""
        return {"state": self.profile.company.state, "regime": self.profile.company.tax_regime}

    @property
    def focus_token(self):
        return focus_token(self.profile)

    def credential(self, kind, environment=None):
        """A new credential of the account, and its secret."""
        return create_credential(self.account, kind, environment or self.profile.environment)

    def set(self, **settings):
        self.profile.refresh_from_db()
        change_settings(self.profile, **settings)


class Cast:
    def __init__(self, simulator_folder):
        self.pki = CertificateAuthority(simulator_folder)

    def pfx(self, tax_id, **options):
        """(file, password)"""
        return self.pki.issue(tax_id, "EMPRESA DE TESTE LTDA", key=shared_key(), **options)

    def company(
        self,
        account=None,
        *,
        state="SP",
        tax_regime=1,
        tax_id=None,
        environment=Environment.HOMOLOGATION,
        **settings,
    ):
        """In production its notes stay pending: tests can reach no real authority."""
        tax_id = tax_id or new_cnpj()
        profile = register_company(
            account or Account.objects.create(name="Conta de teste"),
            environment,
            tax_id,
            legal_name="Empresa de Teste Ltda",
            state_registration="110042490114",
            municipal_registration="12345",
            tax_regime=tax_regime,
            street="Rua de Teste",
            street_number="100",
            district="Centro",
            city_code=CITIES[state],
            city=places.municipality(CITIES[state]).name,
            state=state,
            postal_code="01001000",
            email="fiscal@example.com",
        )
        defaults = {"technical_contact": TECHNICAL_CONTACT, "service_defaults": SERVICE_DEFAULTS[tax_regime]}
        change_settings(profile, **{**defaults, **settings})
        install_certificate(profile, read_certificate(*self.pfx(tax_id)))
        return Member(profile)
