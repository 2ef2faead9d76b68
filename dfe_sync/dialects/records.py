"""Which records each dialect shows."""

from django.db.models import Q, QuerySet

from accounts.models import Profile
from dfe_sync.documents.merging import events_of
from dfe_sync.models import Manifestation, Piece, Received, Role, Trust
from dfe_sync.models.documents import OUTSIDE_COPY


def vouched_records(profile: Profile) -> QuerySet[Received]:
    """Other companies' notes for this one, as the authority confirms them.

    The vendors' formats cannot mark a doubt, so an outside copy appears there only once it is confirmed.
    """
    own = Q(issuer_tax_id=profile.company.tax_id) & ~Q(roles__contains=Role.RECIPIENT)
    strangers = Q(roles="") & OUTSIDE_COPY
    return Received.objects.filter(~own, ~strangers, profile=profile, trust=Trust.CONFIRMED).exclude(
        piece=None
    )


def unmanifested(profile: Profile, *, conclusively: bool) -> Q:
    """Notes that await the company's word. With `conclusively`, "ciência" does not count as one."""
    unsaid = ["", Manifestation.AWARENESS] if conclusively else [""]
    return Q(recipient_tax_id=profile.company.tax_id, manifestation__in=unsaid)


def confirmed_events(record: Received) -> list[Piece]:
    """Oldest first."""
    pieces = record.pieces().defer("content") if record.event_count else ()
    return [event for event in events_of(pieces) if event.confirmed]
