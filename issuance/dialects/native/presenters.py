"""An issued document as the native API and its webhooks show it."""

from datetime import datetime
from typing import Any

from django.utils import timezone

from accounts.models import Environment
from issuance.authority.codes import explain
from issuance.layouts.drafts import Kind
from issuance.models import Dialect, Document, Event, Outcome, Reference, Status
from issuance.models.base import Message
from issuance.models.documents import ISSUED, REISSUABLE

ENVIRONMENTS: dict[str, str] = {Environment.HOMOLOGATION: "homologacao", Environment.PRODUCTION: "producao"}
ORIGINS: dict[str, str] = {Dialect.NATIVE: "nativa", Dialect.FOCUS: "focus", Dialect.ACBR: "acbr"}
STATUSES: dict[str, str] = {
    Status.PENDING: "transmitindo",
    Status.AUTHORIZED: "autorizada",
    Status.OFFLINE: "emitida_offline",
    Status.OFFLINE_REJECTED: "offline_rejeitada",
    Status.REJECTED: "rejeitada",
    Status.FAILED: "falha_transmissao",
    Status.DENIED: "denegada",
    Status.CANCELLED: "cancelada",
    Status.SUBSTITUTED: "substituida",
}
OUTCOMES: dict[str, str] = {
    Outcome.PENDING: "transmitindo",
    Outcome.REGISTERED: "registrado",
    Outcome.REJECTED: "rejeitado",
}
WITH_ERROR = (*REISSUABLE, Status.OFFLINE_REJECTED, Status.DENIED)


def public_id(subject: Document | Reference) -> str:
    """Made from the reference, so it stays the same when a failed document is corrected."""
    return f"{subject.kind}_{(subject.reference_id if isinstance(subject, Document) else subject.pk).hex}"


def moment(at: datetime | None) -> str | None:
    return timezone.localtime(at).isoformat(timespec="seconds") if at else None


def present(document: Document) -> dict[str, Any]:
    """Reads the document's reference, attempt and profile.company, and its events if it has any."""
    attempt, reference, profile = document.attempt, document.reference, document.profile
    issued = document.status in ISSUED
    cancellation = cancellation_of(document)
    return {
        "id": public_id(document),
        "tipo": document.kind,
        "status": STATUSES[document.status],
        "empresa_id": profile.company.public_id,
        "ambiente": ENVIRONMENTS[profile.environment],
        "referencia": reference.given_value,
        "origem": ORIGINS[reference.dialect],
        "chave": attempt.key or None,
        "serie": attempt.series,
        **(_service_members(document) if document.kind == Kind.NFSE else _goods_members(document)),
        "valor": f"{document.total:.2f}",
        "emitida_em": moment(document.issued_at),
        "autorizada_em": moment(attempt.received_at) if issued and document.status != Status.DENIED else None,
        "erro": present_rejection(attempt) if document.status in WITH_ERROR else None,
        "alertas": [{"codigo": code, "mensagem": text} for code, text in attempt.notices] if issued else [],
        "cancelamento": cancellation and _present_cancellation(cancellation),
        "criada_em": moment(reference.created_at),
        "atualizada_em": moment(document.updated_at),
    }


def present_rejection(message: Message) -> dict[str, Any]:
    """The authority's own code and words, and what they mean."""
    explanation = explain(message.code)
    return {
        "codigo": message.code or None,
        "mensagem": message.message,
        "explicacao": explanation and explanation.meaning,
        "correcao": explanation and explanation.remedy,
    }


def cancellation_of(document: Document) -> Event | None:
    """The one that was registered, or else the newest request."""
    events = document.events.all() if document.event_count else ()
    own = [event for event in events if event.cancels and event.attempt_id == document.attempt_id]
    return max(own, key=lambda event: (event.state == Outcome.REGISTERED, event.pk), default=None)


def _service_members(document: Document) -> dict[str, Any]:
    attempt = document.attempt
    path = f"/v1/nfse/{public_id(document)}" if document.status in ISSUED else None
    return {
        "numero": attempt.protocol or None,
        "numero_dps": str(attempt.number),
        "competencia": document.competence,
        "tomador": _recipient(document),
        "chave_substituida": document.replaces_key or None,
        "caminho_xml": path and f"{path}/xml",
        "caminho_pdf": path and f"{path}/pdf",
    }


def _goods_members(document: Document) -> dict[str, Any]:
    attempt = document.attempt
    return {
        "numero": str(attempt.number),
        "protocolo": attempt.protocol or None,
        "destinatario": _recipient(document),
    }


def _recipient(document: Document) -> dict[str, Any] | None:
    if not (document.recipient_tax_id or document.recipient_name):
        return None
    return {"documento": document.recipient_tax_id or None, "nome": document.recipient_name or None}


def _present_cancellation(event: Event) -> dict[str, Any]:
    return {
        "status": OUTCOMES[event.state],
        "justificativa": event.text or None,
        "registrado_em": moment(event.received_at),
        "erro": present_rejection(event) if event.state == Outcome.REJECTED else None,
    }
