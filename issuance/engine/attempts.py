"""Making attempts: a document's first, and the ones that take over from it."""

from datetime import datetime
from typing import Any

from django.utils import timezone

from accounts.models import Profile
from issuance.authority.endpoints import SVC_EMISSION_TYPE
from issuance.engine import health, history, numbers, states
from issuance.engine.issuers import home_of, issuer_of, signer_of
from issuance.layouts import nfe, nfse
from issuance.layouts.drafts import Draft, Kind, Route
from issuance.models import Attempt, Document

SVC_BY_EMISSION_TYPE = {emission_type: svc for svc, emission_type in SVC_EMISSION_TYPE.items()}


def sealed_attempt(
    document: Document, profile: Profile, draft: Draft, series: int, number: int, route: Route, **fields: Any
) -> Attempt:
    """Signed, and not yet saved."""
    sealed = draft.seal(signer_of(profile), series, number, route)
    return Attempt(
        document=document,
        profile=profile,
        kind=document.kind,
        authorizer=SVC_BY_EMISSION_TYPE.get(route.emission_type) or home_of(profile, document.kind),
        series=series,
        number=number,
        emission_type=route.emission_type,
        layout=route.layout,
        query_key=sealed.key,
        key="" if document.kind == Kind.NFSE else sealed.key,
        digest=sealed.digest,
        signed_xml=sealed.xml,
        signed_with=profile.certificate_id,
        source=sealed.source,
        due_at=timezone.now(),
        **fields,
    )


def reopened(attempt: Attempt) -> Any:
    """The attempt as a draft again."""
    layout = nfse if attempt.kind == Kind.NFSE else nfe
    return layout.reopen(bytes(attempt.signed_xml), attempt.source, issuer_of(attempt.profile))


def route_of(attempt: Attempt) -> Route:
    if attempt.kind == Kind.NFSE or attempt.emission_type == 1:
        return Route(layout=attempt.layout)
    ide = nfe.read(bytes(attempt.signed_xml))["infNFe"]["ide"]
    return Route(attempt.emission_type, datetime.fromisoformat(ide["dhCont"]), ide["xJust"])


def succeed(attempt: Attempt, draft: Draft, route: Route, *, doubted: bool = False) -> Attempt:
    """A new attempt under the same number, for one that the authority does not hold."""
    watch = timezone.now() + states.FIRST_WATCH if doubted else None
    attempt.change(state=Attempt.State.DROPPED, tries=0, due_at=watch, lease_token=None)
    return take_over(attempt, draft, attempt.series, attempt.number, route, attempt.number_from_caller)


def replace(attempt: Attempt, draft: Draft, route: Route, series: int) -> Attempt:
    """A new attempt under a new number, for one that the authority may hold. That one is settled later."""
    counter = numbers.locked_counter(attempt.profile, attempt.kind, series, attempt.realm)
    number = numbers.allocate(counter, attempt.document_id)
    attempt.change(state=Attempt.State.REPLACED, tries=0, due_at=timezone.now(), lease_token=None)
    return take_over(attempt, draft, series, number, route, from_caller=False)


def take_over(
    attempt: Attempt, draft: Draft, series: int, number: int, route: Route, from_caller: bool
) -> Attempt:
    document = attempt.document
    successor = sealed_attempt(
        document,
        attempt.profile,
        draft,
        series,
        number,
        route,
        realm=attempt.realm,
        number_from_caller=from_caller,
        movable=attempt.movable,
    )
    successor.save(force_insert=True)
    document.change(attempt=successor, attempt_count=document.attempt_count + 1, updated_at=timezone.now())
    history.record(
        document,
        "attempt_made",
        **states.describe(successor),
        emission_type=route.emission_type,
        after=attempt.pk.hex,
    )
    return successor


def is_down(attempt: Attempt) -> bool:
    return health.is_down(attempt.realm, attempt.authorizer, attempt.kind)
