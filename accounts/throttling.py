"""Limits on guessing, counted in the database so that all machines share them."""

import math
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from accounts.models import Tally

WINDOW = timedelta(minutes=15)


class Throttled(Exception):
    def __init__(self, seconds: int) -> None:
        super().__init__(seconds)
        self.seconds = seconds


@dataclass(frozen=True)
class Allowance:
    """At most so many tries in a window, for each subject."""

    name: str
    most: int

    def spend(self, *subject: object) -> None:
        """Before the try, so that simultaneous ones cannot pass the limit together. Raises Throttled."""
        key, now = self._key(subject), timezone.now()
        row = Tally.objects.filter(pk=key)
        if full := row.filter(count__gte=self.most, until__gt=now).first():  # a flood costs only this read
            raise Throttled(math.ceil((full.until - now).total_seconds()))
        with transaction.atomic():
            row.filter(until__lte=now).delete()
            Tally.objects.bulk_create([Tally(key, until=now + WINDOW)], ignore_conflicts=True)
            if not row.filter(count__lt=self.most).update(count=F("count") + 1):
                raise Throttled(int(WINDOW.total_seconds()))

    def refund(self, *subject: object) -> None:
        """The try was no guess."""
        Tally.objects.filter(pk=self._key(subject), count__gt=0).update(count=F("count") - 1)

    def _key(self, subject: tuple[object, ...]) -> str:
        return salted_hmac(__name__, ascii((self.name, *subject)), algorithm="sha256").hexdigest()


def forget_old_tallies() -> None:
    Tally.objects.filter(until__lt=timezone.now()).delete()


def is_trusted_proxy(text: str) -> bool:
    address = _parsed(text)
    return address is not None and any(address in network for network in settings.TRUSTED_PROXIES)


def client_address(request: HttpRequest) -> str:
    """The nearest hop that is not one of our proxies. An IPv6 client counts as its whole /64."""
    nearest, hops = request.META.get("REMOTE_ADDR", ""), request.headers.get("X-Forwarded-For", "").split(",")
    while hops and is_trusted_proxy(nearest) and _parsed(hops[-1]):
        nearest = hops.pop()
    address = _parsed(nearest)
    return str(IPv6Network((int(address), 64), strict=False) if isinstance(address, IPv6Address) else address)


@lru_cache(1024)  # every request over HTTPS asks about the same few proxies
def _parsed(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text.strip())
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
