"""Columns encrypted under ENCRYPTION_KEYS: the first key encrypts, any of them decrypts."""

import json
from functools import cache
from typing import Any

from cryptography.fernet import Fernet, MultiFernet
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


def encrypt_again() -> int:
    """Rewrite every encrypted value under the first key. Answers how many there were."""
    count = 0
    for model in apps.get_models():
        for field in model._meta.concrete_fields:
            if not isinstance(field, EncryptedField):
                continue
            rows = model._base_manager.exclude(**{field.name: ""})
            for pk in list(rows.values_list("pk", flat=True)):
                with transaction.atomic():
                    row = rows.filter(pk=pk)
                    for value in row.select_for_update().values_list(field.name, flat=True):
                        count += row.update(**{field.name: value})
    return count
