"""What goes into a note's access key."""

import secrets
from datetime import date

from issuance.layouts import keys
from issuance.layouts.drafts import Tree
from issuance.layouts.problems import Problem

_COMPANY_SERIES = range(890)
_PERSON_SERIES = range(920, 970)
_RUN_OF_DIGITS = "01234567890123456"


def is_allowed_code(code: str, number: int | None = None) -> bool:
    """SEFAZ refuses a cNF that is easy to guess (897)."""
    return len(set(code)) > 1 and code not in _RUN_OF_DIGITS and int(code) != number


def draw_code(number: int | None = None) -> str:
    while not is_allowed_code(code := f"{secrets.randbelow(10**8):08}", number):
        pass
    return code


def series_problems(series: int, tax_id: str) -> list[Problem]:
    """The other series belong to the authorities' own software (244, 503)."""
    allowed = _PERSON_SERIES if len(tax_id) == 11 else _COMPANY_SERIES
    if series in allowed:
        return []
    return [Problem(("ide", "serie"), "rule", f"deve estar entre {allowed[0]} e {allowed[-1]}")]


def key_of(ide: Tree, tax_id: str) -> str:
    return keys.build(
        state_code=ide["cUF"],
        issued_on=date.fromisoformat(ide["dhEmi"][:10]),
        tax_id=tax_id,
        model=ide["mod"],
        series=int(ide["serie"]),
        number=int(ide["nNF"]),
        emission_type=int(ide["tpEmis"]),
        code=ide["cNF"],
    )
