"""The demo's accounts and secrets, made at the first start."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from django.utils.crypto import get_random_string
from django.utils.text import slugify

from accounts.companies.certificates import install_certificate, read_certificate
from accounts.companies.registry import change_settings, register_company
from accounts.credentials import create_credential, focus_token
from accounts.database import close_pools
from accounts.models import Account, Credential, Environment, Profile, User
from fiscal_project.console.portal import sandbox
from fiscal_project.demo import history
from fiscal_project.demo.companies import ACCOUNTS, CARRIER, SERVICE_DEFAULTS
from issuance.engine.probes import ask_status
from issuance.engine.refusals import TooSoon
from issuance.layouts.drafts import Kind

HOMOLOGATION = Environment.HOMOLOGATION


def seed(folder: Path) -> dict[str, Any]:
    """The `admin` and `accounts` of demo.json."""
    kept = folder / "secrets.json"
    if not Account.objects.exists():
        with transaction.atomic():
            made = {"admin": _admin(), "accounts": [_account(name, folder) for name in ACCOUNTS]}
            write_private(kept, made)  # before the commit: a crash between the two only repeats this
    elif not kept.exists():
        raise ImproperlyConfigured(
            "This database has accounts of its own, or of a demo on another --data-dir."
        )
    # As onboarding does: the authority's acceptance is what lets a company own its series.
    for profile in (
        Profile.objects.filter(simulated=True, proof="").exclude(certificate=None).exclude(company__state="")
    ):
        with suppress(TooSoon):
            ask_status(profile, Kind.NFE)
    access = dict(json.loads(kept.read_text()))
    history.make_once(access["accounts"][0])
    close_pools()
    return access


def write_private(path: Path, content: dict[str, Any]) -> None:
    """Whole or not at all, and with mode 600."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        json.dump(content, draft, indent=2)
    Path(draft.name).replace(path)


def _admin() -> dict[str, str]:
    password = get_random_string(20)
    User.objects.create_superuser("admin", password=password)
    return {"username": "admin", "password": password}


def _user(account: Account) -> dict[str, str]:
    email, password = f"{slugify(account.name)}@example.com", get_random_string(20)
    User.objects.create_user(email, email, password, account=account)
    return {"username": email, "password": password}


def _account(name: str, folder: Path) -> dict[str, Any]:
    account = Account.objects.create(name=name)
    client, client_secret = create_credential(account, Credential.Kind.ACBR, HOMOLOGATION)
    return {
        "user": _user(account),
        "api_key": create_credential(account, Credential.Kind.NATIVE, HOMOLOGATION)[1],
        "client_id": client.label,
        "client_secret": client_secret,
        "focus_master_token": create_credential(account, Credential.Kind.FOCUS_MASTER, HOMOLOGATION)[1],
        "companies": [_company(account, registration, folder) for registration in ACCOUNTS[name]],
    }


def _company(account: Account, registration: dict[str, Any], folder: Path) -> dict[str, str]:
    profile = register_company(account, HOMOLOGATION, **registration)
    company, downloads = profile.company, registration["tax_id"] == CARRIER
    csc = get_random_string(36, "ABCDEF0123456789")
    change_settings(
        profile,
        service_defaults=SERVICE_DEFAULTS[company.tax_regime],
        csc_id="1",
        csc=csc,
        sync_nfe=downloads,
        sync_cte=downloads,
        sync_nfse=downloads,
    )
    pfx, password = sandbox.issue_certificate(company.tax_id, company.legal_name)
    path = folder / "certificates" / f"{company.tax_id}.pfx"
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.write_bytes(pfx)
    install_certificate(profile, read_certificate(pfx, password))
    return {
        "id": company.public_id,
        "cnpj": company.tax_id,
        "uf": company.state,
        "focus_token": focus_token(profile),
        "certificate": str(path),
        "certificate_password": password,
    }
