from datetime import date

import pytest

from issuance.batches.spreadsheets import cells


@pytest.mark.parametrize(
    ("read", "cell", "expected"),
    [
        (cells.money, "R$\xa01.234,56", "1234.56"),
        (cells.money, "1,234.56", "1234.56"),
        (cells.money, "1 234,5", "1234.50"),
        (cells.money, "1.234.567", "1234567.00"),
        (cells.money, "1234", "1234.00"),
        (cells.money, 0.1 + 0.2, "0.30"),
        (cells.identifier, 1001.0, "1001"),
        (cells.identifier, "1001.0", "1001"),
        (cells.identifier, "007", "007"),
        (cells.identifier, "1.000", "1.000"),
        (cells.tax_id, 1234567890.0, "01234567890"),
        (cells.tax_id, "123456797", "00123456797"),
        (cells.tax_id, 360305000104, "00360305000104"),
        (cells.tax_id, "12.abc.345/01de-35", "12ABC34501DE35"),
        (cells.tax_id, "00.000.000/0001-91", "00000000000191"),
        (cells.code(6, zeros=1), 10701.0, "010701"),
        (cells.code(6, zeros=1), "01.07.01", "010701"),
        (cells.code(6, zeros=1), "0107", "0107"),
        (cells.iss_rate, 0.0201, "2.01"),
        (cells.iss_rate, "2,5%", "2.50"),
        (cells.percentage, 6, "6.00"),
        (cells.percentage, "0,5%", "0.50"),
        (cells.day, "3/2/27", "2027-02-03"),
        (cells.day, "03.02.2027 00:00", "2027-02-03"),
        (cells.day, "2027-02-03T10:00:00", "2027-02-03"),
        (cells.day, "02/2027", "2027-02-01"),
        (cells.day, "fev/27", "2027-02-01"),
        (cells.day, "3 de março de 2027", "2027-03-03"),
        (cells.day, 46388.0, "2027-01-01"),
        (cells.yes_or_no, "NÃO", False),
        (cells.yes_or_no, True, True),
    ],
)
def test_a_cell_is_read_as_it_was_meant(read, cell, expected):
    assert read(cell) == expected


@pytest.mark.parametrize(
    ("read", "cell", "reason"),
    [
        (cells.money, "1.234", "ambíguo"),
        (cells.money, "R$ 1,234", "ambíguo"),
        (cells.money, 1.234, "duas casas"),
        (cells.money, "1.23,45", "número"),
        (cells.money, "NaN", "número"),
        (cells.money, "1e999999", "número"),
        (cells.money, float("nan"), "dígitos"),
        (cells.text, "#N/D", "fórmula"),
        (cells.money, -5, "negativo"),
        (cells.percentage, 0.06, "0.06% ou 6%"),
        (cells.identifier, 12345678901234567890.0, "dígitos"),
        (cells.identifier, "1,23457E+11", "científica"),
        (cells.identifier, date(2027, 1, 1), "data"),
        (cells.tax_id, 191, "CPF 000.000.001-91 ou o CNPJ 00.000.000/0001-91"),
        (cells.day, "31/02/2027", "data"),
        (cells.yes_or_no, "talvez", "sim ou não"),
    ],
)
def test_a_doubtful_cell_is_an_error_that_says_why(read, cell, reason):
    with pytest.raises(cells.CellProblem, match=reason):
        read(cell)
