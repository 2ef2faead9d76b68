"""Rules on the issuer's events: cancellation, cancellation by replacement and the correction letter."""

import time

from ..codes import Rejection
from ..host import EventRequest
from ..identifiers import KeyParts, check_digit
from ..limits import HOUR
from ..markup import parse, text
from ..records import Note
from .desk import CLOCK_TOLERANCE, Desk
from .invoice import Invoice, reject_if
from .rules import OFFLINE

CORRECTION, CANCELLATION, REPLACEMENT = "110110", "110111", "110112"
CONFIRMATION = "210200"
CONCLUSIVE = (CONFIRMATION, "210220", "210240")
MOST_CORRECTIONS = 20
CANCELLATION_WINDOW = {"55": 24 * HOUR, "65": HOUR // 2}
SP_LATE_WINDOW = 480 * HOUR
REPLACEMENT_WINDOW = 168 * HOUR
RECIPIENT_TAGS = ("dest/CNPJ", "dest/CPF", "dest/idEstrangeiro", "dest/IE")
ITEM_TEXTS = ("prod/cProd", "prod/cEAN", "prod/xProd", "prod/NCM", "prod/CFOP", "prod/uCom", "prod/indTot")
ITEM_AMOUNTS = ("prod/qCom", "prod/vUnCom", "prod/vProd")


def judge(desk: Desk, event: EventRequest) -> int:
    """The status under which the event is registered."""
    parts = KeyParts.of(event.key)
    reject_if(event.type == CORRECTION and parts.model == "65", 784)
    desk.check_model(parts.model)
    reject_if(event.author != parts.issuer, 574)
    reject_if(event.sequence > (MOST_CORRECTIONS if event.type == CORRECTION else 1), 594)
    note = desk.known_note(event.key)
    if note is None:
        raise Rejection(494 if desk.serves(parts.state) else 250)
    invoice = Invoice(parse(note.xml))
    reject_if(event.happened_at < invoice.issued_at, 577)
    reject_if(
        parts.emission == "1" and event.happened_at.timestamp() < note.authorized_at - CLOCK_TOLERANCE, 579
    )
    reject_if(note.cancelled, 580)
    if event.type == CORRECTION:
        return 135

    reject_if(text(event.detail, "nProt") != note.protocol, 222)
    age = time.time() - note.authorized_at
    if event.type == REPLACEMENT:
        reject_if(parts.model != "65", 491)
        reject_if(parts.emission != "1", 920)
        reject_if(age > REPLACEMENT_WINDOW, 501)
        _compare(invoice, Invoice(parse(_substitute(desk, parts, text(event.detail, "chNFeRef")).xml)))
        return 135

    manifestations = [e.type for e in desk.host.records.events(event.key) if e.type in CONCLUSIVE]
    reject_if(manifestations[-1:] == [CONFIRMATION], 221)
    if age <= CANCELLATION_WINDOW[parts.model]:
        return 135
    reject_if((desk.authorizer, parts.model) != ("SP", "55") or age > SP_LATE_WINDOW, 501)
    return 155


def _substitute(desk: Desk, original: KeyParts, key: str) -> Note:
    reject_if(check_digit(key[:43]) != key[43], 910)
    parts = KeyParts.of(key)
    same_issuer = (parts.state, parts.issuer, parts.model) == (
        original.state,
        original.issuer,
        original.model,
    )
    reject_if(parts == original or not same_issuer, 911)
    note = desk.known_note(key)
    if note is None:
        raise Rejection(912)
    reject_if(note.cancelled, 913)
    reject_if(parts.emission != OFFLINE, 921)
    return note


def _compare(original: Invoice, substitute: Invoice) -> None:
    """The two notes must be the same sale."""
    reject_if((substitute.issued_at - original.issued_at).total_seconds() > 2 * HOUR, 914)
    for code, path in ((915, "total/ICMSTot/vNF"), (916, "total/ICMSTot/vICMS")):
        reject_if(original.amount(path) != substitute.amount(path), code)
    reject_if(any(original[tag] != substitute[tag] for tag in RECIPIENT_TAGS), 917)
    reject_if(len(original.lines) != len(substitute.lines), 918)
    for position, (one, other) in enumerate(zip(original.lines, substitute.lines, strict=True), 1):
        reject_if(any(one[tag] != other[tag] for tag in ITEM_TEXTS), 919, f"nItem:{position}")
        reject_if(any(one.amount(tag) != other.amount(tag) for tag in ITEM_AMOUNTS), 919, f"nItem:{position}")
