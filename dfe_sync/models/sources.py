from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.encryption import EncryptedTextField
from accounts.ids import new_id
from accounts.models import Profile
from accounts.work.leases import Leased


class Source(Leased):
    """A place that a company's documents are read from. Each upload is one too, read once."""

    class Kind(models.TextChoices):
        IMAP = "imap", "IMAP"
        FTP = "ftp", "FTP"
        SFTP = "sftp", "SFTP"
        S3 = "s3", "S3"
        UPLOAD = "upload", _("upload")

    class Security(models.TextChoices):
        TLS = "tls", "TLS"
        STARTTLS = "starttls", "STARTTLS"
        NONE = "none", _("no encryption")
        SSH = "ssh", "SSH"

    class State(models.TextChoices):
        QUEUED = "queued", _("queued")
        RESTING = "resting", _("up to date")
        RETRYING = "retrying", _("trying again")
        FAULTY = "faulty", _("paused by a fault")
        PAUSED = "paused", _("paused on request")
        FINISHED = "finished", _("finished")

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="sources", verbose_name=_("company"))
    kind = models.CharField(_("kind"), max_length=6, choices=Kind)
    name = models.CharField(_("name"), max_length=100, blank=True)
    host = models.CharField(_("host"), max_length=253)
    port = models.PositiveIntegerField(
        _("port"), null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(65535)]
    )
    security = models.CharField(_("security"), max_length=8, choices=Security, blank=True)
    username = models.CharField(_("user name or access key id"), max_length=255)
    password = EncryptedTextField(_("password or secret key"), blank=True, default="")
    private_key = EncryptedTextField(_("SSH private key"), blank=True, default="")
    host_key = models.CharField(
        _("SSH host key"),
        max_length=50,
        blank=True,
        validators=[
            RegexValidator(
                r"^SHA256:[A-Za-z0-9+/]{43}\Z", _("Enter it as ssh-keygen -l shows it: SHA256:...")
            )
        ],
    )
    folder = models.CharField(_("folder"), max_length=500, blank=True)
    bucket = models.CharField(
        _("bucket"),
        max_length=255,
        blank=True,
        validators=[
            RegexValidator(r"^[A-Za-z0-9][A-Za-z0-9._-]+\Z", _("Enter only the name of the bucket."))
        ],
    )
    region = models.CharField(
        _("region"),
        max_length=63,
        blank=True,
        validators=[
            RegexValidator(r"^[a-z]([a-z0-9-]*[a-z0-9])?\Z", _("Enter its code, such as sa-east-1."))
        ],
    )

    state = models.CharField(_("state"), max_length=8, choices=State, default=State.QUEUED, editable=False)
    reason = models.TextField(_("reason"), blank=True, editable=False)
    failures = models.PositiveIntegerField(_("failures in a row"), default=0, editable=False)
    # The last file dealt with, in the reader's own terms.
    cursor = models.JSONField(default=list, blank=True, editable=False)
    last_turn_at = models.DateTimeField(_("last read at"), null=True, blank=True, editable=False)
    caught_up_at = models.DateTimeField(_("last up to date"), null=True, blank=True, editable=False)
    created_at = models.DateTimeField(_("created at"), default=timezone.now, editable=False)

    class Meta(Leased.Meta):
        verbose_name = _("source")
        verbose_name_plural = _("sources")

    def __str__(self) -> str:
        return self.name or f"{self.get_kind_display()} {self.host}".strip()

    @property
    def public_id(self) -> str:
        return f"{'imp' if self.kind == self.Kind.UPLOAD else 'fonte'}_{self.id.hex}"

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or DEFAULT_PORTS[self.kind][self.security]

    @property
    def location(self) -> tuple[object, ...]:
        """Where the files are. When it changes, what was read before says nothing."""
        return self.host, self.port, self.username, self.bucket, self.folder


# Each kind's ways to connect, the default first.
DEFAULT_PORTS: dict[str, dict[str, int]] = {
    Source.Kind.IMAP: {Source.Security.TLS: 993, Source.Security.STARTTLS: 143, Source.Security.NONE: 143},
    Source.Kind.FTP: {Source.Security.STARTTLS: 21, Source.Security.TLS: 990, Source.Security.NONE: 21},
    Source.Kind.SFTP: {Source.Security.SSH: 22},
    Source.Kind.S3: {Source.Security.TLS: 443, Source.Security.NONE: 80},
}


class UploadedFile(models.Model):
    """Kept until its upload has been read."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="uploaded_files")
    name = models.TextField()
    size = models.PositiveIntegerField()
    content = models.BinaryField()


class SourceFile(models.Model):
    """The memory of one file or message."""

    id = models.UUIDField(primary_key=True, editable=False)  # a hash of the source, location and path
    source = models.ForeignKey(Source, models.CASCADE, related_name="files")
    version = models.CharField(max_length=200)  # what the listing said: size and time, or ETag
    digest = models.CharField(max_length=64, blank=True)
    entries_done = models.PositiveIntegerField(default=0)  # a large ZIP takes several turns
    settled = models.BooleanField(default=False)  # needs no reading while its version stays


class FileResult(models.Model):
    """What became of a file, an attachment or a member of a ZIP, when it was last read."""

    class Outcome(models.TextChoices):
        IMPORTED = "imported", _("imported")
        KNOWN = "known", _("already known")
        IGNORED = "ignored", _("ignored")
        FAILED = "failed", _("failed")

    source = models.ForeignKey(Source, models.CASCADE, related_name="results", db_index=False)
    file = models.ForeignKey(SourceFile, models.DO_NOTHING, related_name="+")  # both go with the source
    name = models.TextField(_("file"))
    outcome = models.CharField(_("outcome"), max_length=8, choices=Outcome)
    key = models.CharField(_("access key"), max_length=50, blank=True)
    message = models.TextField(_("message"), blank=True)
    read_at = models.DateTimeField(_("read at"), default=timezone.now)

    class Meta:
        verbose_name = _("file result")
        verbose_name_plural = _("file results")
        indexes = [models.Index(fields=["source", "id"]), models.Index(fields=["source", "outcome", "id"])]

    def __str__(self) -> str:
        return self.name
