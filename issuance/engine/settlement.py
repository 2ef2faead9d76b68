"""Attempts that are not their document's valid note: found out, then cancelled or voided."""

from datetime import timedelta

from django.utils import timezone

from accounts.alarms import resolve_alarms
from issuance.authority.answers import TURNED_AWAY, Verdict
from issuance.engine import events, exchanges, numbers, states, voidings
from issuance.engine.exchanges import QUERY, RECHECK, Trail
from issuance.models import Attempt, Exchange, Status

State = Attempt.State
# A key that was given up after an unanswered send is asked for again after each of these.
WATCH_INTERVALS = [timedelta(minutes=minutes) for minutes in (5, 25, 90, 360, 960, 2880)]
LONGEST_WATCH = timedelta(days=40)  # past the deadline for voiding


def next_step(attempt: Attempt, trail: Trail, just_claimed: bool) -> Exchange | None:
    if attempt.state == State.REPLACED:
        return _find_out(attempt, trail, just_claimed)
    if attempt.state in states.GIVEN_UP:
        return _watch(attempt, trail, just_claimed)
    if attempt.state == State.SURPLUS:
        _cancel_surplus(attempt, trail)
    else:
        attempt.release(None)
    return None


def _query(attempt: Attempt, trail: Trail) -> Exchange | None:
    if wait := exchanges.obstacle(attempt, trail, QUERY) or exchanges.debit_query(attempt, attempt.query_key):
        attempt.release(wait)
        return None
    return exchanges.begin(attempt, QUERY)


def _find_out(attempt: Attempt, trail: Trail, just_claimed: bool) -> Exchange | None:
    if trail.certainly_absent:
        numbers.give_up(attempt, "Enviada sem resposta e substituída em contingência; não consta na SEFAZ.")
        voidings.void_abandoned(attempt)
        resolve_alarms(attempt.pk, "settlement_deadline")
        watch = timezone.now() + states.FIRST_WATCH
        states.settle_earlier(attempt, State.ABSENT, tries=0, due_at=watch, lease_token=None)
    elif trail.last_query_said(Verdict.NOT_FOUND) and timezone.now() < trail.quarantine_end:
        attempt.release(trail.quarantine_end)
    elif just_claimed or trail.last_query_said(Verdict.NOT_FOUND):
        return _query(attempt, trail)
    else:
        exchanges.back_off(attempt)
    return None


def _cancel_surplus(attempt: Attempt, trail: Trail) -> None:
    """Only once the replacement is safe: until then this may be the sale's only note."""
    if attempt.document.status in (Status.PENDING, Status.OFFLINE, Status.OFFLINE_REJECTED):
        attempt.release(timezone.now() + RECHECK)
    elif wait := exchanges.obstacle(attempt, trail, QUERY):
        attempt.release(wait)
    else:
        events.cancel_surplus(attempt)
        attempt.release(None)


def _watch(attempt: Attempt, trail: Trail, just_claimed: bool) -> Exchange | None:
    """`tries` counts the looks taken. The last query before a rejected note's number is voided is one of them."""
    if just_claimed:
        return _query(attempt, trail)
    now = timezone.now()
    if trail.last_query_said(Verdict.UNKNOWN, *TURNED_AWAY) and now < attempt.created_at + LONGEST_WATCH:
        attempt.release(now + WATCH_INTERVALS[0])
        return None
    if trail.last_query_said(Verdict.NOT_FOUND) and now >= attempt.created_at + states.VOID_REJECTED_AFTER:
        voidings.void_abandoned(attempt)
    more = trail.doubtful and attempt.tries < len(WATCH_INTERVALS)
    attempt.release(now + WATCH_INTERVALS[attempt.tries] if more else None, tries=attempt.tries + 1)
    return None
