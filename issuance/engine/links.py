"""Reaching an authority with a company's certificate."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import transaction

from accounts import holds
from accounts.alarms import resolve_alarms
from accounts.database import release_connection
from accounts.models import Profile, Realm
from issuance.authority.answers import Answer, Verdict
from issuance.authority.endpoints import Target
from issuance.authority.sefaz import Sefaz
from issuance.authority.sefin import Sefin
from issuance.authority.transport import Connection, Trust
from issuance.engine import health, numbers
from issuance.engine.issuers import signer_of
from issuance.engine.refusals import NotReady
from issuance.layouts.drafts import Kind
from issuance.models.base import MODELS

# Answers that an authority gives only after accepting the client certificate.
PROOFS = frozenset(
    {
        Verdict.AUTHORIZED,
        Verdict.CANCELLED,
        Verdict.NOT_FOUND,
        Verdict.REGISTERED,
        Verdict.UP,
        Verdict.DOCUMENTS,
        Verdict.NO_DOCUMENTS,
    }
)


class Unreachable(Exception):
    def __init__(self, verdict: Verdict, message: str) -> None:
        super().__init__(message)
        self.answer = Answer(verdict, message=message)


def link(profile: Profile, realm: str, timeout: float | None = None) -> tuple[Connection, Target]:
    """Raises Unreachable. Hands the database connection back, since the caller is about to wait."""
    if health.is_held(realm):
        raise Unreachable(Verdict.UNSENT, holds.REFUSAL)
    if realm == Realm.SIMULATOR:
        if not settings.SIMULATOR_URL:
            raise Unreachable(Verdict.UNSENT, "Esta instalação não tem um simulador.")
        trust, target = Trust(False, (settings.SIMULATOR_ROOT,)), Target(False, settings.SIMULATOR_URL)
    elif settings.SIMULATOR_ONLY:
        raise Unreachable(Verdict.UNSENT, "Esta instalação só se comunica com o simulador.")
    else:
        trust, target = Trust(True, tuple(settings.EXTRA_ROOTS)), Target(realm == Realm.PRODUCTION)
    try:
        signer = signer_of(profile)
    except NotReady as error:
        raise Unreachable(Verdict.CERTIFICATE, str(error)) from None
    release_connection()
    return Connection(signer, trust, timeout or settings.AUTHORITY_TIMEOUT), target


def ask(
    profile: Profile,
    realm: str,
    kind: str,
    authorizer: str,
    request: Callable[[Any], Answer],
    timeout: float | None = None,
) -> Answer:
    """Call `request` with the Sefaz or Sefin client for that authorizer."""
    try:
        connection, target = link(profile, realm, timeout)
    except Unreachable as error:
        return error.answer
    if kind == Kind.NFSE:
        return request(Sefin(connection, target))
    return request(Sefaz(connection, target, authorizer, MODELS[kind]))


def note_proof(profile: Profile, realm: str, answer: Answer) -> None:
    if answer.verdict in PROOFS and realm == profile.realm and not profile.proven:
        with transaction.atomic():
            profile.proof = f"{realm}:{profile.certificate_id}"
            Profile.objects.filter(pk=profile.pk, certificate=profile.certificate_id).update(
                proof=profile.proof
            )
            numbers.own_counters(profile)
            resolve_alarms(profile.pk, "certificate")
