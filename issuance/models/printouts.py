from django.db import models
from django.utils import timezone


class Printout(models.Model):
    """A rendered PDF. It can always be made again, so any row may be deleted."""

    key = models.CharField(max_length=64, primary_key=True)  # a hash of all that went into the page
    content = models.BinaryField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
