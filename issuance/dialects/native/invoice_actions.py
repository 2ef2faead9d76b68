"""What can be done with an authorized NFS-e: its files, its mail and its cancellation."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpResponse
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.native.errors import not_found
from issuance.dialects.native.invoices import InvoiceView, refusal, wrong_state
from issuance.dialects.native.presenters import cancellation_of, present, public_id
from issuance.dialects.native.serializers import StrictSerializer, invalid_value
from issuance.dialects.views import file_response
from issuance.engine import dispatch, events, file_names, files, mail, printouts
from issuance.engine.refusals import WrongState
from issuance.layouts.problems import LayoutError
from issuance.models import Document, Outcome
from issuance.models.documents import ISSUED


class CancellationBody(StrictSerializer):
    justificativa = serializers.CharField(help_text="De 15 a 255 caracteres.")
    codigo_motivo = serializers.ChoiceField(
        [("1", "erro na emissão"), ("2", "serviço não prestado"), ("9", "outro")], default="9"
    )


class MailBody(StrictSerializer):
    emails = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        allow_empty=False,
        help_text="Em branco, os do tomador.",
    )


class IssuedInvoiceView(InvoiceView):
    def issued_document(self, invoice_id: str) -> Document:
        document = self.document_for(invoice_id)
        if document.status not in ISSUED:
            raise wrong_state(document, "Esta NFS-e não foi autorizada.")
        return document


class InvoiceXml(IssuedInvoiceView):
    def get(self, request: Request, invoice_id: str) -> HttpResponse:
        """O XML da NFS-e, como o fisco o assinou."""
        attempt = self.issued_document(invoice_id).attempt
        xml = files.note_xml(attempt)
        assert xml
        return file_response(xml, "application/xml", file_names.of_note(attempt))


class InvoicePdf(IssuedInvoiceView):
    def get(self, request: Request, invoice_id: str) -> HttpResponse:
        """O DANFSe."""
        document = self.issued_document(invoice_id)
        name = file_names.of_note(document.attempt).replace(".xml", ".pdf")
        return file_response(printouts.document_pdf(document), "application/pdf", name)


class InvoiceMail(IssuedInvoiceView):
    def post(self, request: Request, invoice_id: str) -> Response:
        """Envia o XML e o DANFSe por e-mail."""
        document = self.issued_document(invoice_id)
        recipients = MailBody.read(self.optional_body).get("emails", document.recipient_emails)
        if not recipients:
            raise InvalidInput([FieldError("emails", "required", "é obrigatório: a nota não traz um e-mail")])
        try:
            with transaction.atomic():
                queued = mail.mail_document(document, recipients)
        except ValidationError as error:
            raise InvalidInput([invalid_value("emails", each) for each in error.messages]) from None
        return Response({"nfse_id": public_id(document), "emails": queued.recipients}, 202)


class Cancellation(IssuedInvoiceView):
    def post(self, request: Request, invoice_id: str) -> Response:
        """Cancela uma NFS-e. Repetir o pedido não cria outro cancelamento."""
        document = self.issued_document(invoice_id)
        body = CancellationBody.read(self.optional_body)
        try:
            event = events.cancel(document, body["justificativa"], body["codigo_motivo"])
        except WrongState:
            raise wrong_state(document, "Só uma NFS-e autorizada pode ser cancelada.") from None
        except LayoutError as error:
            raise InvalidInput(
                [FieldError("justificativa", each.code, each.message) for each in error.problems]
            ) from None
        event = dispatch.send_event(event, self.wait())
        invoice = present(self.document_for(invoice_id))
        if event.state == Outcome.REJECTED:
            raise refusal("cancelamento_rejeitado", "O cancelamento foi rejeitado", event, invoice)
        return Response(invoice, 202 if event.state == Outcome.PENDING else 200)


class CancellationXml(IssuedInvoiceView):
    def get(self, request: Request, invoice_id: str) -> HttpResponse:
        """O XML do evento de cancelamento."""
        event = cancellation_of(self.issued_document(invoice_id))
        xml = event and files.event_xml(event)
        if not (event and xml):
            raise not_found("Esta NFS-e não tem um evento de cancelamento registrado.")
        return file_response(xml, "application/xml", file_names.of_event(event))
