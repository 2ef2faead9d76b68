"""A company as Focus shows it. The fields of an environment that the token does not reach are null."""

from datetime import datetime
from typing import Any

from django.utils import timezone

from accounts.credentials import focus_token
from accounts.models import Credential, Logo, Profile
from accounts.requests import MASK
from issuance.dialects.browsing.visits import SESSION_CREDENTIAL
from issuance.dialects.focus import paths
from issuance.dialects.focus.companies import fields
from issuance.dialects.focus.companies.fields import SUFFIXES
from issuance.layouts.places import STATE_CODES


def remembered(profile: Profile) -> dict[str, Any]:
    return dict(profile.vendor_settings.get("focus", {}))


def service_switches(profile: Profile) -> dict[str, bool]:
    """Focus has a switch for each of its two service routes; here either one opens both."""
    national = f"habilita_nfsen_{SUFFIXES[profile.environment]}"
    told = remembered(profile)
    municipal = profile.nfse_enabled and told.get("habilita_nfse", False)
    return {
        "habilita_nfse": municipal,
        national: profile.nfse_enabled and (told.get(national, False) or not municipal),
    }


def present_company(profiles: list[Profile], credential: Credential) -> dict[str, Any]:
    """`profiles` has production last, so that it prevails in the fields that both share."""
    main = profiles[-1]
    company, certificate = main.company, main.certificate
    body: dict[str, Any] = {
        "id": company.pk,
        "cnpj": "" if company.is_person else company.tax_id,
        "cpf": company.tax_id if company.is_person else "",
        **{name: str(getattr(company, field)) for name, field in fields.REGISTRATION.items()},
        "codigo_uf": STATE_CODES.get(company.state),
        "codigo_pais": "1058",
        "pais": "Brasil",
        "certificado_cnpj": certificate and certificate.tax_id,
        "certificado_valido_de": certificate and _local(certificate.valid_from),
        "certificado_valido_ate": certificate and _local(certificate.valid_until),
        "data_ultima_emissao": _local(
            main.documents.order_by("issued_at").values_list("issued_at", flat=True).last()
        ),
        "caminho_logo": paths.logo(credential, main) if Logo.objects.filter(profile=main).exists() else None,
        "senha_responsavel_preenchida": False,
        **dict.fromkeys(
            [*fields.SETTINGS, *fields.NEXT_NUMBERS, *fields.SERVICE_SWITCHES, *fields.in_both("token")]
        ),
        **fields.REMEMBERED,
    }
    for profile in profiles:
        body |= _of_environment(profile)
        # Only looking at a page makes no token.
        token = MASK if credential.pk == SESSION_CREDENTIAL else focus_token(profile)
        body[f"token_{SUFFIXES[profile.environment]}"] = token
    return body


def _of_environment(profile: Profile) -> dict[str, Any]:
    counters = {
        counter.kind: counter.next_number
        for counter in profile.counters.all()
        if counter.realm == profile.realm and counter.series == getattr(profile, f"{counter.kind}_series")
    }
    values = {
        **remembered(profile),
        **{name: getattr(profile, field) for name, field in fields.SWITCHES.items()},
        **{name: getattr(profile, field) or None for name, field in fields.CSC.items()},
        **{name: str(getattr(profile, field)) for name, field in fields.SERIES.items()},
        **{name: counters.get(kind, 1) for name, kind in fields.NEXT_NUMBERS.items()},
        **service_switches(profile),
    }
    return {
        name: value
        for name, value in values.items()
        if fields.environment_of(name) in (None, profile.environment)
    }


def _local(moment: datetime | None) -> str | None:
    return timezone.localtime(moment).isoformat() if moment else None
