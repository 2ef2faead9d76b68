"""An item's taxes: the group that each situation selects, and the amounts that the caller left out."""

from decimal import Decimal

from issuance.dialects.focus.notes.table import SELECTED, SITUATED_TAXES
from issuance.layouts.drafts import Tree
from issuance.layouts.money import ZERO, is_zero, round_money
from issuance.layouts.nfe.schemas import content_node
from issuance.layouts.problems import Path, Problem

_OTHER_CONTRIBUTIONS = "49 50 51 52 53 54 55 56 60 61 62 63 64 65 66 67 70 71 72 73 74 75 98 99"
_SITUATIONS = {
    "ICMS": {
        **{code: code for code in ("00", "02", "10", "15", "20", "30", "51", "53", "60", "61", "70", "90")},
        "40": "40 41 50",
        "Part": "10_partilha 20_partilha 90_partilha",
        "ST": "41_st 60_st",
        **{f"SN{code}": code for code in ("101", "201", "500", "900")},
        "SN102": "102 103 300 400",
        "SN202": "202 203",
    },
    "IPI": {"Trib": "00 49 50 99", "NT": "01 02 03 04 05 51 52 53 54 55"},
    **{
        tax: {"Aliq": "01 02", "Qtde": "03", "NT": "04 05 06 07 08 09", "Outr": _OTHER_CONTRIBUTIONS}
        for tax in ("PIS", "COFINS")
    },
}
GROUPS = {
    tax: {code: tax + suffix for suffix, codes in suffixes.items() for code in codes.split()}
    for tax, suffixes in _SITUATIONS.items()
}
# How a base is arrived at, and the tags that give it something to describe.
_MODES = {"modBC": ("vBC", "pICMS", "vICMS"), "modBCST": ("vBCST", "pICMSST", "vICMSST")}
_NO_FRAMEWORK = "999"  # IPI's cEnq for "others"
_REFORM_TAXES = ("IBSUF", "IBSMun", "CBS")
# SEFAZ refuses a fund at a rate of zero (880, 881), so a row of zeros stands for no fund.
_FUNDS = (
    ("pFCP", "vBCFCP", "vFCP"),
    ("pFCPST", "vBCFCPST", "vFCPST"),
    ("pFCPSTRet", "vBCFCPSTRet", "vFCPSTRet"),
)


def complete_taxes(item: Tree, path: Path, government_reduction: Decimal) -> list[Problem]:
    """Completes an item's `imposto` in place."""
    taxes, product = item.setdefault("imposto", {}), item["prod"]
    for name in ("ISSQN", "ICMSUFDest"):
        if name in taxes and is_zero(taxes[name]):
            del taxes[name]
    if "ISSQN" not in taxes:
        taxes.setdefault("ICMS", {})
    elif is_zero(taxes.get("ICMS")) and "CST" not in taxes["ICMS"][SELECTED]:
        del taxes["ICMS"]
    problems = [
        p for tax in SITUATED_TAXES if tax in taxes for p in _select_group(taxes, tax, product, (*path, tax))
    ]
    for tax in ("PIS", "COFINS"):
        _compute_contribution(taxes.get(f"{tax}ST", {}), tax)
    if service := taxes.get("ISSQN"):
        service.setdefault("indISS", "1")
        _percentage(service, "vISSQN", "vBC", "vAliq")
    if "ICMSUFDest" in taxes:
        taxes["ICMSUFDest"].setdefault("pICMSInterPart", Decimal(100))
    if "IS" in taxes and not taxes["IS"].get("adRemIS"):
        _percentage(taxes["IS"], "vIS", "vBCIS", "pIS")
    if regular := taxes.get("IBSCBS", {}).get("gIBSCBS"):
        if is_zero(taxes["IBSCBS"].get("CST")) and not government_reduction:
            _drop_idle_reliefs(regular)
        _compute_reform(regular, government_reduction)
    return problems


def _says_nothing(values: Tree, product: Tree) -> bool:
    """Whether nothing is lost without these: they hold no rate or tax, and at most repeat the product's figures."""
    implied = {"vBC": product.get("vProd"), "cEnq": _NO_FRAMEWORK}
    implied |= dict.fromkeys(("qBCProd", "qUnid"), product.get("qCom"))
    return all(tag in _MODES or is_zero(v) or v == implied.get(tag) for tag, v in values.items())


def _select_group(taxes: Tree, tax: str, product: Tree, path: Path) -> list[Problem]:
    values = taxes[tax].pop(SELECTED, {})
    if "CST" not in values and tax != "ICMS" and _says_nothing(values | taxes[tax], product):
        del taxes[tax]
        return []
    code = str(values.get("CST", "")).lower().zfill(2)
    name = GROUPS[tax].get(code) if "CST" in values else None
    if name is None:
        del taxes[tax]
        if "CST" not in values:
            return [Problem((*path, SELECTED, "CST"), "required", "é obrigatório")]
        options = ", ".join(sorted(GROUPS[tax]))
        return [Problem((*path, SELECTED, "CST"), "format", f"deve ser um destes valores: {options}")]

    node = content_node().find("det", "imposto", tax, name)
    assert node
    del values["CST"]
    values["CSOSN" if "CSOSN" in node.children else "CST"] = code.partition("_")[0]
    if "adRemICMS" in node.children and "pICMS" in values:
        values["adRemICMS"] = values.pop("pICMS")
    misplaced = {tag: values.pop(tag) for tag in list(values) if tag not in node.children}
    if name in ("ICMS51", "ICMS90", "ICMSSN900"):  # their amounts are optional, and a mode alone opens none
        for mode, base in _MODES.items():
            if not any(tag in values for tag in base):
                values.pop(mode, None)
    taxes[tax][name] = values
    if tax == "ICMS":
        _compute_icms(values, name)
    elif tax == "IPI":
        taxes[tax].setdefault("cEnq", _NO_FRAMEWORK)
    if tax != "ICMS" and not name.endswith("NT"):
        if name.endswith(("Outr", "Trib")) and all(is_zero(v) for t, v in values.items() if t != "CST"):
            # Clients send these situations bare, though the layout wants a base and a rate.
            values.update({"vBC": ZERO, f"p{tax}": ZERO})
        if name.endswith(("Outr", "Trib")) and values.get("vBC") and is_zero(values.get(f"v{tax}")):
            values.setdefault(f"p{tax}", ZERO)
        _compute_contribution(values, tax)
    if _says_nothing(misplaced, product):
        return []
    message = f"não se aplica à situação tributária {code}"
    return [
        Problem((*path, name, tag), "conflict", message) for tag, v in misplaced.items() if not is_zero(v)
    ]


def _percentage(group: Tree, amount: str, base: str, rate: str) -> None:
    if amount not in group and base in group and rate in group:
        group[amount] = round_money(group[base] * group[rate] / 100)


def _per_unit(group: Tree, amount: str, quantity: str, rate: str) -> None:
    if amount not in group and group.get(quantity) and rate in group:
        group[amount] = round_money(group[quantity] * group[rate])


def _compute_contribution(group: Tree, tax: str) -> None:
    _per_unit(group, f"v{tax}", *(("qUnid", "vUnid") if tax == "IPI" else ("qBCProd", "vAliqProd")))
    _percentage(group, f"v{tax}", "vBC", f"p{tax}")


def _compute_icms(icms: Tree, name: str) -> None:
    """Tax substitution is never computed: it deducts amounts that the note may not show."""
    for fund in _FUNDS:
        if fund[0] in icms and not any(icms.get(tag) for tag in fund):
            for tag in fund:
                icms.pop(tag, None)
    if "indDeduzDeson" in icms and is_zero(icms["indDeduzDeson"]) and "motDesICMS" not in icms:
        del icms["indDeduzDeson"]
    if name == "ICMS53":
        _per_unit(icms, "vICMSMonoOp", "qBCMono", "adRemICMS")
        _defer(icms, "vICMSMono", "vICMSMonoOp", "vICMSMonoDif")
        return
    if icms.get("pDif"):
        _percentage(icms, "vICMSOp", "vBC", "pICMS")
        _defer(icms, "vICMS", "vICMSOp", "vICMSDif")
    else:
        _percentage(icms, "vICMS", "vBC", "pICMS")
    _percentage(icms, "vFCP", "vBC" if name == "ICMS00" else "vBCFCP", "pFCP")
    _per_unit(icms, "vICMSMono", "qBCMono", "adRemICMS")
    _per_unit(icms, "vICMSMonoRet", "qBCMonoRet", "adRemICMSRet")
    _per_unit(icms, "vICMSMonoReten", "qBCMonoReten", "adRemICMSReten")


def _defer(icms: Tree, due: str, whole: str, deferred: str) -> None:
    _percentage(icms, deferred, whole, "pDif")
    if whole in icms:
        icms.setdefault(due, icms[whole] - icms.get(deferred, ZERO))


def _drop_idle_reliefs(regular: Tree) -> None:
    """Full taxation (CST 000) admits no deferral or reduction group, even one of zeros."""
    for tax in _REFORM_TAXES:
        share = regular.get(f"g{tax}", {})
        for relief in ("gDif", "gDevTrib", "gRed"):
            if relief in share and is_zero(share[relief]):
                del share[relief]


def _compute_reform(regular: Tree, government_reduction: Decimal) -> None:
    for tax in _REFORM_TAXES:
        share = regular.get(f"g{tax}", {})
        if "vBC" not in regular or f"p{tax}" not in share:
            continue
        rate = share[f"p{tax}"]
        if "pRedAliq" in (reduction := share.get("gRed", {})):
            reduced = rate * (1 - reduction["pRedAliq"] / 100) * (1 - government_reduction / 100)
            rate = reduction.setdefault("pAliqEfet", round_money(reduced, 4))
        whole = regular["vBC"] * rate / 100
        if "pDif" in (deferral := share.get("gDif", {})):
            deferral.setdefault("vDif", round_money(whole * deferral["pDif"] / 100))
        relief = deferral.get("vDif", ZERO) + share.get("gDevTrib", {}).get("vDevTrib", ZERO)
        share.setdefault(f"v{tax}", round_money(whole) - relief)
    state, city = regular.get("gIBSUF", {}).get("vIBSUF"), regular.get("gIBSMun", {}).get("vIBSMun")
    if state is not None and city is not None:
        regular.setdefault("vIBS", state + city)
