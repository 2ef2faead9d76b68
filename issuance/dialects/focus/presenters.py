"""Documents, events and voidings as Focus NFe shows them, in answers and in hooks."""

from typing import Any

from django.conf import settings

from issuance.authority import reading
from issuance.authority.codes import explain
from issuance.dialects.focus import paths
from issuance.dialects.focus.paths import DocumentPaths
from issuance.layouts.drafts import Kind
from issuance.layouts.times import zone_of
from issuance.models import Attempt, Document, Event, Outcome, Status, Voiding
from issuance.models.base import MODELS, Message
from issuance.models.documents import REISSUABLE

Body = dict[str, Any]

PROCESSING, AUTHORIZED, REJECTED = "processando_autorizacao", "autorizado", "erro_autorizacao"
STATUSES = {
    Status.PENDING: PROCESSING,
    Status.AUTHORIZED: AUTHORIZED,
    Status.OFFLINE: AUTHORIZED,
    Status.OFFLINE_REJECTED: REJECTED,
    Status.REJECTED: REJECTED,
    Status.FAILED: REJECTED,
    Status.DENIED: "denegado",
    Status.CANCELLED: "cancelado",
    Status.SUBSTITUTED: "substituido",
}
EARLIER_STATUSES = {
    Attempt.State.REPLACED: PROCESSING,
    Attempt.State.SURPLUS: AUTHORIZED,
    Attempt.State.DUPLICATE: AUTHORIZED,
    Attempt.State.CANCELLED: "cancelado",
    Attempt.State.DENIED: "denegado",
    Attempt.State.ABSENT: REJECTED,
}
# Tills print only what has status 100, so Focus gives it to an offline note.
OFFLINE_WORDS = {
    "status_sefaz": "100",
    "mensagem_sefaz": "Emitida em contingência offline, ainda sem autorização",
}
NFSE_PORTAL = "https://www.nfse.gov.br/consultapublica/?tpc=1&chave="


def present(document: Document) -> Body:
    tax_id = document.profile.company.tax_id
    role = "prestador" if document.kind == Kind.NFSE else "emitente"
    body = {
        f"{'cpf' if len(tax_id) == 11 else 'cnpj'}_{role}": tax_id,
        "ref": document.reference.given_value,
        "status": STATUSES[Status(document.status)],
    }
    return body | (_service(document) if document.kind == Kind.NFSE else _note(document))


def registered_events(document: Document) -> list[Event]:
    """Of all its attempts; the newest letter comes after the others."""
    if not document.event_count:
        return []
    events = document.events.filter(state=Outcome.REGISTERED).defer("signed_xml", "receipt", "found_xml")
    return list(events.order_by("sequence"))


def last_events(events: list[Event], attempt: Attempt) -> tuple[Event | None, Event | None]:
    """The attempt's cancellation, and the correction letter that prevails."""
    by_effect = {event.cancels: event for event in events if event.attempt_id == attempt.pk}
    return by_effect.get(True), by_effect.get(False)


def _words(message: Message) -> Body:
    return {"status_sefaz": message.code, "mensagem_sefaz": message.message}


def _identity(attempt: Attempt) -> Body:
    return {"chave_nfe": f"NFe{attempt.key}", "numero": str(attempt.number), "serie": str(attempt.series)}


def _note(document: Document) -> Body:
    attempt, events = document.attempt, registered_events(document)
    body = _earlier_attempt(document, events)
    if document.status == Status.PENDING:
        return body
    body |= OFFLINE_WORDS if document.status == Status.OFFLINE else _words(attempt)
    if document.status in (*REISSUABLE, Status.OFFLINE_REJECTED):
        body["erros"] = [{"codigo": attempt.code, "mensagem": attempt.message}]
    if document.status in REISSUABLE:
        return body
    files = DocumentPaths(document)
    body |= _identity(attempt) | {"caminho_xml_nota_fiscal": files.xml(attempt)}
    if document.status != Status.DENIED:
        body["caminho_danfe"] = files.printout(attempt)
    if attempt.protocol:
        body["protocolo"] = attempt.protocol
    if document.kind == Kind.NFCE:
        body |= _consumer_fields(attempt)
    cancellation, letter = last_events(events, attempt)
    for event in filter(None, (letter, cancellation)):
        body |= _event_fields(event, files)
    return body


def _consumer_fields(attempt: Attempt) -> Body:
    supplement = reading.find(reading.parse(bytes(attempt.signed_xml)), "infNFeSupl")
    body: Body = {
        "qrcode_url": reading.text(supplement, "qrCode"),
        "url_consulta_nf": reading.text(supplement, "urlChave"),
    }
    if attempt.offline:
        body |= {"contingencia_offline": True, "contingencia_offline_efetivada": bool(attempt.protocol)}
    return body


def _earlier_attempt(document: Document, events: list[Event]) -> Body:
    if document.attempt_count == 1:
        return {}
    replaced = document.attempts.filter(state__in=EARLIER_STATUSES).exclude(pk=document.attempt_id)
    attempt = replaced.defer("signed_xml", "receipt", "source").order_by("pk").last()
    if attempt is None:
        return {}
    files = DocumentPaths(document)
    body = {"status": EARLIER_STATUSES[Attempt.State(attempt.state)], **_identity(attempt)}
    if attempt.protocol:
        body |= {"caminho_xml_nota_fiscal": files.xml(attempt), "numero_protocolo": attempt.protocol}
    if cancellation := last_events(events, attempt)[0]:
        body["caminho_xml_cancelamento"] = files.event_xml(cancellation)
    return {"tentativa_anterior": body}


def _event_fields(event: Event, files: DocumentPaths) -> Body:
    if event.cancels:
        protocol = {"numero_protocolo": event.protocol} if event.kind == Kind.NFCE else {}
        return _words(event) | {"caminho_xml_cancelamento": files.event_xml(event), **protocol}
    return _words(event) | {
        "caminho_xml_carta_correcao": files.event_xml(event),
        "caminho_pdf_carta_correcao": files.letter_pdf(event),
        "numero_carta_correcao": event.sequence,
    }


def _service(document: Document) -> Body:
    attempt = document.attempt
    body: Body = {"numero_rps": str(attempt.number), "serie_rps": str(attempt.series), "tipo_rps": "1"}
    if document.status == Status.PENDING:
        return body
    if document.status in REISSUABLE:
        return body | {"erros": _service_errors(attempt)}
    files = DocumentPaths(document)
    body |= {
        "numero": attempt.protocol,
        "codigo_verificacao": attempt.key,
        "data_emissao": document.issued_at.astimezone(zone_of(document.profile.company.state)).isoformat(),
        "url": NFSE_PORTAL + attempt.key,
        "caminho_xml_nota_fiscal": files.xml(attempt),
        "url_danfse": settings.PUBLIC_URL + files.printout(attempt),
    }
    if cancellation := last_events(registered_events(document), attempt)[0]:
        body["caminho_xml_cancelamento"] = files.event_xml(cancellation)
    if document.replaces_key:
        body["numero_nfse_substituida"] = document.replaces_key[23:36].lstrip("0")  # nNFSe
    return body


def _service_errors(message: Message) -> list[Body]:
    return [
        {"codigo": code, "mensagem": text, "correcao": known.remedy if (known := explain(code)) else None}
        for code, text in message.notices or [(message.code, message.message)]
    ]


def present_event(event: Event, document: Document) -> Body:
    """The answer to a cancellation or a correction letter that has an outcome."""
    if event.state == Outcome.REGISTERED:
        status = "cancelado" if event.cancels else AUTHORIZED
        fields = {} if event.kind == Kind.NFSE else _event_fields(event, DocumentPaths(document))
    else:
        status = "erro_cancelamento" if event.cancels else REJECTED
        fields = {"erros": _service_errors(event)} if event.kind == Kind.NFSE else _words(event)
    return {"status": status, **fields}


def present_voiding(voiding: Voiding) -> Body:
    statuses = {Outcome.PENDING: PROCESSING, Outcome.REGISTERED: AUTHORIZED, Outcome.REJECTED: REJECTED}
    body = {
        "status": statuses[Outcome(voiding.state)],
        **_words(voiding),
        "serie": str(voiding.counter.series),
        "numero_inicial": str(voiding.first),
        "numero_final": str(voiding.last),
        "modelo": str(MODELS[voiding.kind]),
        "cnpj": voiding.counter.tax_id,
    }
    if voiding.state == Outcome.REGISTERED:
        body |= {"caminho_xml": paths.voiding_xml(voiding), "protocolo_sefaz": voiding.protocol}
    return body
