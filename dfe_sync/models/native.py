"""What only the native API keeps."""

from django.db import models

from accounts.models import Profile
from issuance.models.base import FiscalRecord


class KeyList(FiscalRecord):
    """Keys that were looked up together, kept so that the caller can ask how they stand."""

    profile = models.ForeignKey(Profile, models.PROTECT, related_name="+", db_index=False)
    keys = models.JSONField()  # as typed, in the caller's order
    # The outcome, status code and message of each of them that was a miss from the start.
    misses = models.JSONField(default=dict)

    @property
    def public_id(self) -> str:
        return f"con_{self.id.hex}"
