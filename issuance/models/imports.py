from django.db import models
from django.utils import timezone

from accounts.ids import new_id
from accounts.models import Profile
from accounts.work.leases import Leased


class ZipImport(Leased):
    """Another system's notes on their way in, and then what became of each file."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)
    content = models.BinaryField()
    report = models.JSONField(null=True)
