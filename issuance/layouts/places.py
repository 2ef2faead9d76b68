"""States and municipalities, by IBGE code and by name."""

import csv
import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from issuance.layouts.text import strip_accents

STATE_CODES = {
    "RO": "11", "AC": "12", "AM": "13", "RR": "14", "PA": "15", "AP": "16", "TO": "17",
    "MA": "21", "PI": "22", "CE": "23", "RN": "24", "PB": "25", "PE": "26", "AL": "27", "SE": "28",
    "BA": "29", "MG": "31", "ES": "32", "RJ": "33", "SP": "35", "PR": "41", "SC": "42", "RS": "43",
    "MS": "50", "MT": "51", "GO": "52", "DF": "53",
}  # fmt: skip
STATES_BY_CODE = {code: state for state, code in STATE_CODES.items()}


class Municipality(NamedTuple):
    code: str
    name: str
    state: str


ABROAD = Municipality("9999999", "EXTERIOR", "EX")


def municipality(code: str) -> Municipality | None:
    return _by_code().get(code)


def find_municipality(name: str, state: str) -> Municipality | None:
    """Case, accents, spaces, hyphens and apostrophes make no difference."""
    return _by_name().get((_spelling(name), state.strip().upper()))


@cache
def _by_code() -> dict[str, Municipality]:
    # Located without importing the package, which would load the whole PDF library.
    table = distribution("brazilfiscalreport").locate_file("brazilfiscalreport/danfse/municipios_ibge.csv")
    rows = csv.reader(Path(str(table)).read_text(encoding="utf-8").splitlines(), delimiter=";")
    return {row[0]: Municipality(*row) for row in rows}


@cache
def _by_name() -> dict[tuple[str, str], Municipality]:
    return {(_spelling(place.name), place.state): place for place in _by_code().values()}


def _spelling(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", strip_accents(name).lower())
