"""A caller's value as the text that a simple type takes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from decimal import Decimal

from issuance.layouts.money import round_money, to_decimal
from issuance.layouts.text import normalize
from issuance.layouts.times import parse_date, parse_timestamp

_PUNCTUATION = re.compile(r"[ ./()-]")
_WHOLE = re.compile(r"(\d+)\.0{1,2}", re.ASCII)
_BASE_64 = r"(?=.)([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}[AEIMQUYcgkosw048]=|[A-Za-z0-9+/][AQgw]==)?"
_BUILT_IN_PATTERNS = {"date": r"\d{4}-\d\d-\d\d", "gYearMonth": r"\d{4}-(0[1-9]|1[0-2])"}


@dataclass(frozen=True)
class Style:
    zone: tzinfo
    fold: bool


@dataclass
class Facets:
    patterns: list[str] = field(default_factory=list)  # one for each restriction; all must match
    options: tuple[str, ...] = ()
    min_length: int = 0
    max_length: int | None = None
    built_in: str = "string"


class Value:
    """Text or a code. `format` raises ValueError with a Portuguese predicate."""

    def __init__(self, facets: Facets) -> None:
        self.facets = facets
        self.options = facets.options
        self.patterns = [re.compile(pattern, re.ASCII) for pattern in facets.patterns]
        self.multiline = bool(self.patterns) and self.matches("a\nb")
        # Only a code has other spellings. The patterns of free text all name the Latin-1 range.
        is_text = not facets.patterns or any("ÿ" in p or p == _BASE_64 for p in facets.patterns)
        self.is_code = bool(self.options) or not is_text
        self.takes_empty = bool(self.patterns) and self.accepts("")

    def matches(self, text: str) -> bool:
        for pattern in self.patterns:  # noqa: SIM110  (a generator would double the cost of each field)
            if not pattern.fullmatch(text):
                return False
        return True

    def accepts(self, text: str) -> bool:
        if self.options:
            return text in self.options
        size = len(text)
        return self.facets.min_length <= size <= (self.facets.max_length or size) and self.matches(text)

    def format(self, value: object, style: Style) -> str:
        if isinstance(value, str):
            text = normalize(value, fold=style.fold, multiline=self.multiline)
        elif type(value) is int and value.bit_length() < 200:  # an access key may come as a number
            text = str(value)
        elif isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            number = to_decimal(value)
            text = str(int(number)) if number == int(number) else str(number)
        else:
            raise ValueError("deve ser um texto ou um número")
        if not text or self.accepts(text):
            return text
        for spelling in (
            self._respellings(text, was_number=not isinstance(value, str)) if self.is_code else ()
        ):
            if self.accepts(spelling):
                return spelling
        raise ValueError(self._complaint(text))

    def _respellings(self, text: str, *, was_number: bool) -> Iterator[str]:
        """The same code as it is usually written."""
        is_count = self.accepts("1")
        yield (text := text.upper())
        if whole := _WHOLE.fullmatch(text):
            yield (text := whole[1])
        # "01310-100" is a code with punctuation, but 1.234 volumes are not 1234.
        elif len(bare := _PUNCTUATION.sub("", text)) >= 4 and text[0] != "-" and not is_count:
            yield (text := bare)
        if not (text.isascii() and text.isdigit()):
            return
        if self.options or is_count:
            text = text.lstrip("0") or "0"
            yield text
        if was_number:
            yield f"0{text}"
        # A long code (CEP, NCM) that lacks several digits was cut short, not stored as a number.
        for width in range(len(text) + 1, max(len(text) + 1, 6) + 1):
            if not self.accepts(text.zfill(width + 1)):  # only a fixed length tells how many zeros
                yield text.zfill(width)

    def _complaint(self, text: str) -> str:
        if self.options:
            return f"deve ser um destes valores: {', '.join(self.options)}"
        if self.facets.max_length and len(text) > self.facets.max_length:
            return f"deve ter no máximo {self.facets.max_length} caracteres (tem {len(text)})"
        if len(text) < self.facets.min_length:
            return f"deve ter no mínimo {self.facets.min_length} caracteres (tem {len(text)})"
        pattern = next(pattern.pattern for pattern in self.patterns if not pattern.fullmatch(text))
        if digits := re.fullmatch(r"(?:\[0-9]|\\d)\{(\d+)(?:,(\d+))?}", pattern):
            return f"deve ter {f'de {digits[1]} a {digits[2]}' if digits[2] else digits[1]} dígitos"
        return "não está no formato esperado" + (f" ({pattern})" if len(pattern) <= 60 else "")


class Amount(Value):
    """The schemas state an amount's scale only in its pattern."""

    def __init__(self, facets: Facets) -> None:
        super().__init__(facets)
        self.scale = max(places for places in range(1, 11) if self.accepts(f"{1:.{places}f}"))

    def format(self, value: object, style: Style) -> str:
        """With the fewest decimals, from two, that the type takes; "0" where it takes no zero."""
        if isinstance(value, str) and not value.strip():
            return ""
        number = round_money(to_decimal(value), self.scale)
        if number < 0:
            raise ValueError("não pode ser negativo")
        whole, _, decimals = f"{number.copy_abs():f}".partition(".")
        decimals = decimals.rstrip("0")
        for places in range(max(len(decimals), min(2, self.scale)), self.scale + 1):
            if self.accepts(text := f"{whole}.{decimals.ljust(places, '0')}"):
                return text
        if not number or (not decimals and self.accepts(whole)):
            return whole
        raise ValueError("é maior do que o leiaute permite")


class ListedAmount(Value):
    """One of a few decimals, such as the interstate rates 4.00, 7.00 and 12.00."""

    def format(self, value: object, style: Style) -> str:
        number = to_decimal(value)
        for option in self.options:
            if Decimal(option) == number:
                return option
        raise ValueError(self._complaint(""))


class Timestamp(Value):
    def format(self, value: object, style: Style) -> str:
        return parse_timestamp(value, style.zone).isoformat()


class Day(Value):
    def format(self, value: object, style: Style) -> str:
        return parse_date(value).isoformat()


def value_type(facets: Facets) -> Value:
    """Every official type derives from xs:string, so its nature shows only in what it accepts."""
    if facets.built_in in _BUILT_IN_PATTERNS:
        facets.patterns.append(_BUILT_IN_PATTERNS[facets.built_in])
    if facets.built_in == "base64Binary":  # its lengths count bytes
        shortest, longest = ((size + 2) // 3 * 4 for size in (facets.min_length, facets.max_length or 0))
        facets = Facets([_BASE_64], min_length=shortest, max_length=longest or None)
    plain = Value(facets)
    if plain.options:
        is_rate = all(re.fullmatch(r"\d+\.\d\d", option) for option in plain.options)
        return ListedAmount(facets) if is_rate else plain
    if plain.accepts("2020-01-31T10:00:00-03:00") and not plain.matches("2020-01-31T10:00:00-03:0x"):
        return Timestamp(facets)
    if plain.accepts("2020-01-31") and not plain.matches("2020-01-3x"):
        return Day(facets)
    if plain.accepts("2") and any(r"\.[0-9]{" in pattern for pattern in facets.patterns):
        return Amount(facets)
    return plain
