"""Rules on IBS and CBS (NT 2025.002). A group that is present is always checked."""

from decimal import Decimal

from .invoice import Fields, Invoice, differs, reject_if

GROUP = "imposto/IBSCBS"
VALUES = f"{GROUP}/gIBSCBS"
SITUATIONS = {
    *("000", "010", "011", "200", "210", "220", "221", "222", "400", "410"),
    *("510", "515", "550", "620", "800", "810", "811", "820", "830"),
}
# The tax, and its rejections for a wrong rate and a wrong amount.
TAXES = (("IBSUF", 1026, 1041), ("IBSMun", 1036, 1052), ("CBS", 1037, 1069))
# Only the rates that the law itself fixes: the CBS rate from 2027 is set by the Senate.
RATES = {
    2026: {"IBSUF": "0.1", "IBSMun": "0", "CBS": "0.9"},
    2027: {"IBSUF": "0.05", "IBSMun": "0.05"},
    2028: {"IBSUF": "0.05", "IBSMun": "0.05"},
}
SUMS = (
    (1076, "vBCIBSCBS", "vBC"),
    (1080, "gIBS/gIBSUF/vIBSUF", "gIBSUF/vIBSUF"),
    (1084, "gIBS/gIBSMun/vIBSMun", "gIBSMun/vIBSMun"),
    (1085, "gIBS/vIBS", "vIBS"),
    (1091, "gCBS/vCBS", "gCBS/vCBS"),
)


def check_ibs_cbs(note: Invoice, required: bool) -> None:
    for position, item in enumerate(note.lines, 1):
        if GROUP in item:
            _check_item(item, RATES.get(note.issued_at.year, {}), f"nItem:{position}")
        else:
            reject_if(required and note["emit/CRT"] == "3", 1115, f"nItem:{position}")
    if not any(GROUP in item for item in note.lines):
        reject_if("total/IBSCBSTot" in note, 1118)
        return
    reject_if("total/IBSCBSTot" not in note, 1119)
    # Transfers and adjustments of credit bring amounts of their own into the totals.
    if not any(f"{GROUP}/{name}" in item for item in note.lines for name in ("gTransfCred", "gAjusteCompet")):
        for code, total, path in SUMS:
            reject_if(differs(note.amount(f"total/IBSCBSTot/{total}"), note.sum(f"{VALUES}/{path}")), code)


def _check_item(item: Fields, rates: dict[str, str], where: str) -> None:
    reject_if(item[f"{GROUP}/CST"] not in SITUATIONS, 1020, where)
    reject_if(not item[f"{GROUP}/cClassTrib"].startswith(item[f"{GROUP}/CST"]), 1024, where)
    if VALUES not in item:
        return
    for tax, wrong_rate, wrong_amount in TAXES:
        group = f"{VALUES}/g{tax}"
        rate = item.amount(f"{group}/p{tax}")
        # Under a suspension the rates are zero, and gTribRegular shows the ordinary ones.
        if tax in rates and f"{VALUES}/gTribRegular" not in item:
            reject_if(rate != Decimal(rates[tax]), wrong_rate, where)
        if f"{group}/gRed" in item:
            rate = item.amount(f"{group}/gRed/pAliqEfet")
        deductions = item.amount(f"{group}/gDif/vDif") + item.amount(f"{group}/gDevTrib/vDevTrib")
        computed = item.amount(f"{VALUES}/vBC") * rate / 100 - deductions
        reject_if(differs(item.amount(f"{group}/v{tax}"), computed), wrong_amount, where)
