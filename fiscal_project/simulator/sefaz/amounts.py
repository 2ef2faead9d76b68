"""Rules on a note's items, totals and payments."""

from decimal import Decimal

from stdnum import ean

from ..codes import Rejection
from .invoice import ZERO, Fields, Invoice, differs, reject_if

TOTAL_TOLERANCE = Decimal("0.50")
SINGLE_PHASE_FUEL = ("02", "15", "53", "61")
SCOPE_OF_CFOP = {"1": "1", "5": "1", "2": "2", "6": "2", "3": "3", "7": "3"}
WRONG_SCOPE = {"1": 733, "2": 732, "3": 731}
NO_PAYMENT, LATER_PAYMENT = "90", "91"
CARD_OR_PIX = ("03", "04", "17")

# The rejection, the tag of ICMSTot, and the items' tag that it sums.
SUMS = (
    (531, "vBC", "imposto/ICMS/vBC"),
    (532, "vICMS", "imposto/ICMS/vICMS"),
    (861, "vFCP", "imposto/ICMS/vFCP"),
    (533, "vBCST", "imposto/ICMS/vBCST"),
    (534, "vST", "imposto/ICMS/vICMSST"),
    (862, "vFCPST", "imposto/ICMS/vFCPST"),
    (535, "vFrete", "prod/vFrete"),
    (536, "vSeg", "prod/vSeg"),
    (537, "vDesc", "prod/vDesc"),
    (601, "vII", "imposto/II/vII"),
    (538, "vIPI", "imposto/IPI/vIPI"),
    (604, "vOutro", "prod/vOutro"),
    (685, "vTotTrib", "imposto/vTotTrib"),
)
ADDED_TO_TOTAL = ("vProd", "vICMSMonoReten", "vFrete", "vSeg", "vOutro", "vII", "vIPI", "vIPIDevol")


def check_items(note: Invoice) -> None:
    for position, item in enumerate(note.lines, 1):
        try:
            _check_product(note, item)
            _check_taxes(note, item)
        except Rejection as rejection:
            raise Rejection(rejection.code, f"nItem:{position}") from None


def _check_product(note: Invoice, item: Fields) -> None:
    for tag, empty, invalid in (("prod/cEAN", 883, 611), ("prod/cEANTrib", 888, 612)):
        reject_if(not item[tag], empty)
        reject_if(item[tag] != "SEM GTIN" and not ean.is_valid(item[tag]), invalid)
    scope = SCOPE_OF_CFOP[item["prod/CFOP"][0]]
    reject_if(scope != note["ide/idDest"], WRONG_SCOPE[scope])
    if note["ide/finNFe"] == "1":
        value = item.amount("prod/vProd")
        reject_if(differs(value, item.amount("prod/qCom") * item.amount("prod/vUnCom")), 629)
        reject_if(differs(value, item.amount("prod/qTrib") * item.amount("prod/vUnTrib")), 630)


def _check_taxes(note: Invoice, item: Fields) -> None:
    situation = item["imposto/ICMS/CST"]
    if note["emit/CRT"] in ("1", "4"):
        reject_if(situation and situation not in SINGLE_PHASE_FUEL, 590)
    else:
        reject_if(item["imposto/ICMS/CSOSN"], 591)
    if note["ide/finNFe"] == "1" and situation in ("00", "10", "20", "70"):
        computed = item.amount("imposto/ICMS/vBC") * item.amount("imposto/ICMS/pICMS") / 100
        reject_if(differs(item.amount("imposto/ICMS/vICMS"), computed), 528)
        reject_if("imposto/ICMSUFDest" not in item and _owes_difal(note, item), 694)
    if note.model == "55" and "imposto/ICMS" in item:
        reject_if("imposto/PIS" not in item, 745)
        reject_if("imposto/COFINS" not in item, 748)


def _owes_difal(note: Invoice, item: Fields) -> bool:
    """Only a plain interstate sale to a consumer, which none of the rule's many exceptions reaches."""
    return (
        item["prod/CFOP"].startswith("610")
        and (note["emit/CRT"], note["ide/indFinal"], note["dest/indIEDest"]) == ("3", "1", "9")
        and item["imposto/ICMS"] != "ICMSPart"
        and "prod/comb" not in item
        and note["entrega/UF"] != note.state
    )


def check_totals(note: Invoice) -> None:
    goods = [item for item in note.lines if "imposto/ISSQN" not in item]
    sums = [(code, tag, note.sum(path)) for code, tag, path in SUMS]
    sums += [
        (
            564,
            "vProd",
            sum((item.amount("prod/vProd") for item in goods if item["prod/indTot"] == "1"), ZERO),
        ),
        (602, "vPIS", sum((item.amount("imposto/PIS/vPIS") for item in goods), ZERO)),
        (603, "vCOFINS", sum((item.amount("imposto/COFINS/vCOFINS") for item in goods), ZERO)),
    ]
    for code, tag, computed in sums:
        if differs(stated := note.amount(f"total/ICMSTot/{tag}"), computed):
            raise Rejection(code, f"informado: {stated}, calculado: {computed}")
    if not any(item["prod/CFOP"].startswith("3") for item in note.lines):
        _check_grand_total(note)


def _check_grand_total(note: Invoice) -> None:
    def total(tag: str) -> Decimal:
        return note.amount(f"total/ICMSTot/{tag}")

    computed = sum(map(total, ADDED_TO_TOTAL), note.amount("total/ISSQNtot/vServ")) - total("vDesc")
    # A maker that bills a new vehicle straight to the consumer leaves the ST out.
    if not any(item["prod/veicProd/tpOp"] == "2" for item in note.lines):
        computed += total("vST") + total("vFCPST")
    flagged_relief = ZERO
    for item in note.lines:
        for tax in ("PIS", "COFINS"):
            if item[f"imposto/{tax}ST/indSoma{tax}ST"] == "1":
                computed += item.amount(f"imposto/{tax}ST/v{tax}")
        if item["imposto/ICMS/indDeduzDeson"] == "1":
            flagged_relief += item.amount("imposto/ICMS/vICMSDeson")
    # Deducting the relieved ICMS is conditional, so the total passes with or without it.
    gaps = (abs(computed - relief - total("vNF")) for relief in (ZERO, flagged_relief, total("vICMSDeson")))
    reject_if(
        min(gaps) > TOTAL_TOLERANCE, 610, f"informado: {total('vNF')}, calculado: {computed - flagged_relief}"
    )


def check_payments(note: Invoice) -> None:
    payments = note.groups("pag", "detPag")
    for payment in payments:
        reject_if(payment["tPag"] in (NO_PAYMENT, LATER_PAYMENT) and payment.amount("vPag"), 904)
        reject_if(note.model == "65" and payment["tPag"] in CARD_OR_PIX and "card" not in payment, 391)
    excess = sum(payment.amount("vPag") for payment in payments) - note.amount("total/ICMSTot/vNF")
    postponed = any(payment["tPag"] == LATER_PAYMENT for payment in payments)
    reject_if(note.model == "65" and excess < 0 and not postponed, 865)
    reject_if(excess > 0 and "pag/vTroco" not in note, 866)
    reject_if(note.amount("pag/vTroco") != max(excess, ZERO), 869)
    if "cobr/dup" in note:
        due_dates = [instalment["dVenc"] for instalment in note.groups("cobr", "dup")]
        reject_if(due_dates == [note["ide/dhEmi"][:10]], 853)
