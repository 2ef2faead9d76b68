"""What people are asked to do, and what they did."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models.companies import Certificate
from accounts.models.tenants import Account, User


class AuditEntry(models.Model):
    """Append-only: something that a person did through the pages or a command."""

    at = models.DateTimeField(_("when"), default=timezone.now, db_index=True)
    # None for a command run on the server.
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", verbose_name=_("user"))
    action = models.CharField(_("action"), max_length=60)
    subject_type = models.CharField(_("kind of subject"), max_length=60)  # as "accounts.company"
    subject = models.CharField(_("subject"), max_length=100, db_index=True)  # its id, as in an alarm
    description = models.TextField(_("description"))
    detail = models.JSONField(_("detail"), default=dict)
    request_id = models.CharField(_("request id"), max_length=40, blank=True)

    class Meta:
        verbose_name = _("audit entry")
        verbose_name_plural = _("audit entries")

    def __str__(self) -> str:
        return f"{self.action} {self.description}"


class Invitation(models.Model):
    """Lets whoever reads that mailbox join an account, once."""

    # None for an open sign-up, whose account is made on acceptance.
    account = models.ForeignKey(
        Account, models.PROTECT, null=True, related_name="invitations", verbose_name=_("account")
    )
    email = models.EmailField(_("e-mail"), db_index=True)
    token_hash = models.CharField(max_length=64, unique=True, editable=False)
    invited_by = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", verbose_name=_("invited by")
    )
    created_at = models.DateTimeField(_("created at"), default=timezone.now, editable=False)
    expires_at = models.DateTimeField(_("expires at"))
    accepted_at = models.DateTimeField(_("accepted at"), null=True, editable=False)

    class Meta:
        verbose_name = _("invitation")
        verbose_name_plural = _("invitations")

    def __str__(self) -> str:
        return self.email


class ExpiryReminder(models.Model):
    """The account was told that this certificate has at most so many days left."""

    certificate = models.ForeignKey(Certificate, models.CASCADE, related_name="+", db_index=False)
    days = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["certificate", "days"], name="one_expiry_reminder")]
