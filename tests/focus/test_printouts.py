import pytest
from django.conf import settings

from accounts.work.jobs import run_until_idle
from issuance.models import Document, Number
from tests.focus.client import download
from tests.focus.samples import note, unzipped
from tests.service_bodies import focus_national


def is_pdf(response):
    return response["Content-Type"] == "application/pdf" and response.content.startswith(b"%PDF")


def test_each_printout_is_at_the_path_that_the_note_gives(shop, focus):
    danfe = focus.issue("nfe", "a1", note(shop))["caminho_danfe"]
    letter = focus.post("/v2/nfe/a1/carta_correcao", {"correcao": "O complemento é sala 12"}).json()
    danfse = focus.issue("nfsen", "a2", focus_national(shop.tax_id))["url_danfse"]
    assert danfse.startswith(settings.PUBLIC_URL)
    for path in (danfe, letter["caminho_pdf_carta_correcao"], danfse.removeprefix(settings.PUBLIC_URL)):
        assert is_pdf(download(path))
    assert download(danfe.replace(".pdf", ".html")).status_code == 404
    (backup,) = focus.get(f"/v2/backups/{shop.tax_id}").json()["backups"]
    assert unzipped(download(backup["danfes"])) == {danfe.rpartition("/")[2]: download(danfe).content}


def test_an_nfce_is_a_page_in_which_the_callers_text_stays_text(shop, focus):
    body = note(shop, "nfce", items=2)
    body["items"][1]["descricao"] = "<script>alert(1)</script>"
    path = focus.issue("nfce", "a1", body)["caminho_danfe"]
    page = download(path)
    assert page["Content-Type"].startswith("text/html")
    assert b"&lt;script&gt;" in page.content
    assert "X-Frame-Options" not in page
    assert is_pdf(download(path.replace(".html", ".pdf")))


@pytest.mark.parametrize("kind", ["nfe", "nfce"])
def test_a_preview_spends_nothing(shop, focus, kind):
    assert is_pdf(focus.post(f"/v2/{kind}/danfe", note(shop, kind)))
    assert focus.post(f"/v2/{kind}/danfe", {}).json()["codigo"] == "erro_validacao_schema"
    assert not Document.objects.exists()
    assert not Number.objects.exists()


def test_a_preview_takes_xml_too(shop, focus):
    xml = download(focus.issue("nfe", "a1", note(shop))["caminho_xml_nota_fiscal"]).content
    assert is_pdf(focus.post("/v2/nfe/danfe", xml))
    for bad in (xml[:300], b"<a/>"):
        assert focus.post("/v2/nfe/danfe", bad).json()["codigo"] == "erro_validacao_xml"


def test_a_note_is_mailed_with_its_files(shop, focus, mailoutbox):
    focus.issue("nfe", "a1", note(shop))
    addresses = {"emails": ["cliente@example.com"]}
    assert focus.post("/v2/nfe/a1/email", addresses).json() == addresses
    run_until_idle()
    (message,) = mailoutbox
    assert message.to == addresses["emails"]
    assert [attachment[0][-3:] for attachment in message.attachments] == ["xml", "pdf"]


def test_mail_needs_good_addresses_and_an_issued_note(shop, focus, authority):
    focus.issue("nfe", "a1", note(shop))
    for addresses in (
        None,
        [],
        " ",
        5,
        ["x"],
        [None],
        ["a@example.com\nBcc: b@example.com"],
        ["a@example.com"] * 11,
    ):
        assert focus.post("/v2/nfe/a1/email", {"emails": addresses}).json()["codigo"] == "requisicao_invalida"
    authority.fault("authorization", "reject", code=778)
    focus.issue("nfe", "a2", note(shop))
    response = focus.post("/v2/nfe/a2/email", {"emails": ["a@example.com"]})
    assert (response.status_code, response.json()["codigo"]) == (400, "nfe_nao_autorizada")
