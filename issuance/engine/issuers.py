"""A company as the layouts and the authority client need it."""

from dataclasses import fields
from datetime import datetime
from functools import lru_cache
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from accounts.models import Certificate, Company, Profile
from issuance.authority.endpoints import home_authorizer
from issuance.authority.signing import Signer
from issuance.engine.refusals import Lack, NotReady
from issuance.layouts.drafts import Issuer, Kind, TechnicalContact
from issuance.models.base import MODELS

SEFIN = "SEFIN"
NATIONAL = "AN"
REGISTRATION = [field.name for field in fields(Issuer) if hasattr(Company, field.name)]


def home_of(profile: Profile, kind: str) -> str:
    return SEFIN if kind == Kind.NFSE else home_authorizer(profile.company.state, MODELS[kind])


def issuer_of(profile: Profile) -> Issuer:
    company = profile.company
    return Issuer(
        **{name: getattr(company, name) for name in REGISTRATION},
        production=profile.production,
        technical_contact=technical_contact(profile),
        fold_accents=company.state in settings.ASCII_STATES,
        qr_version=profile.qr_version,
        csc_id=profile.csc_id,
        csc=profile.csc,
        qr_url=profile.qr_url,
        key_url=profile.key_url,
        service_defaults=profile.service_defaults,
    )


def technical_contact(profile: Profile) -> TechnicalContact | None:
    if profile.technical_contact:
        return TechnicalContact(**profile.technical_contact)
    if not settings.TECHNICAL_CONTACT["cnpj"]:
        return None
    csrt_id, csrt = settings.CSRT[profile.environment].get(profile.company.state, ":").split(":", 1)
    return TechnicalContact(**settings.TECHNICAL_CONTACT, csrt_id=csrt_id, csrt=csrt)


@lru_cache(maxsize=2000)
def _opened(certificate_id: UUID) -> tuple[Signer, datetime]:
    certificate = Certificate.objects.get(pk=certificate_id)
    return Signer.from_pem(certificate.pem), certificate.valid_until


def certificate_lack(profile: Profile) -> Lack | None:
    if profile.certificate_id is None:
        return Lack("certificate", "A empresa não tem certificado digital A1.")
    if _opened(profile.certificate_id)[1] < timezone.now():
        return Lack("certificate_expired", "O certificado do emitente está vencido.")
    return None


def signer_of(profile: Profile) -> Signer:
    if lack := certificate_lack(profile):
        raise NotReady([lack])
    assert profile.certificate_id
    return _opened(profile.certificate_id)[0]
