"""Creating, changing and testing sources, for the API and the console. Bad values raise ValidationError."""

import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import address_guard
from accounts.alarms import resolve_alarms
from accounts.models import Profile
from accounts.requests import storable
from dfe_sync.models.sources import DEFAULT_PORTS, Source
from dfe_sync.sources.network import SourceError
from dfe_sync.sources.readers import reading
from dfe_sync.sources.turns import ALARM
lazy from dfe_sync.sources.services.sftp import load_key  # paramiko is slow to load

CHECK_SECONDS = 20.0
MOST_PER_COMPANY = 20
HOST_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")
ONLY_FOR = {
    "private_key": Source.Kind.SFTP,
    "host_key": Source.Kind.SFTP,
    "bucket": Source.Kind.S3,
    "region": Source.Kind.S3,
}


def create_source(profile: Profile, kind: str, **values: Any) -> Source:
    """It is read at once. `values` are the model's editable fields."""
    if kind not in DEFAULT_PORTS:
        raise ValidationError({"kind": _("Use one of: %s.") % ", ".join(DEFAULT_PORTS)})
    if profile.sources.exclude(kind=Source.Kind.UPLOAD).count() >= MOST_PER_COMPANY:
        raise ValidationError(_("A company can have at most %d sources.") % MOST_PER_COMPANY)
    source = Source(profile=profile, kind=kind, due_at=timezone.now(), **values)
    _clean(source)
    source.save()
    return source


@transaction.atomic
def change_source(source: Source, *, paused: bool | None = None, **values: Any) -> None:
    """A turn in progress commits nothing more. Unless it is paused, the source is read again at once."""
    source.refresh_from_db(from_queryset=Source.objects.select_for_update())
    server, security, location = (source.host, source.port), source.security, source.location
    secrets = [name for name in ("password", "private_key") if getattr(source, name)]
    for name, value in values.items():
        setattr(source, name, value)
    _clean(source)
    moved = (source.host, source.port) != server
    # Otherwise whoever can change a source could have its password sent to a server of their own.
    if (moved or source.security != security) and (kept := [name for name in secrets if name not in values]):
        raise ValidationError({kept[0]: _("Enter it again when changing the host, port or security.")})
    if moved and "host_key" not in values:
        source.host_key = ""
    if source.location != location:
        source.cursor = []
    if paused is None:
        paused = source.state == Source.State.PAUSED
    source.state = Source.State.PAUSED if paused else Source.State.QUEUED
    source.due_at = None if paused else timezone.now()
    source.lease_token, source.reason, source.failures = None, "", 0
    source.save()
    resolve_alarms(source.pk, ALARM)


def remove_source(source: Source) -> None:
    """The documents that came from it stay."""
    with transaction.atomic():
        Source.objects.filter(pk=source.pk).update(lease_token=None)  # waits for a turn's commit
        resolve_alarms(source.pk, ALARM)
        source.delete()


def check_source(source: Source) -> str:
    """Signs in and lists, importing nothing. Answers what is wrong; if nothing is, a stalled source resumes."""
    try:
        with reading(source, CHECK_SECONDS) as reader:
            next(reader.items([]), None)
    except SourceError as error:
        return storable(str(error))
    stalled = (Source.State.FAULTY, Source.State.RETRYING)
    Source.objects.filter(pk=source.pk, state__in=stalled, lease_token=None).update(
        state=Source.State.QUEUED, due_at=timezone.now(), reason="", failures=0
    )
    return ""


def _clean(source: Source) -> None:
    source.security = source.security or next(iter(DEFAULT_PORTS[source.kind]))
    source.host = source.host.strip().strip("[]").rstrip(".").lower()
    with suppress(UnicodeError):
        source.host = source.host.encode("idna").decode()
    errors: dict[str, Any] = dict(_problems(source))
    try:
        source.clean_fields(exclude={"profile", *errors})
    except ValidationError as error:
        errors |= error.error_dict
    if errors:
        raise ValidationError(errors)


def _problems(source: Source) -> list[tuple[str, str]]:
    found = [
        (name, _("It does not apply to this kind of source."))
        for name, kind in ONLY_FOR.items()
        if getattr(source, name) and source.kind != kind
    ]
    found += [
        (name, _("It cannot hold line breaks or control characters."))
        for name in ("username", "password", "folder")
        if CONTROL_CHARACTER.search(getattr(source, name))
    ]
    if source.host and (problem := _host_problem(source.host)):
        found.append(("host", problem))
    if source.security not in DEFAULT_PORTS[source.kind]:
        found.append(("security", _("This kind of source does not offer it.")))
    if not (source.password or source.private_key):
        found.append(("password", _("Fill it in.")))
    if source.kind == Source.Kind.S3 and not source.bucket:
        found.append(("bucket", _("Fill it in.")))
    if source.kind == Source.Kind.S3 and not source.username.isascii():
        found.append(("username", _("An access key id has no accents.")))
    if (
        source.kind == Source.Kind.SFTP
        and source.private_key
        and load_key(source.private_key, source.password) is None
    ):
        found.append(
            ("private_key", _("Send a key in OpenSSH's format, with its passphrase as the password."))
        )
    return found


def _host_problem(host: str) -> str:
    try:
        ip_address(host)
    except ValueError:
        return (
            ""
            if HOST_NAME.fullmatch(host)
            else _("Enter only the server's name, with no scheme, port or path.")
        )
    try:
        address_guard.check_host(host)
    except address_guard.AddressRefused as refusal:
        return str(refusal)
    return ""
