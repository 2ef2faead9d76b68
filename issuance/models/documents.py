"""Reference, document, attempt."""

import secrets

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.encryption import EncryptedField
from accounts.models import Profile
from accounts.work.leases import Leased
from issuance.models.base import KINDS, FiscalRecord, FiscalRecords, Message
from issuance.models.names import SearchNameField

AUTOMATIC_PREFIX = "~auto:"


class Dialect(models.TextChoices):
    NATIVE = "native", _("native")
    FOCUS = "focus", "Focus NFe"
    ACBR = "acbr", "ACBr API"


class Status(models.TextChoices):
    PENDING = "pending", _("pending")
    AUTHORIZED = "authorized", _("authorized")
    OFFLINE = "offline", _("issued offline, to be transmitted")
    OFFLINE_REJECTED = "offline_rejected", _("issued offline, then rejected")
    REJECTED = "rejected", _("rejected")
    FAILED = "failed", _("could not be transmitted")
    DENIED = "denied", _("denied")
    CANCELLED = "cancelled", _("cancelled")
    SUBSTITUTED = "substituted", _("substituted")


# No note exists at the authority, and none is in a customer's hands.
REISSUABLE = (Status.REJECTED, Status.FAILED)
# The authority holds the note.
ISSUED = (Status.AUTHORIZED, Status.DENIED, Status.CANCELLED, Status.SUBSTITUTED)


class Reference(FiscalRecord):
    """The caller's name for one sale."""

    scope = models.CharField(max_length=30, editable=False)  # the dialect, and the company or account
    value = models.CharField(_("reference"), max_length=200)
    dialect = models.CharField(_("dialect"), max_length=6, choices=Dialect)
    kind = models.CharField(_("kind"), max_length=4, choices=KINDS)
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="references", db_index=False)
    document = models.OneToOneField("Document", models.PROTECT, related_name="current_for")

    class Meta:
        verbose_name = _("reference")
        verbose_name_plural = _("references")
        constraints = [models.UniqueConstraint(fields=["value", "scope"], name="one_reference_per_scope")]
        indexes = [
            models.Index(fields=["profile", "kind", "id"], name="reference_list"),
            models.Index(fields=["profile", "kind", "dialect", "id"], name="reference_dialect_list"),
        ]

    def __str__(self) -> str:
        return self.value

    @property
    def given_value(self) -> str | None:
        """None when the caller gave no reference and Carimbo made one."""
        return None if self.value.startswith(AUTOMATIC_PREFIX) else self.value


def new_file_token() -> str:
    return secrets.token_hex(16)


class Document(FiscalRecord):
    """One body sent under a reference."""

    reference = models.ForeignKey(Reference, models.PROTECT, related_name="documents")
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="documents", db_index=False)
    kind = models.CharField(_("kind"), max_length=4, choices=KINDS)
    status = models.CharField(_("status"), max_length=16, choices=Status, default=Status.PENDING)
    attempt = models.ForeignKey(
        "Attempt", models.PROTECT, related_name="+", db_index=False
    )  # the current one
    attempt_count = models.PositiveSmallIntegerField(_("attempts"), default=1)
    event_count = models.PositiveSmallIntegerField(_("events"), default=0)

    issued_at = models.DateTimeField(_("issued at"))
    total = models.DecimalField(_("total"), max_digits=17, decimal_places=2)
    recipient_tax_id = models.CharField(_("recipient's CNPJ or CPF"), max_length=40, blank=True)
    recipient_name = models.TextField(_("recipient"), blank=True)
    recipient_search = SearchNameField(source="recipient_name")
    recipient_emails = models.JSONField(_("recipient's e-mail"), default=list)
    competence = models.CharField(_("competence"), max_length=10, blank=True)
    replaces_key = models.CharField(_("key of the invoice that it substitutes"), max_length=50, blank=True)
    file_token = models.CharField(max_length=32, default=new_file_token, editable=False)
    updated_at = models.DateTimeField(_("updated at"), default=timezone.now)

    class Meta:
        verbose_name = _("issued document")
        verbose_name_plural = _("issued documents")
        indexes = [
            models.Index(fields=["profile", "issued_at"], name="document_period"),
            models.Index(fields=["status", "id"], condition=~Q(status="authorized"), name="document_unusual"),
            # The native list's two periods. Only an NFS-e pays for them.
            models.Index(
                fields=["profile", "issued_at", "reference"], condition=Q(kind="nfse"), name="service_period"
            ),
            models.Index(
                fields=["profile", "competence", "reference"],
                condition=Q(kind="nfse"),
                name="service_competence",
            ),
            # Partial, so that a sale to an unnamed consumer pays for neither.
            models.Index(
                fields=["recipient_tax_id", "id"],
                condition=Q(recipient_tax_id__gt=""),
                name="document_customer",
            ),
            models.Index(
                fields=["recipient_search", "id"], condition=Q(recipient_search__gt=""), name="document_name"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.id.hex}"


class Attempt(Message):
    """A document under one number and key. Contingency gives a document several."""

    class State(models.TextChoices):
        PENDING = "pending", _("pending")
        AUTHORIZED = "authorized", _("authorized")
        DENIED = "denied", _("denied")
        CANCELLED = "cancelled", _("cancelled")
        REJECTED = "rejected", _("rejected")
        DROPPED = "dropped", _("not accepted; its number went to the next attempt")
        REPLACED = "replaced", _("sent without an answer, and replaced")
        ABSENT = "absent", _("replaced, and not found at the authority")
        SURPLUS = "surplus", _("authorized beside the valid note; to be cancelled")
        DUPLICATE = "duplicate", _("authorized beside the valid note; cancellation refused")

    document = models.ForeignKey(Document, models.PROTECT, related_name="attempts")
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.PENDING)
    series = models.PositiveIntegerField(_("series"))
    number = models.PositiveBigIntegerField(_("number"))
    number_from_caller = models.BooleanField(_("the caller chose the number"), default=False)
    movable = models.BooleanField(_("may enter or leave contingency"), default=True)
    emission_type = models.PositiveSmallIntegerField("tpEmis", default=1)
    layout = models.CharField(_("NFS-e layout"), max_length=1, blank=True)
    # What the authority is asked by: the access key, or the Id of a DPS.
    query_key = models.CharField(max_length=50)
    key = models.CharField(_("access key"), max_length=50, blank=True)  # an NFS-e gets it when authorized
    signed_with = models.UUIDField(null=True, editable=False)  # a certificate's id
    source = EncryptedField(default=b"", editable=False)

    class Meta:
        verbose_name = _("attempt")
        verbose_name_plural = _("attempts")
        indexes = [
            *(index.clone() for index in Leased.Meta.indexes),
            models.Index(fields=["key"], name="attempt_key"),
            models.Index(fields=["query_key"], condition=Q(kind="nfse"), name="attempt_dps"),
            models.Index(fields=["protocol"], condition=Q(kind="nfse"), name="attempt_nfse_number"),
            models.Index(fields=["state"], condition=~Q(state="authorized"), name="attempt_unusual"),
        ]

    def __str__(self) -> str:
        return f"{self.series}/{self.number}"

    @property
    def offline(self) -> bool:
        return self.emission_type == 9


class Exchange(models.Model):
    """One request to an authority, committed before it is sent. Only its own sender closes it."""

    class Operation(models.TextChoices):
        SEND = "send", _("send")
        QUERY = "query", _("query")
        MENTION = "mention", _("named in the answer to another attempt")

    subject = models.UUIDField(db_index=True)  # the id of an attempt, event or voiding
    operation = models.CharField(_("operation"), max_length=7, choices=Operation)
    certificate = models.UUIDField(null=True)
    started_at = models.DateTimeField(_("started at"), default=timezone.now)
    finished_at = models.DateTimeField(_("finished at"), null=True)
    verdict = models.CharField(_("verdict"), max_length=14, blank=True)  # empty while open
    code = models.CharField(_("status code"), max_length=20, blank=True)
    message = models.TextField(_("message"), blank=True)
    notices = models.JSONField(default=list)
    http_status = models.PositiveSmallIntegerField(_("HTTP status"), null=True)
    response = models.BinaryField(default=b"")

    objects = FiscalRecords.as_manager()

    class Meta:
        verbose_name = _("exchange with the authority")
        verbose_name_plural = _("exchanges with the authority")


class HistoryEntry(models.Model):
    """Append-only: each request against a reference, and each change of state."""

    reference = models.ForeignKey(Reference, models.PROTECT, related_name="history")
    document = models.ForeignKey(Document, models.PROTECT, null=True, related_name="+", db_index=False)
    at = models.DateTimeField(_("when"), default=timezone.now)
    what = models.CharField(_("what"), max_length=40)
    detail = models.JSONField(_("detail"), default=dict)
    request_id = models.CharField(_("request id"), max_length=40, blank=True)

    objects = FiscalRecords.as_manager()

    class Meta:
        verbose_name = _("history entry")
        verbose_name_plural = _("history")
        indexes = [models.Index(fields=["request_id"], condition=Q(what="request"), name="history_request")]
