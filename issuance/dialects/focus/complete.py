"""What `completa=1` adds: the note, its protocol and its events, under Focus's field names."""

from issuance.authority import reading
from issuance.dialects.focus.notes import describe_note
from issuance.dialects.focus.presenters import Body, last_events, registered_events
from issuance.engine import files
from issuance.models import Document

_ANSWER = {
    "ambiente": "tpAmb",
    "versao_aplicativo": "verAplic",
    "chave_nfe": "chNFe",
    "numero_protocolo": "nProt",
    "status": "cStat",
    "motivo": "xMotivo",
}
NOTE_PROTOCOL = _ANSWER | {"data_recebimento": "dhRecbto", "digest_value": "digVal"}
EVENT_PROTOCOL = _ANSWER | {
    "codigo_orgao": "cOrgao",
    "tipo_evento": "tpEvento",
    "descricao_evento": "xEvento",
    "data_evento": "dhRegEvento",
}
EVENT_REQUEST = {
    "codigo_orgao": "cOrgao",
    "ambiente": "tpAmb",
    "cnpj": "CNPJ",
    "cpf": "CPF",
    "chave_nfe": "chNFe",
    "data_evento": "dhEvento",
    "tipo_evento": "tpEvento",
    "numero_sequencial_evento": "nSeqEvento",
    "versao_evento": "verEvento",
    "descricao_evento": "descEvento",
    "protocolo": "nProt",
    "justificativa": "xJust",
    "correcao": "xCorrecao",
    "condicoes_uso": "xCondUso",
}


def complete_fields(document: Document) -> Body:
    xml = files.note_xml(document.attempt)
    if xml is None:
        return {}
    body = describe_note_xml(xml)
    for event in filter(None, last_events(registered_events(document), document.attempt)):
        if event_xml := files.event_xml(event):
            body |= describe_event_xml(event_xml, "cancelamento" if event.cancels else "carta_correcao")
    return body


def describe_note_xml(xml: bytes) -> Body:
    """`xml` is an nfeProc, or a bare NFe."""
    body = {"requisicao_nota_fiscal": describe_note(xml)}
    if (protocol := reading.find(reading.parse(xml), "protNFe")) is not None:
        body["protocolo_nota_fiscal"] = _named(protocol, NOTE_PROTOCOL)
    return body


def describe_event_xml(xml: bytes, name: str) -> Body:
    """`xml` is a procEventoNFe; `name` is "cancelamento" or "carta_correcao"."""
    root, body = reading.parse(xml), {}
    if (request := reading.find(root, "evento")) is not None:
        event_id = request.xpath("string(*/@Id)")
        body[f"requisicao_{name}"] = _named(request, EVENT_REQUEST) | {"id_tag": str(event_id)}
    if (receipt := reading.find(root, "retEvento")) is not None:
        body[f"protocolo_{name}"] = _named(receipt, EVENT_PROTOCOL)
    return body


def _named(element: reading.Element, tags: dict[str, str]) -> Body:
    found = {name: element.findtext(f".//{{*}}{tag}") for name, tag in tags.items()}
    return {"versao": element.get("versao")} | {
        name: text for name, text in found.items() if text is not None
    }
