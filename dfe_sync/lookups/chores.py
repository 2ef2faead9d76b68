from accounts.work.jobs import DOWNLOADS, Job
from dfe_sync.lookups import confirmation, manifestation
from dfe_sync.models import Chore

_WORK = {
    Chore.Task.CONFIRM: confirmation.confirm,
    Chore.Task.BE_AWARE: manifestation.be_aware,
    Chore.Task.FOLLOW: manifestation.follow,
}

CHORES = Job(
    lambda: Chore.objects.filter(profile__company__account__active=True).select_related("profile__company"),
    lambda chore: _WORK[Chore.Task(chore.task)](chore),
    threads=16,
    lanes={"profile_id": 2},
    queue=DOWNLOADS,
)
