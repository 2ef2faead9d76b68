from io import BytesIO

import pytest
from PIL import Image
from pypdf import PdfReader

from accounts.companies.logos import set_logo
from accounts.work.jobs import run_until_idle
from issuance.engine import events, printouts, voidings
from issuance.layouts.printing import PrintError
from issuance.models import Document, Printout
from tests.engine.issuing import accept, current, issue
from tests.native.client import answered, invoice

REASON = "Venda desfeita a pedido do cliente"


def words(pdf):
    return " ".join(page.extract_text() for page in PdfReader(BytesIO(pdf)).pages)


def pictures(pdf):
    return len(PdfReader(BytesIO(pdf)).pages[0].images)


@pytest.mark.parametrize("kind", ["nfe", "nfce", "nfse"])
def test_a_page_is_cached_until_its_note_is_cancelled(shop, api, kind):
    if kind == "nfse":
        answered(api.post("/v1/nfse", invoice(shop)), 201)
    else:
        issue(shop, kind=kind)
    assert "CANCELADA" not in words(printouts.document_pdf(Document.objects.get()))
    Printout.objects.update(content=b"from the cache")
    assert printouts.document_pdf(Document.objects.get()) == b"from the cache"

    event = events.cancel(Document.objects.get(), REASON, "9")
    run_until_idle()

    event.refresh_from_db()
    assert "CANCELADA" in words(printouts.document_pdf(Document.objects.get()))
    assert REASON in words(printouts.event_pdf(event))


def test_a_new_logo_or_option_makes_a_new_page(shop):
    document = issue(shop)
    plain = printouts.document_pdf(document)
    logo = BytesIO()
    Image.new("RGB", (40, 40), "navy").save(logo, "PNG")
    set_logo(shop.profile, logo.getvalue())

    assert pictures(printouts.document_pdf(document)) == pictures(plain) + 1
    assert printouts.document_pdf(document, logo=None) == plain
    assert "Volte sempre" in words(printouts.document_pdf(document, footer="Volte sempre"))


def test_letters_voidings_and_receipts_print(factory):
    letter = events.correct(issue(factory), "Correção do peso dos volumes")
    voiding = voidings.void(factory.profile, "nfe", 1, 5, 7, REASON)
    run_until_idle()
    letter.refresh_from_db()
    voiding.refresh_from_db()

    assert "peso dos volumes" in words(printouts.event_pdf(letter))
    assert "5 a 7" in words(printouts.voiding_pdf(voiding))
    receipt = issue(factory, "till", "nfce")
    assert receipt.attempt.protocol in printouts.receipt_html(receipt)


def test_a_pending_note_has_no_page_and_stays_pending(shop):
    with pytest.raises(PrintError, match="não foi autorizada"):
        printouts.document_pdf(accept(shop).document)
    assert current(shop).status == "pending"


def test_old_pages_are_swept(shop, clock):
    document = issue(shop)
    printouts.document_pdf(document)
    clock.skip(days=8)
    recent = printouts.document_pdf(document, stub=False)

    printouts.forget_old_printouts()

    assert bytes(Printout.objects.get().content) == recent
