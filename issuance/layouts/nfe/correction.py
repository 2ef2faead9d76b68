"""A rejected offline NFC-e is already in a customer's hands: it is mended under the same key."""

from collections.abc import Iterator
from decimal import Decimal

from issuance.layouts import xsd
from issuance.layouts.drafts import Issuer, Kind, Tree
from issuance.layouts.money import ZERO
from issuance.layouts.nfe.documents import read
from issuance.layouts.nfe.draft import NoteDraft, Source
from issuance.layouts.nfe.preparation import prepare
from issuance.layouts.nfe.schemas import content_node
from issuance.layouts.nfe.totals import with_totals
from issuance.layouts.problems import LayoutError, Path, Problem
from issuance.layouts.xsd.values import Amount

_PRINTED = ("cNF", "serie", "nNF", "dhEmi", "tpEmis", "cDV", "dhCont", "xJust")
_UNCHANGEABLE = "não pode mudar na correção de uma nota já entregue ao consumidor"


def correct(xml: bytes, source: bytes, tree: Tree, issuer: Issuer) -> NoteDraft:
    """The key, date and route are those of `xml`, whatever `tree` says. Raises LayoutError."""
    old = read(xml)["infNFe"]
    tree = tree | {"Id": old["Id"]}
    if isinstance(ide := tree.get("ide"), dict):
        tree["ide"] = ide | {name: old["ide"].get(name) for name in _PRINTED}
    if not tree.get("infRespTec") and (csrt := Source.load(source).csrt):
        tree["infRespTec"] = old["infRespTec"] | {"CSRT": csrt}
    draft = prepare(tree, Kind.NFCE, issuer)
    if problems := [Problem(path, "rule", _UNCHANGEABLE) for path in _forbidden_changes(old, draft.content)]:
        raise LayoutError(problems)
    return draft


def _forbidden_changes(old: Tree, new: Tree) -> Iterator[Path]:
    for tag in ("CNPJ", "CPF", "idEstrangeiro"):
        if old.get("dest", {}).get(tag) != new.get("dest", {}).get(tag):
            yield ("dest", tag)
    if len(old["det"]) != len(new["det"]):
        yield ("det",)
        return
    item_node = content_node().children["det"]
    for index, items in enumerate(zip(old["det"], new["det"], strict=True)):
        before, after = (
            {_meaning(path): (path, amount) for path, amount in _amounts(item, item_node, ())}
            for item in items
        )
        for meaning, (path, _) in (before | after).items():
            if before.get(meaning, (path, ZERO))[1] != after.get(meaning, (path, ZERO))[1]:
                yield ("det", index, *path)
    # A total that was added up wrongly may be put right.
    sums = with_totals({"det": new["det"], "ide": new["ide"]})["total"]["ICMSTot"]
    if Decimal(new["total"]["ICMSTot"]["vNF"]) not in (
        Decimal(old["total"]["ICMSTot"]["vNF"]),
        sums.get("vNF"),
    ):
        yield ("total", "ICMSTot", "vNF")


def _amounts(group: Tree, node: xsd.Node, path: Path) -> Iterator[tuple[Path, Decimal]]:
    for name, value in group.items():
        child = node.children[name]
        if isinstance(value, dict):
            yield from _amounts(value, child, (*path, name))
        elif isinstance(child.value, Amount) and name not in ("vTotTrib", "qTrib", "vUnTrib"):
            yield (*path, name), Decimal(value)


def _meaning(path: Path) -> Path:
    """Without the group that the tax situation selects: a wrong CST may be corrected."""
    return (*path[:2], path[-1]) if path[1:2] in (("ICMS",), ("PIS",), ("COFINS",)) else path
