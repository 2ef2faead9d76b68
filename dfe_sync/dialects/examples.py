"""What the samples of the received-document routes share."""

from dfe_sync.models import DocumentKind, Received, Role, Situation
from issuance.dialects.openapi.operations import Occasion


def newest_key(occasion: Occasion) -> str:
    """Of an NF-e that the company may manifest on; empty while it has none."""
    notes = Received.objects.filter(
        profile=occasion.profile,
        kind=DocumentKind.NFE,
        status=Situation.AUTHORIZED,
        roles__contains=Role.RECIPIENT,
    )
    return notes.order_by("-version").values_list("key", flat=True).first() or ""
