"""What must leave the installation because of a change, written in that change's transaction."""

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.encryption import EncryptedTextField
from accounts.ids import new_id
from accounts.models.companies import Profile
from accounts.models.tenants import Account, Environment
from accounts.work.leases import Leased


class Outgoing(Leased):
    class State(models.TextChoices):
        PENDING = "pending", _("pending")
        SENT = "sent", _("sent")
        FAILED = "failed", _("failed")

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    profile = models.ForeignKey(Profile, models.PROTECT, null=True, related_name="+", db_index=False)
    # The id of what it is about, as in an alarm: a document's, for a document's events and mail.
    subject = models.CharField(_("subject"), max_length=100, blank=True, db_index=True)
    state = models.CharField(_("state"), max_length=7, choices=State, default=State.PENDING)
    try_count = models.PositiveSmallIntegerField(_("tries"), default=0)
    created_at = models.DateTimeField(_("created at"), default=timezone.now, editable=False, db_index=True)
    finished_at = models.DateTimeField(_("finished at"), null=True, blank=True)

    class Meta:
        abstract = True


class Mail(Outgoing):
    recipients = models.JSONField(_("recipients"))
    # Address to the server's refusal, or to "" once the server took the message. The rest are still owed.
    outcomes = models.JSONField(_("outcomes"), default=dict)
    sender_name = models.TextField(_("sender's name"), blank=True)
    reply_to = models.EmailField(_("reply to"), blank=True)
    title = models.TextField(_("title"))
    text = EncryptedTextField(editable=False)  # an invitation's link is a secret
    attacher = models.CharField(max_length=30, blank=True, editable=False)
    attacher_options = models.JSONField(default=dict, editable=False)
    error = models.TextField(_("last error"), blank=True)

    class Meta:
        verbose_name = _("e-mail message")
        verbose_name_plural = _("e-mail messages")
        indexes = [index.clone() for index in Leased.Meta.indexes]

    def __str__(self) -> str:
        return self.title


class Endpoint(models.Model):
    """Where an account wants to hear of events in one environment."""

    class Style(models.TextChoices):
        NATIVE = "native", _("native")
        FOCUS = "focus", "Focus NFe"

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    account = models.ForeignKey(
        Account, models.PROTECT, related_name="+", verbose_name=_("account"), db_index=False
    )
    environment = models.CharField(_("environment"), max_length=12, choices=Environment)
    # None for every company of the account.
    profile = models.ForeignKey(
        Profile, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    style = models.CharField(_("dialect"), max_length=6, choices=Style, default=Style.NATIVE)
    url = EncryptedTextField(_("URL"))  # many carry a token
    description = models.CharField(_("description"), max_length=200, blank=True)
    events = models.JSONField(_("events"))
    active = models.BooleanField(_("active"), default=True)
    secret = EncryptedTextField(editable=False)
    previous_secret = EncryptedTextField(default="", editable=False)
    previous_secret_until = models.DateTimeField(null=True, editable=False)
    header_name = models.CharField(_("authorization header"), max_length=100, blank=True)
    header_value = EncryptedTextField(_("authorization"), blank=True, default="")
    failing_since = models.DateTimeField(_("failing since"), null=True, editable=False)
    created_at = models.DateTimeField(_("created at"), default=timezone.now, editable=False)
    deleted_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name = _("webhook")
        verbose_name_plural = _("webhooks")
        indexes = [models.Index(fields=["account", "environment", "profile"], name="endpoint_listeners")]

    def __str__(self) -> str:
        return self.description or self.public_id

    @property
    def public_id(self) -> str:
        return f"whk_{self.id.hex}"

    @property
    def in_overlap(self) -> bool:
        """Whether the secret before the last rotation still signs."""
        return bool(self.previous_secret_until and timezone.now() < self.previous_secret_until)


class Delivery(Outgoing):
    """One event for one endpoint."""

    endpoint = models.ForeignKey(Endpoint, models.CASCADE, related_name="deliveries", db_index=False)
    account = models.ForeignKey(Account, models.PROTECT, related_name="+", db_index=False)
    # The account and environment, so that slow test endpoints take no thread from production's.
    lane = models.CharField(max_length=40, editable=False)
    event = models.CharField(_("event"), max_length=60)
    event_id = models.UUIDField(editable=False)  # the same in every try and redelivery
    body = models.BinaryField()

    class Meta:
        verbose_name = _("webhook delivery")
        verbose_name_plural = _("webhook deliveries")
        indexes = [
            *(index.clone() for index in Leased.Meta.indexes),
            models.Index(fields=["endpoint", "id"], name="delivery_list"),
            models.Index(fields=["account", "id"], condition=Q(state="failed"), name="delivery_failed"),
        ]

    def __str__(self) -> str:
        return f"{self.event} {self.public_id}"

    @property
    def public_id(self) -> str:
        return f"ent_{self.id.hex}"


class DeliveryTry(models.Model):
    """Committed before the request goes out, so one with no duration is running or was cut off by a crash."""

    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="tries")
    at = models.DateTimeField(_("when"), default=timezone.now)
    milliseconds = models.PositiveIntegerField(_("duration in ms"), null=True)
    http_status = models.PositiveSmallIntegerField(_("HTTP status"), null=True)
    response = models.TextField(_("start of the response"), blank=True)
    error = models.TextField(_("error"), blank=True)

    class Meta:
        verbose_name = _("delivery try")
        verbose_name_plural = _("delivery tries")
        ordering = ["pk"]
