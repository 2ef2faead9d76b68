"""The DPS's business rules that need no taxpayer or municipal register.

Each function yields the codes that the DPS breaks, in the annex's order; Sefin answers the first.
"""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

from ..identifiers import is_cnpj, is_cpf
from ..states import STATES
from .fields import Fields
from .municipalities import TAXED_AT_TAKER, iss_municipality
from .values import (
    FEDERAL,
    ISS,
    MEI,
    NORMAL,
    REGIME,
    SIMPLES,
    VALUE,
    inside_simples,
    percent,
    tax_class,
)

Codes = Iterator[str]

API_SERIES = range(1, 50_000)
CENT = Decimal("0.01")
CONSTRUCTION = {
    "070201", "070202", "070401", "070501", "070502", "070601", "070602", "070701", "070801", "071701",
    "071901",
}  # fmt: skip
OPERATIONS_LOCATED_AT_TAKER = {
    "030102", "030103", "050102", "050103", "100101", "100102", "100201", "100301", "100302", "100401",
    "100501", "100502", "100601",
}  # fmt: skip


def taxpayer_part(tax_id: str) -> str:
    """The type digit and 14 positions that identify a taxpayer in a DPS Id and in an access key."""
    return ("1" if len(tax_id) == 11 else "2") + tax_id.zfill(14)


def dps_id(dps: Fields) -> str:
    taxpayer = taxpayer_part(dps.tax_id("prest"))
    return f"DPS{dps['cLocEmi']}{taxpayer}{dps['serie'].zfill(5)}{dps['nDPS'].zfill(15)}"


def is_ahead(timestamp: str, now: datetime) -> bool:
    """Also true when only the clock face is ahead: timestamps in UTC are reported to fail at Sefin."""
    # The schema's pattern lets a comma stand for the offset's sign.
    moment = datetime.fromisoformat(timestamp.replace(",", "+"))
    return max(moment, moment.replace(tzinfo=now.tzinfo)) > now


def identification(dps: Fields, now: datetime) -> Codes:
    if dps.element.get("Id") != dps_id(dps):
        yield "E0004"
    if dps["tpAmb"] != "2":
        yield "E0006"
    if is_ahead(dps["dhEmi"], now):
        yield "E0008"
    if int(dps["serie"]) not in API_SERIES:
        yield "E0010"


def content(dps: Fields, own_system: list[str], inactive: list[str]) -> Codes:
    if dps["dCompet"] > dps["dhEmi"][:10]:
        yield "E0015"
    if dps["cLocEmi"][:2] not in STATES:
        yield "E0037"
    if dps[f"{REGIME}/opSimpNac"] != MEI:
        if dps["cLocEmi"] in inactive:
            yield "E0038"
        if dps["cLocEmi"] in own_system and not inside_simples(dps):
            yield "E0039"
    yield from _provider(dps)
    yield from _taker_and_intermediary(dps)
    yield from _service(dps)
    yield from _iss(dps)
    yield from _rate(dps, active=iss_municipality(dps) not in inactive)
    yield from _federal_taxes(dps)
    yield from _approximate_taxes(dps)
    yield from _ibs_cbs(dps)


def substitution(dps: Fields, old: Fields) -> Codes:
    def changed(*paths: str) -> bool:
        return any(dps[path] != old[path] for path in paths)

    if dps[f"{REGIME}/opSimpNac"] == NORMAL:
        place = ("serv/locPrest/cLocPrestacao", "serv/locPrest/cPaisPrestacao")
        if changed("dCompet", "serv/cServ/cTribNac", "serv/cServ/cTribMun", *place):
            yield "E0060"
    else:
        taker_changed = "toma" in old and changed("toma/CNPJ", "toma/CPF", "toma/NIF")
        if taker_changed or changed("dCompet") or dps.amount(VALUE) != old.amount(VALUE):
            yield "E0061"
    if dps["subst/cMotivo"] == "99" and "subst/xMotivo" not in dps:
        yield "E0078"


def _check_digits(dps: Fields, party: str, bad_cnpj: str, bad_cpf: str) -> Codes:
    if f"{party}/CNPJ" in dps and not is_cnpj(dps[f"{party}/CNPJ"]):
        yield bad_cnpj
    if f"{party}/CPF" in dps and not is_cpf(dps[f"{party}/CPF"]):
        yield bad_cpf


def _provider(dps: Fields) -> Codes:
    yield from _check_digits(dps, "prest", "E0080", "E0096")
    if "prest/xNome" in dps:
        yield "E0121"
    if "prest/end" in dps:
        yield "E0128"
    option = dps[f"{REGIME}/opSimpNac"]
    if (option == SIMPLES) != (f"{REGIME}/regApTribSN" in dps):
        yield "E0166" if option == SIMPLES else "E0162"
    if dps[f"{REGIME}/regEspTrib"] != "0":
        if option == MEI:
            yield "E0174"
        if inside_simples(dps):
            yield "E0175"


def _taker_and_intermediary(dps: Fields) -> Codes:
    located_at_taker = dps["IBSCBS/cIndOp"] in OPERATIONS_LOCATED_AT_TAKER
    withholder = dps[f"{ISS}/tpRetISSQN"]
    if located_at_taker and "toma" not in dps:
        yield "E0187"
    yield from _check_digits(dps, "toma", "E0188", "E0206")
    if dps.tax_id("toma") == dps.tax_id("prest"):
        yield "E0202"
    if withholder == "2" and not dps.tax_id("toma"):
        yield "E0204"
    if dps["toma/cNaoNIF"] == "0":
        yield "E0226"
    if "toma/NIF" in dps and "toma/xNome" not in dps:
        yield "E0233"
    if (located_at_taker or dps["serv/cServ/cTribNac"] == TAXED_AT_TAKER) and "toma/end" not in dps:
        yield "E0234"
    if withholder == "2" and "toma/end/endNac" not in dps:
        yield "E0237"
    yield from _check_digits(dps, "interm", "E0248", "E0266")
    if withholder == "3" and not dps.tax_id("interm"):
        yield "E0264"


def _service(dps: Fields) -> Codes:
    service = dps["serv/cServ/cTribNac"]
    foreign = any(
        path in dps for path in ("toma/end/endExt", "interm/end/endExt", "serv/locPrest/cPaisPrestacao")
    )
    if dps["serv/cServ/cTribMun"] == "000":
        yield "E0315"
    if "serv/cServ/cNBS" not in dps:
        if foreign:
            yield "E0318"
        if "IBSCBS" in dps:
            yield "E0322"
    if (foreign or dps[f"{ISS}/tribISSQN"] == "3") and "serv/comExt" not in dps:
        yield "E0330"
    for field, code in (
        ("mdPrestacao", "E0333"),
        ("mecAFComexP", "E0341"),
        ("mecAFComexT", "E0343"),
        ("movTempBens", "E0345"),
    ):
        if dps[f"serv/comExt/{field}"] in ("0", "00"):
            yield code
    if service in CONSTRUCTION and "serv/obra" not in dps:
        yield "E0370"
    if service.startswith("12") and "serv/atvEvento" not in dps:
        yield "E0390"


def _iss(dps: Fields) -> Codes:
    if dps[f"{ISS}/tpRetISSQN"] != "1":
        if dps[f"{ISS}/tribISSQN"] != "1":
            yield "E0580"
        if dps[f"{REGIME}/opSimpNac"] == MEI:
            yield "E0583"
        if dps[f"{REGIME}/regEspTrib"] != "0":
            yield "E0588"
    exported_from_brazil = dps[f"{ISS}/tribISSQN"] == "3" and "serv/locPrest/cLocPrestacao" in dps
    if exported_from_brazil != (f"{ISS}/cPaisResult" in dps):
        yield "E0590" if exported_from_brazil else "E0591"


def _rate(dps: Fields, active: bool) -> Codes:
    """When `pAliq` is required and when it is forbidden."""
    sent = f"{ISS}/pAliq" in dps
    rate = dps.amount(f"{ISS}/pAliq")
    option = dps[f"{REGIME}/opSimpNac"]
    if rate > 5:
        yield "E0595"
    if option == MEI:
        required, code = False, "E0600"
    elif dps[f"{ISS}/tribISSQN"] != "1":
        required, code = False, "E0602"
    elif dps[f"{REGIME}/regEspTrib"] != "0":
        required, code = False, "E0604"
    elif option == NORMAL:
        required, code = not active, "E0617" if active else "E0619"
    elif not inside_simples(dps):
        required, code = not active, "E0635" if active else "E0640"
    elif dps[f"{ISS}/tpRetISSQN"] == "1":
        required, code = False, "E0625" if active else "E0631"
    else:
        required, code = True, "E0621" if active else "E0628"
    if sent != required or (code == "E0621" and rate < Decimal("1.8")):
        yield code


def _federal_taxes(dps: Fields) -> Codes:
    if FEDERAL not in dps:
        return
    if "prest/CPF" in dps:
        yield "E0675"
    if dps[f"{REGIME}/opSimpNac"] == MEI:
        yield "E0676"
    group = f"{FEDERAL}/piscofins"
    for rate, value, code in (("pAliqPis", "vPis", "E0694"), ("pAliqCofins", "vCofins", "E0696")):
        if all(f"{group}/{field}" in dps for field in ("vBCPisCofins", rate, value)):
            expected = percent(dps.amount(f"{group}/vBCPisCofins"), dps.amount(f"{group}/{rate}"))
            if abs(expected - dps.amount(f"{group}/{value}")) > CENT:
                yield code
    for field, code in (("vRetCP", "E0699"), ("vRetIRRF", "E0700"), ("vRetCSLL", "E0701")):
        if f"{FEDERAL}/{field}" in dps and not 0 < dps.amount(f"{FEDERAL}/{field}") < dps.amount(VALUE):
            yield code
    withholding = dps[f"{group}/tpRetPisCofins"]
    if withholding == "0" and f"{FEDERAL}/vRetCSLL" in dps:
        yield "E0720"
    if withholding not in ("", "0", "2") and f"{FEDERAL}/vRetCSLL" not in dps:
        yield "E0724"


def _approximate_taxes(dps: Fields) -> Codes:
    option = dps[f"{REGIME}/opSimpNac"]
    simples_rate = "valores/trib/totTrib/pTotTribSN" in dps
    undeclared = "valores/trib/totTrib/indTotTrib" in dps
    if option == MEI and simples_rate:
        yield "E0710"
    if option == SIMPLES and undeclared:
        yield "E0712"
    if option == NORMAL and (simples_rate or undeclared):
        yield "E0713"


def _ibs_cbs(dps: Fields) -> Codes:
    if "0" in (dps["indDest"], dps["IBSCBS/indDest"]) and ("dest" in dps or "IBSCBS/dest" in dps):
        yield "E0910"
    if "IBSCBS" not in dps:
        return
    situation, classification = tax_class(dps)
    # Only the fully taxed situation is known here to carry the `ind_gIBSCBS` flag.
    if situation == "000" and "IBSCBS/cIndOp" not in dps:
        yield "E0860"
    if not classification.startswith(situation):
        yield "E0959"
