import shutil
import subprocess
import sys

import pytest
from brazilfiscalreport.danfe.danfe_moc_7_0 import DanfeMoc70
from brazilfiscalreport.danfe.danfe_nt_2026_010 import DanfeNt2026010

from issuance.layouts.printing import Options, PrintError, dacte, danfe, receipt_pdf
from issuance.layouts.printing.nfe import LinearPaging
from tests.printing.documents import KEY, NOW, QR_CODE, item, logo, note, pages, service_invoice, words
from tests.shared_files import reference_file

MARKS = ("PRÉVIA", "CANCELADA", "USO DENEGADO", "EMITIDA EM CONTINGÊNCIA", "HOMOLOGAÇÃO", "SEM VALOR FISCAL")


def marks(pdf):
    text = words(pdf)
    return [mark for mark in MARKS if mark in text]


@pytest.mark.parametrize("issued_at", [NOW, "2026-05-01T10:00:00-03:00"])
def test_a_danfe_shows_the_note_with_its_letters_and_unrounded_amounts(issued_at):
    pdf = danfe(note(dhEmi=issued_at))
    text = words(pdf)
    for shown in ("12.ABC.345/01DE-35", "3527 0112 ABC3 4501 DE35", "135270000000001 - 02/01/2027 10:20:30"):
        assert shown in text
    assert {"0,355", "5,89912"} < set(text.split())
    assert ("TOTAL DO IBS / CBS / IS" in text) == (issued_at == NOW)
    assert (marks(pdf), "Fone:" in text) == ([], False)


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ({"tpAmb": 2}, ["HOMOLOGAÇÃO", "SEM VALOR FISCAL"]),
        ({"tpEmis": 6}, ["EMITIDA EM CONTINGÊNCIA"]),
        ({"tpEmis": 9, "code": None}, ["EMITIDA EM CONTINGÊNCIA"]),
        ({"tpEmis": 6, "code": None}, ["EMITIDA EM CONTINGÊNCIA", "SEM VALOR FISCAL"]),
        ({"code": None}, ["SEM VALOR FISCAL"]),
        ({"code": None, "signed": False}, ["PRÉVIA", "SEM VALOR FISCAL"]),
        ({"code": 302}, ["USO DENEGADO", "SEM VALOR FISCAL"]),
        ({"code": 101}, ["CANCELADA"]),
    ],
    ids=str,
)
@pytest.mark.parametrize(("model", "form"), [(55, "padrao"), (55, "etiqueta"), (65, "padrao")])
def test_a_page_is_marked_with_the_state_of_its_note(state, expected, model, form):
    assert marks(danfe(note(model=model, **state), Options(format=form))) == expected


def test_every_page_of_a_cancelled_note_says_so():
    found = pages(danfe(note([item(n) for n in range(30)]), Options(cancelled=True)))
    assert ["CANCELADA" in page.extract_text() for page in found] == [True, True]


def test_contingency_is_printed_with_its_start_and_reason():
    text = words(danfe(note(tpEmis=7, dhCont=NOW, xJust="SEFAZ fora do ar", remarks="Pedido 7")))
    assert "EMITIDA EM CONTINGÊNCIA desde 02/01/2027 10:20:30: SEFAZ fora do ar | Pedido 7" in text


@pytest.mark.parametrize(
    ("tp_imp", "form", "landscape"), [(2, "padrao", True), (2, "retrato", False), (1, "paisagem", True)]
)
def test_the_options_choose_orientation_stub_names_footer_and_logo(tp_imp, form, landscape):
    options = Options(logo(), format=form, stub=False, trade_name=True, footer="Obrigado||Volte sempre")
    pdf = danfe(note(tpImp=tp_imp), options)
    (page,) = pages(pdf)
    assert (page.mediabox.width > page.mediabox.height, len(page.images)) == (landscape, 1)
    assert "Pão Quente - Padaria" in words(pdf)
    assert "Obrigado Volte sempre" in words(pdf)
    assert "RECEBEMOS DE" not in words(pdf)
    assert "RECEBEMOS DE" in words(danfe(note(tpImp=tp_imp)))


def test_characters_that_the_fonts_lack_do_not_stop_the_page():
    assert 'Café "fino" - 1 ?' in words(danfe(note([item(1, "Café “fino” – 1\t🙂")])))


@pytest.mark.parametrize("layout", [DanfeNt2026010, DanfeMoc70])
def test_linear_paging_draws_the_same_pages_as_the_library_and_measures_fewer_rows(layout):
    class Counting(layout):
        rows = 0

        def _draw_products(self, height, products, *rest):
            self.rows += len(products)
            return super()._draw_products(height, products, *rest)

    class Linear(LinearPaging, Counting):
        pass

    tall = "Observação longa do item. " * 19
    xml = note(
        [item(n, extra=tall if n < 14 or n % 30 == 0 else "") for n in range(70)], remarks="Texto. " * 300
    )
    plain, linear = Counting(xml), Linear(xml)
    assert plain.pages_count > 2
    assert [p.get_contents().get_data() for p in pages(linear.output())] == [
        p.get_contents().get_data() for p in pages(plain.output())
    ]
    assert linear.rows < plain.rows


@pytest.mark.skipif(
    not (shutil.which("pdftoppm") and shutil.which("zbarimg")), reason="needs poppler and zbar"
)
@pytest.mark.parametrize(("model", "code"), [(55, KEY), (65, QR_CODE)])
def test_a_scanner_reads_the_code_of_a_key_with_letters(model, code, tmp_path):
    command = ["pdftoppm", "-r", "300", "-H", "2400" if model == 65 else "700", "-gray", "-singlefile", "-"]
    subprocess.run([*command, tmp_path / "page"], input=danfe(note(model=model)), check=True)
    scanned = subprocess.run(
        ["zbarimg", "-q", "--raw", "--nodbus", tmp_path / "page.pgm"], capture_output=True
    )
    assert scanned.stdout.decode().strip() == code


@pytest.mark.parametrize(
    ("printer", "xml", "options", "cause"),
    [
        (danfe, b"", {}, "malformado"),
        (danfe, b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', {}, "DOCTYPE"),
        (danfe, service_invoice(), {}, "não é uma NF-e"),
        (danfe, b"<NFe><infNFe/></NFe>", {}, "incompleto"),
        (danfe, note(), {"logo": b"<svg xmlns='http://www.w3.org/2000/svg'/>"}, "logotipo"),
        (danfe, note(), {"logo": logo()[:200]}, "logotipo"),
        (danfe, note(), {"format": "a3"}, "formato"),
        (receipt_pdf, note(), {}, "NFC-e"),
        (receipt_pdf, note(model=65), {"width": 5}, "largura"),
        (dacte, note(), {}, "não é um CT-e"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_printed_raises_one_error_that_names_the_cause(printer, xml, options, cause):
    with pytest.raises(PrintError, match=cause):
        printer(xml, Options(**options))


def test_the_pdf_library_is_not_loaded_until_something_is_printed():
    check = "import sys, issuance.layouts.printing; sys.exit('fpdf' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_real_note_prints():
    text = words(danfe(reference_file("sefaz/samples/nfeProc-55-signed-1.xml").read_bytes()))
    assert "135200723743514" in text
    assert "2.659,55" in text


def test_a_cancelled_cte_prints_marked():
    xml = reference_file("sefaz/samples/mock-cteProc-400-unsigned.xml").read_bytes()
    text = words(dacte(xml, Options(cancelled=True)))
    assert all(shown in text for shown in ("DACTE", "CANCELADO", "221,19"))
