"""/v2/nfes_recebidas, /v2/ctes_recebidas and /v2/nfsens_recebidas."""

from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseRedirect
from django.urls import URLPattern
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.outbox.webhooks import publish_many
from dfe_sync.dialects import files
from dfe_sync.dialects.focus import presenters
from dfe_sync.dialects.native.presenters import MANIFESTATIONS
from dfe_sync.dialects.records import confirmed_events, unmanifested
from dfe_sync.dialects.webhooks import focus_notice
from dfe_sync.documents.reading import kind_of
from dfe_sync.lookups.by_key import clean_key
from dfe_sync.lookups.manifestation import manifest, manifestations
from dfe_sync.models import DocumentKind, Manifestation, Piece, Received
from issuance.dialects.focus import errors, hooks, parameters, paths
from issuance.dialects.focus.files import FileView, no_such_file
from issuance.dialects.focus.unserved import Unserved
from issuance.dialects.focus.urls import file_route, route
from issuance.dialects.focus.views import FocusView
from issuance.models import Outcome

PAGE = 100
TYPES = {name: code for code, name in MANIFESTATIONS.items()}


class CollectionView(FocusView):
    """`as_view(kind=...)`"""

    kind = ""

    @property
    def records(self) -> QuerySet[Received]:
        query = self.request.query_params
        self.check_issuer(query.get("cnpj"), query.get("cpf"), status=403)
        return presenters.collection(self.profile, self.kind)

    def record(self, typed_key: str) -> Received:
        key = clean_key(typed_key)
        if kind_of(key) != self.kind:
            raise errors.bad_request(f"Chave de acesso inválida para {DocumentKind(self.kind).label}")
        for record in self.records.filter(key=key):
            return record
        raise errors.not_found("Documento fiscal não encontrado")

    def complete_record(self, typed_key: str) -> tuple[Received, Piece]:
        record = self.record(typed_key)
        if not (record.complete and record.piece):
            raise errors.not_found(
                "O XML completo ainda não foi recebido. A SEFAZ o entrega após a manifestação."
            )
        return record, record.piece


class Listing(CollectionView):
    def get(self, request: Request) -> Response:
        after = parameters.optional_number(request.query_params, "versao", digits=18) or 0
        records = self.records.filter(version__gt=after)
        if self.kind == DocumentKind.NFE and (self.flag("pendente") or self.flag("pendente_ciencia")):
            records = records.filter(
                unmanifested(self.profile, conclusively=not self.flag("pendente_ciencia"))
            )
        page = list(records.order_by("version")[:PAGE])
        complete = self.kind == DocumentKind.NFSE and self.flag("completa")
        headers = {
            "X-Total-Count": str(len(page) if len(page) < PAGE else records.count()),
            "X-Max-Version": str(page[-1].version if page else after),
        }
        present = presenters.present_complete if complete else presenters.present
        return Response([present(record) for record in page], headers=headers)


class Summary(CollectionView):
    def get(self, request: Request, key: str) -> Response:
        record = self.record(key)
        if not self.flag("completa"):
            return Response(presenters.present(record))
        if self.kind == DocumentKind.CTE:
            raise errors.not_found(
                f"O Carimbo não atende completa=1 em CT-e. Use /v2/ctes_recebidas/{record.key}.xml."
            )
        return Response(presenters.present_complete(record))


class Xml(CollectionView):
    def get(self, request: Request, key: str) -> HttpResponse:
        _, piece = self.complete_record(key)
        return files.xml_response(piece, self.kind)


class EventXml(CollectionView):
    def get(self, request: Request, key: str, name: str) -> HttpResponse:
        event = presenters.latest_event(self.record(key), name)
        if event is None:
            raise errors.not_found("Este evento não foi recebido para o documento")
        return files.xml_response(event, self.kind)


class PdfRedirect(CollectionView):
    def get(self, request: Request, key: str) -> HttpResponse:
        record, _ = self.complete_record(key)
        grant = paths.grant(self.credential, self.profile, record.key)
        folder = paths.folder(self.profile, grant, record.created_at)
        return HttpResponseRedirect(f"{folder}/Recebidas/{record.key}.pdf")


class Pdf(FileView):
    def get(self, request: Request, key: str, **path: str) -> HttpResponse:
        records = presenters.collection(self.granted_profile(key), kind_of(key) or "")
        for record in records.filter(key=key, complete=True):
            return self.file(files.document_pdf(record), files.PDF)
        raise no_such_file()


class Resend(CollectionView):
    def post(self, request: Request, key: str) -> Response:
        return hooks.fired(publish_many(self.profile, [focus_notice(self.record(key))]), self.profile)


class Manifesto(CollectionView):
    def get(self, request: Request, key: str) -> Response:
        """The one that counts, wherever it was made; otherwise the last try."""
        record = self.record(key)
        sent = manifestations(self.profile).filter(key=record.key).order_by("-pk")
        for event in sent.filter(state=Outcome.REGISTERED, type=record.manifestation):
            return Response(presenters.present_manifestation(event))
        for piece in reversed(confirmed_events(record)):
            if piece.event_type == record.manifestation:
                return Response(presenters.present_delivered_manifestation(piece))
        for event in sent:
            if event.state == Outcome.PENDING:
                raise errors.still_pending("A manifestação")
            return Response(presenters.present_manifestation(event))
        raise errors.not_found("Esta nota não tem manifestação")

    def post(self, request: Request, key: str) -> Response:
        record, given = self.record(key), request.query_params.dict() | self.optional_body
        if not given.get("tipo"):
            raise parameters.missing("tipo")
        code = TYPES.get(str(given["tipo"]))
        if code is None:
            raise errors.bad_request(f'Parâmetro "tipo" deve ser um destes: {", ".join(TYPES)}')
        justified = code == Manifestation.NOT_CARRIED_OUT
        justification = parameters.text(given, "justificativa", 255) if justified else ""
        with parameters.named(xJust="justificativa"):
            event = manifest(self.profile, record.key, code, justification)
        if event.state == Outcome.PENDING:
            raise errors.still_pending("A manifestação")
        return Response(presenters.present_manifestation(event))


KEY = r"(?P<key>[^/]+?)"


def collection_routes(name: str, kind: str) -> list[URLPattern]:
    return [
        route(rf"{name}(?:\.json|/)?", Listing, kind=kind),
        route(rf"{name}/{KEY}\.xml", Xml, kind=kind),
        route(rf"{name}/{KEY}\.pdf", PdfRedirect, kind=kind),
        route(rf"{name}/[^/]+\.html", Unserved),
        route(rf"{name}/{KEY}(?:\.json)?", Summary, kind=kind),
        route(rf"{name}/{KEY}/hook", Resend, kind=kind),
    ]


EVENT_FILE = rf"{KEY}/(?P<name>cancelamento|carta_correcao)\.xml"
urlpatterns = [
    *collection_routes("nfes_recebidas", DocumentKind.NFE),
    *collection_routes("ctes_recebidas", DocumentKind.CTE),
    *collection_routes("nfsens_recebidas", DocumentKind.NFSE),
    route(f"nfes_recebidas/{EVENT_FILE}", EventXml, kind=DocumentKind.NFE),
    route(f"ctes_recebidas/{EVENT_FILE}", EventXml, kind=DocumentKind.CTE),
    route(f"nfes_recebidas/{KEY}/manifesto", Manifesto, kind=DocumentKind.NFE),
    file_route(r"Recebidas/(?P<key>[0-9A-Z]{44,50})\.pdf", Pdf),
]
