from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError

from accounts.invitations import invite, invite_client
from accounts.models import Account


class Command(BaseCommand):
    help = "Invite a new client's first person, or someone to an existing account. Prints the link that is mailed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        which = parser.add_mutually_exclusive_group(required=True)
        which.add_argument("--new-account", metavar="NAME", help="create an account with this name")
        which.add_argument("--account", metavar="ID", type=int, help="an existing account")

    def handle(self, *args: Any, email: str, new_account: str | None, account: int | None, **_: Any) -> None:
        try:
            if new_account is not None:
                joined, link = invite_client(new_account, email)
            elif found := Account.objects.filter(pk=account or 0, active=True).first():
                joined, link = found, invite(found, email)
            else:
                raise CommandError(f"No active account has the id {account}.")
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        self.stdout.write(f"Invited {email} to account {joined.pk} ({joined}):\n{link}")
