"""Issuing under a `ref`."""

from functools import partial

from django.db import transaction
from rest_framework.request import Request
from rest_framework.response import Response

from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.focus import errors, notes
from issuance.dialects.focus.complete import complete_fields
from issuance.dialects.focus.errors import FocusError
from issuance.dialects.focus.notes.table import name_of
from issuance.dialects.focus.presenters import present
from issuance.dialects.focus.views import ReferenceView
from issuance.engine import contingency, dispatch
from issuance.engine.accepting import accept
from issuance.engine.issuers import issuer_of
from issuance.engine.readiness import ensure_ready
from issuance.engine.refusals import ReferenceTaken
from issuance.layouts.drafts import Draft, Kind
from issuance.layouts.problems import LayoutError
from issuance.models import Dialect, Document, Reference, Status
from issuance.models.documents import ISSUED, REISSUABLE

# Below the 30 s after which the published clients give up.
SYNCHRONOUS_SECONDS = 20.0


def repeated(reference: Reference | None) -> FocusError:
    status = reference.document.status if reference else Status.PENDING
    # A reissuable one was made by the request that this one raced; its query tells the outcome.
    if status in (Status.PENDING, *REISSUABLE):
        return FocusError(422, "pending_operation", "A nota fiscal ainda está em processamento")
    if status == Status.OFFLINE_REJECTED:
        message = (
            "A nota fiscal já foi emitida offline e depois rejeitada. Corrija-a em /v2/nfce/{ref}/correcao."
        )
        return FocusError(422, "already_processed", message)
    return FocusError(422, "already_processed", "A nota fiscal já foi autorizada")


class Issue(ReferenceView):
    def read(self) -> Draft:
        raise NotImplementedError

    def wait_seconds(self) -> float:
        return 0

    def post(self, request: Request) -> Response:
        refs = set(request.query_params.getlist("ref")) - {""}
        if not refs:
            raise errors.bad_request('Parâmetro "ref" não informado')
        if len(refs) > 1:
            raise errors.invalid("ref", "Informe uma só referência.")
        ref = refs.pop()
        known = self.look_up(ref)
        if known and known.document.status not in REISSUABLE:
            raise repeated(known)
        ensure_ready(self.profile, self.kind)
        draft, seconds = self.read(), self.wait_seconds()
        try:
            with transaction.atomic():
                accepted = accept(self.profile, Dialect.FOCUS, known or ref, draft, urgent=bool(seconds))
                queued = None if seconds else self._answer(accepted.document)
        except ReferenceTaken:
            raise repeated(self.look_up(ref)) from None
        self.reference = accepted.document.reference
        if queued:
            dispatch.send(accepted)
            return queued
        self.standby = self._answer(accepted.document)
        with dispatch.outcome(accepted, seconds) as document:
            return self._answer(document)

    def _answer(self, document: Document) -> Response:
        self.reference = document.reference
        complete = self.flag("completa") and self.wait_seconds()
        body = present(document) | (complete_fields(document) if complete else {})
        return self.traced(Response(body, 202 if document.status == Status.PENDING else 201))


class NoteBodyView(ReferenceView):
    """A route whose body is an NF-e or NFC-e."""

    def check_body_issuer(self) -> None:
        self.check_issuer(self.body.get("cnpj_emitente"), self.body.get("cpf_emitente"))

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, LayoutError):
            exc = InvalidInput(
                [FieldError(name_of(p.path, self.body), p.code, p.message) for p in exc.problems]
            )
        return super().handle_exception(exc)


class IssueNote(NoteBodyView, Issue):
    def read(self) -> Draft:
        form = self.request.query_params.get("forma_emissao", "") if self.kind == Kind.NFCE else ""
        if form not in ("", "normal", "offline"):
            message = 'Parâmetro "forma_emissao" inválido ou não informado'
            raise FocusError(400, "forma_emissao_nao_informada", message)
        self.check_body_issuer()
        return notes.read_note(self.body, Kind(self.kind), issuer_of(self.profile), offline=form == "offline")

    def wait_seconds(self) -> float:
        return SYNCHRONOUS_SECONDS if self.kind == Kind.NFCE or self.profile.synchronous_nfe else 0


class OfflineCorrection(NoteBodyView):
    """New content for an offline NFC-e that SEFAZ rejected, under the same reference, number and key."""

    def post(self, request: Request, ref: str) -> Response:
        document = self.document(ref)
        if document.status == Status.OFFLINE:
            raise errors.still_pending("A transmissão desta nota, emitida offline,")
        if document.status in ISSUED:
            raise repeated(self.reference)
        self.check_body_issuer()
        attempt = contingency.correct_offline(document, partial(notes.read_correction, self.body))
        document = dispatch.send_corrected(attempt)
        return Response(present(document), 202 if document.status == Status.OFFLINE else 200)
