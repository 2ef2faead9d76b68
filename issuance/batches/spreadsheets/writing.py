"""Spreadsheets that Carimbo hands out. Every cell is text, never a formula."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import xlsxwriter

from issuance.batches.spreadsheets.columns import COLUMNS

CONTENT_TYPES = {
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "csv": "text/csv; charset=utf-8",
}
FORMULA_STARTS = ("=", "+", "-", "@")


def template(format: str) -> bytes:
    """The header alone: an example row left in by mistake would become an invoice."""
    return write_table([column.name for column in COLUMNS], [], format)


def write_table(header: Sequence[str], rows: Iterable[Sequence[object]], format: str) -> bytes:
    """`format` is a key of CONTENT_TYPES. None is an empty cell."""
    texts = (["" if cell is None else str(cell) for cell in row] for row in rows)
    return {"xlsx": _xlsx, "csv": _csv}[format](header, texts)


def _xlsx(header: Sequence[str], rows: Iterator[list[str]]) -> bytes:
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"constant_memory": True}) as book:
        sheet = book.add_worksheet("notas")
        # Text columns also keep the leading zeros of whatever is typed in later.
        text = book.add_format({"num_format": "@"})
        bold = book.add_format({"num_format": "@", "bold": True})
        for position, name in enumerate(header):
            sheet.set_column(position, position, max(18, len(name) + 2), text)
            sheet.write_string(0, position, name, bold)
        sheet.freeze_panes(1, 0)
        for line, row in enumerate(rows, 1):
            for position, cell in enumerate(row):
                # XlsxWriter takes a string wrapped in <r> for ready-made markup and does not escape it.
                sheet.write_string(line, position, f" {cell}" if cell.startswith("<r>") else cell, text)
    return output.getvalue()


def _csv(header: Sequence[str], rows: Iterator[list[str]]) -> bytes:
    """Semicolons and a BOM, which is what Excel in Brazil opens with a double click."""
    output = io.BytesIO()
    csv.writer(codecs.getwriter("utf-8-sig")(output), delimiter=";").writerows(
        [f"'{cell}" if cell.lstrip().startswith(FORMULA_STARTS) else cell for cell in row]
        for row in chain([header], rows)
    )
    return output.getvalue()
