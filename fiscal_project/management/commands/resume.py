from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.utils import timezone

from accounts import holds
from fiscal_project.operations import resuming
from fiscal_project.operations.backups import ensure_keys_open_everything
from fiscal_project.operations.copies import watch_for_copy

EXPLANATION = """\
Production has been held since {held:%F %T %z}. {reason}
This database knows what happened until about {known:%F %T %z}.

If the original went on after that, this one lacks its notes, events, voidings and revoked credentials.
Carimbo cannot find those notes: an authority is asked by key, and has never heard of your references.
A client that retries such a reference may get a second valid note. So, before resuming:

  1. Stop the original for good. Never resume a staging copy.
  2. Get the XML and reference of each note issued since, from your clients' systems, and bind them:
       carimbo import_note CNPJ DIALECT REFERENCE note.xml [event.xml ...]
  3. Revoke again any credential that was revoked since.
"""
CHOICES = """\
Nothing was changed. To go on, run one of:

  carimbo resume --same-series    When nothing was issued since, or all of it is imported. A number that was
                                  used meanwhile is rejected (539 or E0014), with an alarm that names the note.
  carimbo resume --fresh-series   Moves each company to the fresh series above. No number collides, so nothing
                                  shows a retried reference. Callers that send their own series are not moved."""


class Command(BaseCommand):
    help = "Explain a hold, and end it with --same-series or --fresh-series."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument("--same-series", action="store_true", help="go on from the numbers known here")
        choice.add_argument("--fresh-series", action="store_true", help="move each company to unused series")

    def handle(self, *args: Any, **options: Any) -> None:
        watch_for_copy()
        row = holds.installation()
        if row.held_since is None:
            self.stdout.write("Production is not held.")
            return
        ensure_keys_open_everything()
        held, known = timezone.localtime(row.held_since), timezone.localtime(row.current_at)
        self.stdout.write(EXPLANATION.format(held=held, known=known, reason=row.hold_reason) + "\n")
        self.stdout.write(f"{'Company':<15} {'Setting':<24} Series  Maybe used from  Fresh series")
        for each in resuming.numberings():
            self.stdout.write(
                f"{each.profile.company.tax_id:<15} {each.setting:<24} {each.series:>6}  "
                f"{each.next_number:>15}  {each.fresh_series or 'none left':>12}"
            )
        if not (options["same_series"] or options["fresh_series"]):
            self.stdout.write(f"\n{CHOICES}")
            raise CommandError("Production is still held.")
        resuming.resume(fresh_series=options["fresh_series"])
        self.stdout.write(
            f"\nProduction goes on. Resolve the alarm {resuming.ALARM} once every note is accounted for.\n"
            "Downloads wait until 65 minutes after the hold began. A stream that is behind may still earn one 656."
        )
