"""Exact amounts: one way to read them and one way to round them."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal

ZERO = Decimal(0)
# The widest field of any layout has 15 digits before the point and 10 after.
_TOO_LARGE = Decimal(10) ** 21
_ROUNDING = Context(prec=80, rounding=ROUND_HALF_UP)
_STEPS = [Decimal(1).scaleb(-places) for places in range(11)]
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,3})?", re.ASCII)


def round_money(amount: Decimal, places: int = 2) -> Decimal:
    """Halves go away from zero: 5.565 becomes 5.57."""
    return _ROUNDING.quantize(amount, _STEPS[places])


def to_decimal(value: object) -> Decimal:
    """A number, or its text with a decimal point or comma. Raises ValueError with a Portuguese predicate."""
    if isinstance(value, Decimal):
        number = value
    elif isinstance(value, int) and not isinstance(value, bool):
        number = Decimal(value)
    elif isinstance(value, float):
        number = Decimal(repr(value))
    elif isinstance(value, str) and _NUMBER.fullmatch(text := value.strip()):
        number = Decimal(text.replace(",", "."))
    else:
        raise ValueError("deve ser um número, sem separador de milhar")
    if not number.is_finite():
        raise ValueError("deve ser um número finito")
    if number.copy_abs() >= _TOO_LARGE:
        raise ValueError("é grande demais")
    return number


def is_zero(value: object) -> bool:
    """Whether this is zero in any spelling, or a group that holds only zeros."""
    if isinstance(value, dict):
        return bool(value) and all(map(is_zero, value.values()))
    try:
        return not to_decimal(value)
    except ValueError:
        return False
