"""The ledger's notes, events and voided ranges."""

from dataclasses import dataclass

from .identifiers import KeyParts
from .ledger import Ledger

NFE = "http://www.portalfiscal.inf.br/nfe"
KINDS = {"55": "nfe", "65": "nfce"}

TABLES = """
CREATE TABLE IF NOT EXISTS notes (
    cnpj TEXT, model TEXT, series INTEGER, number INTEGER, cancelled INTEGER,
    key TEXT UNIQUE, authorizer TEXT, total TEXT, protocol TEXT, authorized_at REAL, receipt BLOB, xml BLOB);
CREATE INDEX IF NOT EXISTS notes_by_number ON notes (cnpj, model, series, number);
CREATE TABLE IF NOT EXISTS events (
    key TEXT, type TEXT, sequence INTEGER, author TEXT, authorizer TEXT, protocol TEXT, registered_at REAL,
    receipt BLOB, xml BLOB);
CREATE INDEX IF NOT EXISTS events_by_key ON events (key);
CREATE TABLE IF NOT EXISTS voided (
    cnpj TEXT, state TEXT, model TEXT, series INTEGER, first INTEGER, last INTEGER, protocol TEXT);
CREATE INDEX IF NOT EXISTS voided_by_series ON voided (cnpj, model, series, last);
"""
NOTE_COLUMNS = "key, authorizer, total, protocol, authorized_at, receipt, xml, cancelled"


@dataclass(frozen=True)
class Note:
    key: str
    authorizer: str
    total: str
    protocol: str
    authorized_at: float
    receipt: bytes  # protNFe, which inherits its namespace
    xml: bytes  # the signed NFe
    cancelled: int = 0  # the status that a key query gives once cancelled: 101, or 151 when late

    @property
    def proc(self) -> bytes:
        return f'<nfeProc xmlns="{NFE}" versao="4.00">'.encode() + self.xml + self.receipt + b"</nfeProc>"


@dataclass(frozen=True)
class Event:
    key: str
    type: str
    sequence: int
    author: str
    authorizer: str
    protocol: str
    registered_at: float
    receipt: bytes  # retEvento, which inherits its namespace
    xml: bytes  # the signed evento

    @property
    def proc(self) -> bytes:
        opening = f'<procEventoNFe xmlns="{NFE}" versao="1.00">'.encode()
        return opening + self.xml + self.receipt + b"</procEventoNFe>"


@dataclass(frozen=True)
class NumberRange:
    cnpj: str
    state: str
    model: str
    series: int
    first: int
    last: int
    protocol: str = ""  # once voided


class Records:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        ledger.define(TABLES)

    def add_note(self, note: Note) -> None:
        parts = KeyParts.of(note.key)
        self.ledger.execute(
            f"INSERT INTO notes (cnpj, model, series, number, {NOTE_COLUMNS})"
            " VALUES (?,?,?,?,?,?,?,?,?,?,?,?)",
            *(parts.issuer, parts.model, parts.series, parts.number, *vars(note).values()),
        )

    def note(self, key: str) -> Note | None:
        rows = self.ledger.execute(f"SELECT {NOTE_COLUMNS} FROM notes WHERE key = ?", key)
        return Note(*rows[0]) if rows else None

    def notes_numbered(self, span: NumberRange) -> list[Note]:
        rows = self.ledger.execute(
            f"SELECT {NOTE_COLUMNS} FROM notes WHERE cnpj = ? AND substr(key, 1, 2) = ? AND model = ?"
            " AND series = ? AND number BETWEEN ? AND ?",
            *(span.cnpj, span.state, span.model, span.series, span.first, span.last),
        )
        return [Note(*row) for row in rows]

    def cancel(self, key: str, status: int) -> None:
        self.ledger.execute("UPDATE notes SET cancelled = ? WHERE key = ?", status, key)

    def add_event(self, event: Event) -> None:
        self.ledger.execute("INSERT INTO events VALUES (?,?,?,?,?,?,?,?,?)", *vars(event).values())

    def events(self, key: str) -> list[Event]:
        """Oldest first."""
        return [
            Event(*row)
            for row in self.ledger.execute("SELECT * FROM events WHERE key = ? ORDER BY rowid", key)
        ]

    def add_voided(self, span: NumberRange) -> None:
        self.ledger.execute("INSERT INTO voided VALUES (?,?,?,?,?,?,?)", *vars(span).values())

    def voided_within(self, span: NumberRange) -> list[NumberRange]:
        rows = self.ledger.execute(
            "SELECT * FROM voided WHERE cnpj = ? AND state = ? AND model = ? AND series = ?"
            " AND last >= ? AND first <= ?",
            *(span.cnpj, span.state, span.model, span.series, span.first, span.last),
        )
        return [NumberRange(*row) for row in rows]

    def list_documents(self, cnpj: str) -> list[dict[str, object]]:
        sql = "SELECT key, model, series, number, cancelled, total FROM notes WHERE cnpj = ? ORDER BY rowid"
        return [
            {
                "key": key,
                "kind": KINDS[model],
                "series": series,
                "number": number,
                "status": "cancelled" if cancelled else "authorized",
                "total": total,
            }
            for key, model, series, number, cancelled, total in self.ledger.execute(sql, cnpj)
        ]

    def list_voided(self, cnpj: str) -> list[dict[str, object]]:
        sql = "SELECT model, series, first, last FROM voided WHERE cnpj = ? ORDER BY rowid"
        return [
            {"kind": KINDS[model], "series": series, "first": first, "last": last}
            for model, series, first, last in self.ledger.execute(sql, cnpj)
        ]
