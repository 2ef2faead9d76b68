"""The one table of status codes, and what each means to a person."""

import csv
from dataclasses import dataclass
from functools import cache

from issuance.authority.answers import Verdict
from issuance.authority.endpoints import DATA

_CODES = {
    Verdict.AUTHORIZED: "100 120 150",
    Verdict.DENIED: "110 301 654",
    Verdict.CANCELLED: "101 151 653",
    Verdict.NOT_FOUND: "217 E2404",
    Verdict.NUMBER_TAKEN: "539 561 562 613",
    Verdict.NUMBER_VOIDED: "206",
    Verdict.REGISTERED: "102 135 155 563",
    Verdict.UNLINKED: "136",
    Verdict.DUPLICATE: "204 205 218 420 573 E0014 E0802 E0840",
    Verdict.UP: "107",
    Verdict.DOCUMENTS: "138",
    Verdict.NO_DOCUMENTS: "137 E2215 E2220",
    Verdict.UNAVAILABLE: "108 109 E1206",
    Verdict.SVC_OFF: "113 114",
    Verdict.SWITCHED_OFF: "998",
    Verdict.BLOCKED: "656",
    Verdict.CERTIFICATE: "280 281 282 283 284 285 286 472 593 E1200 E1203 E1205 E1207 E1208 E1209",
    # 104 and 128 say only that a batch was read: the verdict is inside it.
    Verdict.UNKNOWN: "103 104 105 106 128 526 635 999 E999 RNG9999",
}
VERDICTS = {code: verdict for verdict, codes in _CODES.items() for code in codes.split()}

# Plain rejections today; on a note that was given a protocol, they are the denials of old.
_DENIALS_WITH_PROTOCOL = frozenset({"302", "303"})


def verdict_of(code: str, has_protocol: bool = False) -> Verdict:
    if code in VERDICTS:
        return VERDICTS[code]
    if not has_protocol:
        return Verdict.REJECTED
    # A rejection has no protocol, so this may be a success code newer than the table, as 120 once was.
    return Verdict.DENIED if code in _DENIALS_WITH_PROTOCOL else Verdict.UNKNOWN


@dataclass(frozen=True)
class Explanation:
    meaning: str
    remedy: str


@cache
def _explanations() -> dict[str, Explanation]:
    with (DATA / "explanations.tsv").open(encoding="utf-8", newline="") as file:
        return {
            code: Explanation(row["meaning"], row["remedy"])
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            for code in row["codes"].split()
        }


def explain(code: str) -> Explanation | None:
    return _explanations().get(code)
