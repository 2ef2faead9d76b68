from typing import Any, NoReturn

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.ids import new_id
from accounts.models import Profile, Realm
from accounts.statements import update
from accounts.work.leases import Leased
from issuance.layouts.drafts import Kind

KINDS = [(Kind.NFE.value, "NF-e"), (Kind.NFCE.value, "NFC-e"), (Kind.NFSE.value, "NFS-e")]
MODELS: dict[str, int] = {Kind.NFE: 55, Kind.NFCE: 65}


class Undeletable(Exception):
    pass


class FiscalRecords(models.QuerySet[Any]):
    def delete(self) -> NoReturn:
        raise Undeletable("Fiscal records are never deleted.")


class FiscalRecord(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    created_at = models.DateTimeField(_("created at"), default=timezone.now, editable=False)

    objects = FiscalRecords.as_manager()

    class Meta:
        abstract = True

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise Undeletable("Fiscal records are never deleted.")

    def change(self, **changes: Any) -> None:
        update(self, **changes)


class Message(FiscalRecord, Leased):
    """Signed bytes that must reach an authority exactly once, and what it made of them."""

    profile = models.ForeignKey(Profile, models.PROTECT, related_name="+", db_index=False)
    realm = models.CharField(_("realm"), max_length=12, choices=Realm)
    kind = models.CharField(_("kind"), max_length=4, choices=KINDS)
    authorizer = models.CharField(_("authorizer"), max_length=8)
    signed_xml = models.BinaryField()
    digest = models.CharField(_("digest"), max_length=64)
    tries = models.PositiveIntegerField(_("retries"), default=0)

    code = models.CharField(_("status code"), max_length=20, blank=True)
    message = models.TextField(_("authority's message"), blank=True)
    notices = models.JSONField(_("further messages"), default=list)  # [code, text] pairs
    protocol = models.CharField(_("protocol"), max_length=50, blank=True)  # an NFS-e's number
    received_at = models.DateTimeField(_("received by the authority at"), null=True)
    receipt = models.BinaryField(default=b"")

    class Meta:
        abstract = True
