"""The native API's routes for sources and uploads."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from django.core.exceptions import SuspiciousOperation, ValidationError
from django.db import transaction
from django.db.models import Count, QuerySet
from django.http.multipartparser import MultiPartParserError
from django.urls import path
from django.utils import timezone
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.idempotency.bodies import Upload
from accounts.ids import parse_id
from dfe_sync.models.sources import DEFAULT_PORTS, FileResult, Source
from dfe_sync.sources import registry
from dfe_sync.sources.unpacking import LARGEST_FILE
from dfe_sync.sources.uploads import import_files
from issuance.dialects.errors import InvalidInput
from issuance.dialects.native.errors import not_found
from issuance.dialects.native.idempotency import CreatingView
from issuance.dialects.native.presenters import moment
from issuance.dialects.native.serializers import PageQuery, StrictSerializer, invalid_value
from issuance.dialects.native.views import NativeView
from issuance.dialects.views import UnreadableBody

RESULTS_SHOWN = 1000
SECURITIES = {"tls": "tls", "starttls": "starttls", "ssh": "ssh", "none": "nenhuma"}
STATES: dict[str, str] = {
    Source.State.QUEUED: "na_fila",
    Source.State.RESTING: "em_dia",
    Source.State.RETRYING: "tentando_de_novo",
    Source.State.FAULTY: "pausada_por_erro",
    Source.State.PAUSED: "pausada",
}
# An outcome's name in one result, and in the totals.
OUTCOMES: dict[str, tuple[str, str]] = {
    FileResult.Outcome.IMPORTED: ("importado", "importados"),
    FileResult.Outcome.KNOWN: ("ja_existente", "ja_existentes"),
    FileResult.Outcome.IGNORED: ("ignorado", "ignorados"),
    FileResult.Outcome.FAILED: ("erro", "com_erro"),
}


class Named(serializers.ChoiceField):
    """Takes the API's name for a value, and gives the model's."""

    def __init__(self, names: dict[str, str], **options: Any) -> None:
        super().__init__(list(names.values()), **options)
        self.values = {name: value for value, name in names.items()}

    def to_internal_value(self, data: Any) -> str:
        return self.values[super().to_internal_value(data)]


def _text(source: str, **options: Any) -> serializers.CharField:
    return serializers.CharField(source=source, required=False, allow_blank=True, **options)


class SourceFields(StrictSerializer):
    nome = _text("name")
    host = serializers.CharField(max_length=253)
    porta = serializers.IntegerField(source="port", required=False, allow_null=True)
    seguranca = Named(SECURITIES, source="security", required=False)
    usuario = serializers.CharField(source="username", help_text="No S3, o access key id.")
    senha = _text("password", max_length=1000, trim_whitespace=False, help_text="No S3, a secret access key.")
    chave_privada = _text("private_key", max_length=20_000)
    chave_do_servidor = _text("host_key")
    pasta = _text("folder")
    bucket = serializers.CharField(required=False, allow_blank=True)
    regiao = _text("region")


class NewSource(SourceFields):
    empresa_id = serializers.CharField()
    tipo = serializers.ChoiceField([str(kind) for kind in DEFAULT_PORTS], source="kind")


class SourceChanges(SourceFields):
    pausada = serializers.BooleanField(source="paused")


class SourceQuery(PageQuery):
    empresa_id = serializers.CharField(required=False)


class ResultQuery(PageQuery):
    cursor = serializers.IntegerField(required=False, min_value=0, max_value=2**63 - 1)  # type: ignore[assignment]
    resultado = Named({value: names[0] for value, names in OUTCOMES.items()}, required=False)


class Files(serializers.Field[Any, Any, Any, Any]):
    def to_internal_value(self, data: Any) -> list[Upload]:
        if not (isinstance(data, list) and all(isinstance(each, Upload) for each in data)):
            raise serializers.ValidationError(
                "Envie um arquivo, e não um texto. No curl: -F arquivo=@notas.zip."
            )
        return data


class UploadBody(StrictSerializer):
    empresa_id = serializers.CharField()
    arquivo = Files()


@contextmanager
def naming_fields() -> Iterator[None]:
    """Reports the model's errors under this API's field names."""
    try:
        yield
    except ValidationError as error:
        names = {str(field.source): name for name, field in NewSource().fields.items()}
        by_field = error.message_dict if hasattr(error, "error_dict") else {"": error.messages}
        raise InvalidInput(
            [invalid_value(names.get(field, ""), messages[0]) for field, messages in by_field.items()]
        ) from None


def present(source: Source) -> dict[str, Any]:
    reading = source.lease_token is not None
    return {
        "id": source.public_id,
        "empresa_id": source.profile.company.public_id,
        "tipo": source.kind,
        "nome": source.name or None,
        "host": source.host,
        "porta": source.address[1],
        "seguranca": SECURITIES[source.security],
        "usuario": source.username,
        "pasta": source.folder or None,
        "bucket": source.bucket or None,
        "regiao": source.region or None,
        "chave_do_servidor": source.host_key or None,
        "pausada": source.state == Source.State.PAUSED,
        "situacao": "lendo" if reading else STATES[source.state],
        "motivo": source.reason or None,
        "falhas_seguidas": source.failures,
        "ultima_leitura_em": moment(source.last_turn_at),
        "em_dia_em": moment(source.caught_up_at),
        "proxima_leitura_em": None
        if reading
        else moment(source.due_at and max(source.due_at, timezone.now())),
        "criada_em": moment(source.created_at),
    }


def present_result(result: FileResult) -> dict[str, Any]:
    return {
        "arquivo": result.name,
        "resultado": OUTCOMES[result.outcome][0],
        "chave": result.key or None,
        "mensagem": result.message or None,
        "lido_em": moment(result.read_at),
    }


def present_upload(upload: Source) -> dict[str, Any]:
    counts = dict(upload.results.values_list("outcome").annotate(Count("pk")))
    return {
        "id": upload.public_id,
        "empresa_id": upload.profile.company.public_id,
        "situacao": "concluida" if upload.state == Source.State.FINISHED else "em_andamento",
        "motivo": upload.reason or None,
        **{names[1]: counts.get(outcome, 0) for outcome, names in OUTCOMES.items()},
        "arquivos": [present_result(result) for result in upload.results.order_by("pk")[:RESULTS_SHOWN]],
        "arquivos_url": f"/v1/recebidas/importacao/{upload.public_id}/arquivos",
    }


class SourceView(NativeView):
    of_uploads = False

    @property
    def sources(self) -> QuerySet[Source]:
        kinds = [Source.Kind.UPLOAD] if self.of_uploads else list(DEFAULT_PORTS)
        return Source.objects.filter(profile__in=self.profiles, kind__in=kinds).select_related(
            "profile__company"
        )

    def source_for(self, public_id: str) -> Source:
        pk = parse_id(public_id, "imp" if self.of_uploads else "fonte")
        for source in self.sources.filter(pk=pk) if pk else ():
            return source
        raise not_found("Importação não encontrada." if self.of_uploads else "Fonte não encontrada.")


class Sources(SourceView, CreatingView):
    def get(self, request: Request) -> Response:
        query, rows = self.query(SourceQuery), self.sources
        if "empresa_id" in query:
            rows = rows.filter(profile=self.profile_for(query["empresa_id"]))
        return self.page(rows, present, query)

    def create(self) -> Response:
        values = NewSource.read(self.body)
        profile = self.profile_for(values.pop("empresa_id"))
        with naming_fields(), transaction.atomic():
            source = registry.create_source(profile, **values)
            return self.bind(Response(present(source), 201), source.public_id)


class SourceDetail(SourceView):
    def get(self, request: Request, source_id: str) -> Response:
        return Response(present(self.source_for(source_id)))

    def patch(self, request: Request, source_id: str) -> Response:
        source = self.source_for(source_id)
        with naming_fields():
            registry.change_source(source, **SourceChanges.read(self.body, partial=True))
        return Response(present(source))

    def delete(self, request: Request, source_id: str) -> Response:
        registry.remove_source(self.source_for(source_id))
        return Response(status=204)


class SourceCheck(SourceView):
    def post(self, request: Request, source_id: str) -> Response:
        problem = registry.check_source(self.source_for(source_id))
        return Response({"ok": not problem, "mensagem": problem or None})


class Results(SourceView):
    def get(self, request: Request, source_id: str) -> Response:
        rows, query = self.source_for(source_id).results.all(), self.query(ResultQuery)
        if "resultado" in query:
            rows = rows.filter(outcome=query["resultado"])
        return self.page(rows, present_result, query)


class Uploads(NativeView):
    @cached_property
    def body(self) -> dict[str, Any]:
        """Larger than other forms may be, and `arquivo` may repeat."""
        request = self.request._request
        if request.content_type != "multipart/form-data":
            raise UnreadableBody("Envie um formulário multipart, com os campos empresa_id e arquivo.")
        try:
            if int(request.META.get("CONTENT_LENGTH") or 0) > LARGEST_FILE:
                raise UnreadableBody(
                    f"O corpo da requisição passa de {LARGEST_FILE // 2**20} MB. Divida o ZIP."
                )
            fields, files = request.parse_file_upload(request.META, request)
        except MultiPartParserError, SuspiciousOperation, ValueError:
            raise UnreadableBody("O formulário não pôde ser lido, ou tem mais de 100 arquivos.") from None
        parts = {name: [Upload(str(each.name), each.read()) for each in sent] for name, sent in files.lists()}
        return {**parts, **fields.dict()}

    def post(self, request: Request) -> Response:
        values = UploadBody.read(self.body)
        upload = import_files(self.profile_for(values["empresa_id"]), values["arquivo"])
        status = 200 if upload.state == Source.State.FINISHED else 202
        location = f"/v1/recebidas/importacao/{upload.public_id}"
        return Response(present_upload(upload), status, headers={"Location": location})


class UploadDetail(SourceView):
    of_uploads = True

    def get(self, request: Request, source_id: str) -> Response:
        return Response(present_upload(self.source_for(source_id)))


urlpatterns = [
    path("v1/fontes", Sources.as_view()),
    path("v1/fontes/<source_id>", SourceDetail.as_view()),
    path("v1/fontes/<source_id>/teste", SourceCheck.as_view()),
    path("v1/fontes/<source_id>/arquivos", Results.as_view()),
    path("v1/recebidas/importacao", Uploads.as_view()),
    path("v1/recebidas/importacao/<source_id>", UploadDetail.as_view()),
    path("v1/recebidas/importacao/<source_id>/arquivos", Results.as_view(of_uploads=True)),
]
