"""What happens to a document after it is issued: cancellation, letters, consulting and mending it."""

from functools import partial

from django.db.models import QuerySet
from django.http import HttpResponse
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from issuance.authority.answers import Verdict
from issuance.dialects.acbr import answers
from issuance.dialects.acbr.documents import KindView, xml_response
from issuance.dialects.acbr.envelopes import Envelope
from issuance.dialects.acbr.errors import bad_field, not_found
from issuance.dialects.acbr.inputs import Input, Query, validated
from issuance.dialects.acbr.note_reader import read_correction
from issuance.engine import contingency, dispatch, events, file_names, files
from issuance.engine.consulting import consult
from issuance.layouts.drafts import Kind
from issuance.models import Dialect, Document, Event, Status
from issuance.models.events import CANCELLATIONS, CORRECTION_LETTER

USUAL_JUSTIFICATION = "Cancelamento solicitado pelo emitente"
OTHER_REASON = "9"  # cMotivo
# The authority said what it holds under the key.
CONCLUSIVE = (Verdict.AUTHORIZED, Verdict.DENIED, Verdict.CANCELLED, Verdict.NOT_FOUND, Verdict.NUMBER_TAKEN)


class CancellationInput(Input):
    justificativa = serializers.CharField(allow_blank=True, default="")


class ServiceCancellationInput(Input):
    codigo = serializers.CharField(allow_blank=True, default="")
    motivo = serializers.CharField(allow_blank=True, default="")


class LetterInput(Input):
    correcao = serializers.CharField()


class EventsQuery(Query):
    dfe_id = serializers.CharField()


class EventView(KindView):
    """An event by its own id; or, with `types`, the one of those that prevails on the document with that id."""

    types: tuple[str, ...] = ()

    def event(self, public_id: str) -> Event:
        rows: QuerySet[Event] = Event.objects.select_related("profile__company")
        if self.types:
            attempt = self.document(public_id, light=True).attempt
            event = answers.prevailing(rows.filter(attempt=attempt, type__in=self.types))
        else:
            rows = rows.filter(document__reference__dialect=Dialect.ACBR)
            event = self.find(rows, public_id, answers.EVENT_PREFIX)
        if event is None:
            raise not_found("Evento", "Este evento não existe.")
        return event

    def answer(self, event: Event) -> Response:
        if self.kind == Kind.NFSE:
            return Response(answers.describe_service_cancellation(event))
        return Response(answers.describe_event(event, event.profile.company.tax_id))

    def get(self, request: Request, id: str) -> HttpResponse:
        return self.answer(self.event(id))


class EventXmlView(EventView):
    def get(self, request: Request, id: str) -> HttpResponse:
        event = self.event(id)
        return xml_response(files.event_xml(event), file_names.of_event(event))


class CancellationView(EventView):
    types = CANCELLATIONS

    def post(self, request: Request, id: str) -> Response:
        document = self.document(id)
        if self.kind == Kind.NFSE:
            values = validated(ServiceCancellationInput, self.optional_body)
            event = events.cancel(
                document, values["motivo"] or USUAL_JUSTIFICATION, values["codigo"] or OTHER_REASON
            )
        else:
            values = validated(CancellationInput, self.optional_body)
            event = events.cancel(document, values["justificativa"] or USUAL_JUSTIFICATION)
        return self.answer(dispatch.send_event(event))


class CancellationXmlView(EventXmlView):
    types = CANCELLATIONS


class LetterView(EventView):
    types = (CORRECTION_LETTER,)

    def post(self, request: Request, id: str) -> Response:
        event = events.correct(self.document(id), validated(LetterInput, self.body)["correcao"])
        return self.answer(dispatch.send_event(event))


class LetterXmlView(EventXmlView):
    types = (CORRECTION_LETTER,)


class EventListView(KindView):
    def get(self, request: Request) -> Response:
        document = self.document(self.query(EventsQuery)["dfe_id"], light=True)
        rows = document.events.defer("signed_xml", "receipt", "found_xml").order_by("-pk")
        return self.page(rows, partial(answers.describe_event, author=document.profile.company.tax_id))


class SynchronizationView(KindView):
    def post(self, request: Request, id: str) -> Response:
        document = self.document(id)
        answer = consult(document)
        unsettled = Document.objects.filter(pk=document.pk, status__in=(Status.PENDING, Status.OFFLINE))
        status = (
            "erro"
            if answer.verdict not in CONCLUSIVE
            else "pendente"
            if unsettled.exists()
            else "sincronizado"
        )
        if self.kind == Kind.NFSE:
            said = answer.code or status == "erro"
            messages = [answers.service_message(answer.code, answer.message)] if said else []
            return Response({"status": status, "mensagens": messages})
        return Response(
            answers.present(
                status=status,
                codigo_status=answers.status_code(answer.code),
                motivo_status=answer.message,
                data_recebimento=answers.timestamp(answer.received_at),
                chave=document.attempt.key,
            )
        )


class OfflineCorrectionView(KindView):
    """Carimbo's own route: a rejected offline NFC-e gets new content under its reference, number and key."""

    def post(self, request: Request, id: str) -> Response:
        document, envelope = self.document(id), Envelope.open(self.body, self.kind)
        if envelope.reference not in (None, document.reference.value):
            raise bad_field("referencia", "deve ser a da nota que está sendo corrigida")
        if envelope.environment not in (None, document.profile.environment):
            raise bad_field("ambiente", "deve ser o da nota que está sendo corrigida")
        attempt = contingency.correct_offline(document, partial(read_correction, self.body))
        return Response(answers.describe_document(dispatch.send_corrected(attempt)))
