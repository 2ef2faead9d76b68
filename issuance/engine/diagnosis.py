"""A live check of whether a company gets through to the authority, and if not, whose fault that is."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from accounts.models import Profile
from issuance.authority.answers import Answer, Verdict
from issuance.engine import budgets, links, numbers, probes
from issuance.engine.issuers import SEFIN
from issuance.engine.refusals import TooSoon
from issuance.layouts.drafts import Kind

# How the transport words a failed handshake: an untrusted server, no common cipher, or OpenSSL's own reason.
TLS_TROUBLE = re.compile(r"não é confiável|TLS|\([A-Z0-9]+(_[A-Z0-9]+)+\)")


class Finding(StrEnum):
    REACHED = "reached"
    CERTIFICATE = "certificate"  # the company's
    TLS = "tls"  # this installation and the authority cannot agree on a secure connection
    NETWORK = "network"  # no connection at all
    OUTAGE = "outage"
    REFUSED = "refused"  # the authority answered, with some other objection
    TOO_SOON = "too_soon"


FINDINGS = {
    Verdict.CERTIFICATE: Finding.CERTIFICATE,
    Verdict.UNAVAILABLE: Finding.OUTAGE,
    Verdict.UNKNOWN: Finding.OUTAGE,
    Verdict.BLOCKED: Finding.TOO_SOON,
    **dict.fromkeys(links.PROOFS, Finding.REACHED),
}


@dataclass(frozen=True)
class Diagnosis:
    finding: Finding
    code: str = ""
    message: str = ""
    retry_at: datetime | None = None


def diagnose(profile: Profile, kind: str) -> Diagnosis:
    """Issues nothing. The company must have a city. Call outside a transaction."""
    try:
        answer = _ask_sefin(profile) if kind == Kind.NFSE else probes.ask_status(profile, kind)
    except TooSoon as refusal:
        return Diagnosis(Finding.TOO_SOON, retry_at=refusal.until)
    if answer.verdict == Verdict.UNSENT:
        finding = Finding.TLS if TLS_TROUBLE.search(answer.message) else Finding.NETWORK
    else:
        finding = FINDINGS.get(answer.verdict, Finding.REFUSED)
    return Diagnosis(finding, answer.code, answer.message)


def _ask_sefin(profile: Profile) -> Answer:
    """It has no status service, so ask for a DPS that nobody issues: "not found" is the healthy answer."""
    if until := budgets.debit(f"status:{profile.realm}:{SEFIN}:{profile.pk}", budgets.CALLER_STATUS):
        raise TooSoon(until)
    company = profile.company
    taxpayer = f"{1 if company.is_person else 2}{company.tax_id:0>14}"
    dps_id = f"DPS{company.city_code}{taxpayer}{profile.nfse_series:05}{numbers.LAST_NUMBER[Kind.NFSE]}"
    answer = links.ask(
        profile, profile.realm, Kind.NFSE, SEFIN, lambda sefin: sefin.query(dps_id), probes.STATUS_TIMEOUT
    )
    links.note_proof(profile, profile.realm, answer)
    return answer
