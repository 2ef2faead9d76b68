"""Switches that the control API reads and writes. They outlive a restart."""

import json
from collections.abc import Callable
from typing import Any

from .ledger import Ledger
from .web import BadRequest

Check = Callable[[Any, str], Any]  # (value, name) -> the clean value, or raises BadRequest


class Settings:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        ledger.define("CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT)")
        self._checks: dict[str, Check] = {}
        self.values: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def declare(self, name: str, default: Any, check: Check) -> None:
        stored = self._ledger.execute("SELECT value FROM settings WHERE name = ?", name)
        self.values[name] = json.loads(stored[0][0]) if stored else default
        self._checks[name] = check

    def update(self, changes: dict[str, Any]) -> None:
        """All or nothing. An object is merged into the one held, so that each CNPJ can be set alone."""
        if unknown := sorted(changes.keys() - self._checks.keys()):
            raise BadRequest(f"unknown setting {', '.join(unknown)}; there are {', '.join(self._checks)}")
        clean = {name: self._checks[name](value, name) for name, value in changes.items()}
        with self._ledger.transaction():
            for name, value in clean.items():
                self.values[name] = self.values[name] | value if isinstance(value, dict) else value
                self._ledger.execute("REPLACE INTO settings VALUES (?, ?)", name, json.dumps(self[name]))
