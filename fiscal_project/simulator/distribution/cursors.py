"""What the authority remembers of a CNPJ's polling, whichever program did it."""

import time

from ..host import Host
from ..streams import Entry, Streams

RETENTION = 90 * 86400
POINT_QUERIES_AN_HOUR = 20

TABLE = """
CREATE TABLE IF NOT EXISTS cursors (
    stream TEXT, cnpj TEXT, nsu INTEGER, PRIMARY KEY (stream, cnpj)) WITHOUT ROWID
"""


class Cursor:
    def __init__(self, host: Host, streams: Streams, stream: str, cnpj: str) -> None:
        self._ledger = host.ledger
        self._limits = host.limits
        self._streams = streams
        self._whose = (stream, cnpj)
        self._name = f"distribution/{stream}/{cnpj}"

    @property
    def position(self) -> int | None:
        """The ultNSU last returned, or None before the first distNSU."""
        rows = self._ledger.execute("SELECT nsu FROM cursors WHERE stream = ? AND cnpj = ?", *self._whose)
        return rows[0][0] if rows else None

    @property
    def highest(self) -> int:
        return self._streams.highest(*self._whose)

    @property
    def waiting(self) -> bool:
        """Within the hour after catching up."""
        return self._limits.blocked(f"{self._name}/wait")

    @property
    def blocked(self) -> bool:
        return self._limits.blocked(self._name)

    def block(self) -> None:
        """For an hour from now, however much of an earlier block had run."""
        self._limits.block(self._name)

    def take_point_query(self) -> bool:
        return self._limits.count(self._name) <= POINT_QUERIES_AN_HOUR

    def read_page(self, after: int) -> tuple[list[Entry], int]:
        """The page and its ultNSU, which becomes the position."""
        entries = self._streams.page(*self._whose, after, since=time.time() - RETENTION)
        highest = self.highest
        position = entries[-1].nsu if entries else highest
        self._ledger.execute("REPLACE INTO cursors VALUES (?,?,?)", *self._whose, position)
        if position == highest:
            self._limits.block(f"{self._name}/wait")
        return entries, position

    def read_one(self, nsu: int) -> list[Entry]:
        return self._streams.single(*self._whose, nsu, since=time.time() - RETENTION)
