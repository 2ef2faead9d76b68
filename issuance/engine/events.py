"""Making cancellations, correction letters and manifestations, once each however often they are asked for.

The functions that make an event commit it; `dispatch.send_event` then sends it and waits.
They raise WrongState, NotReady, or LayoutError for a bad text.
"""

from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Profile
from issuance.engine import health, history, states
from issuance.engine.issuers import NATIONAL, home_of, issuer_of, signer_of
from issuance.engine.refusals import WrongState
from issuance.layouts import nfse
from issuance.layouts.drafts import Kind, Sealed
from issuance.layouts.nfe.events import seal_event
from issuance.models import Attempt, Document, Event, Outcome, Status
from issuance.models.events import (
    CANCELLATION,
    CANCELLATION_BY_SUBSTITUTION,
    CANCELLATIONS,
    CORRECTION_LETTER,
    NFSE_CANCELLATION,
)

MOST_LETTERS = 20
SURPLUS_JUSTIFICATION = "Nota enviada sem resposta da autorizadora e substituida por outra emissao"
NOT_AUTHORIZED = "Nota fiscal não autorizada"


@transaction.atomic
def cancel(document: Document, justification: str, reason_code: str = "1") -> Event:
    """A repeat answers the cancellation that exists. `reason_code` is an NFS-e's cMotivo."""
    attempt = _locked_attempt(document)
    if existing := _live(attempt).filter(type__in=CANCELLATIONS).order_by("-state").first():
        return existing
    if document.status != Status.AUTHORIZED:
        raise WrongState(NOT_AUTHORIZED)
    health.ensure_not_held(attempt.profile)
    return _cancellation(attempt, justification, reason_code)


@transaction.atomic
def correct(document: Document, text: str) -> Event:
    """A repeat of the newest letter's text answers that letter."""
    attempt = _locked_attempt(document)
    if document.kind != Kind.NFE:
        raise WrongState("Só a NF-e admite carta de correção.")
    if document.status != Status.AUTHORIZED:
        raise WrongState(NOT_AUTHORIZED)
    newest = _live(attempt).filter(type=CORRECTION_LETTER).order_by("sequence").last()
    if newest and newest.text == text:
        return newest
    if newest and newest.state == Outcome.PENDING:
        raise WrongState("A carta de correção anterior ainda está em processamento.")
    sequence = newest.sequence + 1 if newest else 1
    if sequence > MOST_LETTERS:
        raise WrongState(f"Uma NF-e admite no máximo {MOST_LETTERS} cartas de correção.")
    health.ensure_not_held(attempt.profile)
    sealed = _seal(attempt.profile, attempt.key, CORRECTION_LETTER, sequence, {"xCorrecao": text})
    # The SVC takes no letters: they go home, which gets its notes unaided.
    home = home_of(attempt.profile, attempt.kind)
    return _request(attempt, CORRECTION_LETTER, sequence, sealed, text=text, authorizer=home)


def manifest(
    profile: Profile, key: str, event_type: str, justification: str = "", sequence: int = 1
) -> Event:
    """The recipient's word on another company's note. A repeat answers the event that exists."""
    identity = {
        "profile": profile,
        "realm": profile.realm,
        "key": key,
        "type": event_type,
        "sequence": sequence,
    }
    live = Event.objects.filter(**identity).exclude(state=Outcome.REJECTED)
    if existing := live.first():
        return existing
    health.ensure_not_held(profile)
    sealed = _seal(profile, key, event_type, sequence, {"xJust": justification} if justification else {})
    try:
        with transaction.atomic():
            return Event.objects.create(
                **identity, **_to_send(sealed), kind=Kind.NFE, authorizer=NATIONAL, text=justification
            )
    except IntegrityError:
        return live.get()


def cancel_surplus(attempt: Attempt, *, by_substitution: bool = True) -> None:
    """Cancel a note that the authority holds beside the valid one. The document is locked."""
    valid = attempt.document.attempt
    if _live(attempt).filter(type__in=CANCELLATIONS).exists():
        return
    if by_substitution and valid.offline and valid.state == Attempt.State.AUTHORIZED:
        detail = {"nProt": attempt.protocol, "xJust": SURPLUS_JUSTIFICATION, "chNFeRef": valid.key}
        sealed = _seal(attempt.profile, attempt.key, CANCELLATION_BY_SUBSTITUTION, 1, detail)
        _request(attempt, CANCELLATION_BY_SUBSTITUTION, 1, sealed, text=SURPLUS_JUSTIFICATION)
    else:
        _cancellation(attempt, SURPLUS_JUSTIFICATION, "1")


def _locked_attempt(document: Document) -> Attempt:
    attempt = document.attempt
    attempt.document = document
    states.lock(attempt)
    if document.attempt_id != attempt.pk:
        raise WrongState(NOT_AUTHORIZED)
    attempt.refresh_from_db(fields=["key", "protocol"])
    return attempt


def _live(attempt: Attempt) -> QuerySet[Event]:
    return attempt.events.exclude(state=Outcome.REJECTED)


def _cancellation(attempt: Attempt, justification: str, reason_code: str) -> Event:
    profile = attempt.profile
    if attempt.kind != Kind.NFSE:
        sealed = _seal(
            profile, attempt.key, CANCELLATION, 1, {"nProt": attempt.protocol, "xJust": justification}
        )
        return _request(attempt, CANCELLATION, 1, sealed, text=justification)
    sealed = nfse.seal_cancellation(
        signer_of(profile),
        issuer_of(profile),
        key=attempt.key,
        reason_code=reason_code,
        justification=justification,
        at=timezone.now(),
    )
    return _request(attempt, NFSE_CANCELLATION, 1, sealed, text=justification, reason_code=reason_code)


def _seal(profile: Profile, key: str, event_type: str, sequence: int, detail: dict[str, str]) -> Sealed:
    return seal_event(
        signer_of(profile),
        issuer_of(profile),
        key=key,
        event_type=event_type,
        sequence=sequence,
        detail=detail,
        at=timezone.now(),
    )


def _to_send(sealed: Sealed) -> dict[str, Any]:
    return {"signed_xml": sealed.xml, "digest": sealed.digest, "due_at": timezone.now()}


def _request(attempt: Attempt, event_type: str, sequence: int, sealed: Sealed, **fields: Any) -> Event:
    event = states.new_event(attempt, event_type, sequence, **_to_send(sealed), **fields)
    history.record(
        attempt.document, "event_requested", event=event.pk.hex, type=event_type, sequence=sequence
    )
    return event
