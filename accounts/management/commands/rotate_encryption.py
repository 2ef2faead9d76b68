from typing import Any

from django.core.management.base import BaseCommand

from accounts.encryption import encrypt_again


class Command(BaseCommand):
    help = (
        "Encrypt every stored secret under the first of ENCRYPTION_KEYS, so that the others can be dropped."
    )

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(f"{encrypt_again()} values are now under the first key.")
