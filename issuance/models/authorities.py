"""What all processes know about the authorities."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Profile, Realm
from accounts.work.leases import Leased
from issuance.models.base import KINDS


class Health(Leased):
    """Whether an authorizer answers; or, with a state, whether an SVC is active for it."""

    realm = models.CharField(_("realm"), max_length=12, choices=Realm)
    authorizer = models.CharField(_("authorizer"), max_length=8)
    kind = models.CharField(_("kind"), max_length=4, choices=KINDS)
    state = models.CharField(_("state (UF)"), max_length=2, blank=True)
    available = models.BooleanField(_("available"), default=True)
    since = models.DateTimeField(_("since"), default=timezone.now)
    checked_at = models.DateTimeField(_("last checked at"), null=True)
    failures = models.PositiveIntegerField(_("failures in a row"), default=0)
    message = models.TextField(_("last answer"), blank=True)
    # The company that last had trouble, whose certificate can ask for the status.
    witness = models.ForeignKey(Profile, models.PROTECT, null=True, related_name="+")
    layout = models.CharField(_("NFS-e layout last accepted"), max_length=1, blank=True)

    class Meta:
        verbose_name = _("authorizer health")
        verbose_name_plural = _("authorizer health")
        constraints = [
            models.UniqueConstraint(fields=["realm", "authorizer", "kind", "state"], name="one_health_row")
        ]

    def __str__(self) -> str:
        return f"{self.authorizer} {self.get_kind_display()} {self.state}".strip()


class Block(models.Model):
    """A "consumo indevido" (656): this CNPJ may not call this service for a while."""

    subject = models.CharField(primary_key=True, max_length=80)
    until = models.DateTimeField(db_index=True)


class Budget(models.Model):
    """When a limited request was made within the last hour."""

    subject = models.CharField(primary_key=True, max_length=100)
    spent = models.JSONField(default=list)  # Unix times
    updated_at = models.DateTimeField(auto_now=True, db_index=True)
