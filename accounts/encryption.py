"""Columns encrypted under ENCRYPTION_KEYS: the first key encrypts, any of them decrypts."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.apps import apps
from django.conf import settings
from django.db import models, transaction


@cache
def _cipher(*keys: str) -> MultiFernet:
    return MultiFernet([Fernet(key) for key in keys])


class EncryptedField(models.Field):
    """Holds bytes. Empty values are stored as they are, and are the only ones that a filter can find."""

    empty_values = [None, b"", "", {}]

    def get_internal_type(self) -> str:
        return "TextField"

    def to_bytes(self, value: Any) -> bytes:
        return bytes(value)

    def from_bytes(self, data: bytes) -> Any:
        return data

    def get_prep_value(self, value: Any) -> str:
        return _cipher(*settings.ENCRYPTION_KEYS).encrypt(self.to_bytes(value)).decode() if value else ""

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return self.from_bytes(_cipher(*settings.ENCRYPTION_KEYS).decrypt(value) if value else b"")


class EncryptedTextField(EncryptedField):
    def to_bytes(self, value: Any) -> bytes:
        return str(value).encode()

    def from_bytes(self, data: bytes) -> str:
        return data.decode()


class EncryptedJSONField(EncryptedField):
    """Holds a JSON object."""

    def to_bytes(self, value: Any) -> bytes:
        return json.dumps(value).encode()

    def from_bytes(self, data: bytes) -> Any:
        return json.loads(data or b"{}")


def encrypted_columns() -> Iterator[tuple[models.QuerySet[Any], str]]:
    """Each column's name, after the rows that have a value in it."""
    for model in apps.get_models():
        for field in model._meta.local_concrete_fields:
            if isinstance(field, EncryptedField):
                yield model._base_manager.exclude(**{field.name: ""}), field.name


def unreadable_columns() -> list[str]:
    """Those with a value that none of the keys opens."""
    unreadable = []
    for rows, name in encrypted_columns():
        try:
            sum(1 for _ in rows.values_list(name).iterator())
        except InvalidToken:
            unreadable.append(f"{rows.model._meta.db_table}.{name}")
    return unreadable


def encrypt_again() -> int:
    """Rewrite every encrypted value under the first key. Answers how many there were."""
    count = 0
    for rows, name in encrypted_columns():
        for pk in list(rows.values_list("pk", flat=True)):
            with transaction.atomic():
                row = rows.filter(pk=pk)
                for value in row.select_for_update().values_list(name, flat=True):
                    count += row.update(**{name: value})
    return count
