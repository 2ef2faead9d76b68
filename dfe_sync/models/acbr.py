"""What only the ACBr API dialect keeps."""

from django.db import models

from accounts.models import Profile
from issuance.models.base import FiscalRecord


class AcbrRun(FiscalRecord):
    """One call to POST /distribuicao/nfe, and what it was answered."""

    class Question(models.TextChoices):
        AFTER_NSU = "dist-nsu"
        NSU = "cons-nsu"
        KEY = "cons-chave"

    profile = models.ForeignKey(Profile, models.PROTECT, related_name="+", db_index=False)
    question = models.CharField(max_length=10, choices=Question)
    nsu = models.BigIntegerField(null=True)
    key = models.CharField(max_length=44, blank=True)
    state = models.CharField(max_length=2, blank=True)

    failed = models.BooleanField(default=False)
    code = models.PositiveSmallIntegerField()
    message = models.TextField()
    last_nsu = models.BigIntegerField(default=0)
    max_nsu = models.BigIntegerField(default=0)
    piece_ids = models.JSONField(default=list)  # hexadecimal

    class Meta:
        indexes = [models.Index(fields=["profile", "id"], name="acbr_run_list")]
