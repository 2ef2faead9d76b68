from io import BytesIO

import pytest
from django.core import mail
from pypdf import PdfReader

from accounts.companies.logos import set_logo
from accounts.work.jobs import run_until_idle
from issuance.models import Number, Reference
from tests.acbr.client import Acbr, answered, note, refused, root_tag
from tests.acbr.test_companies import picture
from tests.acbr.test_events import voiding

POINTS_PER_MM = 72 / 25.4


def first_page(response):
    assert (response.status_code, response["Content-Type"]) == (200, "application/pdf"), response.content
    return PdfReader(BytesIO(response.content)).pages[0]


def test_the_danfe_follows_its_print_options(api, shop):
    set_logo(shop.profile, picture())
    path = f"/nfe/{api.issue()['id']}/pdf"
    plain = first_page(api.get(path))
    chosen = first_page(
        api.get(path, logotipo=1, formato="paisagem", canhoto="false", mensagem_rodape="Volte sempre")
    )
    assert plain.mediabox.width < chosen.mediabox.width
    assert len(chosen.images) == len(plain.images) + 1
    assert [
        ("Volte sempre" in text, "RECEBEMOS" in text)
        for text in (plain.extract_text(), chosen.extract_text())
    ] == [
        (False, True),
        (True, False),
    ]


def test_the_receipt_follows_its_print_options(api):
    path = f"/nfce/{api.issue('nfce', items=2)['id']}/pdf"
    assert "Caderno" in first_page(api.get(path)).extract_text()
    short = first_page(api.get(path, largura=58, resumido="true", margem="1,3"))
    assert round(short.mediabox.width / POINTS_PER_MM) == 58
    assert "Caderno" not in short.extract_text()
    for name, value in {
        "largura": 30,
        "margem": "1,2,3,4,5",
        "formato": "x",
        "mensagem_rodape": "x" * 121,
    }.items():
        assert f"'{name}'" in refused(api.get(path, **{name: value}))["message"]


def test_a_service_invoice_prints(api):
    issued = api.issue("nfse")
    assert issued["codigo_verificacao"] in first_page(api.get(f"/nfse/{issued['id']}/pdf")).extract_text()


def test_events_and_voidings_print(api, factory):
    path = f"/nfe/{api.issue()['id']}"
    letter = answered(api.post(f"{path}/carta-correcao", {"correcao": "O bairro correto é Jardins"}))
    cancellation = answered(api.post(f"{path}/cancelamento"))
    voided = answered(api.post("/nfe/inutilizacoes", voiding(factory)))
    for page, event in {
        f"{path}/carta-correcao/pdf": letter,
        f"/nfe/eventos/{letter['id']}/pdf": letter,
        f"{path}/cancelamento/pdf": cancellation,
        f"/nfe/inutilizacoes/{voided['id']}/pdf": voided,
    }.items():
        assert event["numero_protocolo"] in first_page(api.get(page)).extract_text()


def test_a_rejected_note_is_neither_printed_nor_mailed(api, shop, authority):
    authority.fault("authorization", "reject", cnpj=shop.tax_id, code=778)
    path = f"/nfe/{api.issue()['id']}"
    assert "não foi autorizada" in refused(api.get(f"{path}/pdf"))["message"]
    assert (
        "não permitida"
        in refused(api.post(f"{path}/email", {"destinatarios": [{"email": "a@example.com"}]}))["message"]
    )


@pytest.mark.parametrize("kind", ["nfe", "nfce"])
def test_a_preview_needs_no_certificate_and_holds_nothing(api, shop, kind):
    shop.set(certificate=None)
    body = note(shop, 77, kind=kind, items=2, reference="a1")
    xml = api.post(f"/{kind}/previa/xml", body)
    assert root_tag(xml) == "NFe"
    assert (b"<nNF>77</nNF>" in xml.content, b"Signature" in xml.content) == (True, False)
    assert "Caderno" in first_page(api.post(f"/{kind}/previa/pdf", body)).extract_text()
    assert Reference.objects.count() == Number.objects.count() == 0


def test_mail_goes_to_those_named_or_else_to_the_recipient(api, shop):
    mail.outbox.clear()
    body = note(shop)
    body["infNFe"]["dest"]["email"] = "cliente@example.com"
    path = f"/nfe/{answered(api.post('/nfe', body))['id']}/email"

    assert answered(api.post(path))["status"] == "pending"
    answered(api.post(path, {"destinatarios": [{"email": "contador@example.com"}]}, logotipo=1))
    run_until_idle()

    assert sorted(each.to for each in mail.outbox) == [["cliente@example.com"], ["contador@example.com"]]
    for message in mail.outbox:
        assert [each[2] for each in message.attachments] == ["application/xml", "application/pdf"]


@pytest.mark.parametrize(
    "recipients", [None, [{"email": "x"}], [{"email": "a@example.com\nBcc: b@example.com"}], ["a"], 1]
)
def test_mail_needs_good_recipients(api, recipients):
    response = api.post(f"/nfe/{api.issue()['id']}/email", {"destinatarios": recipients})
    assert "O campo 'destinatarios" in refused(response)["message"]


def test_another_account_prints_and_mails_nothing(api, shop, outsider):
    path, stranger = f"/nfe/{api.issue()['id']}", Acbr(outsider)
    responses = [
        stranger.get(f"{path}/pdf"),
        stranger.post(f"{path}/email"),
        stranger.post("/nfe/previa/xml", note(shop)),
    ]
    assert {each.status_code for each in responses} == {404}
