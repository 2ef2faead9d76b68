"""PDFs, the NFC-e's page, and previews."""

from django.http import HttpResponse
from rest_framework.request import Request

from issuance.dialects.focus import notes
from issuance.dialects.focus.files import FileView, no_such_file
from issuance.dialects.focus.issuing import NoteBodyView
from issuance.dialects.views import file_response
from issuance.engine import numbers, printouts
from issuance.engine.issuers import issuer_of
from issuance.layouts import nfe
from issuance.layouts.drafts import Kind

PDF = "application/pdf"


class Printout(FileView):
    def get(self, request: Request, extension: str, **path: str) -> HttpResponse:
        attempt = self.attempt()
        if not (attempt.protocol or attempt.offline) or (extension == "html" and attempt.kind != Kind.NFCE):
            raise no_such_file()
        if extension == "pdf":
            return self.file(printouts.document_pdf(attempt.document, attempt), PDF)
        page = printouts.receipt_html(attempt.document, attempt)
        return self.file(page.encode(), "text/html; charset=utf-8")


class LetterPdf(FileView):
    def get(self, request: Request, **path: str) -> HttpResponse:
        return self.file(printouts.event_pdf(self.event()), PDF)


class Preview(NoteBodyView):
    """Takes a note's JSON or XML, and spends no number."""

    def post(self, request: Request) -> HttpResponse:
        is_xml = self.raw_body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
        xml = self.raw_body if is_xml else self._unsigned_note()
        return file_response(printouts.preview_pdf(self.profile, xml), PDF, "danfe.pdf")

    def _unsigned_note(self) -> bytes:
        self.check_body_issuer()
        draft = notes.read_note(self.body, Kind(self.kind), issuer_of(self.profile))
        series = getattr(self.profile, f"{self.kind}_series") if draft.series is None else draft.series
        return nfe.preview(
            draft, series, draft.number or numbers.next_number(self.profile, self.kind, series)
        )
