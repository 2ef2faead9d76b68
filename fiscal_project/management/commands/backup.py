from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from fiscal_project.operations.backups import back_up


class Command(BaseCommand):
    help = "Write a consistent backup of the database, while Carimbo runs."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            back_up(options["file"])
        except OSError as error:
            raise CommandError(f"Cannot write {options['file']}: {error.strerror}.") from None
        self.stdout.write(
            f"Wrote {options['file']}.\n"
            "ENCRYPTION_KEYS and SECRET_KEY are not in it. Keep them apart from it: without ENCRYPTION_KEYS "
            "its certificates and other secrets are lost."
        )
