"""Batches of service invoices."""

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.ids import new_id
from accounts.models import Profile
from accounts.work.leases import Leased
from issuance.models.documents import Reference


class Batch(Leased):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="batches", db_index=False)
    file_name = models.CharField(_("file"), max_length=255, blank=True)  # empty for a JSON body
    size = models.PositiveIntegerField(_("rows"))
    preview = models.BooleanField(_("only validates"), default=False)
    resends = models.BooleanField(_("corrects failed invoices"), default=False)
    # The service defaults that the company had when it sent the rows, which may count on them.
    default_names = models.JSONField(default=list, editable=False)
    lacks = models.JSONField(_("waiting for"), default=list)  # [code, message] pairs

    # Empty while the rows are being stored: until then the batch does not exist for anyone.
    accepted_at = models.DateTimeField(_("accepted at"), null=True)
    progressed_at = models.DateTimeField(_("last progress at"), default=timezone.now)
    stopped_at = models.DateTimeField(_("stopped at"), null=True)
    finished_at = models.DateTimeField(_("finished at"), null=True)

    class Meta:
        verbose_name = _("batch")
        verbose_name_plural = _("batches")
        indexes = [
            *(index.clone() for index in Leased.Meta.indexes),
            models.Index(fields=["profile", "id"], name="batch_list"),
        ]

    def __str__(self) -> str:
        return self.public_id

    @property
    def public_id(self) -> str:
        return f"lote_{self.id.hex}"


class BatchRow(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting", _("waiting")
        SENDING = "sending", _("made an invoice, whose outcome is awaited")
        SENT = "sent", _("made an invoice")
        EXISTING = "existing", _("its reference was taken")
        INVALID = "invalid", _("invalid")
        VALID = "valid", _("would make an invoice")
        STOPPED = "stopped", _("not reached before the stop")

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="rows", db_index=False)
    line = models.PositiveIntegerField(_("line"))
    state = models.CharField(_("state"), max_length=8, choices=State, default=State.WAITING)
    reference_value = models.CharField(_("reference"), max_length=60, blank=True)
    # JSON as text: a JSON column would round decimals and refuse some of the input that must be reported.
    request = models.TextField()
    # Of the company and the request, for a row that no reference protects.
    fingerprint = models.CharField(max_length=64, null=True, editable=False)
    errors = models.JSONField(_("errors"), default=list)

    reference = models.ForeignKey(Reference, models.PROTECT, null=True, related_name="+", db_index=False)
    resent = models.BooleanField(_("corrects a failed invoice"), default=False)
    repeats_line = models.PositiveIntegerField(_("repeats line"), null=True)
    divergent = models.BooleanField(_("differs from the existing invoice"), default=False)
    differences = models.JSONField(_("differences"), default=list)

    class Meta:
        verbose_name = _("batch row")
        verbose_name_plural = _("batch rows")
        constraints = [models.UniqueConstraint(fields=["batch", "line"], name="one_row_per_line")]
        indexes = [
            models.Index(fields=["batch", "state", "line"], name="batch_row_state"),
            models.Index(fields=["batch", "reference_value", "line"], name="batch_row_reference"),
            models.Index(
                fields=["fingerprint"], condition=Q(fingerprint__isnull=False), name="batch_row_fingerprint"
            ),
        ]

    def __str__(self) -> str:
        return str(self.line)
