"""Making and changing webhook endpoints. Refusals are ValidationErrors."""

import re
import secrets
from base64 import b64encode
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from urllib3.util import parse_url

from accounts import address_guard
from accounts.alarms import resolve_alarms
from accounts.models import Account, Endpoint, Profile
from accounts.outbox.delivery import FAILING
from accounts.outbox.posting import host_of

LONGEST_URL = 2000
MOST_NATIVE = 20  # for each company, and as many again for the whole account
MOST_FOCUS = 5  # for each company and event
HEADER_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")
HEADER_VALUE = re.compile(r"[ -~]{1,4000}")
# These frame the request, or are Carimbo's own.
RESERVED_HEADER = re.compile(
    r"host|connection|expect|te|trailer|upgrade|user-agent|(content|transfer|webhook)-.*", re.IGNORECASE
)


class _UrlValidator(URLValidator):
    # A name with no dot, such as a container's, is the guard's to judge.
    regex = re.compile(r"https?://[^\s/?#\\]+([/?#]\S*)?\Z", re.IGNORECASE)


def endpoints_of(account: Account, environment: str, style: str) -> QuerySet[Endpoint]:
    rows = Endpoint.objects.filter(account=account, environment=environment, style=style, deleted_at=None)
    return rows.select_related("profile__company")


def check_url(url: str) -> None:
    """The error's code is `invalid` or `private`."""
    invalid = ValidationError(_("Enter a whole URL, starting with https:// or http://."), "invalid")
    try:
        _UrlValidator()(url)
        target = parse_url(url)
        if len(url) > LONGEST_URL or not url.isprintable() or not target.host or target.port == 0:
            raise invalid
        address_guard.check_host(host_of(target))
    except ValidationError, ValueError:
        raise invalid from None
    except address_guard.AddressRefused as refusal:
        raise ValidationError(str(refusal), "private") from None


def check_header_name(name: str) -> None:
    if not HEADER_NAME.fullmatch(name) or RESERVED_HEADER.fullmatch(name):
        raise ValidationError(
            _("Use a header name that is free, such as Authorization or X-Api-Key."), "invalid"
        )


def check_header_value(value: str) -> None:
    if not HEADER_VALUE.fullmatch(value):
        raise ValidationError(_("Use up to 4000 ASCII characters, on one line."), "invalid")


@transaction.atomic
def create_endpoint(
    account: Account,
    environment: str,
    style: str,
    profile: Profile | None,
    url: str,
    events: list[str],
    **more: Any,
) -> Endpoint:
    """The values have passed the checks above. The error's code is `duplicate` or `too_many`."""
    Account.objects.select_for_update(no_key=True).values_list("pk").get(pk=account.pk)
    siblings, most = list(endpoints_of(account, environment, style).filter(profile=profile)), MOST_NATIVE
    if style == Endpoint.Style.FOCUS:
        siblings, most = [each for each in siblings if each.events == events], MOST_FOCUS
        if any(each.url == url for each in siblings):
            raise ValidationError(_("There is already a hook for this event."), "duplicate")
    if len(siblings) >= most:
        message = _("The limit of %(most)s webhooks is reached. Delete one before making another.")
        raise ValidationError(message, "too_many", {"most": most})
    return Endpoint.objects.create(
        account=account,
        environment=environment,
        style=style,
        profile=profile,
        url=url,
        events=events,
        secret=_new_secret(),
        **more,
    )


def change_endpoint(endpoint: Endpoint, **changes: Any) -> None:
    Endpoint.objects.filter(pk=endpoint.pk, deleted_at=None).update(**changes)
    endpoint.refresh_from_db()


@transaction.atomic
def rotate_secret(endpoint: Endpoint, overlap: timedelta) -> None:
    """During `overlap` each delivery is signed with the old secret as well."""
    current = Endpoint.objects.select_for_update(no_key=True).get(pk=endpoint.pk).secret
    change_endpoint(
        endpoint,
        secret=_new_secret(),
        previous_secret=current,
        previous_secret_until=timezone.now() + overlap,
    )


@transaction.atomic
def delete_endpoint(endpoint: Endpoint) -> None:
    """The row stays until the sweep: a fiscal transaction may be adding a delivery to it right now."""
    forgotten = dict.fromkeys(("secret", "previous_secret", "header_value"), "")
    change_endpoint(endpoint, active=False, deleted_at=timezone.now(), failing_since=None, **forgotten)
    resolve_alarms(endpoint.pk, FAILING)


def _new_secret() -> str:
    return f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"
