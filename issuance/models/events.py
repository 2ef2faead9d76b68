from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from accounts.work.leases import Leased
from issuance.models.base import Message
from issuance.models.documents import Attempt, Document

CANCELLATION = "110111"
CANCELLATION_BY_SUBSTITUTION = "110112"
CORRECTION_LETTER = "110110"
NFSE_CANCELLATION = "101101"
NFSE_SUBSTITUTION = "105102"
# After any of these the note is void.
CANCELLATIONS = (
    CANCELLATION,
    CANCELLATION_BY_SUBSTITUTION,
    NFSE_CANCELLATION,
    NFSE_SUBSTITUTION,
    "105104",
    "305101",
)


class Outcome(models.TextChoices):
    PENDING = "pending", _("pending")
    REGISTERED = "registered", _("registered")
    REJECTED = "rejected", _("rejected")


class Event(Message):
    """A cancellation or correction letter; or, with no document, a manifestation about a received note."""

    document = models.ForeignKey(Document, models.PROTECT, null=True, related_name="events")
    attempt = models.ForeignKey(Attempt, models.PROTECT, null=True, related_name="events")
    state = models.CharField(_("state"), max_length=10, choices=Outcome, default=Outcome.PENDING)
    key = models.CharField(_("access key"), max_length=50, db_index=True)
    type = models.CharField(_("event type"), max_length=6)
    sequence = models.PositiveSmallIntegerField(_("sequence"), default=1)
    text = models.TextField(_("justification or correction"), blank=True)
    reason_code = models.CharField(_("reason code"), max_length=2, blank=True)
    # An event that was registered elsewhere and found by a query has only this, its whole XML.
    found_xml = models.BinaryField(default=b"")

    class Meta:
        verbose_name = _("event")
        verbose_name_plural = _("events")
        indexes = [
            *(index.clone() for index in Leased.Meta.indexes),
            models.Index(fields=["state", "id"], condition=~Q(state="registered"), name="event_unusual"),
            models.Index(fields=["profile", "id"], condition=Q(document=None), name="manifestation_list"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["key", "type", "sequence", "profile", "realm"],
                condition=~Q(state="rejected"),
                name="one_live_event",
            )
        ]

    def __str__(self) -> str:
        return f"{self.type} {self.key}"

    @property
    def cancels(self) -> bool:
        return self.type in CANCELLATIONS
