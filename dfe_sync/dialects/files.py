"""A received document's file names and pages."""

from django.http import HttpResponse
from lxml import etree

from dfe_sync.dialects.records import confirmed_events
from dfe_sync.models import DocumentKind, Form, Piece, Received, Situation
from issuance.authority import reading
from issuance.dialects.views import file_response
from issuance.engine.printouts import cached
from issuance.layouts import printing
from issuance.layouts.parsing import to_bytes
from issuance.layouts.printing import Options, PrintError
from issuance.models.events import CORRECTION_LETTER, NFSE_SUBSTITUTION

PDF = "application/pdf"
UNCONFIRMED_FOOTER = "CÓPIA RECEBIDA DE TERCEIROS, NÃO CONFIRMADA PELA SEFAZ"


def name_of(piece: Piece, kind: str, extension: str = "xml") -> str:
    if piece.event_type:
        subject = "-".join(
            filter(None, (piece.event_type, f"{piece.sequence:02}", _alphanumeric(piece.protocol)))
        )
    else:
        subject = kind
    summary = "-resumo" if piece.form in (Form.SUMMARY, Form.EVENT_SUMMARY) else ""
    return f"{piece.key}-{subject}{summary}{'' if piece.confirmed else '-nao-confirmado'}.{extension}"


def xml_response(piece: Piece, kind: str) -> HttpResponse:
    response = file_response(bytes(piece.content), "application/xml", name_of(piece, kind))
    # A stranger wrote it, and a browser runs the scripts that it finds in XML.
    response["Content-Security-Policy"] = "sandbox"
    return response


def well_encoded(piece: Piece, *without: str) -> bytes:
    """For reading only: the stored bytes may be Latin-1 under a UTF-8 declaration. `without` are tags to drop."""
    root = reading.parse(bytes(piece.content))
    if root is None:
        return bytes(piece.content)
    etree.strip_elements(root, *(f"{{*}}{tag}" for tag in without))
    return to_bytes(root)


def substituted(record: Received) -> bool:
    return (
        record.kind == DocumentKind.NFSE
        and record.status == Situation.CANCELLED
        and any(event.event_type == NFSE_SUBSTITUTION for event in confirmed_events(record))
    )


def document_pdf(record: Received) -> bytes:
    """Of a complete record. An unconfirmed copy prints without the protocol that it claims. Raises PrintError."""
    assert record.piece
    if record.confirmed:
        xml, footer = well_encoded(record.piece), ""
    elif record.kind == DocumentKind.NFSE:
        raise PrintError("O DANFSe só é impresso depois que o ambiente nacional confirma esta cópia.")
    else:
        xml, footer = well_encoded(record.piece, "protNFe", "protCTe"), UNCONFIRMED_FOOTER
    options = Options(
        cancelled=record.status == Situation.CANCELLED, substituted=substituted(record), footer=footer
    )
    render = {"cte": printing.dacte, "nfse": printing.danfse}.get(record.kind, printing.danfe)
    return cached(render, xml, options)


def event_pdf(record: Received, event: Piece) -> bytes:
    """Raises PrintError."""
    if not event.confirmed or event.form != Form.EVENT:
        raise PrintError("Só é impresso o evento completo e confirmado pelo fisco.")
    note = well_encoded(record.piece) if record.piece and record.complete and record.confirmed else None
    letter = event.event_type == CORRECTION_LETTER and record.kind == DocumentKind.NFE
    return cached(printing.correction_letter if letter else printing.event_receipt, well_encoded(event), note)


def _alphanumeric(text: str) -> str:
    """An outside file's text must not choose a path inside a ZIP."""
    return "".join(character for character in text if character.isascii() and character.isalnum())
