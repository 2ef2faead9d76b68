"""A document's life after it is sent: query, cancellation, correction letters and e-mail."""

from django.core.exceptions import ValidationError
from django.db import transaction
from rest_framework.request import Request
from rest_framework.response import Response

from issuance.dialects.focus import errors, parameters
from issuance.dialects.focus.complete import complete_fields
from issuance.dialects.focus.errors import FocusError
from issuance.dialects.focus.presenters import present, present_event
from issuance.dialects.focus.views import ReferenceView
from issuance.engine import dispatch, events, mail
from issuance.engine.refusals import WrongState
from issuance.layouts.drafts import Kind
from issuance.models import Document, Event, Outcome, Status

# Focus needs no justification to cancel a service invoice; the national system does.
DEFAULT_SERVICE_JUSTIFICATION = "Cancelamento solicitado pelo prestador"
MOST_ADDRESSES = 10
OTHER_REASON = "9"  # cMotivo: Focus has no field for it


def not_authorized(document: Document) -> FocusError:
    if document.status == Status.OFFLINE:
        return errors.still_pending("A transmissão desta nota, emitida offline,")
    if document.status in (Status.CANCELLED, Status.SUBSTITUTED):
        return FocusError(422, "already_processed", "A nota fiscal foi cancelada")
    return FocusError(400 if document.kind == Kind.NFSE else 422, "nfe_nao_autorizada", events.NOT_AUTHORIZED)


def outcome(event: Event, document: Document) -> Response:
    event = dispatch.send_event(event, dispatch.EVENT_SECONDS)
    if event.state == Outcome.PENDING:
        raise errors.still_pending("O cancelamento" if event.cancels else "O registro da carta de correção")
    return Response(present_event(event, document))


class DocumentView(ReferenceView):
    def get(self, request: Request, ref: str) -> Response:
        document = self.document(ref)
        complete = self.flag("completa") and self.kind != Kind.NFSE
        return Response(present(document) | (complete_fields(document) if complete else {}))

    def delete(self, request: Request, ref: str) -> Response:
        document = self.document(ref)
        given = request.query_params.dict() | self.optional_body
        if self.kind == Kind.NFSE and not given.get("justificativa"):
            given["justificativa"] = DEFAULT_SERVICE_JUSTIFICATION
        justification = parameters.text(given, "justificativa", 255)
        try:
            with parameters.named(xJust="justificativa", xMotivo="justificativa"):
                event = events.cancel(document, justification, OTHER_REASON)
        except WrongState:
            raise not_authorized(document) from None
        return outcome(event, document)


class CorrectionLetter(ReferenceView):
    def post(self, request: Request, ref: str) -> Response:
        document = self.document(ref)
        text = parameters.text(self.optional_body, "correcao", 1000)
        try:
            with parameters.named(xCorrecao="correcao"):
                event = events.correct(document, text)
        except WrongState:
            if document.status != Status.AUTHORIZED:
                raise not_authorized(document) from None
            if document.events.filter(state=Outcome.PENDING).exists():
                raise errors.still_pending("O evento anterior desta nota") from None
            raise
        return outcome(event, document)


class Email(ReferenceView):
    def post(self, request: Request, ref: str) -> Response:
        document = self.document(ref)
        addresses = self.optional_body.get("emails")
        if not addresses:
            raise parameters.missing("emails")
        if isinstance(addresses, str):
            addresses = addresses.replace(",", " ").replace(";", " ").split()
        if not isinstance(addresses, list) or len(addresses) > MOST_ADDRESSES:
            raise errors.bad_request(
                f'Parâmetro "emails" deve ser uma lista de até {MOST_ADDRESSES} endereços'
            )
        try:
            with transaction.atomic():
                queued = mail.mail_document(document, addresses)
        except ValidationError as error:
            raise errors.bad_request(f'Parâmetro "emails" inválido: {error.messages[0]}') from None
        except WrongState:
            raise FocusError(400, "nfe_nao_autorizada", events.NOT_AUTHORIZED) from None
        return Response({"emails": queued.recipients})
