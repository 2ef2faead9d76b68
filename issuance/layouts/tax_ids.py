"""CNPJ (alphanumeric too) and CPF."""

import re
from functools import lru_cache

from stdnum.br import cnpj, cpf

_PUNCTUATION = re.compile(r"[\s./-]")
_CNPJ = re.compile(r"[0-9A-Z]{12}[0-9]{2}")
_CPF = re.compile(r"[0-9]{11}")


def clean(typed: str) -> str:
    """Without punctuation, in capitals. Says nothing about validity."""
    return _PUNCTUATION.sub("", typed).upper()


@lru_cache(maxsize=4096)
def is_cnpj(number: str) -> bool:
    """Takes a cleaned number."""
    return bool(_CNPJ.fullmatch(number)) and cnpj.is_valid(number)


def is_cpf(number: str) -> bool:
    """Takes a cleaned number. One repeated digit passes the check digits but is nobody's CPF."""
    return bool(_CPF.fullmatch(number)) and len(set(number)) > 1 and cpf.is_valid(number)


def is_valid(number: str) -> bool:
    return is_cnpj(number) or is_cpf(number)


def tag_of(number: str) -> str:
    """The layouts' tag for a cleaned number."""
    return "CPF" if len(number) == 11 else "CNPJ"


def punctuate(number: str) -> str:
    return cpf.format(number) if len(number) == 11 else cnpj.format(number)
