"""Checks on the control API's arguments. Each raises BadRequest with the field's name."""

import re
from collections.abc import Collection

from .identifiers import is_cnpj, is_cpf
from .web import BadRequest


def taxpayer(value: object, name: str = "cnpj") -> str:
    """A CNPJ or CPF, with or without its punctuation."""
    text = re.sub(r"[./\s-]", "", value).upper() if isinstance(value, str) else ""
    if not (is_cnpj(text) or is_cpf(text)):
        raise BadRequest(f"{name} must be a CNPJ or CPF with correct check digits, not {value!r}")
    return text


def choice(value: object, name: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise BadRequest(f"{name} must be one of {', '.join(options)}, not {value!r}")
    return value


def whole_number(value: object, name: str, lowest: int, highest: int) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or not lowest <= value <= highest:
        raise BadRequest(f"{name} must be a whole number from {lowest} to {highest}, not {value!r}")
    return value


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise BadRequest(f"{name} must be true or false, not {value!r}")
    return value
