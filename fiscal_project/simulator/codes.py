"""Status codes (cStat) and their wording."""

import unicodedata
from functools import cache
from importlib.resources import files

FIRST_REJECTION = 200


class Rejection(Exception):
    """`detail` follows the standard wording in brackets; `reason` replaces that wording."""

    def __init__(self, code: int, detail: str = "", *, reason: str = "") -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.reason = reason

    def wording(self, authorizer: str) -> str:
        return self.reason or wording(self.code, authorizer, self.detail)


@cache
def _reasons() -> dict[int, str]:
    lines = files(__package__).joinpath("codes.tsv").read_text(encoding="utf-8").splitlines()
    return {int(code): reason for code, reason in (line.split("\t") for line in lines)}


def wording(code: int, authorizer: str, detail: str = "") -> str:
    """xMotivo. Authorizers differ in accents, so a client that reads it instead of cStat goes wrong."""
    reason = _reasons().get(code, "Erro simulado")
    if code >= FIRST_REJECTION:
        reason = f"Rejeição: {reason}"
    if detail:
        reason += f" [{' '.join(detail.split())}]"
    if authorizer in ("SP", "GO", "PR"):
        return reason.encode("latin-1", "ignore").decode("latin-1")[:255].strip()
    return unicodedata.normalize("NFKD", reason).encode("ascii", "ignore").decode()[:255].strip()
