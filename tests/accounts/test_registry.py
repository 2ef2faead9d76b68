import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import IntegrityError

from accounts.companies.registry import CompanyExists, change_registration, profiles_of, register_company
from accounts.models import Account, Profile


@pytest.fixture
def account(database):
    return Account.objects.create(name="Conta")


def test_values_are_taken_as_people_type_them(account):
    typed = {"legal_name": " Loja  Um ", "postal_code": "01001-000", "phone": "(11) 3000-0000", "state": "sp"}

    company = register_company(account, "homologation", "12.abc.345/01de-35", **typed).company

    assert (company.tax_id, company.legal_name) == ("12ABC34501DE35", "Loja Um")
    assert (company.postal_code, company.phone, company.state) == ("01001000", "1130000000", "SP")


def test_every_bad_value_is_named(account):
    with pytest.raises(ValidationError) as caught:
        register_company(account, "homologation", "11222333000180", legal_name="", postal_code="123")

    assert set(caught.value.message_dict) == {"tax_id", "legal_name", "postal_code"}


def test_a_company_enters_production_only_through_a_production_credential(account):
    register_company(account, "homologation", "11222333000181", legal_name="Loja")
    assert not profiles_of(account, "production").exists()
    with pytest.raises(CompanyExists):
        register_company(account, "homologation", "11222333000181", legal_name="Loja")

    assert register_company(account, "production", "11222333000181", legal_name="Loja").active


def test_a_test_credential_cannot_change_a_registration_that_production_uses(account):
    company = register_company(account, "production", "11222333000181", legal_name="Loja").company

    register_company(account, "homologation", "11222333000181", legal_name="Outro nome")
    with pytest.raises(PermissionDenied):
        change_registration(company, "homologation", legal_name="Outro nome")

    company.refresh_from_db()
    assert company.legal_name == "Loja"


def test_production_cannot_be_pointed_at_the_simulator(account):
    profile = register_company(account, "production", "11222333000181", legal_name="Loja")

    with pytest.raises(IntegrityError):
        Profile.objects.filter(pk=profile.pk).update(simulated=True)
