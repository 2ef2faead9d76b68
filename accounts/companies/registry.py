"""Creating and changing companies. Bad values raise Django's ValidationError, keyed by model field."""

import re
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import IntegrityError, models, transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts.models import Account, Company, Environment, Profile
from accounts.validators import compact_tax_id

PUNCTUATED = {"state_registration", "cnae", "city_code", "postal_code", "phone"}


class CompanyExists(Exception):
    pass


def profiles_of(account: Account, environment: str) -> QuerySet[Profile]:
    """The companies that a credential of this account and environment may use."""
    return Profile.objects.filter(
        company__account=account, environment=environment, active=True
    ).select_related("company")


@transaction.atomic
def register_company(account: Account, environment: str, tax_id: str, **registration: Any) -> Profile:
    """Add a company to one environment, or bring back one that is inactive there."""
    tax_id = compact_tax_id(tax_id)
    company = Company.objects.select_for_update().filter(account=account, tax_id=tax_id).first()
    if company is None:
        company = Company(account=account, tax_id=tax_id)
        _assign(company, registration)
        try:
            with transaction.atomic():
                company.save()
        except IntegrityError:
            raise CompanyExists(tax_id) from None
        for each in Environment:
            simulated = each == Environment.HOMOLOGATION and settings.SIMULATOR_ONLY
            Profile.objects.create(company=company, environment=each, active=False, simulated=simulated)
    elif company.profiles.filter(environment=environment, active=True).exists():
        raise CompanyExists(tax_id)
    elif may_change_registration(company, environment):
        change_registration(company, environment, **registration)
    profile = company.profiles.get(environment=environment)
    change_settings(profile, active=True)
    return profile


def may_change_registration(company: Company, environment: str) -> bool:
    """Both environments share the registration, so once production uses it a test credential may not."""
    in_production = company.profiles.filter(environment=Environment.PRODUCTION, active=True)
    return environment == Environment.PRODUCTION or not in_production.exists()


def change_registration(company: Company, environment: str, **changes: Any) -> None:
    """`environment` is that of whoever asks."""
    if compact_tax_id(changes.pop("tax_id", company.tax_id)) != company.tax_id:
        raise ValidationError({"tax_id": _("A company's CNPJ or CPF cannot change. Add another company.")})
    if changed := _assign(company, changes):
        if not may_change_registration(company, environment):
            raise PermissionDenied(
                _("This company is in production: only a production credential can change its record.")
            )
        company.save(update_fields=[*changed, "updated_at"])


def change_settings(profile: Profile, **changes: Any) -> None:
    if changed := _assign(profile, changes):
        for kind in ("nfe", "nfce"):
            if getattr(profile, f"{kind}_contingency_series") == getattr(profile, f"{kind}_series"):
                message = _("The contingency series must differ from the normal one.")
                raise ValidationError({f"{kind}_contingency_series": message})
        profile.save(update_fields=[*changed, "updated_at"])


def _assign(row: models.Model, values: dict[str, Any]) -> list[str]:
    """Set and validate values as people type them. Answers the names of those that changed."""
    before = {name: getattr(row, name) for name in values}
    for name, value in values.items():
        if isinstance(value, str):
            value = " ".join(value.split())
            if not value.isprintable():
                raise ValidationError({name: _("This text has characters that cannot be printed.")})
            if name in PUNCTUATED or name == "state":
                value = re.sub(r"[ ()./-]", "", value).upper()
        setattr(row, name, value)
    row.clean_fields(exclude={"account", "company", "certificate"})
    return [name for name in values if getattr(row, name) != before[name]]
