"""Received documents as Focus NFe shows them, in answers and in hooks. Only confirmed records come here."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from accounts.models import Profile
from dfe_sync.dialects import files
from dfe_sync.dialects.native.presenters import MANIFESTATIONS
from dfe_sync.dialects.records import confirmed_events, vouched_records
from dfe_sync.documents.reading import read
from dfe_sync.models import DocumentKind, Form, Piece, Received, Situation
from issuance.authority.reading import Element, find, text
from issuance.dialects.focus.complete import describe_event_xml, describe_note_xml
from issuance.dialects.focus.notes.table import Scope
from issuance.dialects.focus.service_national import NATIONAL_FIELDS
from issuance.dialects.native.presenters import moment
from issuance.layouts import nfse
from issuance.layouts.nfse.paths import get
from issuance.models import Event, Outcome
from issuance.models.events import CANCELLATIONS, CORRECTION_LETTER

Body = dict[str, Any]

STEMS: dict[str, str] = {
    Situation.AUTHORIZED: "autorizad",
    Situation.CANCELLED: "cancelad",
    Situation.DENIED: "denegad",
}
HOOKS: dict[str, str] = {
    DocumentKind.NFE: "nfe_recebida",
    DocumentKind.CTE: "cte_recebida",
    DocumentKind.NFSE: "nfsen_recebida",
}
EVENT_TYPES = {"cancelamento": CANCELLATIONS, "carta_correcao": (CORRECTION_LETTER,)}
# What the authority adds to the declaration, by its path in infNFSe.
SERVICE_FIELDS = {
    "numero_dfse": "nDFSe",
    "data_processo": "dhProc",
    "cnpj_emitente": "emit/CNPJ",
    "cpf_emitente": "emit/CPF",
    "razao_social_emitente": "emit/xNome",
    "nome_fantasia_emitente": "emit/xFant",
    "valor_liquido": "valores/vLiq",
    "iss_valor": "valores/vISSQN",
    "iss_aliquota": "valores/pAliqAplic",
    "iss_base_calculo": "valores/vBC",
}


def collection(profile: Profile, kind: str) -> QuerySet[Received]:
    """With what `present` reads: an NF-e's summary needs no XML."""
    records = vouched_records(profile).filter(kind=kind, status__in=STEMS)
    return records if kind == DocumentKind.NFE else records.select_related("piece")


def present(record: Received) -> Body:
    if record.kind == DocumentKind.NFSE:
        return _service_invoice(record)
    body = {
        "nome_emitente": record.issuer_name,
        "documento_emitente": record.issuer_tax_id,
        "cnpj_destinatario": record.recipient_tax_id or None,
        **_common(record),
        "digest_value": record.digest,
        "carta_correcao": record.letter_text or None,
        "data_carta_correcao": moment(record.letter_at),
        "justificativa_cancelamento": record.cancellation_reason or None,
    }
    if record.kind == DocumentKind.CTE:
        return {"chave": record.key, **body, "tipo_cte": text(_content(record), "ide", "tpCTe")}
    return {
        "chave_nfe": record.key,
        **body,
        "manifestacao_destinatario": MANIFESTATIONS.get(record.manifestation),
        "nfe_completa": record.complete,
        "tipo_nfe": record.direction,
        "numero_carta_correcao": record.letter_sequence and str(record.letter_sequence),
    }


def present_complete(record: Received) -> Body:
    """`completa=1`, for an NF-e or an NFS-e."""
    assert record.piece
    if record.kind == DocumentKind.NFSE:
        return _declaration(record) | present(record)
    body = present(record) | (describe_note_xml(files.well_encoded(record.piece)) if record.complete else {})
    for name in EVENT_TYPES:
        if event := latest_event(record, name):
            body |= describe_event_xml(bytes(event.content), name)
    return body


def latest_event(record: Received, name: str) -> Piece | None:
    """`name` is a key of EVENT_TYPES."""
    whole = [event for event in confirmed_events(record) if event.form == Form.EVENT]
    named = [event for event in whole if event.event_type in EVENT_TYPES[name]]
    return max(named, key=lambda event: event.sequence or 0, default=None)


def present_manifestation(event: Event) -> Body:
    return _manifestation(event.type, event.text, event.protocol, event.received_at) | {
        "status": "evento_registrado" if event.state == Outcome.REGISTERED else "erro",
        "status_sefaz": event.code,
        "mensagem_sefaz": event.message,
    }


def present_delivered_manifestation(event: Piece) -> Body:
    receipt = read(bytes(event.content)).receipt if event.form == Form.EVENT else None
    return _manifestation(event.event_type, event.text, event.protocol, event.registered_at) | {
        "status": "evento_registrado",
        "status_sefaz": text(receipt, "cStat") or None,
        "mensagem_sefaz": text(receipt, "xMotivo") or None,
    }


def _manifestation(code: str, justification: str, protocol: str, at: datetime | None) -> Body:
    return {
        "tipo": MANIFESTATIONS[code],
        "justificativa": justification or None,
        "protocolo": protocol or None,
        "data_manifesto": moment(at),
    }


def _common(record: Received) -> Body:
    return {
        "valor_total": None if record.total is None else f"{record.total:.2f}",
        "data_emissao": moment(record.issued_at),
        "situacao": STEMS[record.status] + ("a" if record.kind == DocumentKind.NFE else "o"),
        "versao": record.version,
        "data_cancelamento": moment(record.cancelled_at),
    }


def _content(record: Received) -> Element | None:
    return read(xml).content if (xml := record.xml) else None


def _service_invoice(record: Received) -> Body:
    return {
        "chave_nfse": record.key,
        "id_tag": f"NFS{record.key}",
        "numero": None if record.number is None else str(record.number),
        "nome_prestador": record.issuer_name,
        "documento_prestador": record.issuer_tax_id,
        **_common(record),
        **({"situacao": "substituido"} if files.substituted(record) else {}),
        "data_geracao": moment(record.authorized_at),
        "chave_nfse_substituida": text(_content(record), "DPS", "infDPS", "subst", "chSubstda") or None,
    }


def _declaration(record: Received) -> Body:
    assert record.piece
    invoice, content = nfse.read(files.well_encoded(record.piece)), _content(record)
    declaration = find(content, "DPS", "infDPS")
    attributes = {
        "id_dps": declaration is not None and declaration.get("Id"),
        "versao_dps": content is not None and content.xpath("string(*/@versao)"),
        "versao_nfse": content is not None and content.xpath("string(../@versao)"),
    }
    added = attributes | {name: get(invoice, path) for name, path in SERVICE_FIELDS.items()}
    flat = _flattened(get(invoice, "DPS/infDPS") or {}, NATIONAL_FIELDS)
    return flat | {name: str(value) for name, value in added.items() if value}


def _flattened(tree: Any, scope: Scope) -> Body:
    body: Body = {}
    for name, field in scope.items():
        value = get(tree, "/".join(field.paths[0])) if field.paths[0] else tree
        if value and field.entries is not None:
            body[name] = [_flattened(entry, field.entries) for entry in value]
        elif value:
            body[name] = value
    return body
