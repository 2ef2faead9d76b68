"""The queue of NSU streams."""

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Profile, Realm
from accounts.work.leases import Leased


class Service(models.TextChoices):
    NFE = "nfe", "NF-e"
    CTE = "cte", "CT-e"
    NFSE = "nfse", "NFS-e"


class Stream(Leased):
    """What an authority keeps for a CNPJ, whichever accounts hold it. Only the lease's holder may ask."""

    class Wait(models.TextChoices):
        CAUGHT_UP = "caught_up", _("caught up: the authority requires an hour's wait")
        UNANSWERED = "unanswered", _("an answer was lost, and may have started the hour's wait")
        BLOCKED = "blocked", _("blocked by the authority (656)")
        BACKING_OFF = "backing_off", _("the authority is not answering")
        REFUSED = "refused", _("the authority refused the request")
        PACING = "pacing", _("the authority requires a pause between pages")

    tax_id = models.CharField(_("CNPJ or CPF"), max_length=14)
    realm = models.CharField(_("realm"), max_length=12, choices=Realm)
    service = models.CharField(_("stream"), max_length=4, choices=Service)

    cursor = models.BigIntegerField("ultNSU", default=0)
    max_nsu = models.BigIntegerField("maxNSU", null=True)
    started = models.BooleanField(_("the authority has stated a cursor"), default=False)
    pending = models.BooleanField(_("more NSUs are known to remain"), default=False)

    queued_at = models.DateTimeField(_("place in the queue"), default=timezone.now)
    not_before = models.DateTimeField(_("next page allowed at"), default=timezone.now)
    wait = models.CharField(_("reason for waiting"), max_length=11, choices=Wait, blank=True)
    # These two stop look-ups as well as pages. The second outlasts a request whose sender died.
    blocked_until = models.DateTimeField(_("blocked until"), null=True)
    asking_until = models.DateTimeField(null=True)
    held = models.BooleanField(_("paused by an operator"), default=False)

    turns = models.BigIntegerField(_("turns"), default=0)
    failures = models.PositiveIntegerField(_("failures in a row"), default=0)
    answered_at = models.DateTimeField(_("last answer at"), null=True)
    code = models.CharField(_("status code"), max_length=20, blank=True)
    message = models.TextField(_("last answer"), blank=True)

    class Meta:
        verbose_name = _("NSU stream")
        verbose_name_plural = _("NSU streams")
        indexes = [index.clone() for index in Leased.Meta.indexes]
        constraints = [models.UniqueConstraint(fields=["tax_id", "realm", "service"], name="one_stream")]

    def __str__(self) -> str:
        return f"{self.get_service_display()} {self.tax_id}"


class Subscription(Leased):
    """A company's download switch. It has a stream only while the authority accepts its certificate."""

    profile = models.ForeignKey(Profile, models.PROTECT, related_name="subscriptions", db_index=False)
    service = models.CharField(_("stream"), max_length=4, choices=Service)
    stream = models.ForeignKey(Stream, models.PROTECT, null=True, related_name="subscriptions")
    seen = models.DateTimeField()  # the profile's updated_at, when it was last noticed
    problem = models.TextField(_("why it is paused"), blank=True)
    refused_certificate = models.UUIDField(null=True)
    tries = models.PositiveIntegerField(default=0)
    # While it is being given what the stream downloaded before it joined: the last NSU given.
    backlog_nsu = models.BigIntegerField(null=True)

    class Meta:
        verbose_name = _("download")
        verbose_name_plural = _("downloads")
        indexes = [index.clone() for index in Leased.Meta.indexes]
        constraints = [models.UniqueConstraint(fields=["profile", "service"], name="one_subscription")]

    def __str__(self) -> str:
        return f"{self.get_service_display()} {self.profile}"


class Gap(Leased):
    """NSUs that the cursor passed without delivering them. They are fetched singly, newest first."""

    stream = models.ForeignKey(Stream, models.PROTECT, related_name="gaps")
    first = models.BigIntegerField(_("first NSU"))
    last = models.BigIntegerField(_("last NSU"))
    remaining = models.BigIntegerField(_("NSUs still to fetch"))
    unavailable = models.BigIntegerField(_("NSUs that the authority no longer has"), default=0)
    found_at = models.DateTimeField(_("found at"), default=timezone.now)
    closed_at = models.DateTimeField(_("closed at"), null=True)

    class Meta:
        verbose_name = _("NSU gap")
        verbose_name_plural = _("NSU gaps")
        indexes = [index.clone() for index in Leased.Meta.indexes]

    def __str__(self) -> str:
        return f"{self.stream}: {self.first}-{self.last}"


class Pass(models.Model):
    """One run through the queue."""

    started_at = models.DateTimeField(_("started at"), db_index=True)
    last_turn_at = models.DateTimeField(_("last turn at"))
    finished = models.BooleanField(_("finished"), default=False)
    connections = models.PositiveSmallIntegerField(_("connections"))
    turns = models.PositiveIntegerField(_("turns"), default=0)
    documents = models.PositiveIntegerField(_("documents"), default=0)
    errors = models.PositiveIntegerField(_("errors"), default=0)
    streams = models.PositiveIntegerField(_("streams"), default=0)

    class Meta:
        verbose_name = _("pass")
        verbose_name_plural = _("passes")
        constraints = [
            models.UniqueConstraint(fields=["finished"], condition=Q(finished=False), name="one_open_pass")
        ]

    def __str__(self) -> str:
        return f"{self.started_at:%Y-%m-%d %H:%M:%S}"

    @property
    def seconds(self) -> float:
        return (self.last_turn_at - self.started_at).total_seconds()
