from datetime import timedelta

from django.db.models import Min
from django.utils import timezone

from accounts.work.jobs import all_jobs, finish_running, run_until_idle
from issuance.engine import health


class Clock:
    def __init__(self, traveller):
        self.traveller, self.start = traveller, timezone.now()

    def rewind(self):
        self.traveller.move_to(self.start)

    def skip(self, **span):
        """Let time pass with no worker running."""
        self.traveller.shift(timedelta(**span))
        health.refresh()

    def run(self, **span):
        """Let time pass with the workers running: each row is worked on when it falls due."""
        end = timezone.now() + timedelta(**span)
        while True:
            run_until_idle()
            due = [job.rows().aggregate(at=Min("due_at"))["at"] for job in all_jobs()]
            now = timezone.now()
            upcoming = min([at for at in due if at and at > now - timedelta(seconds=1)], default=end)
            self.skip(seconds=max((min(upcoming, end) - now).total_seconds(), 0.01))
            if upcoming >= end:
                return

    def finish(self):
        finish_running()
