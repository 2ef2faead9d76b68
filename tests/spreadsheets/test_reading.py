import io
import zipfile
from datetime import date

import pytest
import xlsxwriter

from issuance.batches.spreadsheets import MAX_ROWS, column_of, read_rows
from issuance.dialects.errors import InvalidInput
from tests.spreadsheets.files import SAVERS, as_csv, as_xlsx

HEADER = ["referencia", "documento", "nome", "valor", "descricao", "competencia"]
CLEAN = ["1001", "01234567890", "João Ação", "1234.56", "Revisão – março", "2026-12-03"]
ITEM = {
    "referencia": "1001",
    "tomador": {"documento": "01234567890", "nome": "João Ação"},
    "valor": "1234.56",
    "servico": {"descricao": "Revisão – março"},
    "competencia": "2026-12-03",
}


def refusal(content, filename="notas.csv"):
    with pytest.raises(InvalidInput) as caught:
        read_rows(content, filename)
    return str(caught.value)


@pytest.mark.parametrize("extension", SAVERS)
def test_an_office_file_reads_like_a_clean_one_in_every_format(extension):
    rows = [
        [],
        ["Notas de dezembro"],
        ["Competência", "12/2026"],
        [],
        [" Referência ", "CPF/CNPJ", "NOME", "Valor (R$)", "Descrição do serviço", "Competência"],
        [1001, 1234567890, "João Ação ", 1234.56, "Revisão – março", date(2026, 12, 3)],
        ["", " "],
        ["1001", "012.345.678-90", "João Ação", "R$ 1.234,56", "Revisão – março", "03/12/2026"],
    ]
    read = read_rows(SAVERS[extension](rows), f"NOTAS.{extension.upper()}")
    assert [(row.line, row.item, row.errors) for row in read] == [(6, ITEM, []), (8, ITEM, [])]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
@pytest.mark.parametrize("delimiter", ";,\t")
def test_a_csv_may_use_any_usual_separator_and_encoding(delimiter, encoding):
    content = as_csv([["Título; com, sinais"], HEADER, CLEAN], delimiter, encoding)
    assert [row.item for row in read_rows(content, "notas.csv")] == [ITEM]


def test_lines_are_numbered_as_a_spreadsheet_program_shows_them():
    content = b'sep=;\r\nvalor;descricao\r\n1;"duas\r\nlinhas"\r\n\r\n2;outra\r\n'
    rows = read_rows(content, "notas.csv")
    assert [row.line for row in rows] == [2, 4]
    assert rows[0].item["servico"]["descricao"] == "duas\nlinhas"


def test_a_bad_row_names_its_columns_and_keeps_its_reference():
    bad = ["7", "1,12223E+13", "A\0", "1.234", "x", "12/31/2026"]
    first, second = read_rows(as_csv([HEADER, bad, CLEAN]), "notas.csv")
    assert [error.field for error in first.errors] == ["documento", "nome", "valor", "competencia"]
    assert first.item["referencia"] == "7"
    assert (second.item, second.errors) == (ITEM, [])


def test_a_separator_inside_a_cell_does_not_change_the_amount_silently():
    [row] = read_rows(b"descricao,valor\nAula,10,50\n", "notas.csv")
    assert [error.field for error in row.errors] == ["coluna C"]


def test_a_total_under_the_table_is_not_an_invoice():
    rows = read_rows(b"descricao;valor\nAula;10\nTotal;10\n", "notas.csv")
    assert [bool(row.errors) for row in rows] == [False, True]


def test_a_failed_formula_is_an_error_and_not_an_empty_cell():
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["valor", "descricao", "documento"])
        sheet.write_row(1, 0, [10, "Aula"])
        sheet.write_formula(1, 2, "=NA()", None, "#N/A")
    [row] = read_rows(output.getvalue(), "notas.xlsx")
    assert [(error.field, error.message) for error in row.errors] == [("documento", "tem um erro de fórmula")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"valor;descricao;desconto\n1;a;2\n", "coluna desconhecida 'desconto'"),
        (b"valor;descricao;CPF;CNPJ\n1;a;;\n", "repete a coluna documento"),
        (b"nome;descricao\na;b\n", "não tem a coluna valor"),
        (b"1;a\n2;b\n", "cabeçalho"),
        (b"valor;descricao\n", "nenhuma linha"),
        (b"", "vazia"),
        (b'valor;descricao\n1;a\n2;"aberta\n3;c\n', "aspas sem par ou uma célula longa demais na linha 3"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(content, expected):
    assert expected in refusal(content)


def test_other_and_damaged_files_are_refused():
    assert ".xlsx, .xls, .ods ou .csv" in refusal(b"%PDF", "notas.pdf")
    assert "danificado" in refusal(as_xlsx([HEADER, CLEAN])[:900], "notas.xlsx")


def test_the_sheet_with_the_invoices_is_found_and_two_are_refused():
    assert len(read_rows(as_xlsx([["Instruções"]], [], [HEADER, CLEAN]), "notas.xlsx")) == 1
    assert "mais de uma aba" in refusal(as_xlsx([HEADER, CLEAN], [HEADER, CLEAN]), "notas.xlsx")


def test_the_row_limit_is_exact():
    content = b"valor;descricao\n" + b"1;a\n" * MAX_ROWS
    assert len(read_rows(content, "notas.csv")) == MAX_ROWS
    assert "mais de 10000 linhas" in refusal(content + b"1;a\n")


def test_an_archive_that_expands_too_far_is_refused():
    output = io.BytesIO(as_xlsx([HEADER, CLEAN]))
    with zipfile.ZipFile(output, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/padding.xml", bytes(65 * 2**20))
    assert "grande demais" in refusal(output.getvalue(), "notas.xlsx")


@pytest.mark.parametrize("corner", ["XFD20000", "Z1000000"])
def test_a_stray_cell_in_the_far_corner_is_an_error_and_not_a_crash(corner):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        sheet.write(corner, "x")
    assert "grande demais" in refusal(output.getvalue(), "notas.xlsx")


def test_later_errors_can_name_the_column():
    assert column_of("tomador.endereco.cep") == "cep"
    assert column_of("retencoes.irrf") == "irrf_retido"
    assert column_of("tomador") == "documento"
    assert column_of("serie") == "serie"
