"""/distribuicao/nfe"""

from functools import partial
from typing import Any

from django.db.models import Model, QuerySet
from django.http import HttpResponse
from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.ids import parse_id
from accounts.models import Profile
from accounts.validators import STATES
from dfe_sync.dialects import files
from dfe_sync.dialects.acbr import answers, runs
from dfe_sync.dialects.records import unmanifested, vouched_records
from dfe_sync.documents.reading import kind_of
from dfe_sync.lookups.by_key import clean_key
from dfe_sync.lookups.manifestation import manifest, manifestations
from dfe_sync.models import AcbrRun, DocumentKind, Form, Manifestation, Piece, Received, Situation
from dfe_sync.models.documents import EVENT_FORMS, OUTSIDE_COPY
from issuance.dialects.acbr.counting import running_count
from issuance.dialects.acbr.errors import INVALID, AcbrError, missing_field, not_found
from issuance.dialects.acbr.inputs import CompanyQuery, EnvironmentField, Input, TaxIdField, validated
from issuance.dialects.acbr.views import AcbrView
from issuance.dialects.views import file_response
from issuance.models import Event

LAST_NSU = 10**15 - 1
FORMS = {
    "nota": answers.NOTE_FORMS,
    "evento": EVENT_FORMS,
    "resumida": answers.SUMMARY_FORMS,
    "completa": (Form.NOTE, Form.EVENT),
}


class KeyField(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        key = clean_key(super().to_internal_value(data))
        if kind_of(key) != DocumentKind.NFE:
            raise serializers.ValidationError("não é a chave de acesso de uma NF-e")
        return key


class CompanyInput(Input):
    cpf_cnpj = TaxIdField()
    ambiente = EnvironmentField()


class RunInput(CompanyInput):
    uf_autor = serializers.ChoiceField(STATES, allow_blank=True, default="")
    tipo_consulta = serializers.ChoiceField(AcbrRun.Question.values)
    dist_nsu = serializers.IntegerField(min_value=0, max_value=LAST_NSU, required=False)
    cons_nsu = serializers.IntegerField(min_value=0, max_value=LAST_NSU, required=False)
    cons_chave = KeyField(allow_blank=True, required=False)
    ignorar_tempo_espera = serializers.BooleanField(required=False)  # no effect: the wait is the authority's


class ManifestationInput(CompanyInput):
    chave_acesso = KeyField()
    tipo_evento = serializers.ChoiceField(Manifestation.values)
    justificativa = serializers.CharField(allow_blank=True, default="")


class PieceQuery(CompanyQuery):
    dist_nsu = serializers.IntegerField(min_value=0, max_value=LAST_NSU, required=False)
    tipo_documento = serializers.ChoiceField(["nota", "evento"], required=False)
    forma_distribuicao = serializers.ChoiceField(["resumida", "completa"], required=False)
    chave_acesso = KeyField(required=False)


class UnmanifestedQuery(CompanyQuery):
    conclusiva = serializers.BooleanField(default=False)


class DistributionView(AcbrView):
    scope = "distribuicao-nfe"

    def listed_company(self) -> Profile:
        query = self.query(CompanyQuery)
        return self.profile(query["cpf_cnpj"], query["ambiente"], even_inactive=True)

    def find[Row: Model](self, rows: QuerySet[Row], public_id: str, prefix: str, subject: str) -> Row:
        for row in self.within_reach(rows.filter(pk=parse_id(public_id, prefix))):
            return row
        raise not_found(subject, "Nada foi encontrado com este id.")

    def piece(self, public_id: str) -> Piece:
        return self.find(runs.shown_pieces(), public_id, answers.PIECE_PREFIX, "Documento")


class Runs(DistributionView):
    def get(self, request: Request) -> Response:
        rows = AcbrRun.objects.filter(profile=self.listed_company()).prefetch_related("profile")
        return self.page_of(rows.order_by("-pk"), answers.describe_runs)

    def post(self, request: Request) -> Response:
        given = validated(RunInput, self.body)
        profile, question = self.profile(given["cpf_cnpj"], given["ambiente"]), given["tipo_consulta"]
        field = question.replace("-", "_")
        if given.get(field) in (None, ""):
            raise missing_field(field)
        subject = {"key" if question == AcbrRun.Question.KEY else "nsu": given[field]}
        run = AcbrRun(
            profile=profile, question=question, state=given["uf_autor"] or profile.company.state, **subject
        )
        return Response(answers.describe_runs([runs.answer(run)])[0])


class OneRun(DistributionView):
    def get(self, request: Request, id: str) -> Response:
        run = self.find(AcbrRun.objects.all(), id, answers.RUN_PREFIX, "Distribuicao")
        return Response(answers.describe_runs([run])[0])


def _count_pieces(name: str, pieces: QuerySet[Piece]) -> int:
    """An outside copy joins the list when it is confirmed, at any age, so those are counted each time."""
    return running_count(name, pieces.exclude(OUTSIDE_COPY)) + pieces.filter(OUTSIDE_COPY).count()


class Pieces(DistributionView):
    def get(self, request: Request) -> Response:
        query, profile = self.query(PieceQuery), self.listed_company()
        rows = runs.shown_pieces().filter(profile=profile)
        forms = [query[name] for name in ("tipo_documento", "forma_distribuicao") if name in query]
        for form in forms:
            rows = rows.filter(form__in=FORMS[form])
        for name, lookup in (("dist_nsu", "nsu__gte"), ("chave_acesso", "key")):
            if name in query:
                rows = rows.filter(**{lookup: query[name]})
        rows = rows.defer("content").order_by("-pk")
        if query.keys() & {"dist_nsu", "chave_acesso"}:
            return self.page_of(rows, answers.describe_pieces)
        whole_list = ":".join([profile.company.public_id, profile.environment, "pieces", *forms])
        return self.page_of(rows, answers.describe_pieces, partial(_count_pieces, whole_list))


class OnePiece(DistributionView):
    def get(self, request: Request, id: str) -> Response:
        return Response(answers.describe_pieces([self.piece(id)])[0])


class PieceXml(DistributionView):
    def get(self, request: Request, id: str) -> HttpResponse:
        piece = self.piece(id)
        return files.xml_response(piece, DocumentKind.NFE)


class PiecePdf(DistributionView):
    def get(self, request: Request, id: str) -> HttpResponse:
        piece = self.piece(id)
        if piece.form != Form.NOTE:
            raise AcbrError(400, INVALID, "Só há PDF da NF-e completa (procNFe_v4.00.xsd).")
        record = Received.objects.get(profile=piece.profile_id, key=piece.key)
        return file_response(files.document_pdf(record), files.PDF, files.name_of(piece, record.kind, "pdf"))


class Manifestations(DistributionView):
    def get(self, request: Request) -> Response:
        events = manifestations(self.listed_company()).prefetch_related("profile__company")
        return self.page(events.order_by("-pk"), answers.describe_manifestation)

    def post(self, request: Request) -> Response:
        given = validated(ManifestationInput, self.body)
        profile, code = self.profile(given["cpf_cnpj"], given["ambiente"]), given["tipo_evento"]
        event = manifest(profile, given["chave_acesso"], code, given["justificativa"])
        return Response(answers.describe_manifestation(event))


class OneManifestation(DistributionView):
    def get(self, request: Request, id: str) -> Response:
        events = Event.objects.filter(type__in=Manifestation.values)
        event = self.find(events, id, answers.MANIFESTATION_PREFIX, "Manifestacao")
        return Response(answers.describe_manifestation(event))


class Unmanifested(DistributionView):
    def get(self, request: Request) -> Response:
        profile = self.listed_company()
        waiting = unmanifested(profile, conclusively=self.query(UnmanifestedQuery)["conclusiva"])
        notes = vouched_records(profile).filter(waiting, kind=DocumentKind.NFE, status=Situation.AUTHORIZED)
        return self.page(notes.order_by("-version"), answers.describe_note)


urlpatterns = [
    path("distribuicao/nfe", Runs.as_view()),
    path("distribuicao/nfe/documentos", Pieces.as_view()),
    path("distribuicao/nfe/documentos/<id>", OnePiece.as_view()),
    path("distribuicao/nfe/documentos/<id>/xml", PieceXml.as_view()),
    path("distribuicao/nfe/documentos/<id>/pdf", PiecePdf.as_view()),
    path("distribuicao/nfe/manifestacoes", Manifestations.as_view()),
    path("distribuicao/nfe/manifestacoes/<id>", OneManifestation.as_view()),
    path("distribuicao/nfe/notas-sem-manifestacao", Unmanifested.as_view()),
    path("distribuicao/nfe/<id>", OneRun.as_view()),
]
