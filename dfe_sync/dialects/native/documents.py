"""One received document: its data, its files, its events and the recipient's word on it."""

from typing import Any

from django.http import HttpResponse
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.ids import parse_id
from accounts.models import Profile
from accounts.statements import Select
from dfe_sync.dialects import files
from dfe_sync.dialects.native import presenters
from dfe_sync.dialects.native.lookups import invalid_key, miss, next_sync_at
from dfe_sync.dialects.native.transport import present_in_full
from dfe_sync.documents.merging import events_of
from dfe_sync.lookups.by_key import clean_key, look_up
from dfe_sync.lookups.manifestation import manifest, manifestations
from dfe_sync.models import Piece, Received, Trust
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.native.errors import ApiError, detail, not_found
from issuance.dialects.native.serializers import StrictSerializer
from issuance.dialects.native.views import NativeView
from issuance.dialects.views import file_response
from issuance.layouts.printing import PrintError
from issuance.layouts.problems import LayoutError
from issuance.models import Outcome

TYPES = {name: code for code, name in presenters.MANIFESTATIONS.items()}

_stored = Select(
    lambda key, company, account, environment: Received.objects.filter(
        key=key,
        profile__company__uid=company,
        profile__company__account_id=account,
        profile__environment=environment,
        profile__active=True,
    ).select_related("piece")
)


class KeyView(NativeView):
    """A route under /v1/recebidas/{chave}, with `empresa_id` in the query string."""

    @property
    def company_id(self) -> str:
        return self.request.query_params.get("empresa_id", "")

    @property
    def profile(self) -> Profile:
        return self.profile_for(self.company_id)

    @property
    def key(self) -> str:
        if key := clean_key(self.kwargs["key"]):
            return key
        raise invalid_key()

    def stored(self) -> Received | None:
        company, credential = parse_id(self.company_id, "emp"), self.credential
        return _stored(self.key, company, credential.account_id, credential.environment) if company else None

    def record(self) -> Received:
        """From the database, or else from the authority."""
        record = self.stored()
        if record and record.complete:
            return record
        profile = self.profile
        result = look_up(profile, self.key)
        if known := result.record or record:
            return known
        raise miss(profile, result)

    def complete_record(self) -> tuple[Received, Piece]:
        record = self.record()
        if record.trust == Trust.REFUTED:
            raise ApiError(409, "copia_refutada", "O fisco não reconhece a cópia recebida deste documento.")
        if not (record.complete and record.piece):
            raise ApiError(
                409,
                "xml_indisponivel",
                "O fisco ainda não entregou o XML completo deste documento.",
                remedy="O destinatário de uma NF-e o recebe depois de manifestar ciência, em "
                f"POST /v1/recebidas/{record.key}/manifestacao. O de uma nota já cancelada não é entregue.",
                situacao=presenters.situation(record),
                proxima_sincronizacao=next_sync_at(self.profile, record.key),
            )
        return record, record.piece

    def stored_record(self) -> Received:
        if record := self.stored():
            return record
        raise not_found(f"{self.profile.company.legal_name} não recebeu este documento.", "chave")

    def file(self, record: Received, piece: Piece, pdf: bytes | None = None) -> HttpResponse:
        if pdf:
            response = file_response(pdf, files.PDF, files.name_of(piece, record.kind, "pdf"))
        else:
            response = files.xml_response(piece, record.kind)
        response["Carimbo-Confirmado"] = str(piece.confirmed).lower()
        return response

    def error_response(self, error: Exception) -> Any:
        if isinstance(error, PrintError):
            error = ApiError(422, "impressao_indisponivel", str(error))
        return super().error_response(error)


class ReceivedDetail(KeyView):
    def get(self, request: Request, key: str) -> Response:
        """Mostra um documento, com os dados de transporte. Uma NF-e que ainda não chegou é pedida à SEFAZ."""
        return Response(present_in_full(self.record(), self.company_id))


class ReceivedXml(KeyView):
    def get(self, request: Request, key: str) -> HttpResponse:
        """O XML completo, byte a byte como foi recebido."""
        return self.file(*self.complete_record())


class ReceivedPdf(KeyView):
    def get(self, request: Request, key: str) -> HttpResponse:
        """O DANFE, o DACTE ou o DANFSe."""
        record, piece = self.complete_record()
        return self.file(record, piece, files.document_pdf(record))


class Events(KeyView):
    def get(self, request: Request, key: str) -> Response:
        """Lista os eventos de um documento, do mais antigo para o mais novo."""
        profile, events = self.profile, events_of(self.stored_record().pieces().defer("content"))
        return Response(
            {"dados": [presenters.present_event(each, profile) for each in events], "proximo": None}
        )


class EventXml(KeyView):
    def event(self) -> tuple[Received, Piece]:
        record, pk = self.stored_record(), parse_id(self.kwargs["event_id"], "eve")
        for event in record.pieces().filter(pk=pk).exclude(event_type="") if pk else ():
            return record, event
        raise not_found("Evento não encontrado.")

    def get(self, request: Request, key: str, event_id: str) -> HttpResponse:
        """O XML de um evento, ou do seu resumo."""
        return self.file(*self.event())


class EventPdf(EventXml):
    def get(self, request: Request, key: str, event_id: str) -> HttpResponse:
        """A carta de correção ou o comprovante de um evento."""
        record, event = self.event()
        return self.file(record, event, files.event_pdf(record, event))


class ManifestationBody(StrictSerializer):
    empresa_id = serializers.CharField(required=False, help_text="Aqui ou na URL.")
    tipo = serializers.ChoiceField(list(TYPES))
    justificativa = serializers.CharField(default="", help_text="Para nao_realizada: de 15 a 255 caracteres.")


class Manifestations(KeyView):
    def get(self, request: Request, key: str) -> Response:
        """Lista as manifestações enviadas pelo Carimbo sobre esta NF-e, da mais nova para a mais antiga."""
        events = manifestations(self.profile).filter(key=self.key).order_by("-pk")
        return Response(
            {"dados": [presenters.present_manifestation(each) for each in events], "proximo": None}
        )

    def post(self, request: Request, key: str) -> Response:
        """Registra a manifestação do destinatário. Repetir o pedido não cria outro evento."""
        body = ManifestationBody.read(self.body)
        company_id = body.get("empresa_id", self.company_id)
        if self.company_id not in ("", company_id):
            raise InvalidInput([FieldError("empresa_id", "conflict", "difere do que está na URL")])
        try:
            event = manifest(
                self.profile_for(company_id), self.key, TYPES[body["tipo"]], body["justificativa"]
            )
        except LayoutError as error:
            problem = error.problems[0]
            field = "justificativa" if "xJust" in problem.path else "chave"
            raise InvalidInput([FieldError(field, problem.code, problem.message)]) from None
        shown = presenters.present_manifestation(event)
        if event.state == Outcome.REJECTED:
            raise ApiError(
                422,
                "manifestacao_rejeitada",
                f"A manifestação foi rejeitada ({event.code}): {event.message}",
                remedy=shown["erro"]["correcao"],
                errors=[detail(None, event.code, event.message)],
                manifestacao=shown,
            )
        return Response(shown, 202 if event.state == Outcome.PENDING else 200)
