"""Work on one key."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Profile
from accounts.work.leases import Leased


class LookupOutcome(models.TextChoices):
    FOUND = "found", _("found")
    QUEUED = "queued", _("queued")
    INVALID_KEY = "invalid_key", _("not an access key")
    NOT_BY_KEY = "not_by_key", _("only an NF-e can be fetched by key")
    NOT_FOUND = "not_found", _("not found")
    TOO_OLD = "too_old", _("older than 90 days")
    NOT_A_PARTY = "not_a_party", _("the note does not name the company")
    ISSUER = "issuer", _("the company issued the note")
    QUOTA = "quota", _("the hourly quota is spent")
    BLOCKED = "blocked", _("blocked by the authority (656)")
    UNAVAILABLE = "unavailable", _("the authority is not answering")
    CERTIFICATE = "certificate", _("certificate or registration fault")
    REJECTED = "rejected", _("the authority refused the request")


class Lookup(Leased):
    """The last answer about a key; with `due_at`, a look-up that waits for its turn."""

    profile = models.ForeignKey(Profile, models.PROTECT, related_name="+", db_index=False)
    key = models.CharField(_("access key"), max_length=44)
    outcome = models.CharField(_("outcome"), max_length=12, choices=LookupOutcome, blank=True)
    code = models.CharField(_("status code"), max_length=20, blank=True)
    message = models.TextField(_("authority's message"), blank=True)
    remembered_until = models.DateTimeField(_("remembered until"), default=timezone.now, db_index=True)
    tries = models.PositiveIntegerField(_("retries"), default=0)

    class Meta:
        verbose_name = _("look-up")
        verbose_name_plural = _("look-ups")
        indexes = [index.clone() for index in Leased.Meta.indexes]
        constraints = [models.UniqueConstraint(fields=["profile", "key"], name="one_lookup_per_key")]

    def __str__(self) -> str:
        return self.key


class Chore(Leased):
    """Something still to be done about a record. The row goes when it is done."""

    class Task(models.TextChoices):
        CONFIRM = "confirm"  # ask the authority about outside copies
        BE_AWARE = "be_aware"  # file the automatic "ciência"
        FOLLOW = "follow"  # carry manifestations over to the record, once registered

    profile = models.ForeignKey(Profile, models.PROTECT, related_name="+", db_index=False)
    key = models.CharField(max_length=50)
    task = models.CharField(max_length=8, choices=Task)
    tries = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [index.clone() for index in Leased.Meta.indexes]
        constraints = [models.UniqueConstraint(fields=["profile", "key", "task"], name="one_chore")]

    @staticmethod
    def schedule(profile: Profile, task: str, keys: list[str]) -> None:
        """One that is under way starts again, since its holder has not seen what is new."""
        Chore.objects.bulk_create(
            [Chore(profile=profile, key=key, task=task, due_at=timezone.now()) for key in keys],
            update_conflicts=True,
            unique_fields=["profile", "key", "task"],
            update_fields=["due_at", "lease_token", "tries"],
        )

    def finish(self) -> None:
        Chore.objects.filter(pk=self.pk, lease_token=self.lease_token).delete()
