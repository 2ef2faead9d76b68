"""A program that turns the workbook on standard input into pickled sheets on standard output.

calamine allocates a sheet's whole rectangle and aborts when it cannot, so one stray cell in a far corner
would take a web worker down. Here it takes down only this process, whose memory is capped.
"""

import io
import pickle
import resource
import sys
from contextlib import suppress
from itertools import islice
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetVisibleEnum,
)

MAX_MEMORY = 768 * 2**20
MAX_EXPANDED_BYTES = 64 * 2**20
UNREADABLE, PROTECTED, TOO_LARGE = 10, 11, 12  # exit statuses


def filled_lines(sheet: CalamineSheet, limit: int) -> list[tuple[int, list[object]]]:
    """The rows that hold something, by the number on screen. A failed formula (#N/A) becomes None."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    filled = ((line, row) for line, row in enumerate(rows, 1) if any(str(cell).strip() for cell in row))
    return [
        (line, [None if isinstance(cell, CellError) else cell for cell in row])
        for line, row in islice(filled, limit)
    ]


def main(limit: int) -> int:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        sheets = {
            about.name: filled_lines(book.get_sheet_by_name(about.name, load_merged_cells=False), limit)
            for about in book.sheets_metadata
            if about.visible == SheetVisibleEnum.Visible
        }
    except PasswordError:
        return PROTECTED
    except CalamineError as error:
        return TOO_LARGE if "limit exceeded" in str(error) else UNREADABLE
    output = pickle.dumps(sheets)
    if len(output) > MAX_EXPANDED_BYTES:
        return TOO_LARGE
    sys.stdout.buffer.write(output)
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
