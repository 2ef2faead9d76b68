"""Received documents as the native API and its webhooks show them."""

from decimal import Decimal
from typing import Any

from accounts.models import Profile
from dfe_sync.models import Form, Manifestation, Origin, Piece, Received, Role, Situation, Trust
from issuance.dialects.native.presenters import OUTCOMES, moment, present_rejection
from issuance.models import Event, Outcome
from issuance.models.events import CANCELLATIONS, CORRECTION_LETTER

Json = dict[str, Any]

SITUATIONS: dict[str, str] = {
    Situation.AUTHORIZED: "autorizada",
    Situation.CANCELLED: "cancelada",
    Situation.DENIED: "denegada",
    Situation.UNKNOWN: "desconhecida",
}
DOUBTS: dict[str, str] = {Trust.UNCONFIRMED: "nao_confirmada", Trust.REFUTED: "refutada"}
ROLES: dict[str, str] = {
    Role.ISSUER: "emitente",
    Role.RECIPIENT: "destinatario",
    Role.CARRIER: "transportador",
    Role.THIRD_PARTY: "autorizado",
    Role.SENDER: "remetente",
    Role.DISPATCHER: "expedidor",
    Role.RECEIVER: "recebedor",
    Role.PAYER: "tomador",
    Role.INTERMEDIARY: "intermediario",
}
MANIFESTATIONS: dict[str, str] = {
    Manifestation.AWARENESS: "ciencia",
    Manifestation.CONFIRMATION: "confirmacao",
    Manifestation.UNKNOWN: "desconhecimento",
    Manifestation.NOT_CARRIED_OUT: "nao_realizada",
}
ORIGINS: dict[str, str] = {
    Origin.DISTRIBUTION: "distribuicao",
    Origin.LOOKUP: "consulta",
    Origin.QUERY: "consulta",
    Origin.MANIFESTATION: "manifestacao",
    Origin.UPLOAD: "importacao",
}
EVENTS = {
    CORRECTION_LETTER: "carta_correcao",
    **dict.fromkeys(CANCELLATIONS, "cancelamento"),
    **MANIFESTATIONS,
}
DIRECTIONS = {"0": "entrada", "1": "saida"}


def situation(record: Received) -> str:
    """Only the authority makes a note read as authorized. A cancellation is always the authority's."""
    if record.confirmed or record.status == Situation.CANCELLED:
        return SITUATIONS[record.status]
    return DOUBTS[record.trust]


def decimal(value: Decimal | None) -> str | None:
    return None if value is None else f"{value:f}"


def path_of(key: str, company_id: str, rest: str = "") -> str:
    return f"/v1/recebidas/{key}{rest}?empresa_id={company_id}"


def present(record: Received, company_id: str) -> Json:
    """Reads no other row."""
    cancellation = {
        "justificativa": record.cancellation_reason or None,
        "registrado_em": moment(record.cancelled_at),
    }
    letter = {
        "sequencia": record.letter_sequence,
        "correcao": record.letter_text or None,
        "registrada_em": moment(record.letter_at),
    }
    return {
        "chave": record.key,
        "tipo": record.kind,
        "empresa_id": company_id,
        "versao": record.version,
        "situacao": situation(record),
        "confirmada": record.confirmed,
        "completa": record.complete,
        "origem": ORIGINS.get(record.origin, record.origin),
        "papeis": [ROLES[role] for role in record.role_list],
        "serie": record.series or None,
        "numero": None if record.number is None else str(record.number),
        "operacao": DIRECTIONS.get(record.direction),
        "valor": None if record.total is None else f"{record.total:.2f}",
        "emitente": _named(record.issuer_tax_id, record.issuer_name),
        "destinatario": _named(record.recipient_tax_id, record.recipient_name),
        "transportador": {"documento": record.carrier_tax_id} if record.carrier_tax_id else None,
        "emitida_em": moment(record.issued_at),
        "protocolo": (record.protocol or None) if record.confirmed else None,
        "autorizada_em": moment(record.authorized_at) if record.confirmed else None,
        "manifestacao": MANIFESTATIONS.get(record.manifestation),
        "cancelamento": cancellation if record.status == Situation.CANCELLED else None,
        "carta_correcao": letter if record.letter_sequence else None,
        "eventos": record.event_count,
        "eventos_nao_confirmados": record.unconfirmed_event_count,
        "caminho_xml": path_of(record.key, company_id, "/xml") if record.complete else None,
        "caminho_pdf": path_of(record.key, company_id, "/pdf") if record.complete else None,
        "recebida_em": moment(record.created_at),
        "atualizada_em": moment(record.updated_at),
    }


def present_provenance(piece: Piece) -> Json:
    """The checks are made on outside copies only."""
    return {
        "nsu": piece.nsu,
        "arquivo": piece.origin_detail or None,
        "assinatura_confere": piece.signature_valid,
        "digest_confere": piece.digest_agrees,
        "chave_confere": piece.key_agrees,
    }


def event_id(event: Piece) -> str:
    return f"eve_{event.pk.hex}"


def present_event(event: Piece, profile: Profile) -> Json:
    return {
        "id": event_id(event),
        "tipo": EVENTS.get(event.event_type, "outro"),
        "codigo": event.event_type,
        "sequencia": event.sequence,
        "confirmado": event.confirmed,
        "completo": event.form == Form.EVENT,
        "texto": event.text or None,
        "protocolo": (event.protocol or None) if event.confirmed else None,
        "registrado_em": moment(event.registered_at) if event.confirmed else None,
        "origem": ORIGINS.get(event.origin, event.origin),
        "procedencia": present_provenance(event),
        "caminho_xml": path_of(event.key, profile.company.public_id, f"/eventos/{event_id(event)}/xml"),
    }


def present_manifestation(event: Event) -> Json:
    return {
        "chave": event.key,
        "tipo": MANIFESTATIONS[event.type],
        "status": OUTCOMES[event.state],
        "justificativa": event.text or None,
        "protocolo": event.protocol or None,
        "registrada_em": moment(event.received_at) if event.state == Outcome.REGISTERED else None,
        "erro": present_rejection(event) if event.state == Outcome.REJECTED else None,
    }


def _named(tax_id: str, name: str) -> Json | None:
    return {"documento": tax_id or None, "nome": name or None} if tax_id or name else None
