import re

import pytest
import qrcode
from lxml import html

from issuance.layouts.printing import Options, receipt_html, receipt_pdf
from tests.printing.documents import QR_CODE, item, logo, note, pages, words


def on_paper(xml, **options):
    return words(receipt_pdf(xml, Options(**options)))


def on_screen(xml, **options):
    return " ".join(html.fromstring(receipt_html(xml, Options(**options))).body.itertext())


both = pytest.mark.parametrize("receipt", [on_paper, on_screen])


@both
def test_a_receipt_shows_the_sale_with_unrounded_weights_and_prices(receipt):
    text = receipt(note(model=65, remarks="Caixa 3"), footer="|Volte sempre")
    for shown in ("0,355 KG x 5,89912", "12.ABC.345/01DE-35", "529.982.247-25", "135270000000001", "2,91"):
        assert shown in text
    assert all(shown in text for shown in ("Dinheiro", "Caixa 3", "Volte sempre"))
    assert "End.: -" not in text


@both
def test_an_offline_receipt_is_valid_and_says_twice_that_it_is_offline(receipt):
    text = receipt(note(model=65, code=None, tpEmis=9))
    assert text.count("EMITIDA EM CONTINGÊNCIA") == 2
    assert "Pendente de autorização" in text
    assert "SEM VALOR" not in text


@both
def test_a_cancelled_test_receipt_says_both(receipt):
    text = receipt(note(model=65, tpAmb=2), cancelled=True)
    assert "CANCELADA" in text
    assert "HOMOLOGAÇÃO - SEM VALOR FISCAL" in text


@both
def test_a_summary_leaves_out_only_the_items(receipt):
    text = receipt(note(model=65), summary=True)
    assert ("Pão de queijo" in text, "2,09" in text) == (False, True)


@pytest.mark.parametrize(("total", "deducted"), [("2.09", False), ("1.72", True)])
def test_relieved_icms_is_a_discount_only_when_the_total_deducts_it(total, deducted):
    xml = note(model=65).replace(b"<vNF>2.09", f"<vICMSDeson>0.37</vICMSDeson><vNF>{total}".encode())
    assert ("0,37" in on_screen(xml)) == deducted


def test_the_paper_has_the_width_asked_for():
    (page,) = pages(receipt_pdf(note(model=65), Options(logo(), width=58)))
    assert (round(page.mediabox.width / 72 * 25.4), len(page.images)) == (58, 2)


def test_the_web_page_keeps_text_as_text_and_loads_nothing():
    markup = "</title><b id='x'>&amp;"
    xml = note([item(1, markup)], model=65, issuer=markup, remarks=markup)
    page = html.fromstring(receipt_html(xml, Options(logo(), footer=markup)))
    assert page.xpath("//*[@id]|//script|//@href") == []
    assert page.body.text_content().count(markup) == 4
    assert [source[:22] for source in page.xpath("//@src")] == ["data:image/png;base64,"]


def test_the_web_page_draws_the_notes_qr_code():
    expected = qrcode.QRCode()
    expected.add_data(QR_CODE)
    (path,) = html.fromstring(receipt_html(note(model=65))).xpath("//path/@d")
    drawn = {(int(x), int(y)) for x, y in re.findall(r"M(\d+) (\d+)", path)}
    assert drawn == {
        (x, y) for y, row in enumerate(expected.get_matrix()) for x, dark in enumerate(row) if dark
    }
