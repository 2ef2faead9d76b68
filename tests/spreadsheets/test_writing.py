import io
import zipfile

import pytest
from python_calamine import CalamineWorkbook

from issuance.batches.spreadsheets import read_rows, template, write_table
from issuance.dialects.errors import InvalidInput

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1"]


def cells_of(xlsx):
    return (
        CalamineWorkbook.from_filelike(io.BytesIO(xlsx))
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )


def test_an_exported_workbook_holds_only_text():
    content = write_table(list("abcde"), [FORMULAS, ["007", 5, None, "http://a.example", "<r>&</r>"]], "xlsx")
    assert cells_of(content)[1:] == [FORMULAS, ["007", "5", "", "http://a.example", " <r>&</r>"]]
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")


def test_an_exported_csv_starts_no_cell_like_a_formula():
    content = write_table(list("abcde"), [FORMULAS], "csv").decode("utf-8-sig")
    assert content.splitlines()[1].split(";") == [f"'{formula}" for formula in FORMULAS]


def test_the_template_starts_with_the_five_main_columns_and_holds_no_invoice():
    assert cells_of(template("xlsx"))[0][:5] == ["referencia", "documento", "nome", "valor", "descricao"]
    with pytest.raises(InvalidInput, match="nenhuma linha"):
        read_rows(template("xlsx"), "modelo.xlsx")


def test_a_filled_template_is_read_back():
    [row] = read_rows(template("csv") + b"a1;;;10;Aula\r\n", "modelo.csv")
    assert row.item == {"referencia": "a1", "valor": "10.00", "servico": {"descricao": "Aula"}}
