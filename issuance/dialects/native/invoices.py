"""Issuing, listing and reading NFS-e."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Profile
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.native.errors import ApiError, detail
from issuance.dialects.native.idempotency import CreatingView
from issuance.dialects.native.invoice_queries import (
    InvoiceQuery,
    current_document,
    find_invoice,
    listed_invoices,
)
from issuance.dialects.native.issuing import accept_invoice, read_invoice, read_reference
from issuance.dialects.native.presenters import STATUSES, present, present_rejection, public_id
from issuance.dialects.native.views import NativeView
from issuance.engine import cities, dispatch
from issuance.engine.accepting import Accepted, find_reference
from issuance.engine.refusals import ReferenceTaken, Refusal
from issuance.layouts import nfse
from issuance.models import Dialect, Document, Status
from issuance.models.base import Message
from issuance.models.documents import REISSUABLE

USUAL_WAIT = 10
LONGEST_WAIT = 30  # proxies commonly give up at 60 seconds
# How long after its wait a live request may still be finishing its answer.
ANSWER_MARGIN = 3
_WAIT = re.compile(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]{1,9})', re.IGNORECASE)


class InvoiceView(NativeView):
    def document_for(self, invoice_id: str) -> Document:
        document = find_invoice(self.credential, invoice_id)
        self.reference = document.reference
        return document

    def wait(self, usual: int = USUAL_WAIT) -> int:
        """Seconds, from `Prefer: wait=N`. As RFC 7240 says, a preference that makes no sense is ignored."""
        stated = _WAIT.search(self.request.META.get("HTTP_PREFER", ""))
        return min(int(stated[1]), LONGEST_WAIT) if stated else usual

    def transmit(self, accepted: Accepted, pending: Response) -> Response:
        """`pending` is the answer made before the commit; from here on another thread changes the document."""
        self.reference, self.standby = accepted.document.reference, pending
        if seconds := self.wait():
            with dispatch.outcome(accepted, seconds) as document:
                return self.traced(outcome(document))
        dispatch.send(accepted)
        return pending

    @contextmanager
    def refusing_repeats(self, profile: Profile) -> Iterator[None]:
        """Whatever else is wrong with a request, that its reference exists matters more."""
        self.reference_value = read_reference(self.body.get("referencia")) or ""
        try:
            yield
        except InvalidInput, Refusal:
            self.reference = find_reference(Dialect.NATIVE, profile, self.reference_value)
            if self.reference is None:
                raise
            raise _repeated(self.reference.document) from None


class Invoices(InvoiceView, CreatingView):
    def get(self, request: Request) -> Response:
        """Lista as NFS-e da conta neste ambiente, da mais nova para a mais antiga."""
        query = self.query(InvoiceQuery)
        profile = self.profile_for(query["empresa_id"]) if "empresa_id" in query else None
        rows = listed_invoices(self.credential, profile, query)
        return self.page(rows, lambda reference: present(current_document(reference)), query)

    def create(self) -> Response:
        """Emite uma NFS-e."""
        profile = self.profile_for(self.body.get("empresa_id"))
        with self.refusing_repeats(profile):
            invoice = read_invoice(profile, self.body)
            with transaction.atomic():
                accepted = accept_invoice(profile, invoice)
                document = accepted.document
                pending = self.bind(outcome(document), public_id(document), self.wait() + ANSWER_MARGIN)
        return self.transmit(accepted, pending)


class Validations(InvoiceView):
    def post(self, request: Request) -> Response:
        """Confere um pedido de emissão e mostra a DPS, sem assinatura. Nada é criado nem enviado."""
        profile = self.profile_for(self.body.get("empresa_id"))
        with self.refusing_repeats(profile):
            invoice = read_invoice(profile, self.body)
            # Accepting it and rolling back leaves out no check that the real request would meet.
            with transaction.atomic():
                document = accept_invoice(profile, invoice).document
                transaction.set_rollback(True)
        attempt, shown = document.attempt, present(document)
        members = ("empresa_id", "referencia", "serie", "numero_dps", "valor", "competencia", "tomador")
        xml = nfse.preview(invoice.draft, attempt.series, attempt.number, attempt.layout)
        return Response({"valida": True, **{name: shown[name] for name in members}, "xml": xml.decode()})


class InvoiceDetail(InvoiceView):
    def get(self, request: Request, invoice_id: str) -> Response:
        """Mostra uma NFS-e. Com `Prefer: wait=N`, espera pelo desfecho de uma que está transmitindo."""
        document = find_invoice(self.credential, invoice_id, only_to_show=True)
        if document.status == Status.PENDING and (seconds := self.wait(0)):
            document = dispatch.await_document(document, seconds)
        return Response(present(document))


class Resending(InvoiceView):
    def post(self, request: Request, invoice_id: str) -> Response:
        """Corrige uma NFS-e rejeitada ou com falha de transmissão. O corpo é o pedido de emissão inteiro."""
        failed = self.document_for(invoice_id)
        if failed.reference.dialect != Dialect.NATIVE:
            raise wrong_state(
                failed, "Esta NFS-e foi emitida por outra API, e só por ela pode ser reenviada."
            )
        if failed.status not in REISSUABLE:
            raise wrong_state(
                failed, "Só uma NFS-e rejeitada ou com falha de transmissão pode ser reenviada."
            )
        _ensure_same_identity(failed, self.optional_body)
        invoice = read_invoice(failed.profile, self.optional_body)
        try:
            with transaction.atomic():
                accepted = accept_invoice(failed.profile, invoice, replacing=failed.reference)
                pending = outcome(accepted.document)
        except ReferenceTaken:
            raise wrong_state(self.document_for(invoice_id), "Esta NFS-e acaba de ser reenviada.") from None
        return self.transmit(accepted, pending)


def outcome(document: Document) -> Response:
    """The answer to a request that made this document."""
    invoice, attempt = present(document), document.attempt
    if document.status not in REISSUABLE:
        return Response(invoice, 202 if document.status == Status.PENDING else 201)
    resend = f"Depois, envie o pedido a POST /v1/nfse/{invoice['id']}/reenvio."
    if document.status == Status.FAILED:
        code, opening = "falha_transmissao", "A NFS-e não pôde ser transmitida, e não existe no fisco"
    else:
        code, opening = "nfse_rejeitada", "A NFS-e foi rejeitada"
    return refusal(code, opening, attempt, invoice, resend).response()


def refusal(code: str, opening: str, message: Message, invoice: dict[str, Any], then: str = "") -> ApiError:
    """What the authority refused, explained."""
    said = present_rejection(message)
    meaning = said["explicacao"] or said["mensagem"]
    if message.code == cities.OWN_SYSTEM:
        meaning, then = cities.own_system_message(message.profile.company), ""
    return ApiError(
        422,
        code,
        f"{opening} ({message.code}): {meaning}" if message.code else f"{opening}: {meaning}",
        remedy=f"{said['correcao'] or 'Corrija a causa indicada.'} {then}".strip(),
        errors=[detail(None, *each) for each in message.notices or [(message.code or code, message.message)]],
        nfse=invoice,
    )


def wrong_state(document: Document, message: str) -> ApiError:
    return ApiError(409, "estado_invalido", message, **_identity(document))


def _identity(document: Document) -> dict[str, Any]:
    return {"nfse_id": public_id(document), "status": STATUSES[document.status]}


def _repeated(existing: Document) -> ApiError:
    path = f"/v1/nfse/{public_id(existing)}"
    failed = existing.status in REISSUABLE
    return ApiError(
        409,
        "referencia_duplicada",
        f"Já existe uma NFS-e com esta referência, com o status '{STATUSES[existing.status]}'.",
        field="referencia",
        remedy=f"Para corrigi-la, use POST {path}/reenvio." if failed else f"Consulte-a em GET {path}.",
        **_identity(existing),
    )


def _ensure_same_identity(failed: Document, body: dict[str, Any]) -> None:
    stated_and_own = {
        "empresa_id": (body.get("empresa_id"), failed.profile.company.public_id),
        "referencia": (read_reference(body.get("referencia")), failed.reference.given_value),
    }
    if changed := [name for name, (stated, own) in stated_and_own.items() if stated not in (None, own)]:
        raise InvalidInput([FieldError(name, "conflict", "não pode mudar em um reenvio") for name in changed])
