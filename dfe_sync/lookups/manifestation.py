"""The recipient's word on a note: "ciência", confirmation, "desconhecimento" or "não realizada"."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Profile
from dfe_sync.documents.importer import Incoming, awaits_awareness, import_documents
from dfe_sync.documents.reading import kind_of
from dfe_sync.models import Chore, DocumentKind, Manifestation, Origin, Received
from dfe_sync.streams import queue
from issuance.engine import dispatch, events
from issuance.engine.refusals import NotReady, WrongState
from issuance.layouts.nfe.events import event_with_receipt
from issuance.models import Event, Outcome

MOST_REPEATS = 2
AWARENESS_WINDOW = timedelta(days=10)
WITHOUT_CERTIFICATE = timedelta(minutes=10)


def manifestations(profile: Profile) -> QuerySet[Event]:
    return Event.objects.filter(profile=profile, document=None, type__in=Manifestation.values)


def manifest(
    profile: Profile,
    key: str,
    event_type: str,
    justification: str = "",
    seconds: float = dispatch.EVENT_SECONDS,
) -> Event:
    """Send it and wait. A repeat answers the event that exists. Raises LayoutError, NotReady or WrongState."""
    event = dispatch.send_event(_request(profile, key, event_type, justification), seconds)
    _carry_over(profile, key)
    return event


def be_aware(chore: Chore) -> None:
    profile, now = chore.profile, timezone.now()
    record = Received.objects.get(profile=profile, key=chore.key)
    in_time = (record.authorized_at or now) > now - AWARENESS_WINDOW
    spoke = manifestations(profile).filter(key=chore.key).exists()
    if profile.active and profile.automatic_awareness and awaits_awareness(record) and in_time and not spoke:
        try:
            _request(profile, chore.key, Manifestation.AWARENESS, "")
        except NotReady:
            chore.release(now + WITHOUT_CERTIFICATE)
            return
    chore.finish()


def follow(chore: Chore) -> None:
    if _carry_over(chore.profile, chore.key):
        chore.finish()
    else:
        chore.release(timezone.now() + queue.back_off(chore.tries), tries=chore.tries + 1)


@transaction.atomic
def _request(profile: Profile, key: str, event_type: str, justification: str) -> Event:
    if kind_of(key) != DocumentKind.NFE or event_type not in Manifestation.values:
        raise WrongState("Só a NF-e (modelo 55) admite as quatro manifestações do destinatário.")
    # Only "não realizada" has a place for a text.
    text = justification if event_type == Manifestation.NOT_CARRIED_OUT else ""
    event = events.manifest(profile, key, str(event_type), text, _sequence(profile, key, event_type))
    Chore.schedule(profile, Chore.Task.FOLLOW, [key])
    return event


def _sequence(profile: Profile, key: str, event_type: str) -> int:
    """Going back to an earlier conclusion takes a second event of that type."""
    if event_type == Manifestation.AWARENESS:
        return 1
    live = manifestations(profile).filter(key=key, realm=profile.realm).exclude(state=Outcome.REJECTED)
    made = list(live.exclude(type=Manifestation.AWARENESS).order_by("pk").values_list("type", flat=True))
    sequence = made.count(event_type) + (made[-1:] != [event_type])
    if sequence > MOST_REPEATS:
        raise WrongState(f"Cada manifestação pode ser registrada no máximo {MOST_REPEATS} vezes por nota.")
    return sequence


def _carry_over(profile: Profile, key: str) -> bool:
    """Import those that are registered. Answers whether none is still pending."""
    made = list(manifestations(profile).filter(key=key))
    registered = [
        Incoming(event_with_receipt(bytes(event.signed_xml), bytes(event.receipt)), Origin.MANIFESTATION)
        for event in made
        if event.state == Outcome.REGISTERED
    ]
    import_documents(profile, registered)
    return all(event.state != Outcome.PENDING for event in made)
