from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from fiscal_project.operations.backups import ensure_keys_open_everything, restore


class Command(BaseCommand):
    help = "Restore a backup into an empty database, with production held until `carimbo resume`."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            restore(options["file"])
        except OSError as error:
            raise CommandError(f"Cannot read {options['file']}: {error.strerror}.") from None
        self.stdout.write("Restored. Production is held: `carimbo resume` says what to do before it goes on.")
        ensure_keys_open_everything()
