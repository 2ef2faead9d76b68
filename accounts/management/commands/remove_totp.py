from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from accounts.models import User
from accounts.second_factors import remove_factor


class Command(BaseCommand):
    help = "Remove a staff member's authenticator app, so that they can enrol another."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, **options: Any) -> None:
        user = User.objects.filter(username=options["username"]).first()
        if not (user and remove_factor(user)):
            raise CommandError(f"No user named {options['username']} has an authenticator app.")
        self.stdout.write("Removed.")
