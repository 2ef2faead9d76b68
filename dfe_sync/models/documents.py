"""What was delivered (pieces), and what it adds up to (one record per company and key)."""

from django.db import models
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Profile
from dfe_sync.models.streams import Stream
from issuance.models.base import FiscalRecord


class DocumentKind(models.TextChoices):
    NFE = "nfe", "NF-e"
    NFCE = "nfce", "NFC-e"
    CTE = "cte", "CT-e"
    NFSE = "nfse", "NFS-e"


class Situation(models.TextChoices):
    UNKNOWN = "unknown", _("unknown")
    AUTHORIZED = "authorized", _("authorized")
    DENIED = "denied", _("denied")
    CANCELLED = "cancelled", _("cancelled")


class Trust(models.TextChoices):
    CONFIRMED = "confirmed", _("confirmed by the authority")
    UNCONFIRMED = "unconfirmed", _("not confirmed")
    REFUTED = "refuted", _("the authority holds no such document")


class Role(models.TextChoices):
    ISSUER = "issuer", _("issuer")  # of an NFS-e, the provider
    RECIPIENT = "recipient", _("recipient")  # of an NFS-e, the taker
    CARRIER = "carrier", _("carrier")
    THIRD_PARTY = "third_party", _("third party (autXML)")
    SENDER = "sender", _("sender")
    DISPATCHER = "dispatcher", _("dispatcher")
    RECEIVER = "receiver", _("receiver")
    PAYER = "payer", _("payer of the freight")
    INTERMEDIARY = "intermediary", _("intermediary")


class Manifestation(models.TextChoices):
    CONFIRMATION = "210200", _("operation confirmed")
    AWARENESS = "210210", _("aware of the operation")
    UNKNOWN = "210220", _("operation unknown")
    NOT_CARRIED_OUT = "210240", _("operation not carried out")


class Form(models.TextChoices):
    NOTE = "note", _("full document")
    SUMMARY = "summary", _("summary")
    EVENT = "event", _("event")
    EVENT_SUMMARY = "event_summary", _("summary of an event")
    STATEMENT = "statement", _("answer to a query")
    UNREADABLE = "unreadable", _("unreadable")


class Origin(models.TextChoices):
    DISTRIBUTION = "distribution", _("distribution by NSU")
    LOOKUP = "lookup", _("look-up by key")
    QUERY = "query", _("status query")
    MANIFESTATION = "manifestation", _("own manifestation")
    UPLOAD = "upload", _("upload")
    IMAP = "imap", _("mailbox")
    FTP = "ftp", "FTP"
    SFTP = "sftp", "SFTP"
    S3 = "s3", "S3"


FROM_AUTHORITY = frozenset({Origin.DISTRIBUTION, Origin.LOOKUP, Origin.QUERY, Origin.MANIFESTATION})
OUTSIDE_COPY = ~Q(origin__in=sorted(each.value for each in FROM_AUTHORITY))
EVENT_FORMS = (Form.EVENT, Form.EVENT_SUMMARY)
OTHER_ROLES = ~Q(roles__in=["recipient", "carrier"])


class Piece(FiscalRecord):
    """One delivery to one company, byte for byte. Only `confirmed` ever changes."""

    profile = models.ForeignKey(Profile, models.PROTECT, related_name="+", db_index=False)
    key = models.CharField(_("access key"), max_length=50, blank=True)  # blank when unreadable
    form = models.CharField(_("form"), max_length=13, choices=Form)
    content = models.BinaryField()
    fingerprint = models.CharField(max_length=32)  # of the content, origin and NSU
    error = models.TextField(_("why it is unreadable"), blank=True)

    origin = models.CharField(_("origin"), max_length=13, choices=Origin)
    origin_detail = models.TextField(_("file or message"), blank=True)
    stream = models.ForeignKey(Stream, models.PROTECT, null=True, related_name="+", db_index=False)
    nsu = models.BigIntegerField("NSU", null=True)
    schema = models.CharField(_("schema"), max_length=60, blank=True)

    # Checked for outside copies only.
    signature_valid = models.BooleanField(_("signed by its author, and unaltered"), null=True)
    digest_agrees = models.BooleanField(_("the protocol is for this content"), null=True)
    key_agrees = models.BooleanField(_("the key matches the content"), null=True)
    confirmed = models.BooleanField(_("confirmed by the authority"))

    status = models.CharField(_("status that it states"), max_length=10, choices=Situation, blank=True)
    digest = models.CharField(_("digest"), max_length=64, blank=True)
    protocol = models.CharField(_("protocol"), max_length=50, blank=True)
    registered_at = models.DateTimeField(_("received by the authority at"), null=True)
    event_type = models.CharField(_("event type"), max_length=6, blank=True)
    sequence = models.PositiveSmallIntegerField(_("sequence"), null=True)
    text = models.TextField(_("justification or correction"), blank=True)

    class Meta:
        verbose_name = _("delivered file")
        verbose_name_plural = _("delivered files")
        constraints = [models.UniqueConstraint(fields=["key", "profile", "fingerprint"], name="one_piece")]
        indexes = [
            models.Index(fields=["stream", "nsu"], name="piece_by_stream"),
            models.Index(fields=["profile", "nsu"], name="piece_by_nsu"),
            models.Index(fields=["profile", "id"], name="piece_by_age"),
            models.Index(fields=["profile"], condition=OUTSIDE_COPY, name="piece_outside"),
            models.Index(
                fields=["form", "profile", "id"],
                condition=~Q(form__in=["note", "summary"]),
                name="piece_unusual",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.get_form_display()} {self.key}".strip()

    @property
    def from_authority(self) -> bool:
        return self.origin in FROM_AUTHORITY


class Received(FiscalRecord):
    """Derived from the key's pieces, so their order of arrival makes no difference."""

    profile = models.ForeignKey(Profile, models.PROTECT, related_name="+", db_index=False)
    key = models.CharField(_("access key"), max_length=50)
    kind = models.CharField(_("kind"), max_length=4, choices=DocumentKind)
    version = models.BigIntegerField(_("version"))
    updated_at = models.DateTimeField(_("updated at"), default=timezone.now)

    status = models.CharField(_("status"), max_length=10, choices=Situation)
    trust = models.CharField(_("confirmation"), max_length=11, choices=Trust)
    # The best copy or summary of the note; none while only events have come.
    piece = models.ForeignKey(Piece, models.PROTECT, null=True, related_name="+", db_index=False)
    complete = models.BooleanField(_("has the full XML"))
    origin = models.CharField(_("origin"), max_length=13, choices=Origin)
    # Separated by spaces, and no name contains another. Blank when the note does not name the company.
    roles = models.CharField(_("the company's roles"), max_length=100, blank=True)

    series = models.CharField(_("series"), max_length=5, blank=True)
    number = models.BigIntegerField(_("number"), null=True)
    issued_at = models.DateTimeField(_("issued at"), null=True)
    authorized_at = models.DateTimeField(_("authorized at"), null=True)
    protocol = models.CharField(_("protocol"), max_length=50, blank=True)
    digest = models.CharField(_("digest"), max_length=64, blank=True)
    direction = models.CharField(_("direction (tpNF)"), max_length=1, blank=True)
    total = models.DecimalField(_("total"), max_digits=17, decimal_places=2, null=True)
    issuer_tax_id = models.CharField(_("issuer's CNPJ or CPF"), max_length=14, blank=True)
    issuer_name = models.TextField(_("issuer"), blank=True)
    issuer_registration = models.CharField(_("issuer's IE or IM"), max_length=15, blank=True)
    recipient_tax_id = models.CharField(_("recipient's CNPJ or CPF"), max_length=14, blank=True)
    recipient_name = models.TextField(_("recipient"), blank=True)
    carrier_tax_id = models.CharField(_("carrier's CNPJ or CPF"), max_length=14, blank=True)

    # Only confirmed events show here.
    manifestation = models.CharField(_("manifestation"), max_length=6, choices=Manifestation, blank=True)
    cancelled_at = models.DateTimeField(_("cancelled at"), null=True)
    cancellation_reason = models.TextField(_("reason for cancelling"), blank=True)
    letter_sequence = models.PositiveSmallIntegerField(_("latest correction letter"), null=True)
    letter_text = models.TextField(_("correction"), blank=True)
    letter_at = models.DateTimeField(_("corrected at"), null=True)
    event_count = models.PositiveIntegerField(_("events"), default=0)
    unconfirmed_event_count = models.PositiveIntegerField(_("unconfirmed events"), default=0)

    class Meta:
        verbose_name = _("received document")
        verbose_name_plural = _("received documents")
        constraints = [
            models.UniqueConstraint(fields=["key", "profile"], name="one_record_per_key"),
            models.UniqueConstraint(fields=["profile", "version"], name="one_record_per_version"),
        ]
        indexes = [
            models.Index(fields=["profile", "issued_at", "version"], name="received_by_date"),
            models.Index(fields=["profile", "id"], name="received_by_age"),
            models.Index(fields=["profile", "number"], name="received_by_number"),
            models.Index(fields=["profile", "kind", "version"], name="received_by_kind"),
            models.Index(fields=["issuer_tax_id", "profile", "version"], name="received_by_issuer"),
            models.Index(fields=["recipient_tax_id", "profile", "version"], name="received_by_recipient"),
            models.Index(
                fields=["carrier_tax_id", "profile", "version"],
                condition=~Q(carrier_tax_id=""),
                name="received_by_carrier",
            ),
            # A filter that matches little would otherwise read all of a company's records.
            *(
                models.Index(
                    fields=[*first, "profile", "version"], condition=condition, name=f"received_{name}"
                )
                for name, first, condition in (
                    ("unusual", ["status"], ~Q(status="authorized")),
                    ("doubted", ["trust"], ~Q(trust="confirmed")),
                    ("incomplete", [], Q(complete=False)),
                    ("other_roles", [], OTHER_ROLES),
                    ("unmanifested", ["recipient_tax_id"], Q(manifestation__in=["", "210210"])),
                )
            ),
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.key}"

    @property
    def confirmed(self) -> bool:
        return self.trust == Trust.CONFIRMED

    @property
    def role_list(self) -> list[str]:
        return self.roles.split()

    @property
    def xml(self) -> bytes | None:
        """The full document as it was delivered."""
        return bytes(self.piece.content) if self.piece and self.complete else None

    def pieces(self) -> QuerySet[Piece]:
        return Piece.objects.filter(profile=self.profile_id, key=self.key).order_by("pk")


class Feed(models.Model):
    """A company's last version. Writers hold this row until they commit, so versions appear in order."""

    profile = models.OneToOneField(Profile, models.PROTECT, primary_key=True, related_name="+")
    version = models.BigIntegerField(default=0)
