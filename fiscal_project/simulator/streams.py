"""Each taxpayer's numbered feeds of documents: NF-e, CT-e and NFS-e. Sequences have no gaps."""

import base64
import gzip
import time
from collections.abc import Iterable
from typing import NamedTuple

from .ledger import Ledger

STREAMS = ("nfe", "cte", "nfse")
PAGE_SIZE = 50


class Entry(NamedTuple):
    cnpj: str
    nsu: int
    key: str
    label: str  # the schema's name, or for NFS-e the document's or event's type
    at: float
    packed: str


def pack(xml: bytes) -> str:
    """Base64 of gzip, as every one of these services carries a document."""
    return base64.b64encode(gzip.compress(xml, compresslevel=1, mtime=0)).decode()


def unpack(packed: str) -> bytes:
    return gzip.decompress(base64.b64decode(packed))


class Streams:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        ledger.define(
            """
            CREATE TABLE IF NOT EXISTS feed (
                stream TEXT, cnpj TEXT, nsu INTEGER, key TEXT, label TEXT, at REAL, packed TEXT,
                UNIQUE (stream, cnpj, nsu));
            CREATE INDEX IF NOT EXISTS feed_by_key ON feed (key);
            """
        )

    def push(self, stream: str, parties: Iterable[str], key: str, label: str, xml: bytes) -> None:
        """Gives the document the next NSU of each party."""
        parties = set(parties) - {""}
        if not parties:
            return
        packed = pack(xml)
        with self._ledger.transaction():
            for cnpj in parties:
                row = (stream, cnpj, self.highest(stream, cnpj) + 1, key, label, time.time(), packed)
                self._ledger.execute("INSERT INTO feed VALUES (?,?,?,?,?,?,?)", *row)

    def highest(self, stream: str, cnpj: str) -> int:
        sql = "SELECT max(nsu) FROM feed WHERE stream = ? AND cnpj = ?"
        return self._ledger.execute(sql, stream, cnpj)[0][0] or 0

    def page(self, stream: str, cnpj: str, after: int, since: float = 0) -> list[Entry]:
        condition = f"stream = ? AND cnpj = ? AND nsu > ? AND at >= ? ORDER BY nsu LIMIT {PAGE_SIZE}"
        return self._select(condition, stream, cnpj, after, since)

    def single(self, stream: str, cnpj: str, nsu: int, since: float = 0) -> list[Entry]:
        return self._select("stream = ? AND cnpj = ? AND nsu = ? AND at >= ?", stream, cnpj, nsu, since)

    def about(self, key: str) -> list[Entry]:
        """Everything distributed under a key, to anyone, oldest first."""
        return self._select("key = ? ORDER BY rowid", key)

    def _select(self, condition: str, *values: object) -> list[Entry]:
        sql = f"SELECT cnpj, nsu, key, label, at, packed FROM feed WHERE {condition}"
        return [Entry(*row) for row in self._ledger.execute(sql, *values)]
