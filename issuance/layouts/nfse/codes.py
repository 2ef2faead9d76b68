"""Codes of the DPS, and what the service list (LC 116/2003) says about each service."""

from decimal import Decimal

from issuance.layouts.drafts import Issuer

NORMAL, MEI, SIMPLES = "1", "2", "3"  # opSimpNac
ISS_INSIDE_SIMPLES, ISS_OUTSIDE_SIMPLES = "1", "2"  # regApTribSN
NO_SPECIAL_REGIME = "0"  # regEspTrib
TAXABLE, IMMUNE, EXPORT, NOT_SUBJECT = "1", "2", "3", "4"  # tribISSQN
NOT_WITHHELD, BY_TAKER, BY_INTERMEDIARY = "1", "2", "3"  # tpRetISSQN

SERIES = range(1, 50_000)  # the others belong to the government's own applications
MAX_ISS_RATE = Decimal(5)
MIN_WITHHELD_SIMPLES_RATE = Decimal("1.8")
TAX_SHARES = {"federais": "pTotTribFed", "estaduais": "pTotTribEst", "municipais": "pTotTribMun"}

NOT_A_SERVICE_CODE = "deve ter 6 dígitos, com item, subitem e desdobro: o item 14.01 da LC 116 é 140101"
# The tuples hold prefixes of cTribNac.
CONSTRUCTION = ("0702", "0704", "0705", "0706", "0707", "0708", "0717", "0719", "141403", "141404")
ENTERTAINMENT = "12"
# Article 3: ISS is due at the provider's establishment, but for these.
DUE_WHERE_PERFORMED = (
    "0304", "0305", "0702", "0704", "0705", "0709", "0710", "0711", "0712", "0716", "0717", "0718", "0719",
    "1101", "1102", "1104", "1414", "16", "1710", "20", "22",
    *(f"12{subitem:02}" for subitem in range(1, 18) if subitem != 13),
)  # fmt: skip
DUE_AT_TAKER = "1705"
# cIndOp whose IBS and CBS are due at the taker's address.
TAXED_AT_TAKER = (
    "030102", "030103", "050102", "050103", "100101", "100102",
    "100201", "100301", "100302", "100401", "100501", "100502", "100601",
)  # fmt: skip


def simples_option(issuer: Issuer) -> str:
    return {1: SIMPLES, 2: SIMPLES, 4: MEI}.get(issuer.tax_regime, NORMAL)


def is_service_code(code: str) -> bool:
    """Whether six digits can be a cTribNac: an item of the list padded with zeros (001401) cannot."""
    return "01" <= code[:2] <= "40" or code[:2] == "99"
