"""Choosing the route: the home authorizer, the SVC, offline; for an NFS-e, the layout."""

from collections.abc import Callable

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from accounts.models import Profile
from issuance.authority.answers import Verdict
from issuance.authority.endpoints import SVC_EMISSION_TYPE
from issuance.engine import attempts, health, history, states
from issuance.engine.exchanges import SEND, Trail, obstacle, words_of
from issuance.engine.issuers import SEFIN, certificate_lack, home_of, issuer_of
from issuance.engine.refusals import SeriesUnavailable, WrongState
from issuance.layouts.drafts import Draft, Issuer, Kind, Route
from issuance.models import Attempt, Document, Status

OFFLINE = 9
JUSTIFICATION = "SEFAZ autorizadora indisponivel no momento da emissao"
# A note that has failed this often tries the other route, even if the status service says that all is well.
PATIENCE = 3
# Two failing routes must not pass a note back and forth, spending a number each time.
MOST_ATTEMPTS = 4
WRONG_LAYOUT, AHEAD_OF_SEFIN = "E1235", "E0008"


def _contingency(emission_type: int) -> Route:
    return Route(emission_type, timezone.now(), JUSTIFICATION)


def _svc_route(profile: Profile, realm: str) -> Route | None:
    if profile.nfe_contingency and health.svc_is_active(profile, realm):
        return _contingency(SVC_EMISSION_TYPE[health.svc_of(profile, realm)])
    return None


def first_route(profile: Profile, draft: Draft) -> Route:
    if draft.route:
        return draft.route
    if draft.kind == Kind.NFSE:
        row = health.known(profile.realm, SEFIN, Kind.NFSE)
        learnt = row.layout if row else ""
        return Route(layout=learnt or "B" if settings.NFSE_LAYOUT == "auto" else settings.NFSE_LAYOUT)
    if not health.is_down(profile.realm, home_of(profile, draft.kind), draft.kind):
        return Route()
    if draft.kind == Kind.NFCE:
        return _contingency(OFFLINE) if profile.nfce_contingency else Route()
    return _svc_route(profile, profile.realm) or Route()


def reroute(attempt: Attempt, trail: Trail) -> Attempt | None:
    """Move a pending NF-e to the SVC, or back home, if that is better and safe. Answers its successor."""
    if attempt.kind != Kind.NFE or not attempt.movable or trail.last_send_was(Verdict.REJECTED):
        return None
    profile, realm = attempt.profile, attempt.realm
    if certificate_lack(profile):
        return None
    home_is_down = health.is_down(realm, home_of(profile, attempt.kind), attempt.kind)
    struggling = attempt.tries >= PATIENCE
    if attempt.emission_type == 1:
        # 204 says that the home authorizer has the note: a replacement would certainly double it.
        held = trail.last_send_was(Verdict.DUPLICATE) or trail.last_query_said(Verdict.DUPLICATE)
        wanted = (home_is_down or struggling) and not held
        route = (
            _svc_route(profile, realm) if wanted and attempt.document.attempt_count < MOST_ATTEMPTS else None
        )
    elif trail.certainly_absent:
        closed = trail.last_send_was(Verdict.SVC_OFF)
        route = Route() if closed or (struggling and not home_is_down) else None
    else:
        route = Route() if struggling and not home_is_down else None
    return _move(attempt, trail, route) if route else None


def _move(attempt: Attempt, trail: Trail, route: Route) -> Attempt | None:
    if trail.certainly_absent:
        return attempts.succeed(attempt, attempts.reopened(attempt), route, doubted=bool(trail.doubtful))
    # A caller's own number changes only into the series that the company set aside for this.
    set_aside = getattr(attempt.profile, f"{attempt.kind}_contingency_series")
    series = set_aside if attempt.number_from_caller else attempt.series
    try:
        return (
            None if series is None else attempts.replace(attempt, attempts.reopened(attempt), route, series)
        )
    except SeriesUnavailable:
        return None


@transaction.atomic
def go_offline(attempt: Attempt) -> None:
    """Give the till a printable NFC-e. Only its live request may call this."""
    document = states.lock(attempt)
    if attempt.state != Attempt.State.PENDING or attempt.offline or not attempt.movable:
        return
    trail = Trail(attempt)
    # A rejection, a block or a bad certificate is no outage: the offline note would meet the same.
    no_outage = trail.last_send_was(
        Verdict.REJECTED, Verdict.BLOCKED, Verdict.CERTIFICATE, Verdict.SWITCHED_OFF
    )
    if no_outage or obstacle(attempt, trail, SEND):
        return
    if successor := _move(attempt, trail, _contingency(OFFLINE)):
        states.set_status(document, Status.OFFLINE, successor)
    if attempt.profile.proven and trail.last and not trail.last.verdict:
        # Waiting for the request's own timeout would cost every sale meanwhile a number and 7 seconds.
        health.suspect(attempt, "A SEFAZ não respondeu a tempo.")


@transaction.atomic
def correct_offline(document: Document, read_correction: Callable[[bytes, bytes, Issuer], Draft]) -> Attempt:
    """Give a rejected offline note new content under its number and key."""
    attempt = document.attempt
    attempt.document = document
    states.lock(attempt)
    if document.status != Status.OFFLINE_REJECTED or document.attempt_id != attempt.pk:
        raise WrongState("Só uma NFC-e emitida offline e depois rejeitada pode ser corrigida.")
    draft = read_correction(bytes(attempt.signed_xml), attempt.source, issuer_of(attempt.profile))
    assert draft.route
    successor = attempts.take_over(
        attempt, draft, attempt.series, attempt.number, draft.route, attempt.number_from_caller
    )
    document.change(status=Status.OFFLINE)
    history.record(document, "offline_corrected", **states.describe(successor))
    return successor


def reseal_dps(attempt: Attempt, trail: Trail) -> Attempt | None:
    """Two rejections that a DPS outgrows under the same Id. Each remedy is tried once."""
    rejection = trail.last_send
    if attempt.kind != Kind.NFSE or rejection is None or rejection.code not in (WRONG_LAYOUT, AHEAD_OF_SEFIN):
        return None
    if attempt.document.attempts.filter(code=rejection.code).exists():
        return None
    if rejection.code == AHEAD_OF_SEFIN:
        draft, layout = attempts.reopened(attempt).backdated(), attempt.layout
    elif settings.NFSE_LAYOUT == "auto" and attempt.movable:
        draft, layout = attempts.reopened(attempt), "A" if attempt.layout == "B" else "B"
    else:
        return None
    attempt.change(**words_of(rejection))
    return attempts.succeed(attempt, draft, Route(layout=layout), doubted=bool(trail.doubtful))
