from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class Environment(models.TextChoices):
    HOMOLOGATION = "homologation", _("homologation")
    PRODUCTION = "production", _("production")


class Account(models.Model):
    """A client of the installation. No account sees another's data."""

    name = models.CharField(_("name"), max_length=200)
    active = models.BooleanField(_("active"), default=True)
    wide_focus_refs = models.BooleanField(_("allow -, _ and = in Focus references"), default=False)
    created_at = models.DateTimeField(_("created at"), default=timezone.now, editable=False)

    class Meta:
        verbose_name = _("account")
        verbose_name_plural = _("accounts")

    def __str__(self) -> str:
        return self.name


class User(AbstractUser):
    """Support staff have no account; a client's people have one."""

    account = models.ForeignKey(
        Account, models.PROTECT, null=True, blank=True, related_name="users", verbose_name=_("account")
    )
