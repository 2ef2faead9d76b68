from datetime import datetime, timedelta

from django.db import models
from django.db.models import Count, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.encryption import EncryptedField, EncryptedTextField
from accounts.ids import new_id
from accounts.models.tenants import Account, Environment

LONGEST_KEY = 255
# For this long a key refuses any other request.
EXCLUSIVE_FOR = timedelta(hours=24)
KEPT_FOR = timedelta(days=30)


class IdempotencyRecords(models.QuerySet["IdempotencyRecord"]):
    def with_counts(self) -> IdempotencyRecords:
        return self.annotate(
            replays=Count("repeats", filter=Q(repeats__conflict=False)),
            conflicts=Count("repeats", filter=Q(repeats__conflict=True)),
        )


class IdempotencyRecord(models.Model):
    """The response to a request that carried an Idempotency-Key and created something."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    account = models.ForeignKey(
        Account, models.PROTECT, related_name="+", db_index=False, verbose_name=_("account")
    )
    environment = models.CharField(_("environment"), max_length=12, choices=Environment)
    key = models.CharField(_("idempotency key"), max_length=LONGEST_KEY)
    # False once another request has taken the key over; this one still replays.
    holds_key = models.BooleanField(_("holds the key"), default=True)
    created_at = models.DateTimeField(_("created at"), default=timezone.now, db_index=True)

    route = models.CharField(_("route"), max_length=100)
    request_id = models.CharField(_("request id"), max_length=40)
    # Encrypted, because the hash and the redacted copy together would let a masked secret be guessed.
    request_hash = EncryptedTextField(editable=False)
    request_body = models.JSONField(_("request, redacted"))

    status = models.PositiveSmallIntegerField(_("HTTP status"))
    response = EncryptedField(editable=False)
    # Set while the response is provisional: when its request must be presumed dead.
    deadline = models.DateTimeField(_("provisional until"), null=True)
    resource_id = models.CharField(_("what it created"), max_length=50, db_index=True)  # a public id

    objects = IdempotencyRecords.as_manager()

    class Meta:
        verbose_name = _("idempotency snapshot")
        verbose_name_plural = _("idempotency snapshots")
        indexes = [models.Index(fields=["key", "account"], name="idempotency_key")]
        constraints = [
            models.UniqueConstraint(
                fields=["account", "environment", "key"], condition=Q(holds_key=True), name="one_key_holder"
            )
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def exclusive_until(self) -> datetime:
        return self.created_at + EXCLUSIVE_FOR

    @property
    def kept_until(self) -> datetime:
        return self.created_at + KEPT_FOR


class IdempotencyRepeat(models.Model):
    """A later request with the same key. Rows instead of a counter, so that replays never queue on a lock."""

    record = models.ForeignKey(IdempotencyRecord, models.CASCADE, related_name="repeats")
    at = models.DateTimeField(_("when"), default=timezone.now)
    request_id = models.CharField(_("request id"), max_length=40, db_index=True)
    conflict = models.BooleanField(_("conflict"), default=False)
    differences = models.JSONField(_("fields that differed"), default=list)

    class Meta:
        verbose_name = _("repeated request")
        verbose_name_plural = _("repeated requests")
