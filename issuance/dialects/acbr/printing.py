"""PDFs, previews and e-mail."""

from typing import Any

from django.http import HttpResponse
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Profile
from issuance.dialects.acbr.documents import KindView
from issuance.dialects.acbr.envelopes import Envelope
from issuance.dialects.acbr.errors import under_vendor_names
from issuance.dialects.acbr.events import EventView
from issuance.dialects.acbr.inputs import Input, Query, validated
from issuance.dialects.acbr.voidings import VoidingView
from issuance.dialects.views import file_response
from issuance.engine import file_names, files, printouts
from issuance.engine.mail import mail_document
from issuance.layouts import nfe
from issuance.layouts.printing.options import FORMATS
from issuance.models.events import CANCELLATIONS, CORRECTION_LETTER

# The vendor's one to four margins, as places among those given: left, top, right, bottom.
MARGINS = {1: (0, 0, 0, 0), 2: (0, 1, 0, 1), 3: (0, 1, 2, 1), 4: (0, 1, 2, 3)}


class PrintQuery(Query):
    logotipo = serializers.BooleanField(default=False)
    nome_fantasia = serializers.BooleanField(default=False, source="trade_name")
    mensagem_rodape = serializers.CharField(default="", max_length=120, source="footer")
    formato = serializers.ChoiceField([*FORMATS, "simplificado"], default="padrao", source="format")
    canhoto = serializers.BooleanField(default=True, source="stub")
    resumido = serializers.BooleanField(default=False, source="summary")
    largura = serializers.IntegerField(default=80, min_value=40, max_value=80, source="width")
    margem = serializers.RegexField(r"^[0-9]( *, *[0-9]){0,3}\Z", default="2", source="margins")

    def validate_formato(self, name: str) -> str:
        return "etiqueta" if name == "simplificado" else name

    def validate_margem(self, text: str) -> tuple[int, ...]:
        given = [int(each) for each in text.split(",")]
        return tuple(given[place] for place in MARGINS[len(given)])

    def validate(self, values: dict[str, Any]) -> dict[str, Any]:
        return values if values.pop("logotipo") else values | {"logo": None}


class RecipientInput(Input):
    email = serializers.CharField()


class MailInput(Input):
    destinatarios = serializers.ListField(child=RecipientInput(), default=list)


def pdf_response(content: bytes, name: str) -> HttpResponse:
    return file_response(content, "application/pdf", f"{name}.pdf")


class PdfView(KindView):
    def get(self, request: Request, id: str) -> HttpResponse:
        document = self.document(id)
        return pdf_response(printouts.document_pdf(document, **self.query(PrintQuery)), document.attempt.key)


class EventPdfView(EventView):
    def get(self, request: Request, id: str) -> HttpResponse:
        event = self.event(id)
        return pdf_response(printouts.event_pdf(event), file_names.of_event(event).removesuffix(".xml"))


class CancellationPdfView(EventPdfView):
    types = CANCELLATIONS


class LetterPdfView(EventPdfView):
    types = (CORRECTION_LETTER,)


class VoidingPdfView(VoidingView):
    def get(self, request: Request, id: str) -> HttpResponse:
        return pdf_response(printouts.voiding_pdf(self.voiding(id)), id)


class PreviewXmlView(KindView):
    def preview(self) -> tuple[Profile, bytes]:
        """It needs no certificate, and holds neither the reference nor the number."""
        envelope = Envelope.open(self.body, self.kind)
        profile = self.profile(*envelope.address())
        draft = envelope.draft(profile)
        assert draft.series is not None
        assert draft.number is not None
        return profile, files.DECLARATION + nfe.preview(draft, draft.series, draft.number)

    def post(self, request: Request) -> HttpResponse:
        return file_response(self.preview()[1], "application/xml", "previa.xml")


class PreviewPdfView(PreviewXmlView):
    def post(self, request: Request) -> HttpResponse:
        return pdf_response(printouts.preview_pdf(*self.preview(), **self.query(PrintQuery)), "previa")


class MailView(KindView):
    def post(self, request: Request, id: str) -> Response:
        document = self.document(id)
        named = [each["email"] for each in validated(MailInput, self.optional_body)["destinatarios"]]
        with under_vendor_names({"": "destinatarios"}):
            mail = mail_document(document, named or document.recipient_emails, **self.query(PrintQuery))
        return Response(
            {
                "id": f"eml_{mail.pk.hex}",
                "status": "pending",
                "status_message": "O e-mail está na fila de envio.",
            }
        )
