"""Documents handed to the control API. They are offered byte for byte, whatever they hold."""

import re
import time
from datetime import datetime

from lxml import etree

from ..markup import find, local_name, parse, serialize, text
from ..nfse.store import EVENT_NAMES, NOTE_LABEL
from ..records import Event, Note, Records
from ..schemas import KEY
from ..states import STATES, home_authorizer
from .routing import CANCELLATION, EVENT, FULL, SUMMARY, Routing, tax_id

WAYBILL, WAYBILL_EVENT = "procCTe_v4.00.xsd", "procEventoCTe_v4.00.xsd"
# By root element: the stream and the schema's name.
ROOTS = {
    "nfeProc": ("nfe", FULL),
    "NFe": ("nfe", FULL),
    "resNFe": ("nfe", SUMMARY),
    "resEvento": ("nfe", "resEvento_v1.01.xsd"),
    "procEventoNFe": ("nfe", EVENT),
    "cteProc": ("cte", WAYBILL),
    "cteOSProc": ("cte", "procCTeOS_v4.00.xsd"),
    "cteSimpProc": ("cte", "procCTeSimp_v4.00.xsd"),
    "GTVeProc": ("cte", "procGTVe_v4.00.xsd"),
    "procEventoCTe": ("cte", WAYBILL_EVENT),
    "NFSe": ("nfse", NOTE_LABEL),
}
DEFAULT_LABELS = {"nfe": FULL, "cte": WAYBILL, "nfse": NOTE_LABEL}


def offer(routing: Routing, cnpj: str, xml: bytes, default_stream: str, numbered: bool) -> str | None:
    """The document's key, when it has one. Text that is not recognized goes to `default_stream`."""
    try:
        root = parse(xml)
    except ValueError:
        root = etree.Element("unreadable")
    stream, label = _classify(root) or (default_stream, DEFAULT_LABELS[default_stream])
    key = _key_of(root)
    if stream == "nfe" and re.fullmatch(KEY, key) and key[:2] in STATES:
        if label in (FULL, SUMMARY):
            routing.keep_given(key, cnpj, label, xml)
        _tell_home_authorizer(routing.host.records, key, root)
    if numbered:
        routing.streams.push(stream, [cnpj], key, label, xml)
    return key or None


def _classify(root: etree._Element) -> tuple[str, str] | None:
    for element in root.iterfind("{*}infEvento/{*}pedRegEvento/{*}infPedReg/*"):
        if name := EVENT_NAMES.get(local_name(element)[1:]):
            return "nfse", name
    return ROOTS.get(local_name(root))


def _key_of(root: etree._Element) -> str:
    for info in root.iter("{*}infNFe", "{*}infCte", "{*}infNFSe"):
        return info.get("Id", "")[3:]
    for element in root.iter("{*}chNFe", "{*}chCTe", "{*}chNFSe"):
        return (element.text or "").strip()
    return ""


def _is_authorized_note(key: str, root: etree._Element) -> bool:
    """Whether the authority could hold it: its other services rely on these fields."""
    try:
        issued = datetime.fromisoformat(text(root, "NFe/infNFe/ide/dhEmi"))
    except ValueError:
        return False
    return (
        key[20:22] == "55"
        and issued.tzinfo is not None
        and text(root, "protNFe/infProt/cStat") in ("100", "120", "150")
        and not any(element.prefix for element in root.iterfind("{*}protNFe//*"))
    )


def _tell_home_authorizer(records: Records, key: str, root: etree._Element) -> None:
    """Makes a note or event that carries its protocol known to the key query."""
    authorizer = home_authorizer(STATES[key[:2]], "55")
    note, receipt = find(root, "NFe"), find(root, "protNFe")
    if (
        note is not None
        and receipt is not None
        and _is_authorized_note(key, root)
        and records.note(key) is None
    ):
        total, protocol = text(note, "infNFe/total/ICMSTot/vNF"), text(receipt, "infProt/nProt")
        records.add_note(
            Note(key, authorizer, total, protocol, time.time(), serialize(receipt), serialize(note))
        )
    event, receipt = find(root, "evento"), find(root, "retEvento")
    if event is not None and receipt is not None:
        kind, sequence = text(event, "infEvento/tpEvento"), text(event, "infEvento/nSeqEvento")
        known = {(held.type, held.sequence) for held in records.events(key)}
        if re.fullmatch("[0-9]{1,2}", sequence) and (kind, int(sequence)) not in known:
            origin = (tax_id(event, "infEvento"), authorizer, text(receipt, "infEvento/nProt"), time.time())
            records.add_event(Event(key, kind, int(sequence), *origin, serialize(receipt), serialize(event)))
    # In either order of arrival.
    if any(held.type == CANCELLATION for held in records.events(key)):
        records.cancel(key, 101)
