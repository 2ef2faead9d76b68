"""Whether two request bodies are the same, and where they are not."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from functools import cached_property
from typing import Any

_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])
_MOST_INTEGER_DIGITS = 30
_ABSENT = object()


@dataclass(frozen=True)
class Upload:
    """A file in a form. Only its content counts when requests are compared."""

    name: str
    content: bytes = field(repr=False)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def __str__(self) -> str:
        return f"sha256:{self.sha256}"


def request_hash(route: str, body: dict[str, Any]) -> str:
    """Key order, whitespace and the spelling of a number make no difference."""
    canonical = json.dumps([route, body], sort_keys=True, default=_canonical)
    return hashlib.sha256(canonical.encode()).hexdigest()


def _canonical(value: Decimal | Upload) -> object:
    if isinstance(value, Upload):
        return {"\0file": value.sha256}
    number = _EXACT.normalize(value)
    if number.adjusted() < _MOST_INTEGER_DIGITS and number == number.to_integral_value():
        return int(number)
    return {"\0number": str(number)}


def differences(first: Any, second: Any, path: str = "") -> Iterator[str]:
    """The paths at which two JSON values differ, such as `itens[2].valor`."""
    if isinstance(first, dict) and isinstance(second, dict):
        for name in sorted(first.keys() | second.keys()):
            inner = f"{path}.{name}" if path else name
            yield from differences(first.get(name, _ABSENT), second.get(name, _ABSENT), inner)
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        for index, (one, other) in enumerate(zip(first, second, strict=True)):
            yield from differences(one, other, f"{path}[{index}]")
    elif first != second:
        yield path
