from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models.companies import Profile
from accounts.models.tenants import Account, Environment


class RefusedRequest(models.Model):
    """A refusal that left no reference behind, kept for a while so that support can still find it."""

    request_id = models.CharField(_("request id"), max_length=40, db_index=True)
    at = models.DateTimeField(_("when"), default=timezone.now, db_index=True)
    account = models.ForeignKey(Account, models.PROTECT, related_name="+", verbose_name=_("account"))
    environment = models.CharField(_("environment"), max_length=12, choices=Environment)
    dialect = models.CharField(_("dialect"), max_length=10)
    method = models.CharField(_("method"), max_length=10)
    path = models.TextField(_("path"))
    reference = models.CharField(_("reference"), max_length=255, blank=True, db_index=True)
    status = models.PositiveSmallIntegerField(_("HTTP status"))
    request_body = models.JSONField(_("request, redacted"), null=True)
    response_body = models.JSONField(_("response"), null=True)

    class Meta:
        verbose_name = _("refused request")
        verbose_name_plural = _("refused requests")

    def __str__(self) -> str:
        return f"{self.method} {self.path} {self.status}"


class Alarm(models.Model):
    """Something that Carimbo cannot put right by itself."""

    kind = models.CharField(_("kind"), max_length=40)
    subject = models.CharField(_("subject"), max_length=100)  # the id of what it is about
    profile = models.ForeignKey(Profile, models.PROTECT, null=True, related_name="alarms")
    message = models.TextField(_("message"))
    raised_at = models.DateTimeField(_("raised at"), default=timezone.now)
    resolved_at = models.DateTimeField(_("resolved at"), null=True, blank=True)
    mailed = models.BooleanField(default=False, editable=False)

    class Meta:
        verbose_name = _("alarm")
        verbose_name_plural = _("alarms")
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "subject"], condition=Q(resolved_at=None), name="one_open_alarm_per_subject"
            )
        ]

    def __str__(self) -> str:
        return self.message
