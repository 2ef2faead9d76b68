from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from accounts.models import Profile, Realm
from accounts.work.leases import Leased
from issuance.models.base import KINDS, FiscalRecord, Message
from issuance.models.documents import Document, new_file_token
from issuance.models.events import Outcome


class Counter(models.Model):
    """A series' next number. A company counts on its own until its certificate is proven; then it owns it."""

    profile = models.ForeignKey(Profile, models.PROTECT, related_name="counters", db_index=False)
    realm = models.CharField(_("realm"), max_length=12, choices=Realm)
    tax_id = models.CharField(_("CNPJ or CPF"), max_length=14)
    kind = models.CharField(_("kind"), max_length=4, choices=KINDS)
    series = models.PositiveIntegerField(_("series"))
    next_number = models.PositiveBigIntegerField(_("next number"), default=1)
    # The highest number that entered the ledger without the counter; it must step over those.
    highest_taken = models.PositiveBigIntegerField(default=0, editable=False)
    owned = models.BooleanField(_("owned"), default=False)

    class Meta:
        verbose_name = _("series")
        verbose_name_plural = pgettext_lazy("plural", "series")
        constraints = [
            models.UniqueConstraint(fields=["profile", "realm", "kind", "series"], name="one_counter"),
            models.UniqueConstraint(
                fields=["tax_id", "realm", "kind", "series"], condition=Q(owned=True), name="one_series_owner"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.tax_id} {self.get_kind_display()} {self.series}"


class Voiding(Message):
    """An inutilização."""

    counter = models.ForeignKey(Counter, models.PROTECT, related_name="voidings")
    state = models.CharField(_("state"), max_length=10, choices=Outcome, default=Outcome.PENDING)
    year = models.PositiveSmallIntegerField(_("year"))
    first = models.PositiveBigIntegerField(_("first number"))
    last = models.PositiveBigIntegerField(_("last number"))
    justification = models.TextField(_("justification"))
    automatic = models.BooleanField(_("automatic"), default=False)
    file_token = models.CharField(max_length=32, default=new_file_token, editable=False)

    class Meta:
        verbose_name = _("voiding")
        verbose_name_plural = _("voidings")
        indexes = [index.clone() for index in Leased.Meta.indexes]

    def __str__(self) -> str:
        return f"{self.first}-{self.last}"


class Number(models.Model):
    """The ledger: what became of one number."""

    class State(models.TextChoices):
        HELD = "held", _("held by a document")
        ABANDONED = "abandoned", _("abandoned")
        VOIDING = "voiding", _("being voided")
        VOIDED = "voided", _("voided")
        GAP = "gap", _("recorded as a gap")

    counter = models.ForeignKey(Counter, models.PROTECT, related_name="numbers", db_index=False)
    number = models.PositiveBigIntegerField(_("number"))
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.HELD)
    from_caller = models.BooleanField(_("the caller chose it"), default=False)
    document = models.ForeignKey(Document, models.PROTECT, null=True, related_name="+", db_index=False)
    voiding = models.ForeignKey(Voiding, models.PROTECT, null=True, related_name="+", db_index=False)
    reason = models.TextField(_("reason"), blank=True)
    changed_at = models.DateTimeField(_("changed at"), default=timezone.now)

    class Meta:
        verbose_name = _("number")
        verbose_name_plural = _("numbers")
        constraints = [models.UniqueConstraint(fields=["counter", "number"], name="one_row_per_number")]
        indexes = [
            models.Index(fields=["state", "changed_at"], condition=~Q(state="held"), name="number_unused")
        ]

    def __str__(self) -> str:
        return str(self.number)


class Jump(FiscalRecord):
    """Numbers that the counter was told to pass over, usually because another system used them."""

    counter = models.ForeignKey(Counter, models.PROTECT, related_name="jumps")
    first = models.PositiveBigIntegerField(_("first number"))
    last = models.PositiveBigIntegerField(_("last number"))
    reason = models.TextField(_("reason"))

    class Meta:
        verbose_name = _("skipped range")
        verbose_name_plural = _("skipped ranges")
