"""Inutilização: at a caller's request, or of a number that Carimbo abandoned."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.alarms import raise_alarm
from accounts.models import Profile
from accounts.work.jobs import Job
from issuance.authority.answers import Verdict
from issuance.engine import exchanges, health, history, numbers, states
from issuance.engine.exchanges import SEND, Trail
from issuance.engine.issuers import home_of, issuer_of, signer_of
from issuance.engine.refusals import NumberUnavailable
from issuance.layouts.drafts import Kind
from issuance.layouts.nfe.events import seal_voiding
from issuance.models import Attempt, Counter, Number, Outcome, Voiding

State = Number.State
MOST_NUMBERS = 10_000  # rule 201
ALREADY_VOIDED = "256"
AUTOMATIC_JUSTIFICATION = "Numero nao utilizado por falha ou rejeicao na transmissao da nota"
ABOLISHED = {
    "code": "998",
    "message": "Esta UF não tem mais inutilização. Os números foram registrados aqui como lacuna e não serão usados.",
}


@transaction.atomic
def void(
    profile: Profile,
    kind: str,
    series: int,
    first: int,
    last: int,
    justification: str,
    year: int | None = None,
) -> Voiding:
    """A repeat answers the voiding that exists. Raises NumberUnavailable, NotReady or LayoutError."""
    if not 1 <= first <= last < first + MOST_NUMBERS:
        raise NumberUnavailable(f"A faixa deve ir do menor ao maior número, com até {MOST_NUMBERS} números.")
    counter = numbers.locked_counter(profile, kind, series)
    if existing := counter.voidings.filter(first=first, last=last).exclude(state=Outcome.REJECTED).first():
        return existing
    health.ensure_not_held(profile)
    rows = counter.numbers.filter(number__range=(first, last))
    known = list(rows.select_for_update())
    if unavailable := next((row for row in known if row.state not in numbers.FREE_AGAIN), None):
        raise NumberUnavailable(numbers.describe_unavailable(unavailable))
    voiding = _sealed(profile, counter, first, last, justification, year or timezone.localdate().year)
    unknown = set(range(first, last + 1)) - {row.number for row in known}
    Number.objects.bulk_create(Number(counter=counter, number=each, from_caller=True) for each in unknown)
    rows.update(state=State.VOIDING, voiding=voiding, changed_at=timezone.now())
    numbers.note_taken(counter, last)
    if not numbers.can_be_voided(profile, kind):
        _refused(voiding, ABOLISHED, abolished=True)
    return voiding


def void_abandoned(attempt: Attempt) -> None:
    """Void the attempt's number if Carimbo chose it and nothing has taken it since."""
    rows = numbers.ledger_row(attempt).filter(
        state=State.ABANDONED, from_caller=False, document=attempt.document_id
    )
    for row in rows.select_for_update():
        year = timezone.localtime(attempt.document.issued_at).year
        voiding = _sealed(
            attempt.profile,
            row.counter,
            row.number,
            row.number,
            AUTOMATIC_JUSTIFICATION,
            year,
            automatic=True,
        )
        rows.update(state=State.VOIDING, voiding=voiding, changed_at=timezone.now())
        history.record(
            attempt.document, "voiding_requested", voiding=voiding.pk.hex, **states.describe(attempt)
        )


def _sealed(
    profile: Profile,
    counter: Counter,
    first: int,
    last: int,
    justification: str,
    year: int,
    automatic: bool = False,
) -> Voiding:
    terms: dict[str, Any] = {"year": year, "first": first, "last": last, "justification": justification}
    sealed = seal_voiding(
        signer_of(profile), issuer_of(profile), kind=Kind(counter.kind), series=counter.series, **terms
    )
    return Voiding.objects.create(
        **terms,
        profile=profile,
        realm=counter.realm,
        kind=counter.kind,
        authorizer=home_of(profile, counter.kind),
        counter=counter,
        automatic=automatic,
        signed_xml=sealed.xml,
        digest=sealed.digest,
        due_at=timezone.now(),
    )


def deliver(voiding: Voiding) -> None:
    """A lost answer needs no query: the same request again is answered 563, with the first protocol."""
    with transaction.atomic():
        if wait := exchanges.obstacle(voiding, Trail(voiding), SEND):
            voiding.release(wait)
            return
        voiding.save_held()
        exchanges.renew_signature(voiding)
        exchange = exchanges.begin(voiding, SEND)
    xml = bytes(voiding.signed_xml)
    with exchanges.performed(voiding, exchange, lambda sefaz: sefaz.void(xml)) as answer:
        exchanges.lock_message(voiding)
        if answer.verdict == Verdict.REGISTERED and voiding.state != Outcome.REGISTERED:
            voiding.change(state=Outcome.REGISTERED, **exchanges.receipt_of(answer), **states.FINISHED)
            _ledger(voiding).update(state=State.VOIDED, changed_at=timezone.now())
            history.numbers_voided.send(Voiding, voiding=voiding)
        elif voiding.lease_token and answer.verdict in (Verdict.REJECTED, Verdict.SWITCHED_OFF):
            _refused(voiding, exchanges.words_of(answer), abolished=answer.verdict == Verdict.SWITCHED_OFF)
        elif voiding.lease_token:
            exchanges.back_off(voiding)


def _ledger(voiding: Voiding) -> QuerySet[Number]:
    return Number.objects.filter(
        counter=voiding.counter_id, number__range=(voiding.first, voiding.last), state=State.VOIDING
    )


def _refused(voiding: Voiding, words: dict[str, Any], abolished: bool) -> None:
    voiding.change(state=Outcome.REJECTED, **words, **states.FINISHED)
    rows, now = _ledger(voiding), timezone.now()
    if abolished:
        rows.update(state=State.GAP, reason=voiding.justification, changed_at=now)
    elif not voiding.automatic:
        rows.filter(document=None).delete()
        rows.update(state=State.ABANDONED, voiding=None, changed_at=now)
    elif voiding.code == ALREADY_VOIDED:
        rows.update(state=State.VOIDED, reason=voiding.message, changed_at=now)
    else:
        reason = f"A inutilização do número {voiding.first} foi recusada: {voiding.code} {voiding.message}"
        rows.update(state=State.GAP, reason=reason, changed_at=now)
        raise_alarm("voiding_refused", voiding.pk, voiding.profile, reason)


VOIDINGS = Job(
    lambda: Voiding.objects.select_related("profile__company", "counter"),
    deliver,
    threads=16,
    lanes={"authorizer": 4},
)
