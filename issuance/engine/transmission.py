"""Taking an attempt to its outcome. Each next step follows from the exchanges on record."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.work.jobs import Job
from accounts.work.leases import claim, holding
from issuance.authority.answers import TURNED_AWAY, Answer, Verdict
from issuance.engine import attempts, budgets, contingency, exchanges, settlement, states
from issuance.engine.exchanges import QUERY, SEND, Trail
from issuance.engine.issuers import certificate_lack
from issuance.layouts.drafts import Kind
from issuance.layouts.problems import LayoutError
from issuance.models import Attempt, Exchange, Status

# Rule 704: SEFAZ takes an online NFC-e only this long after its dhEmi.
NFCE_LIFETIME = timedelta(minutes=5)
EXPIRED = {"code": "704", "message": "A NFC-e não chegou à SEFAZ nos 5 minutos após a emissão. Emita outra."}


def transmit(attempt: Attempt, heard: tuple[Exchange, Answer] | None = None) -> None:
    """Work on a claimed attempt until it must wait. `heard` is an answer that is not yet on record."""
    while True:
        if heard:
            with learning(attempt, *heard):
                pass
        if not attempt.lease_token:
            return
        with transaction.atomic():
            states.lock(attempt)
            step = _next_step(attempt, just_claimed=not heard) if attempt.lease_token else None
        if isinstance(step, Attempt):
            _continue_with(step)
        if not isinstance(step, Exchange):
            return
        heard = step, ask(attempt, step)


def ask(attempt: Attempt, exchange: Exchange) -> Answer:
    """Make a request that is already on record."""
    if exchange.operation == SEND:
        xml = bytes(attempt.signed_xml)
        return exchanges.ask(attempt, exchange, lambda client: client.authorize(xml))
    return exchanges.ask(attempt, exchange, lambda client: client.query(attempt.query_key))


@contextmanager
def learning(attempt: Attempt, exchange: Exchange, answer: Answer) -> Iterator[bool]:
    """The transaction that records and applies an answer. Yields whether it is what authorized the document."""
    with exchanges.recorded(attempt, exchange, answer, attempt.query_key):
        document = states.lock(attempt)
        was_pending = attempt.state == Attempt.State.PENDING
        states.learn(attempt, answer)
        yield was_pending and attempt.state == Attempt.State.AUTHORIZED == document.status


def _continue_with(successor: Attempt) -> None:
    for claimed in claim(attempts_with_context(), [successor.pk]):
        with holding(claimed):
            transmit(claimed)


def _next_step(attempt: Attempt, just_claimed: bool) -> Exchange | Attempt | None:
    """An exchange to perform, a successor to go on with, or nothing once the attempt is released."""
    trail = Trail(attempt)
    if attempt.state != Attempt.State.PENDING:
        return settlement.next_step(attempt, trail, just_claimed)
    if trail.certainly_absent and _is_refused(attempt, trail):
        return _conclude(attempt, trail)
    if successor := contingency.reroute(attempt, trail):
        return successor
    must_ask = _is_refused(attempt, trail) or (
        trail.last_send_was(Verdict.DUPLICATE) and not trail.last_query_said(Verdict.NOT_FOUND)
    )
    if must_ask and trail.last_query_said(Verdict.NOT_FOUND) and timezone.now() < trail.quarantine_end:
        attempt.release(trail.quarantine_end)
        return None
    if not (just_claimed or _is_worth_going_on(trail)):
        exchanges.back_off(attempt)
        return None
    # Resending the same bytes is always safe, so an optional query is skipped when it would be wasted.
    may_ask = (
        bool(trail.doubtful)
        and not trail.last_query_said(Verdict.NOT_FOUND)
        and not attempts.is_down(attempt)
    )
    if must_ask or (may_ask and trail.last is trail.last_send):
        pace = budgets.RECOVERY_QUERIES if must_ask else budgets.OPTIONAL_QUERIES
        wait = exchanges.obstacle(attempt, trail, QUERY) or exchanges.debit_query(
            attempt, attempt.query_key, pace
        )
        if not wait:
            return exchanges.begin(attempt, QUERY)
        if must_ask:
            attempt.release(wait)
            return None
    return _send(attempt, trail)


def _send(attempt: Attempt, trail: Trail) -> Exchange | Attempt | None:
    if wait := exchanges.obstacle(attempt, trail, SEND):
        attempt.release(wait)
        return None
    return _signed_again(attempt, trail) or exchanges.begin(attempt, SEND)


def _signed_again(attempt: Attempt, trail: Trail) -> Attempt | None:
    """An old signature is refused along with the old certificate. Key and digest stay the same."""
    profile = attempt.profile
    if (
        attempt.signed_with == profile.certificate_id
        or certificate_lack(profile)
        or not trail.certainly_absent
    ):
        return None
    draft, route = attempts.reopened(attempt), attempts.route_of(attempt)
    return attempts.succeed(attempt, draft, route, doubted=bool(trail.doubtful))


def _is_worth_going_on(trail: Trail) -> bool:
    """Without a pause: a first doubt or a duplicate is looked into, and a note that was not found is resent."""
    assert trail.last
    if trail.last is trail.last_send:
        return trail.last.verdict == Verdict.DUPLICATE or (
            trail.last.verdict == Verdict.UNKNOWN and len(trail.sends) == 1
        )
    return trail.last.verdict == Verdict.NOT_FOUND and not trail.last_send_was(Verdict.DUPLICATE)


def _is_refused(attempt: Attempt, trail: Trail) -> bool:
    """Sending these bytes again cannot succeed."""
    last = trail.last_send
    if last is None:
        return _has_expired(attempt) and attempt.created_at < timezone.now() - NFCE_LIFETIME
    if last.verdict in (Verdict.REJECTED, Verdict.SWITCHED_OFF) or _has_expired(attempt):
        return True
    if last.verdict == Verdict.SVC_OFF:
        return not attempt.movable
    # A certificate that has worked before may be refused in passing, and can be renewed: that work waits.
    hopeless = last.verdict == Verdict.CERTIFICATE and (bool(last.code) or not attempt.profile.proven)
    return hopeless and len(trail.all) == 1 and not attempt.offline


def _has_expired(attempt: Attempt) -> bool:
    online_nfce = attempt.kind == Kind.NFCE and not attempt.offline
    return online_nfce and timezone.now() > attempt.document.issued_at + NFCE_LIFETIME


def _conclude(attempt: Attempt, trail: Trail) -> Attempt | None:
    last, doubted = trail.last_send, bool(trail.doubtful)
    if last and last.verdict == Verdict.REJECTED:
        if not _has_expired(attempt) and (successor := _signed_again(attempt, trail)):
            return successor
        try:
            with transaction.atomic():
                if successor := contingency.reseal_dps(attempt, trail):
                    return successor
        except LayoutError:
            # The other layout cannot say it, so the rejection stands.
            attempt.refresh_from_db(fields=["state", "due_at", "lease_token"])
        states.reject(attempt, _with_other_layout(attempt, exchanges.words_of(last)), doubted=doubted)
    else:
        told = last is not None and last.verdict in TURNED_AWAY and not _has_expired(attempt)
        words = exchanges.words_of(last) if last and told else EXPIRED
        states.reject(attempt, words, status=Status.FAILED, doubted=doubted)
    return None


def _with_other_layout(attempt: Attempt, words: dict[str, object]) -> dict[str, object]:
    """When both layouts fail the schema, the complaint about the first is the likelier cause."""
    if words["code"] != contingency.WRONG_LAYOUT:
        return words
    first = (
        attempt.document.attempts.filter(code=contingency.WRONG_LAYOUT)
        .values("code", "message", "notices")
        .first()
    )
    return dict(first or words)


def attempts_with_context() -> QuerySet[Attempt]:
    return Attempt.objects.select_related("document", "profile__company")


TRANSMISSION = Job(attempts_with_context, transmit, threads=256, lanes={"authorizer": 96, "profile_id": 24})
