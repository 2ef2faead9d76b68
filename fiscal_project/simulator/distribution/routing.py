"""Who receives which NF-e and event at the national environment, and in what form."""

from dataclasses import dataclass

from lxml import etree

from ..host import Host
from ..markup import find, parse, tags, text
from ..nfse.documents import taxpayer_tag
from ..records import NFE, Event, Note
from ..streams import Streams

FULL, SUMMARY, EVENT = "procNFe_v4.00.xsd", "resNFe_v1.01.xsd", "procEventoNFe_v1.00.xsd"
CORRECTION, CANCELLATION = "110110", "110111"
CONFIRMED, AWARE, UNKNOWN, NOT_CARRIED_OUT = "210200", "210210", "210220", "210240"
MANIFESTATIONS = (CONFIRMED, AWARE, UNKNOWN, NOT_CARRIED_OUT)
RELEASING = (CONFIRMED, AWARE, NOT_CARRIED_OUT)


def tax_id(element: etree._Element, path: str) -> str:
    return text(element, f"{path}/CNPJ") or text(element, f"{path}/CPF")


@dataclass(frozen=True)
class Parties:
    issuer: str
    recipient: str
    carrier: str
    authorized: set[str]  # autXML

    @classmethod
    def of(cls, note: etree._Element) -> Parties:
        return cls(
            tax_id(note, "infNFe/emit"),
            tax_id(note, "infNFe/dest"),
            tax_id(note, "infNFe/transp/transporta"),
            {party.text or "" for party in note.iterfind("{*}infNFe/{*}autXML/*")},
        )

    @property
    def third(self) -> set[str]:
        """Those who get the full note at once. Being its issuer or recipient overrides that."""
        return {self.carrier, *self.authorized} - {self.issuer, self.recipient, ""}


def summary_of(note: Note) -> bytes:
    info, receipt = find(parse(note.xml), "infNFe"), parse(note.receipt)
    assert info is not None
    content = (
        tags(chNFe=note.key)
        + taxpayer_tag(tax_id(info, "emit"))
        + tags(
            xNome=text(info, "emit/xNome"),
            IE=text(info, "emit/IE") or "ISENTO",
            dhEmi=text(info, "ide/dhEmi"),
            tpNF=text(info, "ide/tpNF"),
            vNF=note.total,
            digVal=text(receipt, "infProt/digVal"),
            dhRecbto=text(receipt, "infProt/dhRecbto"),
            nProt=note.protocol,
            cSitNFe=3 if note.cancelled else 1,
        )
    )
    return f'<resNFe versao="1.01" xmlns="{NFE}">{content}</resNFe>'.encode()


class Routing:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.streams = Streams(host.ledger)
        host.ledger.define(
            """
            CREATE TABLE IF NOT EXISTS given (
                key TEXT, cnpj TEXT, label TEXT, xml BLOB, PRIMARY KEY (key, cnpj, label));
            """
        )

    def keep_given(self, key: str, cnpj: str, label: str, xml: bytes) -> None:
        """Remembers a note or summary that the control API offered to `cnpj`, be it a party or not."""
        self.host.ledger.execute("REPLACE INTO given VALUES (?,?,?,?)", key, cnpj, label, xml)

    def given(self, key: str, cnpj: str = "") -> dict[str, bytes]:
        """By schema name; those offered to anyone when `cnpj` is empty."""
        sql = "SELECT label, xml FROM given WHERE key = ? AND ? IN ('', cnpj)"
        return {row[0]: row[1] for row in self.host.ledger.execute(sql, key, cnpj)}

    def full_text(self, note: Note) -> bytes:
        return self.given(note.key).get(FULL) or note.proc

    def released(self, key: str) -> bool:
        """Whether the recipient has manifested in a way that entitles it to the full note."""
        return any(event.type in RELEASING for event in self.host.records.events(key))

    def route_note(self, note: Note) -> None:
        if note.key[20:22] != "55":
            return
        parties = Parties.of(parse(note.xml))
        self.streams.push("nfe", parties.third, note.key, FULL, note.proc)
        if parties.recipient not in ("", parties.issuer):
            self.streams.push("nfe", [parties.recipient], note.key, SUMMARY, summary_of(note))

    def route_event(self, event: Event) -> None:
        note = self.host.records.note(event.key)
        if note is None or note.key[20:22] != "55":
            return
        parties = Parties.of(parse(note.xml))
        holders = {entry.cnpj for entry in self.streams.about(note.key) if entry.label == FULL}
        if event.type in MANIFESTATIONS:
            receivers = (parties.third & parties.authorized) | {parties.issuer}
            withheld = parties.recipient not in (parties.issuer, *holders)
            if withheld and event.type in RELEASING and not note.cancelled:
                self._release(note, parties.recipient)
        else:
            receivers = parties.third | holders
            if event.type == CANCELLATION:
                receivers |= {parties.recipient} - {parties.issuer}
        self.streams.push("nfe", receivers, note.key, EVENT, event.proc)

    def _release(self, note: Note, recipient: str) -> None:
        """Sends the full note, and the corrections made while it was withheld."""
        self.streams.push("nfe", [recipient], note.key, FULL, self.full_text(note))
        for event in self.host.records.events(note.key):
            if event.type == CORRECTION:
                self.streams.push("nfe", [recipient], note.key, EVENT, event.proc)
