"""Counters and blocks behind "consumo indevido" (656). Both outlive a restart."""

import time

from .ledger import Ledger

HOUR = 3600


class Limits:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        ledger.define(
            """
            CREATE TABLE IF NOT EXISTS hits (name TEXT, at REAL);
            CREATE INDEX IF NOT EXISTS hits_by_name ON hits (name, at);
            CREATE TABLE IF NOT EXISTS blocks (name TEXT PRIMARY KEY, until REAL) WITHOUT ROWID;
            """
        )

    def count(self, name: str, window: float = HOUR) -> int:
        """Records one use of `name`, and tells how many there were in the last `window` seconds."""
        now = time.time()
        with self._ledger.transaction():
            self._ledger.execute("DELETE FROM hits WHERE name = ? AND at <= ?", name, now - window)
            self._ledger.execute("INSERT INTO hits VALUES (?, ?)", name, now)
            return self._ledger.execute("SELECT count(*) FROM hits WHERE name = ?", name)[0][0]

    def block(self, name: str, seconds: float = HOUR) -> None:
        self._ledger.execute("REPLACE INTO blocks VALUES (?, ?)", name, time.time() + seconds)

    def clear(self) -> None:
        with self._ledger.transaction():
            self._ledger.execute("DELETE FROM hits")
            self._ledger.execute("DELETE FROM blocks")

    def blocked(self, name: str) -> bool:
        return bool(
            self._ledger.execute("SELECT 1 FROM blocks WHERE name = ? AND until > ?", name, time.time())
        )
