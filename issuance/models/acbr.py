"""What only the ACBr API dialect keeps."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.models import Account, Profile
from issuance.models.base import KINDS, FiscalRecord


class AcbrBatch(FiscalRecord):
    """Documents accepted together. Each is transmitted on its own, and may be in several batches."""

    account = models.ForeignKey(Account, models.PROTECT, related_name="+", db_index=False)
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="+", db_index=False)
    kind = models.CharField(max_length=4, choices=KINDS)
    reference = models.CharField(max_length=50, blank=True)
    label = models.CharField(max_length=60, blank=True)  # the caller's id_lote
    document_ids = models.JSONField()  # hexadecimal, in the caller's order

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["reference", "account"],
                condition=~Q(reference=""),
                name="one_acbr_batch_per_reference",
            )
        ]
        indexes = [models.Index(fields=["profile", "kind", "id"], name="acbr_batch_list")]


class StatusReading(models.Model):
    """An authorizer's last answer to a company's status request. All processes share it, as they do the limit."""

    subject = models.CharField(primary_key=True, max_length=60)
    asked_at = models.DateTimeField(default=timezone.now)
    code = models.CharField(max_length=20, blank=True)
    message = models.TextField(blank=True)
