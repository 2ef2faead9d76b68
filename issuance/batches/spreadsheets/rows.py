"""From a spreadsheet to one native request per row."""

import re
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from xlsxwriter.utility import xl_col_to_name

from issuance.batches.spreadsheets import columns
from issuance.batches.spreadsheets.cells import Cell, CellProblem, money
from issuance.batches.spreadsheets.columns import Column
from issuance.batches.spreadsheets.files import MAX_TITLE_LINES, Line, file_error, read_sheets
from issuance.dialects.errors import FieldError, InvalidInput

MAX_ROWS = 10_000
UNREADABLE_CHARACTER = re.compile("[\x00\ud800-\udfff]")
TOTAL_LABEL = re.compile(r"(sub-?|valor )?(total|totais|soma)( geral)?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    line: int  # as the person sees it
    item: dict[str, Any]  # a native request without empresa_id, and without the cells that are in error
    errors: list[FieldError]


def read_rows(content: bytes, filename: str) -> list[Row]:
    """Raises InvalidInput when the file as a whole cannot be used."""
    sheets = read_sheets(content, filename, limit=MAX_TITLE_LINES + MAX_ROWS + 1)
    tables = {name: table for name, lines in sheets.items() if (table := _from_header(lines))}
    if not tables:
        raise file_error(
            "não tem uma linha de cabeçalho com as colunas referencia, documento, nome, valor e descricao"
        )
    tables = {name: table for name, table in tables.items() if len(table) > 1}
    if not tables:
        raise file_error("não tem nenhuma linha abaixo do cabeçalho")
    if len(tables) > 1:
        raise file_error(f"tem notas em mais de uma aba ({', '.join(tables)}); envie uma aba por arquivo")
    (_, headings), *lines = tables.popitem()[1]
    header = _read_header(headings)
    if len(lines) > MAX_ROWS:
        raise file_error(f"tem mais de {MAX_ROWS} linhas; divida-a em arquivos menores")
    return [_read_row(line, cells, header) for line, cells in lines]


def _from_header(lines: list[Line]) -> list[Line]:
    """The lines from the header down. Titles above it may happen to hold a column's name."""
    known = [columns.count_known(cells) for _, cells in lines[:MAX_TITLE_LINES]]
    return lines[known.index(max(known)) :] if max(known, default=0) >= 2 else []


def _is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.strip()


def _read_header(headings: list[Cell]) -> list[Column | None]:
    header: list[Column | None] = []
    errors = []
    for heading in headings:
        column = columns.find(heading)
        shown = repr(str(heading).strip()[:60])
        if column and column in header:
            errors.append(FieldError("planilha", "conflict", f"repete a coluna {column.name} em {shown}"))
        elif not column and not _is_blank(heading):
            message = f"tem a coluna desconhecida {shown}; apague-a ou use um nome do modelo"
            errors.append(FieldError("planilha", "unknown", message))
        header.append(column)
        if len(errors) > len(columns.COLUMNS):
            raise InvalidInput(errors)
    names = {column.name for column in header if column}
    errors += [
        FieldError("planilha", "required", f"não tem a coluna {name}")
        for name in columns.REQUIRED
        if name not in names
    ]
    if errors:
        raise InvalidInput(errors)
    return header


def _read_row(line: int, cells: list[Cell], header: list[Column | None]) -> Row:
    row = Row(line, {}, [])
    filled = [
        (position, column, cell)
        for position, (column, cell) in enumerate(zip_longest(header[: len(cells)], cells))
        if not _is_blank(cell)
    ]
    for _, column, cell in filled:
        if column:
            _fill(row, column, cell)
    stray = next((position for position, column, _ in filled if not column), None)
    if stray is not None:
        # Often a separator inside a cell, which has pushed every later cell into the wrong column.
        message = "tem conteúdo, mas não tem cabeçalho; confira se as células da linha saíram do lugar"
        row.errors.append(FieldError(f"coluna {xl_col_to_name(stray)}", "unknown", message))
    words = [cell for _, column, cell in filled if column and column.read is not money]
    if len(words) == 1 and TOTAL_LABEL.fullmatch(str(words[0]).strip()):
        # A note needs no taker, so this would be a valid one for the sum of the others.
        row.errors[:] = [FieldError("valor", "rule", "parece ser a soma das outras linhas, e não uma nota")]
    return row


def _fill(row: Row, column: Column, cell: Cell) -> None:
    try:
        if isinstance(cell, str) and UNREADABLE_CHARACTER.search(cell):
            raise CellProblem("tem um caractere ilegível; salve o arquivo como CSV UTF-8 ou .xlsx")
        value = column.read(cell)
    except CellProblem as problem:
        row.errors.append(FieldError(column.name, "format", str(problem)))
        return
    *groups, name = column.field.split(".")
    target = row.item
    for group in groups:
        target = target.setdefault(group, {})
    target[name] = value
