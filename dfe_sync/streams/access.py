"""Who may use a stream. Anyone can make a certificate that names a CNPJ, so the authority must accept it first."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from accounts.models import Profile
from accounts.statements import Select
from dfe_sync.models import Stream, Subscription
from issuance.authority.answers import Verdict
from issuance.engine import probes
from issuance.engine.issuers import certificate_lack
from issuance.engine.refusals import TooSoon
from issuance.layouts.drafts import Kind

# Leaves the rest of the hourly status requests to the company's readiness checks.
PROOF_PACE = (0,) * 8

_subscriptions = Select(
    lambda stream_id: (
        Subscription.objects.filter(stream=stream_id)
        .select_related("profile__company__account")
        .order_by("profile_id")
    )
)


@dataclass(frozen=True)
class Obstacle:
    message: str
    passing: bool = False  # the authority's trouble, not the company's
    until: datetime | None = None


def wants(profile: Profile, service: str) -> bool:
    return profile.active and profile.company.account.active and getattr(profile, f"sync_{service}")


def lack_of(profile: Profile) -> Obstacle | None:
    if lack := certificate_lack(profile):
        return Obstacle(lack.message)
    return None if profile.company.state else Obstacle("O cadastro da empresa não tem a UF.")


def prove(profile: Profile, *, again: bool = False) -> Obstacle | None:
    """Have the status service accept the certificate, unless an authority already has."""
    if (lack := lack_of(profile)) or (profile.proven and not again):
        return lack
    try:
        answer = probes.ask_status(profile, Kind.NFE, pace=PROOF_PACE)
    except TooSoon as refusal:
        return Obstacle("A SEFAZ ainda não aceitou o certificado digital.", True, refusal.until)
    if answer.verdict == Verdict.UP:
        return None
    passing = answer.verdict not in (Verdict.CERTIFICATE, Verdict.REJECTED)
    return Obstacle(f"A SEFAZ ainda não aceitou o certificado digital: {answer.message}", passing)


def members_of(stream: Stream) -> list[Profile]:
    """Those who get the stream's documents, in the order in which to lock them. The others are let go."""
    members = []
    for subscription in _subscriptions.rows(stream.pk):
        profile = subscription.profile
        if (
            wants(profile, stream.service)
            and profile.proven
            and profile.realm == stream.realm
            and not lack_of(profile)
        ):
            members.append(profile)
        else:
            Subscription.objects.filter(pk=subscription.pk).update(
                stream=None, due_at=timezone.now(), lease_token=None
            )
    return members
