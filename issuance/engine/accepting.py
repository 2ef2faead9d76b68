"""The engine's first door: `accept`, inside the caller's transaction. `dispatch` follows the commit."""

from dataclasses import dataclass

from django.db import IntegrityError
from django.db.models import QuerySet

from accounts.ids import new_id
from accounts.models import Profile
from accounts.statements import Select, insert, together
from issuance.engine import attempts, contingency, exchanges, health, history, numbers, states
from issuance.engine.refusals import ReferenceTaken
from issuance.engine.transmission import TRANSMISSION
from issuance.layouts.drafts import Draft
from issuance.models import Dialect, Document, Exchange, Reference, Status
from issuance.models.documents import AUTOMATIC_PREFIX, REISSUABLE

HEAVY = ("signed_xml", "receipt", "source")


@dataclass(frozen=True)
class Accepted:
    document: Document
    first_send: Exchange | None  # None when the attempt was left to the workers


def scope_of(dialect: str, profile: Profile) -> str:
    """An ACBr reference is unique in its account; the others, in their company and environment."""
    return f"{dialect}:{profile.company.account_id if dialect == Dialect.ACBR else profile.pk}"


def references(*, with_xml: bool = False) -> QuerySet[Reference]:
    """With the current document and attempt."""
    return Reference.objects.select_related("document__attempt").defer(
        *(f"document__attempt__{name}" for name in HEAVY if not (with_xml and name == "signed_xml"))
    )


_by_value = Select(lambda scope, value: references().filter(scope=scope, value=value))
_by_value_with_xml = Select(lambda scope, value: references(with_xml=True).filter(scope=scope, value=value))


def find_reference(dialect: str, profile: Profile, value: str, *, with_xml: bool = False) -> Reference | None:
    reference = (_by_value_with_xml if with_xml else _by_value)(scope_of(dialect, profile), value)
    if reference:
        document = reference.document
        document.reference, document.attempt.document = reference, document
        if reference.profile_id == profile.pk:
            reference.profile = document.profile = document.attempt.profile = profile
    return reference


def accept(
    profile: Profile, dialect: str, reference: Reference | str | None, draft: Draft, *, urgent: bool = True
) -> Accepted:
    """Bind the reference, number and sign the note. After the commit it reaches an outcome by itself.

    `reference` is a new value, None for an automatic one, or a Reference whose failed document this replaces.
    A note that is not `urgent` is left to the workers when this process is busy.
    Raises ReferenceTaken, NumberUnavailable, NotReady or LayoutError; the transaction must then roll back.
    """
    health.ensure_not_held(profile)
    document = Document(profile=profile, kind=draft.kind, **vars(draft.summary))
    document.reference = bind_reference(profile, dialect, reference, document)
    with together():
        return _number_and_sign(profile, document, draft, urgent)


def _number_and_sign(profile: Profile, document: Document, draft: Draft, urgent: bool) -> Accepted:
    series = getattr(profile, f"{draft.kind}_series") if draft.series is None else draft.series
    counter = numbers.locked_counter(profile, draft.kind, series)
    if draft.number is None:
        number = numbers.allocate(counter, document.pk)
    else:
        number = numbers.take(counter, draft.number, document.pk)
    document.attempt = attempt = attempts.sealed_attempt(
        document,
        profile,
        draft,
        series,
        number,
        contingency.first_route(profile, draft),
        realm=profile.realm,
        number_from_caller=draft.number is not None,
        movable=draft.route is None,
    )
    # An offline note that Carimbo chose to make has nowhere to go yet.
    waits = (attempt.offline and attempt.movable) or health.blocked_until(attempt, "attempt")
    sends_now = not waits and (urgent or TRANSMISSION.has_room(attempt))
    if sends_now:
        attempt.lease_new()
    if attempt.offline:
        document.status = Status.OFFLINE
    insert(document)
    insert(attempt)
    history.record(document, "accepted", **states.describe(attempt), emission_type=attempt.emission_type)
    if attempt.offline:
        history.announce(document, Status.OFFLINE, **states.describe(attempt))
    return Accepted(document, exchanges.begin(attempt, exchanges.SEND) if sends_now else None)


def bind_reference(
    profile: Profile, dialect: str, reference: Reference | str | None, document: Document
) -> Reference:
    if isinstance(reference, Reference):
        failed = Document.objects.select_for_update(no_key=True).filter(
            pk=reference.document_id, status__in=REISSUABLE
        )
        unchanged = Reference.objects.filter(pk=reference.pk, document=reference.document_id)
        if not (failed.values_list("pk") and unchanged.update(document=document.pk)):
            raise ReferenceTaken
        reference.document = document
        return reference
    try:
        value = reference or f"{AUTOMATIC_PREFIX}{new_id().hex}"
        owner = {"scope": scope_of(dialect, profile), "dialect": dialect, "profile": profile}
        return insert(Reference(**owner, value=value, kind=document.kind, document=document))
    except IntegrityError:
        raise ReferenceTaken from None
