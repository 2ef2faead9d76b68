"""Documents, events and voidings as the vendor's Swagger describes them.

Its clients fail on a status outside its enums, so Carimbo's own states are folded into those.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from accounts.models import Environment
from issuance.authority.codes import explain
from issuance.engine.accepting import HEAVY
from issuance.layouts.drafts import Kind
from issuance.models import Attempt, Document, Event, Outcome, Status, Voiding
from issuance.models.base import MODELS, Message
from issuance.models.events import CANCELLATIONS

Json = dict[str, Any]
State = Attempt.State

ID_PREFIXES: dict[str, str] = {Kind.NFE: "nfe", Kind.NFCE: "nfc", Kind.NFSE: "nfs"}
EVENT_PREFIX, VOIDING_PREFIX = "evt", "inu"
# All that a description reads of the current attempt.
ATTEMPT_FIELDS = (
    *("realm", "created_at", "series", "number", "emission_type", "key", "digest"),
    *("code", "message", "notices", "protocol", "received_at"),
)
NOTE_STATUSES: dict[str, str] = {
    Status.PENDING: "pendente",
    Status.AUTHORIZED: "autorizado",
    # A till prints only on "autorizado". `tipo_emissao` 9 and a pending `autorizacao` tell the rest.
    Status.OFFLINE: "autorizado",
    Status.OFFLINE_REJECTED: "rejeitado",
    Status.REJECTED: "rejeitado",
    Status.FAILED: "erro",
    Status.DENIED: "denegado",
    Status.CANCELLED: "cancelado",
}
AUTHORIZATION_STATUSES: dict[str, str] = {
    Status.PENDING: "pendente",
    Status.OFFLINE: "pendente",
    Status.OFFLINE_REJECTED: "rejeitado",
    Status.REJECTED: "rejeitado",
    Status.FAILED: "erro",
}
OFFLINE_ADVICE: dict[str, str] = {
    Status.OFFLINE: "Emitida em contingência offline: imprima o DANFCE. A transmissão à SEFAZ é automática.",
    Status.OFFLINE_REJECTED: (
        "Emitida offline e depois rejeitada. Não emita outra: corrija esta em POST /nfce/{id}/correcao-offline."
    ),
}
EARLIER_ATTEMPTS: dict[str, str] = {
    State.REPLACED: "em_verificacao",
    State.SURPLUS: "cancelamento_pendente",
    State.DUPLICATE: "duplicada",
    State.CANCELLED: "cancelada",
    State.DENIED: "denegada",
    State.REJECTED: "rejeitada",
    State.DROPPED: "nao_autorizada",
    State.ABSENT: "nao_autorizada",
}
SERVICE_STATUSES: dict[str, str] = {
    Status.PENDING: "processando",
    Status.AUTHORIZED: "autorizada",
    Status.REJECTED: "negada",
    Status.DENIED: "negada",
    Status.FAILED: "erro",
    Status.CANCELLED: "cancelada",
    Status.SUBSTITUTED: "substituida",
}
EVENT_STATUSES: dict[str, str] = {
    Outcome.PENDING: "pendente",
    Outcome.REGISTERED: "registrado",
    Outcome.REJECTED: "rejeitado",
}
LOCAL_FAULT = "X999"  # the vendor's code for a failure to reach the authority


def present(**fields: Any) -> Json:
    """Empty values are left out."""
    return {name: value for name, value in fields.items() if value is not None and value != ""}


def timestamp(moment: datetime | None) -> str | None:
    return (
        moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z") if moment else None
    )


def ambiente(environment_or_realm: str) -> str:
    return "producao" if environment_or_realm == Environment.PRODUCTION else "homologacao"


def status_code(code: str) -> int | None:
    return int(code) if code.isdecimal() else None


def document_id(document: Document) -> str:
    return f"{ID_PREFIXES[document.kind]}_{document.pk.hex}"


def describe_document(document: Document) -> Json:
    return describe_documents([document])[0]


def describe_documents(documents: list[Document]) -> list[Json]:
    """Most documents need no further query; those that do share one."""
    notes = [each for each in documents if each.kind != Kind.NFSE]
    earlier = _by_document(
        Attempt.objects.filter(document__in=moved).defer(*HEAVY).order_by("pk")
        if (moved := [each.pk for each in notes if each.attempt_count > 1])
        else ()
    )
    cancellations = _by_document(
        Event.objects.filter(document__in=touched, type__in=CANCELLATIONS).order_by("pk")
        if (touched := [each.pk for each in documents if each.kind == Kind.NFSE and each.event_count])
        else ()
    )
    return [
        _service(each, prevailing(cancellations.get(each.pk, [])))
        if each.kind == Kind.NFSE
        else _note(each, earlier.get(each.pk, []))
        for each in documents
    ]


def _by_document(rows: Iterable[Any]) -> dict[Any, list[Any]]:
    grouped: dict[Any, list[Any]] = {}
    for row in rows:
        grouped.setdefault(row.document_id, []).append(row)
    return grouped


def prevailing(events: Iterable[Event]) -> Event | None:
    """The newest that was not rejected, or else the newest."""
    return max(
        events, key=lambda each: (each.state != Outcome.REJECTED, each.sequence, each.pk), default=None
    )


def _common(document: Document, status: str) -> Json:
    return {
        "id": document_id(document),
        "ambiente": ambiente(document.attempt.realm),
        "created_at": timestamp(document.created_at),
        "status": status,
        "referencia": document.reference.given_value,
        "data_emissao": timestamp(document.issued_at),
    }


def _note(document: Document, attempts: list[Attempt]) -> Json:
    attempt = document.attempt
    authorization = _message(attempt, "aut", document.profile.company.tax_id) | present(
        status=AUTHORIZATION_STATUSES.get(document.status, "registrado"),
        chave_acesso=attempt.key,
        numero_sequencial=1,
        tipo_evento="autorizacao",
        digest_value=attempt.digest,
        mensagem=OFFLINE_ADVICE.get(document.status),
    )
    earlier = [
        present(
            serie=each.series,
            numero=each.number,
            tipo_emissao=each.emission_type,
            chave=each.key,
            situacao=EARLIER_ATTEMPTS.get(each.state, "em_verificacao"),
            numero_protocolo=each.protocol,
        )
        for each in attempts
        if each.pk != attempt.pk
    ]
    return _common(document, NOTE_STATUSES[document.status]) | present(
        modelo=MODELS[document.kind],
        serie=attempt.series,
        numero=attempt.number,
        tipo_emissao=attempt.emission_type,
        valor_total=document.total,
        chave=attempt.key,
        autorizacao=authorization,
        tentativas_anteriores=earlier or None,
    )


def _message(message: Message, prefix: str, author: str) -> Json:
    code, notice = message.notices[0] if message.notices else ("", "")
    return present(
        id=f"{prefix}_{message.pk.hex}",
        ambiente=ambiente(message.realm),
        autor={"cpf_cnpj": author},
        data_evento=timestamp(message.created_at),
        data_recebimento=timestamp(message.received_at),
        codigo_status=status_code(message.code),
        motivo_status=message.message,
        numero_protocolo=message.protocol,
        codigo_mensagem=status_code(code),
        mensagem=notice,
    )


def describe_event(event: Event, author: str) -> Json:
    text = {"justificativa" if event.cancels else "correcao": event.text}
    return _message(event, EVENT_PREFIX, author) | present(
        status=EVENT_STATUSES[event.state],
        chave_acesso=event.key,
        numero_sequencial=event.sequence,
        tipo_evento="cancelamento" if event.cancels else "carta_correcao",
        **text,
    )


def describe_voiding(voiding: Voiding) -> Json:
    counter = voiding.counter
    return _message(voiding, VOIDING_PREFIX, counter.tax_id) | {
        "status": EVENT_STATUSES[voiding.state],
        "tipo_evento": "inutilizacao",
        "cnpj": counter.tax_id,
        "ano": voiding.year,
        "modelo": MODELS[voiding.kind],
        "serie": counter.series,
        "numero_inicial": voiding.first,
        "numero_final": voiding.last,
        "justificativa": voiding.justification,
    }


def _service(document: Document, cancellation: Event | None) -> Json:
    attempt = document.attempt
    failed = document.status in (Status.REJECTED, Status.FAILED)
    return _common(document, SERVICE_STATUSES[document.status]) | present(
        numero=attempt.protocol,
        codigo_verificacao=attempt.key,
        DPS={"serie": str(attempt.series), "nDPS": str(attempt.number)},
        cancelamento=describe_service_cancellation(cancellation) if cancellation else None,
        mensagens=_service_messages(attempt, failed),
    )


def describe_service_cancellation(event: Event) -> Json:
    return present(
        id=f"{EVENT_PREFIX}_{event.pk.hex}",
        status="concluido" if event.state == Outcome.REGISTERED else EVENT_STATUSES[event.state],
        codigo=event.reason_code,
        motivo=event.text,
        data_hora=timestamp(event.received_at or event.created_at),
        mensagens=_service_messages(event, event.state == Outcome.REJECTED),
    )


def _service_messages(message: Message, failed: bool) -> list[Json]:
    pairs = message.notices or ([(message.code, message.message)] if failed else [])
    return [service_message(code, text) for code, text in pairs]


def service_message(code: str, text: str) -> Json:
    explanation = explain(code)
    return present(codigo=code or LOCAL_FAULT, descricao=text, correcao=explanation and explanation.remedy)
