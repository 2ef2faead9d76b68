from typing import Any

from django.core.management.base import BaseCommand, CommandError

from accounts.encryption import encrypt_again, unreadable_columns


class Command(BaseCommand):
    help = (
        "Encrypt every stored secret under the first of ENCRYPTION_KEYS, so that the others can be dropped."
    )

    def handle(self, *args: Any, **options: Any) -> None:
        if columns := unreadable_columns():
            raise CommandError(
                f"ENCRYPTION_KEYS cannot open {', '.join(columns)}. Add the old key after the new."
            )
        self.stdout.write(f"{encrypt_again()} values are now under the first key.")
