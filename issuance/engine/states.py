"""The state machine. Each function runs in a transaction that has locked the document."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from accounts.alarms import raise_alarm, resolve_alarms
from accounts.statements import Select
from accounts.work.leases import hasten
from issuance.authority.answers import Answer, RegisteredEvent, Verdict
from issuance.authority.sefin import was_made_from
from issuance.engine import health, history, numbers
from issuance.engine.exchanges import note_mention, receipt_of, words_of
from issuance.layouts.drafts import Kind
from issuance.models import Attempt, Document, Event, Number, Outcome, Reference, Status
from issuance.models.events import CANCELLATIONS, CORRECTION_LETTER, NFSE_SUBSTITUTION

State = Attempt.State
# Carimbo has stopped counting on these, though the authority might still produce one.
GIVEN_UP = (State.REJECTED, State.DROPPED, State.ABSENT)
AT_THE_AUTHORITY = (State.AUTHORIZED, State.SURPLUS, State.DUPLICATE)
FINISHED: dict[str, Any] = {"due_at": None, "lease_token": None}
FIRST_WATCH = timedelta(minutes=1)
# A caller may want a rejected note's number back; after this long it is voided.
VOID_REJECTED_AFTER = timedelta(hours=24)


CHANGING = ("status", "attempt_id", "attempt_count", "event_count")
_locked = Select(lambda pk: Document.objects.select_for_update(no_key=True).filter(pk=pk).only(*CHANGING))
_standing = Select(lambda pk: Attempt.objects.filter(pk=pk).only("state", "lease_token"))


def lock(attempt: Attempt) -> Document:
    """Lock the document, and bring what others may have changed up to date."""
    document = attempt.document
    locked = _locked(document.pk)
    for name in CHANGING:
        setattr(document, name, getattr(locked, name))
    standing = _standing(attempt.pk)
    assert standing
    attempt.state = standing.state
    if standing.lease_token != attempt.lease_token:
        attempt.lease_token = None
    if document.attempt_id == attempt.pk:
        document.attempt = attempt
    return document


def set_status(document: Document, status: str, attempt: Attempt) -> None:
    document.change(status=status, attempt=attempt, updated_at=timezone.now())
    history.announce(document, status, **describe(attempt))


def describe(attempt: Attempt) -> dict[str, Any]:
    return {
        "attempt": attempt.pk.hex,
        "series": attempt.series,
        "number": attempt.number,
        "key": attempt.key,
        "code": attempt.code,
        "message": attempt.message,
    }


def settle_earlier(attempt: Attempt, state: str, **changes: Any) -> None:
    """Change an attempt that is not the document's valid note."""
    attempt.change(state=state, **changes)
    history.announce(attempt.document, f"attempt_{state}", **describe(attempt))


def learn(attempt: Attempt, answer: Answer) -> None:
    """Apply what the authority says it holds. That is true whoever hears it, so no lease is needed."""
    if answer.verdict in (Verdict.AUTHORIZED, Verdict.DENIED, Verdict.CANCELLED):
        if attempt.kind == Kind.NFSE and answer.receipt and not answer.digest:
            answer = replace(answer, digest=_digest_by_content(attempt, answer.receipt))
        if answer.digest and answer.digest != attempt.digest:
            _number_taken(attempt, answer)
            return
        _issued(attempt, answer)
        store_found_events(attempt, answer.events)
        if answer.verdict == Verdict.CANCELLED:
            cancelled(attempt)
    elif answer.verdict == Verdict.NUMBER_TAKEN:
        _number_taken(attempt, answer)
    elif answer.verdict == Verdict.NUMBER_VOIDED and attempt.state == State.PENDING:
        reject(attempt, words_of(answer), ledger=Number.State.VOIDED)


def _digest_by_content(attempt: Attempt, invoice: bytes) -> str:
    """A DPS typed at the national site has no signature, and may bear the same Id as ours."""
    versions = Attempt.objects.filter(kind=Kind.NFSE, query_key=attempt.query_key, realm=attempt.realm)
    matches = (each for each in (attempt, *versions) if was_made_from(invoice, bytes(each.signed_xml)))
    return next((each.digest for each in matches), "a stranger's")


def _issued(attempt: Attempt, answer: Answer) -> None:
    document = attempt.document
    facts = {**receipt_of(answer), "key": attempt.key or answer.key}
    if answer.verdict == Verdict.DENIED and attempt.state == State.REPLACED:
        settle_earlier(attempt, State.DENIED, **facts, **FINISHED)
    elif attempt.state == State.PENDING or (
        document.status == Status.OFFLINE_REJECTED and document.attempt_id == attempt.pk
    ):
        denied = answer.verdict == Verdict.DENIED
        attempt.change(state=State.DENIED if denied else State.AUTHORIZED, **facts, **FINISHED)
        if not answer.digest:
            history.record(document, "unconfirmed", **describe(attempt))
        set_status(document, Status.DENIED if denied else Status.AUTHORIZED, attempt)
        _after_authorization(attempt)
    elif attempt.state in (State.REPLACED, *GIVEN_UP) and not _has_live_twin(attempt, answer):
        numbers.hold_again(attempt)
        settle_earlier(attempt, State.SURPLUS, **facts, due_at=timezone.now(), lease_token=None)


def _after_authorization(attempt: Attempt) -> None:
    document = attempt.document
    if attempt.offline:
        resolve_alarms(document.pk, "offline_rejected", "offline_deadline")
    if document.attempt_count > 1:
        hasten(document.attempts.filter(state=State.SURPLUS))
        if attempt.layout:
            health.update(attempt.realm, attempt.authorizer, attempt.kind, layout=attempt.layout)
    if document.replaces_key:
        substituted = Attempt.objects.filter(key=document.replaces_key, profile=attempt.profile_id)
        for old in substituted.filter(state=State.AUTHORIZED).select_related("document"):
            lock(old)
            cancelled(old, Status.SUBSTITUTED)


def _has_live_twin(attempt: Attempt, answer: Answer) -> bool:
    """The same key was sent again later: what the authority holds is that attempt's, and must not be cancelled."""
    same = (
        {"kind": Kind.NFSE, "query_key": attempt.query_key}
        if attempt.kind == Kind.NFSE
        else {"key": attempt.key}
    )
    if answer.digest:  # without one, the note may as well be a twin's with other content
        same["digest"] = answer.digest
    twins = Attempt.objects.filter(**same, realm=attempt.realm).exclude(pk=attempt.pk)
    return twins.exclude(state__in=GIVEN_UP).exists()


def _number_taken(attempt: Attempt, answer: Answer) -> None:
    """The number went to other bytes. Adopt them only if they are an attempt of the same reference."""
    holder = f"a nota de chave {answer.key}" if answer.key else "outra nota"
    reason = f"O número {attempt.number} da série {attempt.series} já foi usado por {holder}."
    alarm = f"{reason} Confira a numeração."
    if attempt.state not in (State.PENDING, State.REPLACED):
        # It was waiting to be voided, which SEFAZ would now refuse.
        waiting = numbers.ledger_row(attempt).filter(state=Number.State.ABANDONED, from_caller=False)
        if waiting.update(state=Number.State.GAP, reason=reason, changed_at=timezone.now()):
            raise_alarm("number_taken", attempt.document_id, attempt.profile, alarm)
        return
    ours = Attempt.objects.filter(
        Q(state__in=GIVEN_UP) | Q(state=State.SURPLUS, document=attempt.document_id),
        document__reference=attempt.document.reference_id,
        series=attempt.series,
        number=attempt.number,
    )
    by_key = answer.verdict == Verdict.NUMBER_TAKEN
    match = (
        (ours.filter(key=answer.key) if by_key else ours.filter(digest=answer.digest)).order_by("pk").last()
    )
    if match and attempt.state == State.PENDING:
        _adopt(match, attempt, answer)
        return
    raise_alarm("number_taken", attempt.document_id, attempt.profile, alarm)
    if attempt.state == State.REPLACED:
        numbers.give_up(attempt, reason, Number.State.GAP)
        settle_earlier(attempt, State.ABSENT, **words_of(answer), **FINISHED)
    else:
        code = "E0014" if attempt.kind == Kind.NFSE else "539"
        reject(
            attempt,
            words_of(answer) if by_key else {"code": code, "message": reason},
            ledger=Number.State.GAP,
        )


def _adopt(earlier: Attempt, attempt: Attempt, answer: Answer) -> None:
    document = attempt.document
    attempt.change(state=State.DROPPED, **words_of(answer), **FINISHED)
    if earlier.document_id == document.pk:
        earlier.document = document
    else:
        document.change(status=Status.REJECTED, updated_at=timezone.now())
        lock(earlier)
        Reference.objects.filter(pk=document.reference_id).update(document=earlier.document_id)
    numbers.hold_again(earlier)
    note_mention(earlier, answer)
    history.record(document, "adopted", **describe(earlier))
    _revive(earlier)


def _revive(attempt: Attempt) -> None:
    attempt.change(state=State.PENDING, movable=False, tries=0, due_at=timezone.now(), lease_token=None)
    status = Status.OFFLINE if attempt.offline else Status.PENDING
    attempt.document.change(status=status, attempt=attempt, updated_at=timezone.now())
    history.record(attempt.document, "revived", **describe(attempt))


def reject(
    attempt: Attempt,
    words: dict[str, Any],
    *,
    status: str = Status.REJECTED,
    ledger: str | None = None,
    doubted: bool = False,
) -> None:
    """No note exists for this attempt. `doubted`: one of its sends went unanswered, so its key stays watched."""
    document = attempt.document
    if attempt.offline:
        # It is in a customer's hands: it keeps its number and reference until it is corrected.
        watch = timezone.now() + FIRST_WATCH if doubted else None
        attempt.change(state=State.REJECTED, **words, tries=0, due_at=watch, lease_token=None)
        text = f"A nota {attempt.key}, emitida offline, foi rejeitada: {attempt.code} {attempt.message}"
        raise_alarm("offline_rejected", document.pk, attempt.profile, text)
        set_status(document, Status.OFFLINE_REJECTED, attempt)
        return
    to_void = not (ledger or attempt.number_from_caller) and numbers.can_be_voided(
        attempt.profile, attempt.kind
    )
    wait = FIRST_WATCH if doubted else VOID_REJECTED_AFTER if to_void else None
    due_at = timezone.now() + wait if wait else None
    attempt.change(state=State.REJECTED, **words, tries=0, due_at=due_at, lease_token=None)
    numbers.give_up(attempt, f"{attempt.code} {attempt.message}".strip(), ledger)
    if not _original_stands(attempt):
        set_status(document, status, attempt)


def _original_stands(replacement: Attempt) -> bool:
    """When a replacement fails for good, the attempt that it replaced is the document again."""
    document = replacement.document
    if document.attempt_count == 1:
        return False
    earlier = document.attempts.filter(state__in=(State.SURPLUS, State.REPLACED))
    original = min(earlier, key=lambda each: each.state != State.SURPLUS, default=None)
    if original is None:
        return False
    original.document = document
    history.record(document, "attempt_rejected", **describe(replacement))
    if original.state == State.SURPLUS:
        numbers.hold_again(original)  # the replacement may have shared this number, and given it up
        original.change(state=State.AUTHORIZED, **FINISHED)
        set_status(document, Status.AUTHORIZED, original)
    else:
        _revive(original)
    return True


def cancelled(attempt: Attempt, status: str = Status.CANCELLED) -> None:
    if attempt.state not in AT_THE_AUTHORITY:
        return
    if attempt.state == State.AUTHORIZED:
        attempt.change(state=State.CANCELLED, **FINISHED)
        set_status(attempt.document, status, attempt)
    else:
        resolve_alarms(attempt.pk, "duplicate", "settlement_deadline")
        settle_earlier(attempt, State.CANCELLED, **FINISHED)


def event_registered(event: Event) -> None:
    """Carry a registered event over to its note."""
    if event.attempt is None:
        return
    if event.cancels:
        cancelled(event.attempt, Status.SUBSTITUTED if event.type == NFSE_SUBSTITUTION else Status.CANCELLED)
    else:
        history.announce(
            event.attempt.document, "correction_letter", event=event.pk.hex, sequence=event.sequence
        )


def event_rejected(event: Event) -> None:
    note = event.attempt
    assert note
    history.record(
        note.document, "event_rejected", event=event.pk.hex, code=event.code, message=event.message
    )
    if note.document.attempt_id == note.pk:
        history.event_rejected.send(Event, event=event, document=note.document)


def store_found_events(attempt: Attempt, found: tuple[RegisteredEvent, ...]) -> None:
    """Keep the cancellations and letters that a query lists, whoever registered them."""
    for each in found:
        if each.type not in (*CANCELLATIONS, CORRECTION_LETTER) or attempt.state in (
            State.PENDING,
            *GIVEN_UP,
        ):
            continue
        sequence = max(each.sequence, 1)
        live = attempt.events.exclude(state=Outcome.REJECTED)
        event = live.filter(type=each.type, sequence=sequence).first()
        if event and event.state == Outcome.REGISTERED:
            continue
        if event and not event.cancels and event.digest != each.digest:
            text = f"A carta de correção {sequence} foi registrada por outro sistema. Envie a sua de novo."
            event.change(state=Outcome.REJECTED, code="573", message=text, **FINISHED)
            event.attempt = attempt
            event_rejected(event)
            event = None
        event = event or new_event(attempt, each.type, sequence, digest=each.digest)
        event.attempt = attempt
        event.change(
            state=Outcome.REGISTERED,
            code=each.code,
            message=each.message,
            protocol=each.protocol,
            received_at=each.received_at or timezone.now(),
            found_xml=each.xml,
            **FINISHED,
        )
        event_registered(event)


def new_event(attempt: Attempt, event_type: str, sequence: int, **fields: Any) -> Event:
    document = attempt.document
    document.change(event_count=document.event_count + 1)
    return Event.objects.create(
        profile=attempt.profile,
        realm=attempt.realm,
        kind=attempt.kind,
        document=document,
        attempt=attempt,
        key=attempt.key,
        type=event_type,
        sequence=sequence,
        **{"authorizer": attempt.authorizer, **fields},
    )
