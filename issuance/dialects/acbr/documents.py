"""Finding a document, and the routes that read one."""

from django.db.models import QuerySet
from django.http import HttpResponse
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.ids import parse_id
from accounts.models import Profile
from issuance.dialects.acbr import answers
from issuance.dialects.acbr.errors import not_found
from issuance.dialects.acbr.views import AcbrView
from issuance.dialects.views import file_response
from issuance.engine import files
from issuance.engine.accepting import HEAVY
from issuance.models import Dialect, Document
from issuance.models.base import KINDS

# Loading a company's settings decrypts its secrets, which no answer needs.
SETTINGS = [
    f"profile__{field.name}"
    for field in Profile._meta.concrete_fields
    if field.name not in ("id", "company", "environment")
]
WHOLE = Document.objects.filter(reference__dialect=Dialect.ACBR).select_related(
    "reference", "attempt", "profile__company"
)
LIGHT = WHOLE.defer(*SETTINGS, *(f"attempt__{name}" for name in HEAVY))


def described_documents() -> QuerySet[Document]:
    """This dialect's documents, with just what describing them takes."""
    return LIGHT.all()


class KindView(AcbrView):
    """A route under /nfe, /nfce or /nfse."""

    kind = ""

    def check_permissions(self, request: Request) -> None:
        self.scope = self.kind
        super().check_permissions(request)

    def document(self, public_id: str, rows: QuerySet[Document] = WHOLE) -> Document:
        if pk := parse_id(public_id, answers.ID_PREFIXES[self.kind]):
            for document in self.within_reach(rows.filter(pk=pk, kind=self.kind)):
                document.attempt.document, document.attempt.profile = document, document.profile
                self.reference = document.reference
                return document
        raise not_found(self.kind.capitalize(), f"Nenhuma {dict(KINDS)[self.kind]} tem este id.")


def xml_response(content: bytes | None, name: str) -> HttpResponse:
    if not content:
        raise not_found("Xml", "Este XML só existe depois que a autoridade fiscal registra o documento.")
    return file_response(content, "application/xml", f"{name}.xml")


class DocumentView(KindView):
    def get(self, request: Request, id: str) -> Response:
        return Response(answers.describe_document(self.document(id, LIGHT)))


class XmlView(KindView):
    def get(self, request: Request, id: str) -> HttpResponse:
        attempt = self.document(id).attempt
        return xml_response(files.note_xml(attempt), attempt.key)


class SentXmlView(KindView):
    def get(self, request: Request, id: str) -> HttpResponse:
        attempt = self.document(id).attempt
        return xml_response(files.sent_xml(attempt), f"{attempt.query_key}-envio")


class ProtocolXmlView(KindView):
    def get(self, request: Request, id: str) -> HttpResponse:
        attempt = self.document(id).attempt
        receipt = bytes(attempt.receipt)
        return xml_response(receipt and files.DECLARATION + receipt, f"{attempt.key}-protocolo")
