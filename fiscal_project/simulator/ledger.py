"""What the authorities hold, in one SQLite file that is written before each answer."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .web import Hangup


class Ledger:
    """One connection behind one lock. A commit survives the death of the process without an fsync."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.RLock()
        self._closed = False
        self._db = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._db.row_factory = sqlite3.Row
        self.define("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA wal_autocheckpoint=8000")
        self.define(
            "CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, value INTEGER) WITHOUT ROWID"
        )

    def define(self, script: str) -> None:
        """Runs `CREATE ... IF NOT EXISTS` statements at start-up."""
        self._db.executescript(script)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Holds the ledger for a check and the write that depends on it. Nests; an exception rolls back."""
        with self._lock:
            self.execute("SAVEPOINT step")
            try:
                yield
            except BaseException:
                self.execute("ROLLBACK TO step")
                raise
            finally:
                self.execute("RELEASE step")

    def execute(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock:
            if self._closed:
                raise Hangup
            return self._db.execute(sql, values).fetchall()

    def next(self, counter: str) -> int:
        """Counts from 1."""
        sql = "INSERT INTO counters VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1 RETURNING value"
        return self.execute(sql, counter)[0][0]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._db.close()
