"""TOTP for staff, on django-otp's algorithm. Its own model would keep the key unencrypted."""

import secrets
from base64 import b32encode
from urllib.parse import quote, urlencode, urlsplit

from django.conf import settings
from django.db import transaction
from django_otp.oath import TOTP

from accounts.audit import audit
from accounts.models import SecondFactor, User
from accounts.throttling import Allowance

CODES = Allowance("code", 5)


def factor_of(user: User) -> SecondFactor:
    """An unconfirmed one is made if there is none."""
    return SecondFactor.objects.get_or_create(user=user, defaults={"key": secrets.token_bytes(20)})[0]


def typed_key(factor: SecondFactor) -> str:
    return b32encode(factor.key).decode()


def app_link(factor: SecondFactor) -> str:
    label = quote(f"Carimbo:{factor.user.username}@{urlsplit(settings.PUBLIC_URL).hostname}")
    return f"otpauth://totp/{label}?{urlencode({'secret': typed_key(factor), 'issuer': 'Carimbo'})}"


def accept_code(factor: SecondFactor, typed: str) -> bool:
    """Each code works once, and the first confirms the factor. Raises Throttled."""
    CODES.spend(factor.pk)
    digits, totp = "".join(typed.split()), TOTP(factor.key)
    if not (len(digits) == 6 and digits.isdecimal() and totp.verify(int(digits), tolerance=1)):
        return False
    with transaction.atomic():
        step = totp.t()
        if not SecondFactor.objects.filter(pk=factor.pk, last_step__lt=step).update(
            last_step=step, confirmed=True
        ):
            return False
        if not factor.confirmed:
            audit(factor.user, "user.totp_enrolled", factor.user)
    CODES.refund(factor.pk)
    return True


@transaction.atomic
def remove_factor(user: User) -> bool:
    removed, _ = SecondFactor.objects.filter(user=user).delete()
    if removed:
        audit(None, "user.totp_removed", user)
    return bool(removed)
