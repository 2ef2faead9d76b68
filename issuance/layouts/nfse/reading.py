"""The NFS-e that the authority returns."""

from issuance.layouts.drafts import Tree
from issuance.layouts.nfse import schemas
from issuance.layouts.nfse.paths import IBS_CBS_CLASS, fill, get
from issuance.layouts.parsing import MalformedXml, local_name, parse_xml
from issuance.layouts.xsd import to_tree

_DPS = "DPS/infDPS"
# Where layout B keeps a value, and where layout A does.
_MOVED = {
    "valores/vCalcAjusteBCISSQN": "valores/vCalcDR",
    "IBSCBS/valores/vCalcAjusteBCIBSCBS": "IBSCBS/valores/vCalcReeRepRes",
    f"{_DPS}/valores/vAjusteBC/pAjusteBCISSQN": f"{_DPS}/valores/vDedRed/pDR",
    f"{_DPS}/valores/vAjusteBC/vAjusteBCISSQN": f"{_DPS}/valores/vDedRed/vDR",
    **{f"{_DPS}/IBSCBS/valores/trib/{tag}": f"{_DPS}/{IBS_CBS_CLASS}/{tag}" for tag in ("CST", "cClassTrib")},
}


def read(nfse_xml: bytes) -> Tree:
    """The content of infNFSe, with the declaration under DPS/infDPS. Raises MalformedXml.

    What layout B moved or renamed is also found where layout A keeps it, so callers know one set of paths.
    """
    root = parse_xml(nfse_xml)
    details = root.find("{*}infNFSe")
    if local_name(root) != "NFSe" or details is None:
        raise MalformedXml("O XML não é uma NFS-e nacional")
    tree = to_tree(details, schemas.INVOICE.node("NFSe", "infNFSe"))
    for in_b, in_a in _MOVED.items():
        fill(tree, in_a, get(tree, in_b))
    if get(tree, f"{_DPS}/IBSCBS"):
        for tag in ("finNFSe", "indDest", "dest"):
            fill(tree, f"{_DPS}/IBSCBS/{tag}", get(tree, f"{_DPS}/{tag}"))
    return tree
