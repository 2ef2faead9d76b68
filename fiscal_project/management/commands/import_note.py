from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from accounts.audit import audit
from accounts.models import Environment, Profile
from issuance.engine.import_files import OldEvent, OldNote, read_file
from issuance.engine.importing import AlreadyImported, import_event, import_note
from issuance.engine.refusals import Refusal
from issuance.layouts import tax_ids
from issuance.models import Dialect, Reference


class Command(BaseCommand):
    help = "Bind a reference to a note that the authority holds and this database lacks. Works during a hold."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("cnpj", help="or CPF")
        parser.add_argument("dialect", choices=Dialect.values, help="in which the client sent the reference")
        parser.add_argument("reference")
        parser.add_argument("files", nargs="+", type=Path, help="the authorized note's XML, and its events'")
        parser.add_argument("--environment", choices=Environment.values, default=Environment.PRODUCTION)
        parser.add_argument("--account", type=int, help="its id, when several accounts have that CNPJ")

    def handle(self, *args: Any, **options: Any) -> None:
        profile, value = _profile(options), options["reference"]
        if not (0 < len(value) <= Reference._meta.get_field("value").max_length and value.isprintable()):  # type: ignore[operator]
            raise CommandError("A reference has 1 to 200 printable characters.")
        found = [_read(path, profile) for path in options["files"]]
        notes = [each for each in found if isinstance(each, OldNote)]
        if len(notes) != 1:
            raise CommandError(f"Give exactly one note for the reference; these files hold {len(notes)}.")
        events = [each for each in found if isinstance(each, OldEvent)]
        try:
            with transaction.atomic():
                _bind(profile, options["dialect"], value, notes[0])
                for event in sorted(events, key=lambda each: each.event.sequence):
                    import_event(profile, event)
        except Refusal as refusal:
            raise CommandError(f"Nothing was imported. {refusal}") from None
        self.stdout.write(f"{value} is {notes[0].key}.")


def _profile(options: dict[str, Any]) -> Profile:
    tax_id = tax_ids.clean(options["cnpj"])
    profiles = Profile.objects.filter(company__tax_id=tax_id, environment=options["environment"])
    if options["account"]:
        profiles = profiles.filter(company__account=options["account"])
    if not profiles:
        raise CommandError(f"No company {tax_id} is registered in {options['environment']}.")
    if len(profiles) > 1:
        accounts = ", ".join(str(each.company.account_id) for each in profiles)
        raise CommandError(f"Accounts {accounts} have {tax_id}. Choose one with --account.")
    return profiles[0]


def _read(path: Path, profile: Profile) -> OldNote | OldEvent:
    try:
        return read_file(path.read_bytes(), profile)
    except (OSError, Refusal) as error:
        raise CommandError(f"{path}: {error}") from None


def _bind(profile: Profile, dialect: str, value: str, note: OldNote) -> None:
    try:
        audit(None, "document.imported", import_note(profile, dialect, value, note))
    except AlreadyImported as known:
        if (known.reference.dialect, known.reference.value) != (dialect, value):
            raise
