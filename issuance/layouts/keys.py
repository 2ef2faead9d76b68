"""The 44-character access key of an NF-e, NFC-e, CT-e or MDF-e."""

import re
from datetime import date
from itertools import cycle
from typing import NamedTuple

from issuance.layouts import tax_ids
from issuance.layouts.places import STATES_BY_CODE

_KEY = re.compile(r"[0-9]{6}[0-9A-Z]{12}[0-9]{26}")
_PREFIX = re.compile(r"^(NFE|CTE|MDFE)")


class KeyFields(NamedTuple):
    state: str  # "SP"
    year: int
    month: int
    tax_id: str
    model: str
    series: int
    number: int
    emission_type: int
    code: str  # cNF


def check_digit(first_43: str) -> str:
    """Modulo 11, each character being worth its ASCII code minus 48."""
    weighted = zip(reversed(first_43.encode()), cycle(range(2, 10)))
    remainder = sum((character - 48) * weight for character, weight in weighted) % 11
    return "0" if remainder < 2 else str(11 - remainder)


def build(
    *,
    state_code: str,
    issued_on: date,
    tax_id: str,
    model: str,
    series: int,
    number: int,
    emission_type: int,
    code: str,
) -> str:
    start = f"{state_code}{issued_on:%y%m}{tax_id:0>14}{model}{series:03}{number:09}{emission_type}{code}"
    return start + check_digit(start)


def clean(typed: str) -> str:
    """A key as people copy it: in groups, with dots, in lower case or with the Id's prefix."""
    return _PREFIX.sub("", tax_ids.clean(typed))


def is_valid(key: str) -> bool:
    return (
        bool(_KEY.fullmatch(key))
        and key[:2] in STATES_BY_CODE
        and "01" <= key[4:6] <= "12"
        and key[43] == check_digit(key[:43])
    )


def parse(key: str) -> KeyFields:
    """Raises ValueError with a Portuguese predicate."""
    if not is_valid(key):
        raise ValueError("não é uma chave de acesso válida")
    holder = key[6:20]
    # A padded CPF can also be a valid CNPJ; series 910 to 969 belong to people.
    is_person = holder.startswith("000") and ("910" <= key[22:25] <= "969" or not tax_ids.is_cnpj(holder))
    return KeyFields(
        state=STATES_BY_CODE[key[:2]],
        year=2000 + int(key[2:4]),
        month=int(key[4:6]),
        tax_id=holder[3:] if is_person else holder,
        model=key[20:22],
        series=int(key[22:25]),
        number=int(key[25:34]),
        emission_type=int(key[34]),
        code=key[35:43],
    )
