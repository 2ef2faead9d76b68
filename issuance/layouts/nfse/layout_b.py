"""Layout B (NT 009), derived from a checked tree of layout A. Its schema is not shipped with any library."""

from collections.abc import Iterator

from issuance.layouts.drafts import Tree
from issuance.layouts.nfse.paths import DEDUCTIONS, get, problem
from issuance.layouts.problems import Problem

_REIMBURSEMENTS = "IBSCBS/valores/gReeRepRes/documentos"
_DEDUCTION_TYPES = ("2", "5", "6", "7", "8", "9", "99")  # tpDedRed that keep their number as tpAjusteBC
_NO_PLACE = "não tem equivalente no leiaute B da DPS (NT 009)"


def obstacles(a: Tree) -> Iterator[Problem]:
    """What layout B cannot say. Such a DPS travels in layout A only."""
    for path in ("serv/comExt/nDI", "serv/comExt/nRE", "IBSCBS/imovel/end/endExt"):
        if get(a, path):
            yield problem(path, "rule", _NO_PLACE)
    if get(a, "IBSCBS/imovel") and not get(a, "serv/locPrest/cLocPrestacao"):
        yield problem("IBSCBS/imovel", "rule", _NO_PLACE)
    for index, document in enumerate(get(a, DEDUCTIONS) or ()):
        if document["tpDedRed"] not in _DEDUCTION_TYPES:
            yield problem(f"{DEDUCTIONS}/{index}/tpDedRed", "rule", _NO_PLACE)
        elif not _identification(document):
            yield problem(f"{DEDUCTIONS}/{index}", "rule", _NO_PLACE)


def from_a(a: Tree) -> Tree:
    """In the order of writing. The tree has no obstacles."""
    ibs_cbs = a.get("IBSCBS", {})
    return {
        **_only(a, "Id", "tpAmb", "dhEmi", "verAplic", "serie", "nDPS", "dCompet", "tpEmit", "cMotivoEmisTI"),
        "finNFSe": ibs_cbs.get("finNFSe", "0"),
        **_only(a, "chNFSeRej", "cLocEmi", "subst", "prest", "toma"),
        "indDest": ibs_cbs.get("indDest", "0"),
        **_only(ibs_cbs, "dest"),
        **_only(a, "interm"),
        "serv": _service(a["serv"]),
        "valores": {
            **_only(a["valores"], "vServPrest", "vDescCondIncond"),
            **_unless_empty(vAjusteBC=_adjustments(a)),
            "trib": a["valores"]["trib"],
        },
        **({"IBSCBS": _ibs_cbs(a)} if ibs_cbs else {}),
    }


def _only(group: Tree, *tags: str) -> Tree:
    return {tag: group[tag] for tag in tags if tag in group}


def _without(group: Tree, *tags: str) -> Tree:
    return {tag: value for tag, value in group.items() if tag not in tags}


def _unless_empty(**values: object) -> Tree:
    return {tag: value for tag, value in values.items() if value}


def _service(service: Tree) -> Tree:
    description = _only(service["cServ"], "xDescServ")
    moved = service | {"cServ": _without(service["cServ"], "xDescServ") | description}
    if "comExt" in service:
        moved["comExt"] = _without(service["comExt"], "vServMoeda")
    return moved


def _ibs_cbs(a: Tree) -> Tree:
    group = _without(a["IBSCBS"], "finNFSe", "indDest", "dest")
    if "imovel" in group:
        group["imovel"] = {"cMun": get(a, "serv/locPrest/cLocPrestacao"), "gUnidImob": group["imovel"]}
    taxes = group["valores"]["trib"]["gIBSCBS"]
    details = _unless_empty(gIBSCBS=_without(taxes, "CST", "cClassTrib"))
    return group | {"valores": {"trib": _only(taxes, "CST", "cClassTrib") | details}}


def _adjustments(a: Tree) -> Tree:
    documents = [
        *map(_deduction, get(a, DEDUCTIONS) or ()),
        *map(_reimbursement, get(a, _REIMBURSEMENTS) or ()),
    ]
    return _unless_empty(
        pAjusteBCISSQN=get(a, "valores/vDedRed/pDR"),
        vAjusteBCISSQN=get(a, "valores/vDedRed/vDR"),
        documentos=_unless_empty(docAjusteBC=documents),
    )


def _deduction(document: Tree) -> Tree:
    return _unless_empty(
        tpAjusteBC=document["tpDedRed"],
        xTpAjusteBC=document.get("xDescOutDed"),
        vTotDoc=document["vDedutivelRedutivel"],
        vAjusteAplic=document["vDeducaoReducao"],
        dtEmiDoc=document["dtEmiDoc"],
        **_identification(document),
        fornec=document.get("fornec"),
    )


def _identification(document: Tree) -> Tree:
    """Empty for a fiscal document whose city is unknown."""
    for key_type, tag in (("1", "chNFSe"), ("2", "chNFe")):
        if tag in document:
            return {"dFeNacional": {"tipoChaveDFe": key_type, "chaveDFe": document[tag]}}
    if "nDoc" in document:
        return {"docOutro": {"nDoc": document["nDoc"], "xDoc": "Documento não fiscal"}}
    city = get(document, "fornec/end/endNac/cMun")
    if note := document.get("NFSeMun"):
        city, number = note["cMunNFSeMun"], note["nNFSeMun"]
        description = f"NFS-e municipal, código de verificação {note['cVerifNFSeMun']}"
    elif note := document.get("NFNFS"):
        number, description = note["nNFS"], f"Nota fiscal modelo {note['modNFS']}, série {note['serieNFS']}"
    else:
        number, description = document["nDocFisc"], "Documento fiscal"
    if not city:
        return {}
    return {"docFiscalOutro": {"cMunDocFiscal": city, "nDocFiscal": number, "xDocFiscal": description}}


def _reimbursement(document: Tree) -> Tree:
    return _unless_empty(
        tpAjusteBC=f"1{document['tpReeRepRes']}",  # 01 to 04 and 99 became 101 to 104 and 199
        xTpAjusteBC=document.get("xTpReeRepRes"),
        vTotDoc=document["vlrReeRepRes"],  # layout A knows only the amount applied
        vAjusteAplic=document["vlrReeRepRes"],
        **_only(document, "dtEmiDoc", "dtCompDoc", "dFeNacional", "docFiscalOutro", "docOutro", "fornec"),
    )
