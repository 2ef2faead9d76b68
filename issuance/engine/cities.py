"""What the national NFS-e system says of each city. An answer that cannot be had never stops an invoice."""

from collections.abc import Callable

from django.core.cache.backends.locmem import LocMemCache
from django.db import connection

from accounts.models import Company, Profile
from issuance.authority.sefin import Agreement, Sefin
from issuance.engine import links
from issuance.engine.refusals import Lack, NotReady

KNOWN_SECONDS = 6 * 3600
UNKNOWN_SECONDS = 10 * 60
TIMEOUT_SECONDS = 2.0  # a caller is waiting, and the answer is only advice
# The rejection for a city that has an agreement but does not use the national issuer.
OWN_SYSTEM = "E0039"

_answers = LocMemCache("agreements", {"OPTIONS": {"MAX_ENTRIES": 20_000}})


def agreement_lookup(profile: Profile) -> Callable[[str], bool]:
    """Whether a city's agreement is active. Nearly all are, so unknown counts as active."""

    def is_active(city_code: str) -> bool:
        agreement = agreement_of(profile, city_code)
        return agreement is None or agreement.active

    return is_active


def own_system_lack(profile: Profile) -> Lack | None:
    """MEI and Simples Nacional companies use the national issuer wherever they are."""
    company = profile.company
    if company.tax_regime != Company.TaxRegime.NORMAL or not company.city_code:
        return None
    agreement = agreement_of(profile, company.city_code)
    if agreement is None or agreement.national_issuer:
        return None
    return Lack("own_system", own_system_message(company))


def ensure_national_issuer(profile: Profile) -> None:
    if lack := own_system_lack(profile):
        raise NotReady([lack])


def own_system_message(company: Company) -> str:
    return (
        f"O município de {company.city or company.city_code} ({company.state}) usa um sistema próprio de NFS-e, "
        "e não o emissor nacional. Esta empresa deve emitir pelo sistema da prefeitura."
    )


def forget() -> None:
    _answers.clear()


def agreement_of(profile: Profile, city_code: str) -> Agreement | None:
    """Inside a transaction, only what is known already."""
    city = f"{profile.realm}:{city_code}"
    # A failure may be due to the certificate, so it says nothing to other companies.
    failure = f"{city}:{profile.certificate_id}"
    agreement: Agreement | None = _answers.get(city)
    if agreement or failure in _answers or connection.in_atomic_block:
        return agreement
    try:
        agreement = Sefin(*links.link(profile, profile.realm, TIMEOUT_SECONDS)).agreement(city_code)
    except links.Unreachable:
        return None
    if agreement:
        _answers.set(city, agreement, KNOWN_SECONDS)
    else:
        _answers.set(failure, True, UNKNOWN_SECONDS)
    return agreement
