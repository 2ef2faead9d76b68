"""CNPJ, CPF and access keys."""

import re
from dataclasses import dataclass


def check_digit(text: str) -> str:
    """Modulo 11 with weights 2 to 9 from the right; a character is worth its ASCII code minus 48."""
    remainder = sum((ord(c) - 48) * (2 + i % 8) for i, c in enumerate(reversed(text))) % 11
    return "0" if remainder < 2 else str(11 - remainder)


def complete_cnpj(first_twelve: str) -> str:
    thirteen = first_twelve + check_digit(first_twelve)
    return thirteen + check_digit(thirteen)


def is_cnpj(text: str) -> bool:
    if not re.fullmatch(r"[0-9A-Z]{12}[0-9]{2}", text) or text == "0" * 14:
        return False
    return text == complete_cnpj(text[:12])


def is_cpf(text: str) -> bool:
    if not re.fullmatch(r"[0-9]{11}", text) or len(set(text)) == 1:
        return False
    return all(
        sum(int(digit) * (size + 1 - i) for i, digit in enumerate(text[:size])) * 10 % 11 % 10
        == int(text[size])
        for size in (9, 10)
    )


def same_owner(one: str, other: str) -> bool:
    """Branches of a company share the first 8 characters of the CNPJ; a CPF must match in full."""
    return one[:8] == other[:8] if len(one) == len(other) == 14 else one == other


@dataclass(frozen=True)
class KeyParts:
    state: str
    month: str  # AAMM
    issuer: str  # CNPJ, or the CPF without its padding
    model: str
    series: int
    number: int
    emission: str  # tpEmis
    random: str  # cNF

    @classmethod
    def of(cls, key: str) -> KeyParts:
        series = int(key[22:25])
        issuer = key[9:20] if 910 <= series <= 969 and key[6:9] == "000" else key[6:20]
        return cls(key[:2], key[2:6], issuer, key[20:22], series, int(key[25:34]), key[34], key[35:43])

    @property
    def key(self) -> str:
        digits = (
            f"{self.state}{self.month}{self.issuer:0>14}{self.model}"
            f"{self.series:03}{self.number:09}{self.emission}{self.random}"
        )
        return digits + check_digit(digits)
