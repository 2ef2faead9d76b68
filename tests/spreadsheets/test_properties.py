from contextlib import suppress
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from issuance.batches.spreadsheets import read_rows
from issuance.batches.spreadsheets.columns import COLUMNS
from issuance.dialects.errors import InvalidInput
from tests.spreadsheets.files import SAVERS, as_csv

AMOUNTS = st.decimals(min_value="0.01", max_value="99999999", places=2)
WORDS = st.text("abç€ã;,\t\"'<&=", min_size=1).map(lambda text: f"a{text}z")
AWKWARD = st.sampled_from(
    ["NaN", "1e999999", "1E-999999", "\0", "9" * 5000, "²", "0/0/0", "31/12/9999", "-0"]
)
usual = settings(deadline=None, derandomize=True)


def as_typed(amount):
    return f"R$ {amount:,}".translate(str.maketrans(",.", ".,"))


@given(
    st.lists(st.tuples(AMOUNTS, WORDS), min_size=1, max_size=4),
    st.sampled_from(";,\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252"]),
)
@usual
def test_a_csv_gives_back_the_amounts_and_texts_that_were_saved(rows, delimiter, encoding):
    content = as_csv(
        [["valor", "descricao"], *([as_typed(a), text] for a, text in rows)], delimiter, encoding
    )
    read = read_rows(content, "notas.csv")
    assert [(Decimal(row.item["valor"]), row.item["servico"]["descricao"]) for row in read] == rows


@given(st.lists(AMOUNTS, min_size=20, max_size=40), st.sampled_from(["xlsx", "xls", "ods"]))
@settings(usual, max_examples=6)
def test_a_workbooks_binary_numbers_keep_their_cents(amounts, extension):
    content = SAVERS[extension]([["valor", "descricao"], *([float(amount), "a"] for amount in amounts)])
    assert [Decimal(row.item["valor"]) for row in read_rows(content, f"notas.{extension}")] == amounts


@given(AWKWARD | st.text().map("1{}".format))
@usual
def test_any_cell_in_any_column_is_read_or_named_in_an_error(cell):
    names = [column.name for column in COLUMNS]
    (row,) = read_rows(as_csv([names, [cell] * len(names)], encoding="utf-8-sig"), "notas.csv")
    assert {error.field for error in row.errors} <= set(names)
    assert "\\x00" not in repr(row.item)


@given(st.sampled_from([b"", b"valor;descricao\n", b"\xff\xfe", b"sep="]), st.binary())
@usual
def test_any_bytes_give_rows_or_a_reason(start, rest):
    with suppress(InvalidInput):
        assert all(row.item or row.errors for row in read_rows(start + rest, "notas.csv"))
