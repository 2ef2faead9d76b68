"""What Focus supplies when a body leaves it out."""

from issuance.dialects.focus.notes.taxes import complete_taxes
from issuance.layouts import places
from issuance.layouts.drafts import Issuer, Kind, Tree
from issuance.layouts.money import ZERO, is_zero, round_money
from issuance.layouts.nfe.preparation import BRAZIL
from issuance.layouts.nfe.schemas import NORMAL, OFFLINE
from issuance.layouts.nfe.totals import with_totals
from issuance.layouts.problems import Path, Problem

_CONSUMER_SALE = {"tpNF": "1", "idDest": "1", "indFinal": "1", "finNFe": "1", "natOp": "VENDA AO CONSUMIDOR"}
_MAY_HAVE_INTERMEDIARY = ("1", "2", "3", "4", "9")  # indPres; rejections 434 and 435
_NEEDS_CARD = ("03", "04", "17")  # credit, debit, dynamic PIX; rejection 391
_NO_PAYMENT = "90"
_NO_GTIN = "SEM GTIN"
_CONTINGENCY_REASON = "Sem comunicacao com o autorizador no momento da venda"


def complete(tree: Tree, kind: Kind, issuer: Issuer, *, offline: bool) -> list[Problem]:
    """Completes `tree` in place."""
    for name in ("ide", "transp", "pag"):
        tree.setdefault(name, {})
    problems = _complete_addresses(tree, issuer)
    _complete_recipient(tree, kind)
    if kind == Kind.NFE:
        problems += _missing_from_recipient(tree["dest"])
    _complete_identification(tree, kind, issuer)
    problems += _complete_contingency(tree["ide"], offline)
    reduction = tree["ide"].get("gCompraGov", {}).get("pRedutor", ZERO)
    for index, item in enumerate(tree.get("det", [])):
        _complete_product(item.setdefault("prod", {}))
        problems += complete_taxes(item, ("det", index, "imposto"), reduction)
    _complete_payments(tree["pag"], kind)
    given_totals = tree.get("total", {})
    for name in ("ISSQNtot", "ISTot", "IBSCBSTot"):  # SEFAZ refuses these without items to match (1118)
        if is_zero(given_totals.get(name)):
            del given_totals[name]
    tree["total"] = with_totals(tree)["total"]
    return problems


def _complete_addresses(tree: Tree, issuer: Issuer) -> list[Problem]:
    if own := tree.get("emit", {}).get("enderEmit"):
        own.setdefault("UF", issuer.state)
    addresses: dict[Path, Tree | None] = {
        ("emit", "enderEmit"): own,
        ("dest", "enderDest"): tree.get("dest", {}).get("enderDest"),
        ("retirada",): tree.get("retirada"),
        ("entrega",): tree.get("entrega"),
    }
    return [p for path, address in addresses.items() if address for p in _complete_address(address, path)]


def _complete_address(address: Tree, path: Path) -> list[Problem]:
    if str(address.get("cPais", "1058")).lstrip("0") != "1058":
        address.setdefault("UF", places.ABROAD.state)
    state = str(address.get("UF", "")).upper()
    place: places.Municipality | None = None
    if state == places.ABROAD.state:
        place = places.ABROAD
    elif "cMun" in address:
        place = places.municipality(str(address["cMun"]).strip())
    elif "xMun" in address and state in places.STATE_CODES:
        place = places.find_municipality(str(address["xMun"]), state)
        if place is None:
            message = f"não foi encontrado em {state}: corrija o nome ou informe o código do município"
            return [Problem((*path, "xMun"), "rule", message)]
    if place:
        address.update({"cMun": place.code, "xMun": place.name, "UF": place.state} | address)
        if path[0] == "dest" and place != places.ABROAD:
            address.update(BRAZIL | address)
    return []


def _complete_recipient(tree: Tree, kind: Kind) -> None:
    recipient = tree.setdefault("dest", {})
    if kind == Kind.NFCE and recipient in ({}, {"indIEDest": "9"}):  # an anonymous sale
        del tree["dest"]
        return
    if str(recipient.get("IE")).strip().upper() == "ISENTO" and recipient.get("indIEDest") != "1":
        del recipient["IE"]  # the layout says so through the indicator
        recipient.setdefault("indIEDest", "2" if kind == Kind.NFE else "9")
    recipient.setdefault("indIEDest", "1" if "IE" in recipient else "9")
    if recipient.get("enderDest", {}).get("cMun") == places.ABROAD.code:
        recipient.setdefault("idEstrangeiro", "")


def _missing_from_recipient(recipient: Tree) -> list[Problem]:
    """Optional in the schema, which also serves the NFC-e, but not in an NF-e (724, 726)."""
    paths: list[Path] = [] if "xNome" in recipient else [("dest", "xNome")]
    if "enderDest" not in recipient:
        paths += [("dest", "enderDest", tag) for tag in ("xLgr", "nro", "xBairro", "xMun", "UF")]
    return [Problem(path, "required", "é obrigatório") for path in paths]


def _complete_identification(tree: Tree, kind: Kind, issuer: Issuer) -> None:
    ide, recipient = tree["ide"], tree.get("dest", {})
    state = str(recipient.get("enderDest", {}).get("UF", issuer.state)).upper()
    goods_sale = {
        "idDest": {issuer.state: "1", places.ABROAD.state: "3"}.get(state, "2"),
        # A buyer who pays no ICMS is a final consumer, unless abroad (696).
        "indFinal": "1" if recipient.get("indIEDest") == "9" and state != places.ABROAD.state else "0",
        "indPres": "0",
    }
    ide.update((_CONSUMER_SALE if kind == Kind.NFCE else goods_sale) | ide)
    if ide.get("indPres") in _MAY_HAVE_INTERMEDIARY:
        ide.setdefault("indIntermed", "1" if "infIntermed" in tree else "0")
    elif ide.get("indIntermed") == "0":
        del ide["indIntermed"]


def _complete_contingency(ide: Tree, offline: bool) -> list[Problem]:
    if offline or ide.get("tpEmis") == "offline":
        ide["tpEmis"] = str(OFFLINE)
    if ide.get("tpEmis", str(NORMAL)) == str(NORMAL):
        return []
    # Focus has no fields for these two.
    ide.update(dhCont=ide.get("dhEmi"), xJust=_CONTINGENCY_REASON)
    printed = ("serie", "nNF", "cNF") if ide["tpEmis"] == str(OFFLINE) else ()
    return [
        Problem(("ide", tag), "required", "é obrigatório na emissão offline")
        for tag in printed
        if tag not in ide
    ]


def _complete_product(product: Tree) -> None:
    product.setdefault("indTot", "1")
    product.setdefault("cEANTrib", product.setdefault("cEAN", _NO_GTIN))
    product.setdefault("uTrib", product.get("uCom"))
    for declaration in product.get("DI", []):
        declaration.update({"tpViaTransp": "1", "tpIntermedio": "1"} | declaration)
    if "qCom" not in product or "vUnCom" not in product:
        return
    if product["qCom"] and not product.get("qTrib") and not product.get("vUnTrib"):  # zeros for "the same"
        product.pop("qTrib", None)
        product.pop("vUnTrib", None)
    product.setdefault("vProd", round_money(product["qCom"] * product["vUnCom"]))
    quantity = product.setdefault("qTrib", product["qCom"])
    # Under another unit the commercial price would no longer multiply out to the item's value (630).
    same_unit = quantity == product["qCom"] or not quantity
    product.setdefault("vUnTrib", product["vUnCom"] if same_unit else product["vProd"] / quantity)


def _complete_payments(payment: Tree, kind: Kind) -> None:
    if kind == Kind.NFE:
        payment.setdefault("detPag", [{"tPag": _NO_PAYMENT}])
    for part in payment.get("detPag", []):
        means = str(part.get("tPag")).zfill(2)
        if means == _NO_PAYMENT:
            part.setdefault("vPag", ZERO)
        if means in _NEEDS_CARD or "card" in part:
            part.setdefault("card", {}).setdefault("tpIntegra", "2")
