"""What the installation knows about itself."""

from django.db import models
from django.utils import timezone

from accounts.encryption import EncryptedField
from accounts.models.tenants import User


class Installation(models.Model):
    """One row."""

    # Where the database was when it was last in use. A copy finds itself somewhere else.
    place = models.JSONField(default=dict)
    # Moves every minute, except while held: a held database knows nothing of production after this.
    current_at = models.DateTimeField(default=timezone.now)
    held_since = models.DateTimeField(null=True)
    hold_reason = models.TextField(blank=True)


class Tally(models.Model):
    """Tries at something that is throttled, until a window ends."""

    subject = models.CharField(primary_key=True, max_length=64)  # a digest: it is made of what was typed
    count = models.PositiveIntegerField(default=0)
    until = models.DateTimeField()


class SecondFactor(models.Model):
    """A staff member's authenticator app."""

    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    key = EncryptedField(editable=False)
    last_step = models.BigIntegerField(default=0)  # of the last code accepted, which cannot be used again
    confirmed = models.BooleanField(default=False)
