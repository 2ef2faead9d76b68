"""The amounts that Sefin computes from a DPS, for either layout."""

from dataclasses import dataclass
from decimal import ROUND_HALF_EVEN, Decimal

from .errors import Refusal
from .fields import Fields

NORMAL, MEI, SIMPLES = "1", "2", "3"
REGIME = "prest/regTrib"
VALUE = "valores/vServPrest/vServ"
DISCOUNT = "valores/vDescCondIncond/vDescIncond"
ISS = "valores/trib/tribMun"
FEDERAL = "valores/trib/tribFed"
ZERO = Decimal(0)


@dataclass(frozen=True)
class Amounts:
    """`None` stands for a field that the NFS-e leaves out."""

    deductions: Decimal
    benefit: Decimal
    iss_base: Decimal | None
    iss_rate: Decimal | None
    iss: Decimal | None
    withheld: Decimal
    net: Decimal
    reimbursements: Decimal
    ibs_cbs_base: Decimal


def percent(base: Decimal, rate: Decimal) -> Decimal:
    return (base * rate / 100).quantize(Decimal("0.01"), ROUND_HALF_EVEN)


def inside_simples(dps: Fields) -> bool:
    return dps[f"{REGIME}/opSimpNac"] == SIMPLES and dps[f"{REGIME}/regApTribSN"] == "1"


def tax_class(dps: Fields) -> tuple[str, str]:
    """The IBS/CBS `CST` and `cClassTrib`, wherever the layout puts them."""
    group = "IBSCBS/valores/trib"
    if f"{group}/CST" not in dps:
        group += "/gIBSCBS"
    return dps[f"{group}/CST"], dps[f"{group}/cClassTrib"]


def compute(dps: Fields, municipal_rate: Decimal) -> Amounts:
    value = dps.amount(VALUE)
    discounted = value - dps.amount(DISCOUNT)
    deductions, reimbursements = _adjustments(dps, discounted)
    benefit = dps.amount(f"{ISS}/BM/vRedBCBM") + percent(
        discounted - deductions, dps.amount(f"{ISS}/BM/pRedBCBM")
    )
    base = discounted - deductions - benefit
    if base < 0:
        raise Refusal("E0427")
    if reimbursements > value:
        raise Refusal("E0953")

    rate = _iss_rate(dps, municipal_rate)
    iss = percent(base, rate or ZERO)
    withheld = sum((dps.amount(f"{FEDERAL}/{tax}") for tax in ("vRetCP", "vRetIRRF", "vRetCSLL")), ZERO)
    if dps[f"{ISS}/tpRetISSQN"] != "1":
        withheld += iss
    net = discounted - dps.amount("valores/vDescCondIncond/vDescCond") - withheld
    if net < 0:
        raise Refusal("E0428")

    ibs_cbs_base = discounted - reimbursements - iss
    if dps["dCompet"] < "2027":
        ibs_cbs_base -= dps.amount(f"{FEDERAL}/piscofins/vPis") + dps.amount(f"{FEDERAL}/piscofins/vCofins")
    return Amounts(
        deductions=deductions,
        benefit=benefit,
        iss_base=None if rate is None else base,
        iss_rate=rate,
        iss=None if rate is None else iss,
        withheld=withheld,
        net=net,
        reimbursements=reimbursements,
        ibs_cbs_base=max(ibs_cbs_base, ZERO),
    )


def _iss_rate(dps: Fields, municipal_rate: Decimal) -> Decimal | None:
    """None when the note carries no ISS: not taxable, or paid through Simples or a special regime."""
    if f"{ISS}/pAliq" in dps:
        return dps.amount(f"{ISS}/pAliq")
    paid_elsewhere = (
        dps[f"{REGIME}/opSimpNac"] == MEI or inside_simples(dps) or dps[f"{REGIME}/regEspTrib"] != "0"
    )
    return None if paid_elsewhere or dps[f"{ISS}/tribISSQN"] != "1" else municipal_rate


def _adjustments(dps: Fields, discounted: Decimal) -> tuple[Decimal, Decimal]:
    """What comes off the ISS base and what comes off the IBS/CBS base."""
    share = dps.amount("valores/vDedRed/pDR") + dps.amount("valores/vAjusteBC/pAjusteBCISSQN")
    deductions = percent(discounted, share)
    deductions += dps.amount("valores/vDedRed/vDR") + dps.amount("valores/vAjusteBC/vAjusteBCISSQN")
    reimbursements = ZERO
    for document in dps.each("valores/vDedRed/documentos/docDedRed"):
        deductions += document.amount("vDeducaoReducao")
    for document in dps.each("IBSCBS/valores/gReeRepRes/documentos"):
        reimbursements += document.amount("vlrReeRepRes")
    for document in dps.each("valores/vAjusteBC/documentos/docAjusteBC"):
        # Types below 100 are layout A's ISS deductions; the rest are its reimbursements.
        if int(document["tpAjusteBC"]) < 100:
            deductions += document.amount("vAjusteAplic")
        else:
            reimbursements += document.amount("vAjusteAplic")
    return deductions, reimbursements
