"""Asking an authorizer's status service."""

from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from accounts.models import Profile, Realm
from accounts.work.jobs import Job
from accounts.work.leases import hasten
from issuance.authority.answers import Answer, Verdict
from issuance.engine import budgets, health, links
from issuance.engine.issuers import NATIONAL, SEFIN, home_of
from issuance.engine.refusals import TooSoon
from issuance.layouts import places
from issuance.models import Attempt, Health

STATUS_TIMEOUT = 8
# With no status service to ask, this many failures in a row make an outage.
FAILURES_ALONE = 3
SOONEST, LATEST = timedelta(seconds=3), timedelta(minutes=3)
SCOUT_INTERVAL = timedelta(seconds=15)
LONGEST_TURN = timedelta(seconds=10)


def ask_status(
    profile: Profile,
    kind: str,
    authorizer: str = "",
    realm: str = "",
    pace: tuple[int, ...] = budgets.CALLER_STATUS,
) -> Answer:
    """Raises TooSoon. By default asks the company's home authorizer."""
    authorizer, realm = authorizer or home_of(profile, kind), realm or profile.realm
    subject = f"status:{realm}:{authorizer}:{profile.company.tax_id if profile.proven else profile.pk}"
    if until := budgets.debit(subject, pace):
        raise TooSoon(until)
    state_code = places.STATE_CODES[profile.company.state]
    answer = links.ask(
        profile, realm, kind, authorizer, lambda sefaz: sefaz.status(state_code), STATUS_TIMEOUT
    )
    if answer.verdict == Verdict.UNSENT:
        budgets.refund(subject)
    links.note_proof(profile, realm, answer)
    return answer


def probe(row: Health) -> None:
    row.release(_probe_svc(row) if row.state else _probe_home(row))
    health.refresh()


def _probe_svc(row: Health) -> datetime | None:
    assert row.witness
    try:
        answer = ask_status(row.witness, row.kind, row.authorizer, row.realm, budgets.STATUS_PROBES)
    except TooSoon as refusal:
        # A long wait would be the whole state's, while another company could ask now.
        return refusal.until if refusal.until < timezone.now() + LONGEST_TURN else None
    # Some hosts refuse a bad certificate by dropping the connection.
    silence = answer.verdict in (Verdict.UNSENT, Verdict.UNKNOWN) and not row.witness.proven
    if answer.verdict != Verdict.CERTIFICATE and not silence:
        health.set_available(row, answer.verdict == Verdict.UP, answer.message)
    return None


def _probe_home(row: Health) -> datetime | None:
    if row.available and not row.failures:
        return None
    if row.authorizer in (SEFIN, NATIONAL):
        _judge_by_failures(row)
        return None if row.available and row.failures < FAILURES_ALONE else _send_a_scout(row)
    try:
        answer = _ask_witnesses(row)
    except TooSoon as refusal:
        _judge_by_failures(row)
        return refusal.until
    # An answer that says nothing of the authorizer (656, a refused certificate) lets real notes try again.
    up = answer.verdict not in health.TROUBLE
    health.set_available(row, up, answer.message)
    if up:
        return None
    lasted = timedelta(0) if row.available else timezone.now() - row.since
    return timezone.now() + min(max(lasted / 4, SOONEST), LATEST)


def _judge_by_failures(row: Health) -> None:
    if row.available and row.failures >= FAILURES_ALONE:
        health.set_available(row, False, row.message)


def _send_a_scout(row: Health) -> datetime | None:
    """With no status service, one waiting invoice tries early. Its success wakes the others."""
    waiting = Attempt.objects.filter(
        realm=row.realm, authorizer=row.authorizer, state=Attempt.State.PENDING, due_at__isnull=False
    )
    scout = waiting.order_by("tries").values_list("pk", flat=True).first()
    if scout is None:
        return None
    hasten(waiting.filter(pk=scout))
    return timezone.now() + SCOUT_INTERVAL


def _ask_witnesses(row: Health) -> Answer:
    """Silence may be one company's certificate, so another company asks too before it counts."""
    assert row.witness
    answer = ask_status(row.witness, row.kind, row.authorizer, row.realm, budgets.STATUS_PROBES)
    if answer.verdict not in (Verdict.UNSENT, Verdict.UNKNOWN, Verdict.CERTIFICATE):
        return answer
    others = Profile.objects.filter(
        ~Q(certificate=row.witness.certificate_id),
        company__state=row.witness.company.state,
        proof__startswith=f"{row.realm}:",
        certificate__valid_until__gt=timezone.now(),
        active=True,
    )
    other = others.select_related("company").first()
    return ask_status(other, row.kind, row.authorizer, row.realm, budgets.STATUS_PROBES) if other else answer


PROBES = Job(
    lambda: Health.objects.select_related("witness__company"),
    probe,
    threads=16,
    spared=~Q(realm=Realm.PRODUCTION),
)
