"""The rules on the recipient's four events. The event desk has already made the checks common to all."""

import time

from ..codes import Rejection
from ..host import EventRequest
from ..markup import parse, text
from ..sefaz.desk import CLOCK_TOLERANCE
from ..sefaz.invoice import moment
from .routing import AWARE, CANCELLATION, MANIFESTATIONS, UNKNOWN, Routing, tax_id

DAY = 86400
REASONS = {
    575: "O autor do evento diverge do destinatario da NF-e",
    596: "Evento apresentado apos o prazo permitido para o evento",
    650: "Evento de Ciencia da Operacao para NF-e cancelada ou denegada",
    651: "Evento de Desconhecimento da Operacao para NF-e cancelada ou denegada",
    655: "Evento de Ciencia da Operacao informado apos a manifestacao final do destinatario",
}


def _reject_if(condition: object, code: int) -> None:
    if condition:
        raise Rejection(code, reason=f"Rejeicao: {REASONS[code]}" if code in REASONS else "")


def judge(routing: Routing, event: EventRequest) -> int:
    records = routing.host.records
    _reject_if(event.key[20:22] != "55", 450)
    _reject_if(event.sequence > (1 if event.type == AWARE else 2), 594)
    note = records.note(event.key)
    if note is None:
        # A note known only by a summary that the control API was given has no dates or parties to check.
        _reject_if(not routing.given(event.key), 494)
        _reject_if(not routing.given(event.key, event.author), 575)
    else:
        xml = parse(note.xml)
        _reject_if(event.author != tax_id(xml, "infNFe/dest"), 575)
        _reject_if(event.happened_at < moment(text(xml, "infNFe/ide/dhEmi")), 577)
        _reject_if(event.happened_at.timestamp() < note.authorized_at - CLOCK_TOLERANCE, 579)
        _reject_if(time.time() > note.authorized_at + (10 if event.type == AWARE else 90) * DAY, 596)
    earlier = {registered.type for registered in records.events(event.key)}
    if CANCELLATION in earlier:
        _reject_if(event.type == AWARE, 650)
        _reject_if(event.type == UNKNOWN, 651)
    _reject_if(event.type == AWARE and earlier.intersection(MANIFESTATIONS), 655)
    return 135
