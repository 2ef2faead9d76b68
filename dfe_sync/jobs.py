from typing import Any

from accounts.work.jobs import DOWNLOADS, Job, Sweep
from dfe_sync.lookups.by_key import LOOKUPS, forget_old_lookups
from dfe_sync.lookups.chores import CHORES
from dfe_sync.sources.turns import QUEUES as SOURCE_QUEUES
from dfe_sync.sources.uploads import forget_old_uploads
from dfe_sync.streams.gaps import GAPS
from dfe_sync.streams.passes import forget_old_passes
from dfe_sync.streams.queue import put_back
from dfe_sync.streams.subscriptions import SUBSCRIPTIONS, notice_changes
from dfe_sync.streams.turns import TURNS

JOBS: list[Job[Any]] = [SUBSCRIPTIONS, TURNS, GAPS, LOOKUPS, CHORES, *SOURCE_QUEUES.values()]
SWEEPS = [
    Sweep(notice_changes, minutes=10, queue=DOWNLOADS),
    Sweep(put_back, minutes=10, queue=DOWNLOADS),
    Sweep(forget_old_passes, minutes=60, queue=DOWNLOADS),
    Sweep(forget_old_lookups, minutes=60, queue=DOWNLOADS),
    Sweep(forget_old_uploads, minutes=60, queue=DOWNLOADS),
]
