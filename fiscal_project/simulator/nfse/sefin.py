"""What Sefin decides: turning a DPS into an NFS-e, and registering events."""

import secrets
import time
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from functools import cached_property

from cryptography.x509.oid import NameOID
from lxml import etree

from ..host import Host
from ..identifiers import check_digit, complete_cnpj, same_owner
from ..markup import local_name, serialize, tags
from ..pki import Identity
from ..schemas import Schema
from ..states import BRASILIA
from . import documents, rules, signing, values
from .errors import Refusal, refuse_first
from .fields import NFSE_NS, Fields
from .layouts import EVENT_REQUEST, LAYOUTS, Layout
from .store import VOIDING, ServiceNote, Store

DAY = 86400
CANCELLATION, REVIEW, SUBSTITUTION = "101101", "101103", "105102"
# The events that a taxpayer may request, and which party of the note each belongs to.
AUTHORS = {
    CANCELLATION: "provider",
    REVIEW: "provider",
    "202201": "provider",
    "202205": "provider",
    "203202": "taker",
    "203206": "taker",
    "204203": "intermediary",
    "204207": "intermediary",
}
CONFIRMATIONS = ("202201", "203202", "204203")


class Sefin:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.store = Store(host.ledger)

    @cached_property
    def identity(self) -> Identity:
        return self.host.ca.identity(complete_cnpj("990000000001"), "SEFIN NACIONAL SIMULADA")

    @property
    def layout(self) -> Layout:
        return LAYOUTS[self.host.settings["nfse_layout"]]

    def issue(self, document: etree._Element) -> tuple[ServiceNote, str]:
        """The new note and its cStat."""
        dps = _validated(document, "DPS", self.layout.dps)
        signer = signing.signer_of(dps.element, self.host.ca, signing.DPS_CODES)
        if dps["tpEmit"] != "1":
            raise Refusal("E9996")
        if not dps.tax_id("prest"):
            raise Refusal("E0114")
        if not same_owner(signer.cnpj, dps.tax_id("prest")):
            raise Refusal("E0718")
        refuse_first(rules.identification(dps, datetime.now(BRASILIA)))
        [common_name] = signer.certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME)
        settings = self.host.settings
        with self.host.ledger.transaction():
            if self.store.note_of_dps(rules.dps_id(dps)):
                raise Refusal("E0014")
            replaced = self._replaced_by(dps) if "subst" in dps else None
            refuse_first(rules.content(dps, settings["nfse_own_system"], settings["nfse_inactive"]))
            note = self.write_note(dps, str(common_name.value).rpartition(":")[0])
            self.store.add_note(note)
            if replaced:
                detail = tags(
                    xDesc="Cancelamento de NFS-e por Substituição",
                    cMotivo=dps["subst/cMotivo"],
                    xMotivo=dps["subst/xMotivo"],
                    chSubstituta=note.key,
                )
                self.register_own(replaced, SUBSTITUTION, detail)
        return note, documents.status_of(dps)

    def write_note(self, dps: Fields, provider_name: str) -> ServiceNote:
        """Computes, numbers and signs the NFS-e of an accepted DPS."""
        rates, provider = self.host.settings["nfse_rates"], dps.tax_id("prest")
        amounts = values.compute(dps, Decimal(rates["iss"]))
        number = self.host.ledger.next(f"nfse/{dps['cLocEmi']}/{provider}")
        key = (
            f"{dps['cLocEmi']}2{rules.taxpayer_part(provider)}{number:013}"
            f"{datetime.now(BRASILIA):%y%m}{secrets.randbelow(10**9):09}"
        )
        key += check_digit(key)
        content = documents.note_content(key, dps, provider_name, amounts, self.layout, rates)
        return ServiceNote(
            key,
            rules.dps_id(dps),
            provider,
            dps.tax_id("toma"),
            dps.tax_id("interm"),
            f"{dps.amount(values.VALUE):.2f}",
            time.time(),
            signing.seal("NFSe", content, self.identity),
        )

    def _replaced_by(self, dps: Fields) -> ServiceNote:
        key = dps["subst/chSubstda"]
        if check_digit(key[:49]) != key[49] or key[8:23] != rules.taxpayer_part(dps.tax_id("prest")):
            raise Refusal("E0042")
        note = self.store.note(key)
        if note is None:
            raise Refusal("E0044")
        if self.is_void(note):
            raise Refusal("E0046")
        if self._past_deadline(note):
            raise Refusal("E0050")
        if self._under_review(note):
            raise Refusal("E0068")
        refuse_first(rules.substitution(dps, note.dps()))
        return note

    def register(self, key: str, document: etree._Element) -> bytes:
        """The signed event that answers a taxpayer's request."""
        request = _validated(document, "pedRegEvento", EVENT_REQUEST)
        signer = signing.signer_of(request.element, self.host.ca, signing.EVENT_CODES)
        kind = local_name(request.element.findall("*")[-1])[1:]
        author = request["CNPJAutor"] or request["CPFAutor"]
        if request["chNFSe"] != key or request.element.get("Id") != f"PRE{key}{kind}":
            raise Refusal("E1827")
        if request["tpAmb"] != "2":
            raise Refusal("E1845")
        if rules.is_ahead(request["dhEvento"], datetime.now(BRASILIA)):
            raise Refusal("E1843")
        if not same_owner(signer.cnpj, author):
            raise Refusal("E0812")
        with self.host.ledger.transaction():
            note = self.store.note(key)
            if note is None:
                raise Refusal("E1831")
            refuse_first(self._event_rules(note, kind, author))
            return self._add_event(note, kind, serialize(document).decode())

    def _event_rules(self, note: ServiceNote, kind: str, author: str) -> Iterator[str]:
        events = self.store.events(note.key)
        if kind not in AUTHORS or author != getattr(note, AUTHORS[kind]):
            yield "E0813"
        if self.is_void(note):
            yield "E0840"
        if kind in events:
            yield "E0802"
        if kind == CANCELLATION:
            if self._under_review(note) or events.keys() & CONFIRMATIONS:
                yield "E0840"
            if self._past_deadline(note):
                yield "E0822"

    def register_own(self, note: ServiceNote, kind: str, detail: str) -> None:
        """An event that arrives through no API request."""
        self._add_event(note, kind, documents.own_request(note.key, kind, note.provider, detail))

    def _add_event(self, note: ServiceNote, kind: str, request: str) -> bytes:
        content = documents.event_content(note.key, kind, self.host.ledger.next("nfse-event"), request)
        xml = signing.seal("evento", content, self.identity)
        self.store.add_event(note, kind, xml)
        return xml

    def is_void(self, note: ServiceNote) -> bool:
        return bool(self.store.events(note.key).keys() & VOIDING)

    def _under_review(self, note: ServiceNote) -> bool:
        events = self.store.events(note.key)
        return REVIEW in events and "105105" not in events

    def _past_deadline(self, note: ServiceNote) -> bool:
        days = self.host.settings["nfse_cancellation_days"]
        return days is not None and time.time() >= note.issued_at + days * DAY


def _validated(document: etree._Element, root: str, schema: Schema) -> Fields:
    if any(element.prefix for element in document.iter("{*}*")):
        raise Refusal("E1228")
    if document.tag != f"{{{NFSE_NS}}}{root}":
        raise Refusal("E1242")
    if error := schema.error(document):
        raise Refusal("E1235", error)
    return Fields(next(document.iterchildren("*")))
