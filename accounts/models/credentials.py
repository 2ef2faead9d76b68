from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.encryption import EncryptedTextField
from accounts.models.companies import Profile
from accounts.models.tenants import Account, Environment


class Credential(models.Model):
    """A secret that opens one dialect, for one account, in one environment."""

    class Kind(models.TextChoices):
        NATIVE = "native", _("API key")
        FOCUS = "focus", _("Focus company token")
        FOCUS_MASTER = "focus_master", _("Focus master token")
        ACBR = "acbr", _("ACBr client")

    account = models.ForeignKey(
        Account, models.PROTECT, related_name="credentials", verbose_name=_("account")
    )
    kind = models.CharField(_("kind"), max_length=12, choices=Kind)
    environment = models.CharField(_("environment"), max_length=12, choices=Environment)
    # Set on Focus company tokens only.
    profile = models.ForeignKey(Profile, models.PROTECT, null=True, blank=True, related_name="credentials")
    # An ACBr client_id; otherwise the secret's first characters, to tell credentials apart.
    label = models.CharField(_("label"), max_length=40, db_index=True)
    secret_hash = models.CharField(max_length=64, unique=True, editable=False)
    # Kept for Focus company tokens only, which that dialect's `empresas` routes return.
    recoverable_secret = EncryptedTextField(blank=True, default="", editable=False)
    created_at = models.DateTimeField(_("created at"), default=timezone.now, editable=False)
    revoked_at = models.DateTimeField(_("revoked at"), null=True, blank=True)

    class Meta:
        verbose_name = _("credential")
        verbose_name_plural = _("credentials")

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.label}"

    @property
    def production(self) -> bool:
        return self.environment == Environment.PRODUCTION
