"""A document's XML and PDF by e-mail."""

import logging
from collections.abc import Iterable
from typing import Any

from django.template.loader import render_to_string

from accounts.models import Mail
from accounts.outbox.mail import MOST_RECIPIENTS, Attachment, is_address, queue_mail
from issuance.engine import file_names, files, history, printouts
from issuance.engine.refusals import WrongState
from issuance.layouts.drafts import Kind
from issuance.layouts.printing import Options, PrintError
from issuance.layouts.times import zone_of
from issuance.models import Document, Outcome, Status
from issuance.models.events import CANCELLATIONS

ATTACHER = "document"
MAILABLE = (Status.AUTHORIZED, Status.OFFLINE, Status.CANCELLED, Status.SUBSTITUTED)
XML = "application/xml"

logger = logging.getLogger(__name__)


def mail_document(document: Document, recipients: Iterable[object], **options: Any) -> Mail:
    """`options` are those of `printouts.document_pdf`. Raises ValidationError, WrongState or PrintError."""
    if document.status not in MAILABLE:
        raise WrongState("Só uma nota emitida pode ser enviada por e-mail.")
    Options(**options)  # a bad option is refused now, while the caller can hear of it
    profile, attempt = document.profile, document.attempt
    company = profile.company
    issuer = company.trade_name or company.legal_name
    name = f"{document.get_kind_display()} nº {attempt.protocol if document.kind == Kind.NFSE else attempt.number}"
    facts = {
        "document": document,
        "company": company,
        "name": name,
        "production": profile.production,
        "issued_on": f"{document.issued_at.astimezone(zone_of(company.state)):%d/%m/%Y}",
        "total": f"{document.total:,.2f}".translate(str.maketrans(",.", ".,")),
    }
    mail = queue_mail(
        recipients,
        f"{'' if profile.production else '[Homologação] '}{name} de {issuer}",
        render_to_string("mail/document.txt", facts),
        profile=profile,
        subject=document.pk,
        sender_name=issuer,
        reply_to=company.email,
        attacher=ATTACHER,
        attacher_options=options,
    )
    history.record(document, "mail", mail=mail.pk.hex, recipients=mail.recipients)
    return mail


def mail_when_authorized(document: Document, what: str, **signal: Any) -> None:
    """A bad address in a note must not undo its authorization, so it is left out."""
    if what == Status.AUTHORIZED and document.profile.mail_recipients:
        addresses = [each for each in document.recipient_emails if is_address(each)]
        if addresses:
            mail_document(document, addresses[:MOST_RECIPIENTS])


def attachments(mail: Mail) -> list[Attachment]:
    """As the document stands now: if it was cancelled meanwhile, the files say so."""
    document = Document.objects.select_related("attempt").get(pk=mail.subject)
    attempt = document.attempt
    name = file_names.of_note(attempt)
    found = [Attachment(name, files.note_xml(attempt) or files.sent_xml(attempt), XML)]
    for event in attempt.events.filter(type__in=CANCELLATIONS, state=Outcome.REGISTERED):
        if xml := files.event_xml(event):
            found.append(Attachment(file_names.of_event(event), xml, XML))
    try:
        pdf = printouts.document_pdf(document, **mail.attacher_options)
    except PrintError:
        logger.exception("Document %s is mailed without its PDF", document.pk)
        return found
    return [*found, Attachment(name.replace(".xml", ".pdf"), pdf, "application/pdf")]
