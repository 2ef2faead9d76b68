"""Everything that a company has yet to set up, for the person who is setting it up."""

from collections.abc import Iterator

from accounts.models import Profile
from issuance.engine import cities, readiness
from issuance.engine.issuers import issuer_of
from issuance.engine.refusals import Lack
from issuance.layouts.drafts import Issuer, Kind
from issuance.layouts.nfse.defaults import BY_KEY, missing_defaults

# Rejections 972 and 975.
STATES_WANTING_CONTACT = ("AM", "MS", "PE", "PR", "SC", "TO")
STATES_WANTING_CSRT = ("PR",)
ADDRESS = {"street": "logradouro", "street_number": "número", "district": "bairro", "postal_code": "CEP"}


def obstacles(profile: Profile, kind: str) -> list[Lack]:
    """What stops every request. It may ask the authority, so call it outside a transaction."""
    own_system = cities.own_system_lack(profile) if kind == Kind.NFSE else None
    return readiness.lacks(profile, kind) + ([own_system] if own_system else [])


def omissions(profile: Profile, kind: str) -> list[Lack]:
    """What each request must bring itself, for as long as the company's record lacks it."""
    issuer = issuer_of(profile)
    if kind != Kind.NFSE:
        return list(_for_goods(issuer, kind))
    return [Lack(key, f"Falta o padrão de serviço: {BY_KEY[key].label}.") for key in missing_defaults(issuer)]


def _for_goods(issuer: Issuer, kind: str) -> Iterator[Lack]:
    if missing := [label for name, label in ADDRESS.items() if not getattr(issuer, name)]:
        yield Lack("address", f"Falta no endereço da empresa: {', '.join(missing)}.")
    if not issuer.state_registration:
        yield Lack("state_registration", "A empresa não tem inscrição estadual.")
    contact = issuer.technical_contact
    if issuer.state in STATES_WANTING_CONTACT and not contact:
        yield Lack("technical_contact", f"A SEFAZ-{issuer.state} exige o responsável técnico (infRespTec).")
    if issuer.state in STATES_WANTING_CSRT and kind == Kind.NFE and not (contact and contact.csrt):
        yield Lack("csrt", f"A SEFAZ-{issuer.state} exige o CSRT do responsável técnico na NF-e.")
