"""Making and recognizing credentials."""

import hashlib

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import get_random_string

from accounts.models import Account, Credential, Environment, Profile
from accounts.statements import Select

Kind = Credential.Kind
API_KEY_PREFIXES = {Environment.HOMOLOGATION: "cb_test_", Environment.PRODUCTION: "cb_live_"}


def _hash(secret: str) -> str:
    # Secrets are long and random, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_credential(
    account: Account, kind: str, environment: str, profile: Profile | None = None
) -> tuple[Credential, str]:
    """The credential and its secret, which only a Focus company token can show again."""
    prefix = API_KEY_PREFIXES[Environment(environment)] if kind == Kind.NATIVE else ""
    secret = prefix + get_random_string(32)
    credential = Credential.objects.create(
        account=account,
        kind=kind,
        environment=environment,
        profile=profile,
        label=get_random_string(20) if kind == Kind.ACBR else secret[: len(prefix) + 4],
        secret_hash=_hash(secret),
        recoverable_secret=secret if kind == Kind.FOCUS else "",
    )
    return credential, secret


def focus_token(profile: Profile) -> str:
    """The company's newest Focus token in that environment, made if it has none."""
    existing = profile.credentials.filter(kind=Kind.FOCUS, revoked_at=None).order_by("pk").last()
    if existing:
        return str(existing.recoverable_secret)
    return create_credential(profile.company.account, Kind.FOCUS, profile.environment, profile)[1]


def usable_credentials() -> QuerySet[Credential]:
    return Credential.objects.filter(revoked_at=None).select_related("account").defer("recoverable_secret")


_by_hash = Select(lambda digest: usable_credentials().filter(secret_hash=digest))
_by_hash_with_company = Select(
    lambda digest: usable_credentials().filter(secret_hash=digest).select_related("profile__company")
)


def find_credential(secret: str, *kinds: str) -> Credential | None:
    found = (_by_hash_with_company if Kind.FOCUS in kinds else _by_hash)(_hash(secret))
    return found if found and found.kind in kinds else None


def revoke(credential: Credential) -> None:
    credential.revoked_at = timezone.now()
    credential.recoverable_secret = ""
    credential.save(update_fields=["revoked_at", "recoverable_secret"])
