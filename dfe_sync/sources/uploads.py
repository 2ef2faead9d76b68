"""Files sent to Carimbo. They are stored first, so that a large one outlives its request."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from accounts.database import release_connection
from accounts.idempotency.bodies import Upload
from accounts.models import Profile
from accounts.requests import storable
from dfe_sync.models.sources import Source, UploadedFile
from dfe_sync.sources.turns import QUEUES

SMALL = 2**18  # not worth keeping waiting behind large ones
RESULTS_KEPT = timedelta(days=30)
SWEEP_BATCH = 1000


def import_files(profile: Profile, files: Sequence[Upload]) -> Source:
    """Waits for the first turn, which finishes all but the largest. The queue does the rest."""
    queue = QUEUES[Source.Kind.UPLOAD]
    upload = Source(profile=profile, kind=Source.Kind.UPLOAD, name=storable(files[0].name, 100))
    with transaction.atomic():
        upload.lease_new()
        upload.save(force_insert=True)
        for file in files:
            name = storable(file.name[-255:])
            UploadedFile.objects.create(
                source=upload, name=name, size=len(file.content), content=file.content
            )
    row = queue.rows().filter(pk=upload.pk).first()
    if row and (queue.has_room(row) or sum(len(file.content) for file in files) <= SMALL):
        release_connection()
        queue.start(row).result()
    else:
        upload.release(timezone.now())
    upload.refresh_from_db()
    return upload


def forget_old_uploads() -> None:
    old = Source.objects.filter(state=Source.State.FINISHED, last_turn_at__lt=timezone.now() - RESULTS_KEPT)
    for upload in old[:SWEEP_BATCH]:
        upload.delete()
