"""The XML that the law asks to keep, joined from the stored bytes."""

from issuance.layouts import nfe
from issuance.layouts.drafts import Kind
from issuance.layouts.nfe.events import event_with_receipt, voiding_with_receipt
from issuance.models import Attempt, Event, Voiding

DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>'


def sent_xml(attempt: Attempt) -> bytes:
    xml = bytes(attempt.signed_xml)
    return xml if xml.startswith(b"<?xml") else DECLARATION + xml


def note_xml(attempt: Attempt) -> bytes | None:
    """The nfeProc or NFSe; for an offline NFC-e not yet authorized, the note that the customer has."""
    receipt = bytes(attempt.receipt)
    if not receipt:
        return sent_xml(attempt) if attempt.offline else None
    return receipt if attempt.kind == Kind.NFSE else nfe.with_protocol(bytes(attempt.signed_xml), receipt)


def event_xml(event: Event) -> bytes | None:
    receipt = bytes(event.receipt)
    if not receipt:
        return bytes(event.found_xml) or None
    return receipt if event.kind == Kind.NFSE else event_with_receipt(bytes(event.signed_xml), receipt)


def voiding_xml(voiding: Voiding) -> bytes | None:
    return (
        voiding_with_receipt(bytes(voiding.signed_xml), bytes(voiding.receipt)) if voiding.receipt else None
    )
