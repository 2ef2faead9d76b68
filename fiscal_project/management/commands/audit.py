from itertools import islice
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from fiscal_project.operations.audit import CHECKS

MOST_SHOWN = 50


class Command(BaseCommand):
    help = "Check the promises against the database. Changes nothing, and fails if one is broken."

    def handle(self, *args: Any, **options: Any) -> None:
        failed = 0
        for check in CHECKS:
            findings = check()
            shown = list(islice(findings, MOST_SHOWN))
            self.stdout.write(f"{'FAIL' if shown else 'ok  '} {check.__name__.replace('_', ' ')}")
            for finding in shown:
                self.stdout.write(f"       {finding}")
            if more := sum(1 for _ in findings):
                self.stdout.write(f"       and {more} more")
            failed += bool(shown)
        if failed:
            raise CommandError(f"{failed} of {len(CHECKS)} checks failed.")
