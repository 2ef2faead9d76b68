"""/v1/lotes."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.database import release_connection
from accounts.idempotency.bodies import Upload
from accounts.ids import parse_id
from accounts.requests import storable
from issuance.batches import presenters, receiving, running, spreadsheets
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.native.errors import ApiError, detail, not_found
from issuance.dialects.native.idempotency import CreatingView
from issuance.dialects.native.issuing import ensure_can_issue
from issuance.dialects.native.serializers import PageQuery, StrictSerializer
from issuance.dialects.native.views import NativeView
from issuance.dialects.views import file_response
from issuance.layouts.problems import MOST_PROBLEMS
from issuance.models import Batch

FORMATS = list(spreadsheets.CONTENT_TYPES)
CONTENT = ("empresa_id", "itens", "planilha")


class BatchOptions(StrictSerializer):
    somente_validar = serializers.BooleanField(default=False, help_text="Confere as linhas, sem emitir.")
    reenviar_rejeitadas = serializers.BooleanField(
        default=False, help_text="A linha cuja referência é de uma NFS-e rejeitada ou com falha a corrige."
    )
    confirmar_repeticao = serializers.BooleanField(
        default=False, help_text="Emite de novo as linhas sem referência que já vieram em outro lote."
    )


class BatchQuery(PageQuery):
    empresa_id = serializers.CharField(required=False)


class RowQuery(PageQuery):
    status = serializers.ChoiceField(presenters.ROW_STATUSES, required=False)
    divergente = serializers.BooleanField(required=False)
    formato = serializers.ChoiceField(FORMATS, required=False, help_text="Todas as linhas, em planilha.")


class TemplateQuery(StrictSerializer):
    formato = serializers.ChoiceField(FORMATS, default="xlsx")


class BatchView(NativeView):
    @property
    def batches(self) -> QuerySet[Batch]:
        accepted = Batch.objects.filter(profile__in=self.profiles, accepted_at__isnull=False)
        return accepted.select_related("profile__company")

    def batch_for(self, batch_id: str) -> Batch:
        pk = parse_id(batch_id, "lote")
        for batch in self.batches.filter(pk=pk) if pk else ():
            return batch
        raise not_found("Lote não encontrado.")


class Batches(BatchView, CreatingView):
    takes_forms = True

    def get(self, request: Request) -> Response:
        """Lista os lotes da conta neste ambiente, do mais novo para o mais antigo."""
        query, batches = self.query(BatchQuery), self.batches
        if "empresa_id" in query:
            batches = batches.filter(profile=self.profile_for(query["empresa_id"]))
        return self.page(batches, presenters.present_briefly, query)

    def create(self) -> Response:
        """Recebe um lote de NFS-e, em JSON ou em planilha, e o emite em segundo plano."""
        # Passing over ?somente_validar=true would issue what the caller meant only to check.
        StrictSerializer.read(self.request.query_params.dict())
        options = BatchOptions.read({name: value for name, value in self.body.items() if name not in CONTENT})
        profile = self.profile_for(self.body.get("empresa_id"))
        ensure_can_issue(profile)
        release_connection()  # a workbook is read by another process
        rows, file_name = _read_rows(self.body)
        batch = Batch(
            profile=profile,
            file_name=file_name,
            preview=options["somente_validar"],
            resends=options["reenviar_rejeitadas"],
        )
        try:
            with receiving.accepting(batch, rows, repeats_confirmed=options["confirmar_repeticao"]):
                return self.bind(Response(presenters.present(batch), 202), batch.public_id)
        except receiving.AlreadySent as sent:
            raise _needs_confirmation(sent) from None


class BatchDetail(BatchView):
    def get(self, request: Request, batch_id: str) -> Response:
        """Mostra o andamento de um lote e quantas linhas há em cada status."""
        return Response(presenters.present(self.batch_for(batch_id)))


class BatchRows(BatchView):
    def get(self, request: Request, batch_id: str) -> HttpResponse:
        """Lista as linhas de um lote, na ordem do arquivo, com o status atual de cada NFS-e."""
        batch, query = self.batch_for(batch_id), self.query(RowQuery)
        filters = {"status": "status", "divergente": "divergent"}
        wanted = {column: query[name] for name, column in filters.items() if name in query}
        rows = presenters.shown_rows(batch).filter(**wanted)
        if format := query.get("formato"):
            content = presenters.as_spreadsheet(rows, format)
            return _spreadsheet(content, batch.public_id, format)
        return self.page(rows, presenters.present_row, query, order="line")


class Stopping(BatchView):
    def post(self, request: Request, batch_id: str) -> Response:
        """Interrompe um lote. As NFS-e já criadas seguem até o desfecho; as outras linhas não são emitidas."""
        batch = self.batch_for(batch_id)
        StrictSerializer.read(self.optional_body)
        running.stop(batch)
        return Response(presenters.present(batch))


class Template(NativeView):
    def get(self, request: Request) -> HttpResponse:
        """A planilha modelo, só com o cabeçalho."""
        format = TemplateQuery.read(request.query_params.dict())["formato"]
        return _spreadsheet(spreadsheets.template(format), "modelo", format)


def _read_rows(body: dict[str, Any]) -> tuple[list[spreadsheets.Row], str]:
    """The rows, and the name of their file if they came in one."""
    upload, items = body.get("planilha"), body.get("itens")
    if upload is not None and items is not None:
        error = FieldError("itens", "conflict", "não pode vir junto com planilha")
    elif isinstance(upload, Upload):
        return spreadsheets.read_rows(upload.content, upload.name), storable(upload.name, 255)
    elif upload is not None:
        error = FieldError("planilha", "format", "deve ser um arquivo, em um formulário multipart")
    elif items is None:
        error = FieldError("itens", "required", "é obrigatório (ou, em seu lugar, o arquivo planilha)")
    elif isinstance(items, list) and 0 < len(items) <= spreadsheets.MAX_ROWS:
        return receiving.rows_of_items(items), ""
    else:
        error = FieldError("itens", "format", f"deve ser uma lista de 1 a {spreadsheets.MAX_ROWS} notas")
    raise InvalidInput([error])


def _needs_confirmation(sent: receiving.AlreadySent) -> ApiError:
    return ApiError(
        409,
        "lote_repetido",
        f"{len(sent.repeats)} linha(s) sem referência já vieram em outro lote, e seriam emitidas de novo.",
        field="confirmar_repeticao",
        remedy="Tire essas linhas do lote. Se são mesmo notas novas, envie com confirmar_repeticao=true.",
        errors=[
            detail(None, "linha_repetida", f"A linha {line} já veio no lote {batch.public_id}.")
            for line, batch in sent.repeats[:MOST_PROBLEMS]
        ],
        lote_id=sent.repeats[0][1].public_id,
    )


def _spreadsheet(content: bytes, name: str, format: str) -> HttpResponse:
    return file_response(content, spreadsheets.CONTENT_TYPES[format], f"{name}.{format}")


urlpatterns = [
    path("v1/lotes", Batches.as_view()),
    path("v1/lotes/modelo", Template.as_view()),
    path("v1/lotes/<batch_id>", BatchDetail.as_view()),
    path("v1/lotes/<batch_id>/itens", BatchRows.as_view()),
    path("v1/lotes/<batch_id>/interrupcao", Stopping.as_view()),
]
