from typing import Any

from django.dispatch import Signal

from accounts.requests import request_id
from accounts.statements import insert
from issuance.models import Document, HistoryEntry

# Sent inside the transaction that made the change, so that receivers can write to the outbox.
# Arguments: document, what. `what` is the new status, or "attempt_<state>" for an earlier attempt,
# or "correction_letter".
document_changed = Signal()
# Arguments: event, document. A cancellation or letter of the document's own note was refused.
event_rejected = Signal()
# Arguments: voiding, once registered.
numbers_voided = Signal()


def record(document: Document, what: str, **detail: Any) -> None:
    about = {"reference_id": document.reference_id, "document_id": document.pk}
    insert(HistoryEntry(**about, what=what, detail=detail, request_id=request_id.get()))


def announce(document: Document, what: str, **detail: Any) -> None:
    record(document, what, **detail)
    document_changed.send(Document, document=document, what=what)
