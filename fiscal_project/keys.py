"""The installation's two secrets."""

import base64
import os
import tempfile
from pathlib import Path

import environ
from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured

# Random bytes in each: Fernet takes exactly 32, and Django wants a SECRET_KEY of 50 characters or more.
SIZES = {"SECRET_KEY": 48, "ENCRYPTION_KEYS": 32}


def _how_to_make(name: str) -> str:
    return f"Make one with: openssl rand -base64 {SIZES[name]} | tr +/ -_"


def stored_key(path: Path) -> str:
    """The key in this file, generated on first use. Processes that race all end up with the same one."""
    if not path.exists():
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
            draft.write(base64.urlsafe_b64encode(os.urandom(SIZES[path.name.upper()])))
            draft.flush()
            os.fsync(draft.fileno())
            try:
                os.link(draft.name, path)
            except FileExistsError:
                return path.read_text().strip()
    return path.read_text().strip()


def required_key(env: environ.Env, name: str, folder: Path | None) -> str:
    """From the environment; failing that, from the data folder, which only SQLite installations have."""
    if value := env.str(name, "").strip():
        return str(value)
    if folder is None:
        raise ImproperlyConfigured(
            f"Set {name} (or {name}_FILE). With PostgreSQL every machine needs the same value, "
            f"so none is generated. {_how_to_make(name)}"
        )
    return stored_key(folder / name.lower())


def encryption_keys(value: str, secret_key: str) -> list[str]:
    keys = [key.strip() for key in value.split(",")]
    if secret_key in keys:
        raise ImproperlyConfigured("ENCRYPTION_KEYS must not contain SECRET_KEY: they are rotated apart.")
    try:
        for key in keys:
            Fernet(key)
    except ValueError:
        raise ImproperlyConfigured(
            f"Each of ENCRYPTION_KEYS must be 32 bytes in URL-safe base64. {_how_to_make('ENCRYPTION_KEYS')}"
        ) from None
    return keys
