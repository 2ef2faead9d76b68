"""Cells as people type them and spreadsheet programs mangle them, turned into the native API's values.

Each reader takes a filled cell and raises CellProblem with a Portuguese predicate.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from issuance.layouts import tax_ids

Cell = str | int | float | bool | date | time | timedelta | None  # None is a failed formula

EXACT_DIGITS = 15  # all that a spreadsheet keeps of a number
AS_TEXT = "formate a coluna como texto e digite de novo"
MONTHS = ("jan", "fev", "mar", "abr", "mai", "jun", "jul", "ago", "set", "out", "nov", "dez")
EXCEL_EPOCH = date(1899, 12, 30)
DATE_FORMATS = ("%d/%m/%Y", "%d/%m/%y", "%Y/%m/%d", "%m/%Y", "%Y/%m")
FORMULA_ERRORS = {"#N/D", "#N/A", "#REF!", "#VALOR!", "#VALUE!", "#NOME?", "#NAME?", "#DIV/0!"}
YES = {"sim", "s", "x", "1", "true", "verdadeiro", "yes"}
NO = {"não", "nao", "n", "0", "false", "falso", "no"}


class CellProblem(ValueError):
    pass


def text(cell: Cell) -> str:
    if cell is None or cell in FORMULA_ERRORS:
        raise CellProblem("tem um erro de fórmula")
    if isinstance(cell, str):
        return cell.strip().replace("\r\n", "\n")
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        raise CellProblem(f"foi convertido pela planilha em data, hora ou valor lógico; {AS_TEXT}")
    if not abs(cell) < 10**EXACT_DIGITS:
        raise CellProblem(f"tem mais dígitos do que a planilha guarda em um número; {AS_TEXT}")
    # Rounding to the digits on screen drops binary noise: 0.1 + 0.2 is 0.3.
    return format(Decimal(f"{cell:.{EXACT_DIGITS}g}"), "f")


def identifier(cell: Cell) -> str:
    """Text that a spreadsheet may have taken for a number."""
    value = text(cell)
    if re.fullmatch(r"\d[.,]\d+E\+?\d+|\dE\+\d+", value, re.IGNORECASE):
        raise CellProblem(f"está em notação científica ({value}) e perdeu dígitos; {AS_TEXT}")
    return re.sub(r"\A(\d+)[.,]00?\Z", r"\1", value)


def reference(cell: Cell) -> str:
    """A cell formatted as 1.001 reads 1001 from a workbook; taking its CSV as written would double the note."""
    value = identifier(cell)
    if grouped := re.fullmatch(r"([1-9]\d{0,2}(?:[.,\s]\d{3})+)(?:[.,]00?)?", value):
        digits = re.sub(r"\D", "", grouped[1])
        raise CellProblem(
            f"é ambígua: {value} pode ser o número {digits} com separador de milhar; "
            "escreva só os dígitos, ou use um hífen como separador"
        )
    return value


def code(length: int, *, zeros: int) -> Callable[[Cell], str]:
    """A reader of codes of that length, which may have lost up to that many leading zeros."""

    def read(cell: Cell) -> str:
        value = re.sub(r"[\s./-]", "", identifier(cell))
        return value.zfill(length) if value.isdigit() and len(value) >= length - zeros else value

    return read


def tax_id(cell: Cell) -> str:
    """The check digits tell whether a number that lost its zeros was a CPF or a CNPJ."""
    value = tax_ids.clean(identifier(cell))
    if not value.isdigit() or tax_ids.is_cpf(value):
        return value
    as_cpf, as_cnpj = value.zfill(11), value.zfill(14)
    if not tax_ids.is_cpf(as_cpf):
        return as_cnpj if tax_ids.is_cnpj(as_cnpj) else value
    # The two rules agree on every number of up to nine digits, so the branch has to be plausible too.
    root, branch = int(as_cnpj[:8]), int(as_cnpj[8:12])
    if tax_ids.is_cnpj(as_cnpj) and (root == 0 or 0 < branch < 500):
        raise CellProblem(
            f"perdeu os zeros à esquerda e pode ser o CPF {tax_ids.punctuate(as_cpf)} ou o CNPJ "
            f"{tax_ids.punctuate(as_cnpj)}; digite-o com a pontuação"
        )
    return as_cpf


def _number(cell: Cell, symbol: str) -> Decimal:
    typed = text(cell)
    if not isinstance(cell, str):
        return Decimal(typed)
    value = re.sub(rf"\A{symbol}|{symbol}\Z", "", typed, flags=re.IGNORECASE).strip()
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", value):
        thousands = re.sub(r"\D", "", value)
        raise CellProblem(
            f"é ambíguo: em {value} o separador pode ser de milhar ou de decimais; "
            f"escreva {thousands},00 ou use só duas casas decimais"
        )
    for grouping, point in ((r"[.\s]", ","), (r"[,\s]", r"\.")):
        whole = rf"[0-9]{{1,15}}|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}}){{1,4}}"
        if match := re.fullmatch(rf"({whole})(?:{point}([0-9]{{1,12}}))?", value):
            return Decimal(re.sub(r"\D", "", match[1]) + "." + (match[2] or "0"))
    raise CellProblem(f"deve ser um número positivo, como 1.234,56 (veio {typed[:40]!r})")


def _two_places(number: Decimal) -> str:
    if number < 0:
        raise CellProblem("não pode ser negativo")
    if number != round(number, 2):
        raise CellProblem(f"tem mais de duas casas decimais ({number}); arredonde-o na planilha")
    return f"{number:.2f}"


def money(cell: Cell) -> str:
    return _two_places(_number(cell, r"(R\$|BRL)"))


def percentage(cell: Cell) -> str:
    number = _number(cell, "%")
    # A cell that shows 6% holds 0.06, and its format is not visible from here.
    if not isinstance(cell, str) and 0 < number < 1:
        raise CellProblem(
            f"é ambíguo: pode ser {number}% ou {(number * 100).normalize():f}%; {AS_TEXT}, com o sinal %"
        )
    return _two_places(number)


def iss_rate(cell: Cell) -> str:
    """ISS goes up to 5% and is never as low as 0.05%, so a fraction is a cell formatted as a percentage."""
    number = _number(cell, "%")
    if 0 < number <= Decimal("0.05") and "%" not in str(cell):
        return _two_places(number * 100)
    return percentage(cell)


def day(cell: Cell) -> str:
    """Day first. A month alone means its first day."""
    if isinstance(cell, date):
        return f"{cell:%Y-%m-%d}"
    typed = text(cell)
    if re.fullmatch(r"[45][0-9]{4}", typed):  # a date in a cell that lost its format
        return (EXCEL_EPOCH + timedelta(days=int(typed))).isoformat()
    value = re.sub(r"[ t]\d\d?:\d\d.*", "", typed.lower())
    value = re.sub(r"( de |[\s./-])+", "/", value)
    if named := re.fullmatch(rf"(?:(\d\d?)/)?({'|'.join(MONTHS)})[a-zç]*/(\d\d|\d{{4}})", value):
        value = f"{named[1] or 1}/{MONTHS.index(named[2]) + 1}/{named[3]}"
    for pattern in DATE_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(value, pattern).date().isoformat()  # noqa: DTZ007  # only the date is kept
    raise CellProblem(f"deve ser uma data com o dia primeiro, como 31/01/2027 (veio {typed[:40]!r})")


def yes_or_no(cell: Cell) -> bool:
    word = str(cell).lower() if isinstance(cell, bool) else text(cell).lower()
    if word not in YES | NO:
        raise CellProblem("deve ser sim ou não")
    return word in YES
