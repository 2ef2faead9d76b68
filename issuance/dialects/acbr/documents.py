"""Finding a document, and the routes that read one."""

from django.db.models import Model, QuerySet
from django.http import HttpResponse
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.ids import parse_id
from accounts.statements import Select
from issuance.dialects.acbr import answers
from issuance.dialects.acbr.errors import not_found
from issuance.dialects.acbr.views import AcbrView
from issuance.dialects.views import file_response
from issuance.engine import file_names, files
from issuance.models import Dialect, Document
from issuance.models.base import KINDS

# This dialect's documents: with everything, and with just what describing them takes.
WHOLE = Document.objects.filter(reference__dialect=Dialect.ACBR).select_related(
    "reference", "attempt", "profile__company"
)
LIGHT = WHOLE.only(
    *("kind", "status", "created_at", "issued_at", "total", "attempt_count", "event_count"),
    *("reference__value", "profile__environment", "profile__company__tax_id"),
    *(f"attempt__{name}" for name in answers.ATTEMPT_FIELDS),
)
_whole = Select(lambda pk, account: WHOLE.filter(pk=pk, profile__company__account=account))
_light = Select(lambda pk, account: LIGHT.filter(pk=pk, profile__company__account=account))


class KindView(AcbrView):
    """A route under /nfe, /nfce or /nfse."""

    kind = ""

    def check_permissions(self, request: Request) -> None:
        self.scope = self.kind
        super().check_permissions(request)

    def find[Row: Model](self, rows: QuerySet[Row], public_id: str, prefix: str) -> Row | None:
        """The row of this kind with that id, if the credential may see it."""
        pk = parse_id(public_id, prefix)
        return next(iter(self.within_reach(rows.filter(pk=pk, kind=self.kind))), None) if pk else None

    def document(self, public_id: str, *, light: bool = False) -> Document:
        pk = parse_id(public_id, answers.ID_PREFIXES[self.kind])
        document = (_light if light else _whole)(pk, self.credential.account_id) if pk else None
        if not (
            document and document.kind == self.kind and document.profile.environment in self.environments
        ):
            raise not_found(self.kind.capitalize(), f"Nenhuma {dict(KINDS)[self.kind]} tem este id.")
        document.attempt.document, document.attempt.profile = document, document.profile
        self.reference = document.reference
        return document


def xml_response(content: bytes | None, name: str) -> HttpResponse:
    if not content:
        raise not_found("Xml", "Este XML só existe depois que a autoridade fiscal registra o documento.")
    return file_response(content, "application/xml", name)


class DocumentView(KindView):
    def get(self, request: Request, id: str) -> Response:
        return Response(answers.describe_document(self.document(id, light=True)))


class XmlView(KindView):
    def get(self, request: Request, id: str) -> HttpResponse:
        attempt = self.document(id).attempt
        return xml_response(files.note_xml(attempt), file_names.of_note(attempt))


class SentXmlView(KindView):
    def get(self, request: Request, id: str) -> HttpResponse:
        attempt = self.document(id).attempt
        return xml_response(files.sent_xml(attempt), f"{attempt.query_key}-envio.xml")


class ProtocolXmlView(KindView):
    def get(self, request: Request, id: str) -> HttpResponse:
        attempt = self.document(id).attempt
        receipt = bytes(attempt.receipt)
        return xml_response(receipt and files.DECLARATION + receipt, f"{attempt.key}-protocolo.xml")
