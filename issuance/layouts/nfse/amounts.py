"""Amounts that are never rounded for the caller, and the sum of withheld contributions."""

import re
from decimal import Decimal

from issuance.layouts.money import ZERO, round_money, to_decimal

_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# tpRetPisCofins, by whether PIS, COFINS and CSLL are withheld (NT 007).
_WITHHOLDING_TYPES = {
    (True, True, True): "3",
    (True, True, False): "4",
    (True, False, False): "5",
    (False, True, False): "6",
    (False, True, True): "7",
    (False, False, True): "8",
    (True, False, True): "9",
}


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


def withheld_contributions(
    pis: Decimal = ZERO, cofins: Decimal = ZERO, csll: Decimal = ZERO
) -> tuple[Decimal, str | None]:
    """vRetCSLL, which despite its name holds all three, and tpRetPisCofins."""
    return pis + cofins + csll, _WITHHOLDING_TYPES.get((bool(pis), bool(cofins), bool(csll)))
