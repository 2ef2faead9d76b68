"""The NFS-e and events that Sefin holds. Whatever is stored also reaches its parties' ADN feeds."""

import time
from typing import NamedTuple

from ..identifiers import same_owner
from ..ledger import Ledger
from ..markup import find, parse
from ..streams import Streams
from .fields import Fields

NOTE_LABEL = "NFSE"
EVENT_NAMES = {
    "101101": "CANCELAMENTO",
    "101103": "SOLICITACAO_CANCELAMENTO_ANALISE_FISCAL",
    "105102": "CANCELAMENTO_POR_SUBSTITUICAO",
    "105104": "CANCELAMENTO_DEFERIDO_ANALISE_FISCAL",
    "105105": "CANCELAMENTO_INDEFERIDO_ANALISE_FISCAL",
    "202201": "CONFIRMACAO_PRESTADOR",
    "202205": "REJEICAO_PRESTADOR",
    "203202": "CONFIRMACAO_TOMADOR",
    "203206": "REJEICAO_TOMADOR",
    "204203": "CONFIRMACAO_INTERMEDIARIO",
    "204207": "REJEICAO_INTERMEDIARIO",
    "205204": "CONFIRMACAO_TACITA",
    "205208": "ANULACAO_REJEICAO",
    "305101": "CANCELAMENTO_POR_OFICIO",
    "305102": "BLOQUEIO_POR_OFICIO",
    "305103": "DESBLOQUEIO_POR_OFICIO",
    "907201": "INCLUSAO_NFSE_DAN",
    "907209": "TRIBUTOS_NFSE_RECOLHIDOS",
}
VOIDING = ("101101", "105102", "105104", "305101")


class ServiceNote(NamedTuple):
    key: str
    dps_id: str
    provider: str
    taker: str
    intermediary: str
    total: str
    issued_at: float
    xml: bytes

    @property
    def parties(self) -> tuple[str, str, str]:
        return self.provider, self.taker, self.intermediary

    def names(self, cnpj: str) -> bool:
        return any(party and same_owner(party, cnpj) for party in self.parties)

    def dps(self) -> Fields:
        element = find(parse(self.xml), "infNFSe/DPS/infDPS")
        assert element is not None
        return Fields(element)


class ServiceEvent(NamedTuple):
    """Each type occurs once on a note, so its sequence is always 1."""

    type: str
    at: float
    xml: bytes


class Store:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._streams = Streams(ledger)
        ledger.define(
            """
            CREATE TABLE IF NOT EXISTS service_notes (
                key TEXT UNIQUE, dps_id TEXT UNIQUE, provider TEXT, taker TEXT, intermediary TEXT,
                total TEXT, issued_at REAL, xml BLOB);
            CREATE INDEX IF NOT EXISTS service_notes_by_provider ON service_notes (provider);
            CREATE TABLE IF NOT EXISTS service_events (
                key TEXT, type TEXT, at REAL, xml BLOB, UNIQUE (key, type));
            """
        )

    def add_note(self, note: ServiceNote, distribute: bool = True) -> None:
        self._ledger.execute("INSERT INTO service_notes VALUES (?,?,?,?,?,?,?,?)", *note)
        if distribute:
            self._streams.push("nfse", note.parties, note.key, NOTE_LABEL, note.xml)

    def add_event(self, note: ServiceNote, kind: str, xml: bytes) -> None:
        self._ledger.execute("INSERT INTO service_events VALUES (?,?,?,?)", note.key, kind, time.time(), xml)
        self._streams.push("nfse", note.parties, note.key, EVENT_NAMES[kind], xml)

    def note(self, key: str) -> ServiceNote | None:
        rows = self._ledger.execute("SELECT * FROM service_notes WHERE key = ?", key)
        return ServiceNote(*rows[0]) if rows else None

    def note_of_dps(self, dps_id: str) -> ServiceNote | None:
        rows = self._ledger.execute("SELECT * FROM service_notes WHERE dps_id = ?", dps_id)
        return ServiceNote(*rows[0]) if rows else None

    def events(self, key: str) -> dict[str, ServiceEvent]:
        """By type, oldest first."""
        sql = "SELECT type, at, xml FROM service_events WHERE key = ? ORDER BY rowid"
        return {row["type"]: ServiceEvent(*row) for row in self._ledger.execute(sql, key)}

    def list_documents(self, cnpj: str) -> list[dict[str, object]]:
        sql = (
            "SELECT key, dps_id, total, EXISTS (SELECT 1 FROM service_events AS e"
            " WHERE e.key = n.key AND type IN (?,?,?,?)) FROM service_notes AS n"
            " WHERE provider = ? ORDER BY rowid"
        )
        return [
            {
                "key": key,
                "kind": "nfse",
                "series": int(dps_id[25:30]),
                "number": int(dps_id[30:]),
                "status": "cancelled" if void else "authorized",
                "total": total,
            }
            for key, dps_id, total, void in self._ledger.execute(sql, *VOIDING, cnpj)
        ]
