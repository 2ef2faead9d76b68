"""The totals group, as the sums that SEFAZ checks."""

from collections import defaultdict
from decimal import Decimal

from issuance.layouts.drafts import Tree
from issuance.layouts.money import ZERO

_Sums = defaultdict[str, Decimal]

_ICMS_REQUIRED = (
    *("vBC", "vICMS", "vICMSDeson", "vFCP", "vBCST", "vST", "vFCPST", "vFCPSTRet", "vProd"),
    *("vFrete", "vSeg", "vDesc", "vII", "vIPI", "vIPIDevol", "vPIS", "vCOFINS", "vOutro"),
)
_MONO = ("qBCMono", "vICMSMono", "qBCMonoReten", "vICMSMonoReten", "qBCMonoRet", "vICMSMonoRet")
_DESTINATION = ("vFCPUFDest", "vICMSUFDest", "vICMSUFRemet")
_ICMS = ("vBC", "vICMS", "vICMSDeson", "vFCP", "vBCST", "vFCPST", "vFCPSTRet", *_MONO)
_CHARGES = ("vFrete", "vSeg", "vDesc", "vOutro")
_SERVICE = ("vBC", "vDeducao", "vOutro", "vDescIncond", "vDescCond", "vISSRet")
_REFORM_MONO = ("vIBSMono", "vCBSMono", "vIBSMonoReten", "vCBSMonoReten", "vIBSMonoRet", "vCBSMonoRet")
_ADDED = ("vProd", "vICMSMonoReten", "vFrete", "vSeg", "vOutro", "vII", "vIPI")
_ADDED_UNLESS_DIRECT_SALE = ("vST", "vFCPST", "vIPIDevol")


def with_totals(tree: Tree) -> Tree:
    """`tree` with the totals that it lacks. Its amounts are already rounded, as Decimals or their text.

    vNF is left out of an import, where SEFAZ's formula does not hold.
    """
    items = tree.get("det", [])
    goods, services = _item_sums(items)
    computed: Tree = {"ICMSTot": dict.fromkeys(_ICMS_REQUIRED, ZERO) | goods}
    if services:
        computed["ISSQNtot"] = {**services, "dCompet": tree.get("ide", {}).get("dhEmi")}
    total = _merged(
        computed | _reform_totals([item.get("imposto", {}) for item in items]), tree.get("total", {})
    )
    is_import = any(str(item.get("prod", {}).get("CFOP", "")).startswith("3") for item in items)
    if "vNF" not in total["ICMSTot"] and not is_import:
        total["ICMSTot"]["vNF"] = _note_value(total, items)
    return tree | {"total": total}


def _merged(computed: Tree, given: Tree) -> Tree:
    return computed | {
        name: _merged(computed.get(name, {}), value) if isinstance(value, dict) else value
        for name, value in given.items()
    }


def _add(sums: _Sums, group: Tree | None, tags: tuple[str, ...], into: str = "") -> None:
    if group:
        for tag in tags:
            if tag in group:
                sums[into or tag] += Decimal(group[tag])


def _chosen(tax: Tree | None) -> Tree:
    """The group that the tax situation selected."""
    return next(iter(tax.values())) if tax else {}


def _item_sums(items: list[Tree]) -> tuple[_Sums, _Sums]:
    goods: _Sums = defaultdict(Decimal)
    services: _Sums = defaultdict(Decimal)
    for item in items:
        product, taxes = item.get("prod", {}), item.get("imposto", {})
        service, icms = taxes.get("ISSQN"), _chosen(taxes.get("ICMS"))
        own = services if service else goods
        if str(product.get("indTot")) != "0":
            _add(own, product, ("vProd",), "vServ" if service else "")
        _add(own, _chosen(taxes.get("PIS")), ("vPIS",))
        _add(own, _chosen(taxes.get("COFINS")), ("vCOFINS",))
        _add(goods, product, _CHARGES)
        _add(goods, icms, _ICMS)
        _add(goods, icms, ("vICMSST",), "vST")
        _add(goods, taxes, ("vTotTrib",))
        _add(goods, taxes.get("ICMSUFDest"), _DESTINATION)
        _add(goods, taxes.get("II"), ("vII",))
        _add(goods, taxes.get("IPI", {}).get("IPITrib"), ("vIPI",))
        _add(goods, item.get("impostoDevol", {}).get("IPI"), ("vIPIDevol",))
        _add(services, service, _SERVICE)
        _add(services, service, ("vISSQN",), "vISS")
    return goods, services


def _note_value(total: Tree, items: list[Tree]) -> Decimal:
    """Rule W16-10, rejection 610."""
    sums: _Sums = defaultdict(Decimal)
    _add(sums, total["ICMSTot"], _ADDED, "plus")
    _add(sums, total.get("ISSQNtot"), ("vServ",), "plus")
    _add(sums, total["ICMSTot"], ("vDesc",), "minus")
    # A maker's direct sale of a new vehicle has these inside its price.
    if not any(str(item.get("prod", {}).get("veicProd", {}).get("tpOp")) == "2" for item in items):
        _add(sums, total["ICMSTot"], _ADDED_UNLESS_DIRECT_SALE, "plus")
    for item in items:
        taxes = item.get("imposto", {})
        if str((icms := _chosen(taxes.get("ICMS"))).get("indDeduzDeson")) == "1":
            _add(sums, icms, ("vICMSDeson",), "minus")
        for name in ("PIS", "COFINS"):
            if (withheld := taxes.get(f"{name}ST")) and str(withheld.get(f"indSoma{name}ST")) == "1":
                _add(sums, withheld, (f"v{name}",), "plus")
    return sums["plus"] - sums["minus"]


def _reform_totals(taxes: list[Tree]) -> Tree:
    totals: Tree = {}
    if selective := [tax["IS"] for tax in taxes if "CSTIS" in tax.get("IS", {})]:
        totals["ISTot"] = {"vIS": _sum(selective, "vIS")}
    groups = [tax["IBSCBS"] for tax in taxes if "CST" in tax.get("IBSCBS", {})]
    if not groups:
        return totals
    regular, credits = _below(groups, "gIBSCBS"), _below(groups, "gCredPresOper")
    totals["IBSCBSTot"] = reform = {
        "vBCIBSCBS": _sum(regular, "vBC"),
        "gIBS": {
            "gIBSUF": _share(_below(regular, "gIBSUF"), "vIBSUF"),
            "gIBSMun": _share(_below(regular, "gIBSMun"), "vIBSMun"),
            "vIBS": _sum(regular, "vIBS"),
            **_presumed(_below(credits, "gIBSCredPres")),
        },
        "gCBS": _share(_below(regular, "gCBS"), "vCBS") | _presumed(_below(credits, "gCBSCredPres")),
    }
    if mono := _below(groups, "gIBSCBSMono"):
        methods = _below(mono, "gIBSMonoAdRem", "gIBSMonoAdValorem", "gCBSMonoAdRem", "gCBSMonoAdValorem")
        parts = _below(methods, "gMonoPadrao", "gMonoReten", "gMonoRet")
        reform["gMono"] = {tag: _sum(parts, tag) for tag in _REFORM_MONO}
    if reversals := _below(groups, "gEstornoCred"):
        reform["gEstornoCred"] = {tag: _sum(reversals, tag) for tag in ("vIBSEstCred", "vCBSEstCred")}
    return totals


def _below(groups: list[Tree], *names: str) -> list[Tree]:
    return [group[name] for group in groups for name in names if name in group]


def _sum(groups: list[Tree], tag: str) -> Decimal:
    return sum((Decimal(group[tag]) for group in groups if tag in group), ZERO)


def _share(groups: list[Tree], tag: str) -> Tree:
    return {
        "vDif": _sum(_below(groups, "gDif"), "vDif"),
        "vDevTrib": _sum(_below(groups, "gDevTrib"), "vDevTrib"),
        tag: _sum(groups, tag),
    }


def _presumed(groups: list[Tree]) -> Tree:
    return {tag: _sum(groups, tag) for tag in ("vCredPres", "vCredPresCondSus")}
