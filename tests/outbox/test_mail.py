import pytest
from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import Company, Mail
from accounts.outbox.mail import queue_mail
from accounts.work.jobs import run_until_idle
from issuance.engine import events, files, printouts
from issuance.engine.mail import mail_document
from issuance.engine.refusals import WrongState
from issuance.layouts.printing import PrintError
from tests.engine.issuing import accept, current, issue
from tests.mailing import mail_through

ANA, BIA, CAIO = (f"{name}@example.com" for name in ("ana", "bia", "caio"))


def test_a_document_goes_out_with_its_xml_and_pdf(shop, smtp):
    document = issue(shop)
    key = document.attempt.key

    mail_document(document, [f" {ANA} ", BIA, ANA.upper()])
    run_until_idle()

    assert (smtp.recipients, Mail.objects.get().state) == ([ANA, BIA], "sent")
    assert smtp.files == {
        f"{key}-nfe.xml": files.note_xml(document.attempt),
        f"{key}-nfe.pdf": printouts.document_pdf(document),
    }
    assert smtp.message["Subject"].strip() == "[Homologação] NF-e nº 1 de Empresa de Teste Ltda"
    assert smtp.message["Reply-To"] == "fiscal@example.com"
    assert "SEM VALOR FISCAL" in smtp.message.get_body().get_content()


def test_the_xml_goes_alone_when_the_pdf_fails(shop, smtp, monkeypatch):
    def fail(*args):
        raise PrintError

    monkeypatch.setattr(printouts, "cached", fail)
    mail_document(issue(shop), [ANA])
    run_until_idle()

    assert [name[-4:] for name in smtp.files] == [".xml"]
    assert current(shop).status == "authorized"


def test_a_cancelled_note_goes_with_its_cancellation(shop, smtp):
    events.cancel(issue(shop), "Venda desfeita a pedido do cliente")
    run_until_idle()
    mail_document(current(shop), [ANA])
    run_until_idle()

    assert [name[44:] for name in smtp.files] == ["-nfe.xml", "-can.xml", "-nfe.pdf"]
    assert "CANCELADA" in smtp.message.get_body().get_content()


def test_a_note_that_is_not_issued_cannot_be_mailed(shop):
    with pytest.raises(WrongState):
        mail_document(accept(shop).document, [ANA])


@pytest.mark.parametrize("wanted", [True, False])
def test_the_recipient_is_mailed_on_authorization_if_the_company_wants(shop, smtp, wanted):
    shop.set(mail_recipients=wanted)
    issue(shop, email_destinatario=f"{ANA}, {BIA}")
    issue(shop, "no_address", email_destinatario=None)
    run_until_idle()
    assert smtp.recipients == ([ANA, BIA] if wanted else [])


@pytest.mark.parametrize(
    "name",
    [
        'Aço & "Cia", <x@example.com>',
        "A\r\nBcc: x@example.com",
        "=?utf-8?q?a=0ABcc:_x?=",
        "Ação\\ " * 60,
        "😀\u2028x",
    ],
)
def test_a_companys_name_stays_text_in_headers(shop, smtp, name):
    issue(shop)
    Company.objects.update(trade_name=name)

    mail = mail_document(current(shop), [ANA])
    run_until_idle()

    [sender] = smtp.message["From"].addresses
    assert (sender.addr_spec, smtp.recipients, smtp.message["Bcc"]) == ("notas@example.com", [ANA], None)
    assert "".join(sender.display_name.split()) == "".join(mail.sender_name.split())
    assert smtp.message["Subject"].strip() == mail.title


def test_bad_addresses_are_refused_and_nothing_is_queued(database):
    bad = [
        "",
        "ana",
        None,
        5,
        f"{ANA}\nBcc: {BIA}",
        f"{ANA},{BIA}",
        '"a b"@example.com',
        "a@localhost",
        "a@[127.0.0.1]",
    ]
    bad += ["joão@example.com", "a\0@example.com", "a@\ud800.com", "=?utf-8?q?a?=@example.com", "100%s"]
    cases = [([each], "invalid") for each in bad] + [
        ([], "required"),
        ([f"{n}{ANA}" for n in range(11)], "too_many"),
    ]
    for recipients, code in cases:
        with pytest.raises(ValidationError) as refusal:
            queue_mail(recipients, "Aviso", "Texto")
        assert (refusal.value.code, len(refusal.value.messages)) == (code, 1)
    assert not Mail.objects.exists()


def test_each_recipient_gets_one_copy_whatever_befalls_the_others(smtp, clock):
    smtp.refusals = {BIA: ["450 Greylisted"], CAIO: ["550 No such user"]}

    queue_mail([ANA, BIA, CAIO], "Aviso", "Texto")
    clock.run(minutes=1)

    assert smtp.recipients == [ANA, BIA]
    assert len({message["Message-ID"] for _, message in smtp.received}) == 1
    assert Mail.objects.get().outcomes == {ANA: "", BIA: "", CAIO: f"{CAIO}: 550 No such user"}


@pytest.mark.parametrize(("hours", "state", "recipients"), [(2, "sent", [ANA]), (26, "failed", [])])
def test_a_busy_server_is_tried_for_a_day(smtp, clock, hours, state, recipients):
    smtp.busy = True
    queue_mail([ANA], "Aviso", "Texto")
    clock.run(hours=hours)
    assert "421" in Mail.objects.get().error

    smtp.busy = False
    clock.run(hours=4)
    assert (Mail.objects.get().state, smtp.recipients) == (state, recipients)


def test_mail_of_a_change_that_rolls_back_is_not_sent(smtp, database):
    with transaction.atomic():
        queue_mail([ANA], "Aviso", "Texto")
        transaction.set_rollback(True)
    run_until_idle()
    assert smtp.received == []


def test_the_folder_gets_one_file_for_each_message(database, settings, tmp_path):
    mail_through(settings, f"filemail:///{tmp_path / 'mail'}")
    for number in range(30):
        queue_mail([ANA], f"Aviso {number}", "Texto")

    run_until_idle()

    assert [path.read_bytes().count(b"Subject:") for path in (tmp_path / "mail").iterdir()] == [1] * 30
