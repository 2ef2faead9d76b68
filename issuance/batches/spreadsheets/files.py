"""From an uploaded file to numbered lines of cells."""

import csv
import io
import pickle
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import PurePath

from issuance.batches.spreadsheets import workbook_process
from issuance.batches.spreadsheets.cells import Cell
from issuance.batches.spreadsheets.columns import count_known
from issuance.dialects.errors import FieldError, InvalidInput

Line = tuple[int, list[Cell]]

MAX_TITLE_LINES = 50
WORKBOOK_SECONDS = 30  # 10,000 full rows take about one
DELIMITERS = ";,\t|"

UNREADABLE = "não pôde ser lida: o arquivo está danificado ou não é do formato que a extensão indica"
TOO_LARGE = "é grande demais depois de aberta; copie só as células preenchidas para uma planilha nova"
WORKBOOK_FAILURES = {
    workbook_process.UNREADABLE: UNREADABLE,
    workbook_process.PROTECTED: "está protegida por senha; salve uma cópia sem senha",
    workbook_process.TOO_LARGE: TOO_LARGE,
}


def file_error(message: str) -> InvalidInput:
    return InvalidInput([FieldError("planilha", "format", message)])


def read_sheets(content: bytes, filename: str, limit: int) -> dict[str, list[Line]]:
    """Each visible sheet's first `limit` lines that hold something."""
    extension = PurePath(filename).suffix.lower()
    if extension not in (".xlsx", ".xls", ".ods", ".csv"):
        raise file_error("deve ser um arquivo .xlsx, .xls, .ods ou .csv")
    if not content:
        raise file_error("está vazia")
    return {"": _read_csv(content, limit)} if extension == ".csv" else _read_workbook(content, limit)


def _read_workbook(content: bytes, limit: int) -> dict[str, list[Line]]:
    # An .xls is no archive, and a damaged archive is for calamine to judge.
    with (
        suppress(zipfile.BadZipFile, NotImplementedError, ValueError),
        zipfile.ZipFile(io.BytesIO(content)) as archive,
    ):
        if sum(member.file_size for member in archive.infolist()) > workbook_process.MAX_EXPANDED_BYTES:
            raise file_error(TOO_LARGE)
    command = [sys.executable, "-P", workbook_process.__file__, str(limit)]
    try:
        done = subprocess.run(command, input=content, capture_output=True, timeout=WORKBOOK_SECONDS)
    except subprocess.TimeoutExpired:
        raise file_error(TOO_LARGE) from None
    if done.returncode:
        raise file_error(WORKBOOK_FAILURES.get(done.returncode, f"está danificada ou {TOO_LARGE}"))
    return pickle.loads(done.stdout)


def _read_csv(content: bytes, limit: int) -> list[Line]:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="surrogateescape")  # stray bytes fail later, in their cell
    text = re.sub(r"\Asep=.\r?\n", "", text)  # a hint that Excel reads and does not show
    delimiter = max(DELIMITERS, key=lambda delimiter: _best_header(text, delimiter))
    return list(islice(_filled_lines(text, delimiter), limit))


def _best_header(text: str, delimiter: str) -> int:
    top = islice(filter(str.strip, io.StringIO(text, newline=None)), MAX_TITLE_LINES)
    return max((count_known(line.split(delimiter)) for line in top), default=0)


def _filled_lines(text: str, delimiter: str) -> Iterator[Line]:
    # Strict, or an unclosed quote would swallow the rows below it.
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = 0
    try:
        # Records are counted, as a spreadsheet program does: a cell may hold line breaks.
        for line, cells in enumerate(reader, 1):
            if any(cell.strip() for cell in cells):
                yield line, list(cells)
    except csv.Error:
        raise file_error(f"tem aspas sem par ou uma célula longa demais na linha {line + 1}") from None
