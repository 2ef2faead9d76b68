"""What the simulator knows of municipalities: a few names, and where a service's ISS is due."""

from .fields import Fields

NAMES = {
    "1302603": "Manaus",
    "2211001": "Teresina",
    "2304400": "Fortaleza",
    "2611606": "Recife",
    "2927408": "Salvador",
    "3106200": "Belo Horizonte",
    "3304557": "Rio de Janeiro",
    "3505708": "Barueri",
    "3509502": "Campinas",
    "3543402": "Ribeirão Preto",
    "3550308": "São Paulo",
    "4106902": "Curitiba",
    "4314902": "Porto Alegre",
    "5208707": "Goiânia",
    "5300108": "Brasília",
}
# Teresina, Fortaleza, Salvador, Barueri, Campinas, Ribeirão Preto, São Paulo, Goiânia and Brasília.
OWN_SYSTEM = (
    "2211001",
    "2304400",
    "2927408",
    "3505708",
    "3509502",
    "3543402",
    "3550308",
    "5208707",
    "5300108",
)

# LC 116, article 3: these items are taxed where the service is performed (12.13 excepted).
TAXED_WHERE_PERFORMED = (
    "0305", "0702", "0704", "0705", "0709", "0710", "0711", "0712", "0716", "0717", "0718", "0719",
    "1101", "1102", "1104", "12", "16", "1710", "20",
)  # fmt: skip
TAXED_AT_TAKER = "170501"


def name_of(code: str) -> str:
    return NAMES.get(code, f"Município {code}")


def iss_municipality(dps: Fields) -> str:
    service = dps["serv/cServ/cTribNac"]
    if service == TAXED_AT_TAKER:
        return dps["toma/end/endNac/cMun"] or dps["cLocEmi"]
    if service.startswith(TAXED_WHERE_PERFORMED) and not service.startswith("1213"):
        return dps["serv/locPrest/cLocPrestacao"] or dps["cLocEmi"]
    return dps["cLocEmi"]
