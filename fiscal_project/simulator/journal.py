"""The requests that the authorities received, and how often they gave each answer."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from .ledger import Ledger

REQUESTS_KEPT = 10_000


@dataclass
class Call:
    """One request, as faults and the journal see it."""

    service: str  # one of faults.SERVICES
    authorizer: str
    certificate_cnpj: str
    cnpj: str = ""  # the issuer or interested party, when the request names one
    key: str = ""
    home: bool = False  # addressed to a state's own authorizer
    rejectable: bool = True  # False for a look-up, which a `reject` fault passes over


class Journal:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        ledger.define(
            """
            CREATE TABLE IF NOT EXISTS requests (
                service TEXT, authorizer TEXT, certificate_cnpj TEXT, cnpj TEXT, key TEXT,
                code TEXT, fault TEXT, at REAL);
            CREATE TABLE IF NOT EXISTS answers (code TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
            """
        )

    def record(self, call: Call, codes: Sequence[str], fault: str | None) -> None:
        execute = self._ledger.execute
        with self._ledger.transaction():
            [(row,)] = execute(
                "INSERT INTO requests VALUES (?,?,?,?,?,?,?,?) RETURNING rowid",
                *(call.service, call.authorizer, call.certificate_cnpj, call.cnpj, call.key),
                *(codes[0] if codes else None, fault, time.time()),
            )
            execute("DELETE FROM requests WHERE rowid <= ?", row - REQUESTS_KEPT)
            for code in codes:
                execute("INSERT INTO answers VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1", code)

    def answers(self) -> dict[str, int]:
        counts = {row["code"]: row["count"] for row in self._ledger.execute("SELECT * FROM answers")}
        return {"100": 0, "656": 0} | counts

    def requests(self, cnpj: str) -> list[dict[str, object]]:
        """Oldest first: those about `cnpj` or sent with its certificate, or all when it is empty."""
        sql = "SELECT * FROM requests WHERE ? IN ('', cnpj, certificate_cnpj) ORDER BY rowid"
        return [dict(row) for row in self._ledger.execute(sql, cnpj)]
