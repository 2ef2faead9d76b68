"""Amounts that are never rounded for the caller."""

import re
from decimal import Decimal

from issuance.layouts.money import round_money, to_decimal

_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def exact(value: object) -> Decimal:
    """Raises ValueError with a Portuguese predicate."""
    if isinstance(value, str) and _THOUSANDS_OR_DECIMALS.fullmatch(text := value.strip()):
        thousands = re.sub(r"\D", "", text)
        raise ValueError(
            f"é ambíguo: em {text} o separador pode ser de milhar ou de decimais; "
            f"escreva {thousands}.00 ou use só duas casas decimais"
        )
    number = to_decimal(value)
    if number < 0:
        raise ValueError("não pode ser negativo")
    if number != round_money(number):
        raise ValueError("deve ter no máximo duas casas decimais")
    return number
