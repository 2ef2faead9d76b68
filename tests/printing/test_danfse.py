import re

import pytest

from issuance.layouts.printing import Options, PrintError, danfse
from tests.printing.documents import NFSE_KEY, note, pages, service_invoice, words
from tests.shared_files import reference_file


def test_both_layouts_print_the_same_page():
    text = words(danfse(service_invoice("B")))
    assert text == words(danfse(service_invoice("A")))
    shown = (NFSE_KEY, "12.ABC.345/01DE-35", "Outra Pessoa", "NFS-e regular", "R$ 123,45", "000 / 000001")
    assert [phrase for phrase in shown if phrase not in text] == []


def test_the_approximate_taxes_of_a_simples_company_are_printed():
    assert "Simples Nacional: 6,00%" in words(danfse(service_invoice()))


@pytest.mark.parametrize(
    ("environment", "options", "expected"),
    [
        (1, Options(), []),
        (2, Options(), ["SEM VALIDADE JURÍDICA"]),
        (1, Options(cancelled=True), ["CANCELADA"]),
        (1, Options(cancelled=True, substituted=True), ["SUBSTITUÍDA"]),
    ],
)
def test_the_page_is_marked_with_the_state_of_the_invoice(environment, options, expected):
    text = words(danfse(service_invoice(environment=environment), options))
    assert [
        mark for mark in ("SEM VALIDADE JURÍDICA", "CANCELADA", "SUBSTITUÍDA") if mark in text
    ] == expected


def test_a_long_description_with_any_characters_stays_on_one_page():
    assert len(pages(danfse(service_invoice(description="Serviço ✓ 咨询\r\n" * 140)))) == 1


def test_a_postal_code_of_zeros_is_not_printed():
    xml, count = re.subn(rb"<CEP>\d+<", b"<CEP>00000000<", service_invoice())

    assert count
    assert "00.000-000" not in words(danfse(xml))


def test_a_goods_note_has_no_danfse():
    with pytest.raises(PrintError, match="NFS-e"):
        danfse(note())


def test_an_invoice_written_by_someone_else_prints():
    text = words(danfse(reference_file("nfse/samples/nfse-ibscbs-synthetic.xml").read_bytes()))
    assert all(shown in text for shown in ("EMPRESA PRESTADORA DE TESTE LTDA", "R$ 9,00"))
