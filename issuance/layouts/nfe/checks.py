"""The rejections that are certain. Sums, rates and optional rules are left for SEFAZ to judge."""

from collections.abc import Callable, Iterator
from typing import Any

from stdnum import ean

from issuance.layouts import keys, tax_ids
from issuance.layouts.drafts import Issuer, Kind, Tree
from issuance.layouts.nfe import numbering, qr_code
from issuance.layouts.nfe.schemas import MODELS, NORMAL, OFFLINE, environment_code
from issuance.layouts.places import STATE_CODES
from issuance.layouts.problems import Path, Problem

_Check = tuple[Callable[[str], bool], str]
_CNPJ: _Check = (tax_ids.is_cnpj, "não é um CNPJ válido")
_KEY: _Check = (keys.is_valid, "não é uma chave de acesso válida")
_GTIN: _Check = (lambda code: code == "SEM GTIN" or ean.is_valid(code), "não é um GTIN válido")
_PARTY = {"CNPJ": _CNPJ, "CPF": (tax_ids.is_cpf, "não é um CPF válido")}
# Shaped like the note: the fields that carry a check digit.
_CHECK_DIGITS: Tree = {
    "ide": {
        "NFref": {"refNFe": _KEY, "refCTe": _KEY, "refNF": _PARTY, "refNFP": _PARTY},
        "gPagAntecipado": {"refNFe": _KEY},
    },
    **dict.fromkeys(("dest", "retirada", "entrega", "autXML", "infIntermed", "infRespTec"), _PARTY),
    "det": {
        "prod": {"cEAN": _GTIN, "cEANTrib": _GTIN, "CNPJFab": _CNPJ},
        "DFeReferenciado": {"chaveAcesso": _KEY},
    },
    "transp": {"transporta": _PARTY},
    "pag": {"detPag": {"CNPJPag": _CNPJ, "card": {"CNPJ": _CNPJ, "CNPJReceb": _CNPJ}}},
}


def content_problems(content: Tree, kind: Kind, issuer: Issuer, *, has_qr_code: bool) -> list[Problem]:
    """`content` holds the values that the writer took, so any tag may be absent."""
    problems = [
        *_wrong_check_digits(content, _CHECK_DIGITS, ()),
        *_mismatches(content, kind, issuer),
        *_identification_problems(content.get("ide", {}), kind, issuer),
        *_repeated_items(content.get("det", [])),
    ]
    needs_csc = qr_code.version_for(issuer, MODELS[kind]) == 2 and not has_qr_code
    if needs_csc and not (issuer.csc and issuer.csc_id):
        message = "Código CSC não configurado. Cadastre o CSC deste ambiente ou use o QR Code versão 3"
        problems.append(Problem((), "rule", message))
    return problems


def key_problems(content: Tree, given: Tree, issuer: Issuer, supplement: Tree) -> list[Problem]:
    """What the caller derived from the key must agree with the key that the other fields make."""
    stated = {name for name, value in given["ide"].items() if value not in (None, "")}
    if not {"serie", "nNF"} <= stated or not ("cNF" in stated or "Id" in given):
        return []
    ide = content["ide"]
    key = numbering.key_of(ide, issuer.tax_id)
    disagreements: dict[Path, bool] = {
        ("Id",): "Id" in given and content["Id"] != f"NFe{key}",
        ("ide", "cDV"): "cDV" in stated and ide["cDV"] != key[-1],
        ("infNFeSupl", "qrCode"): key not in supplement.get("qrCode", key),
    }
    message = f"não corresponde à chave formada pelos demais campos ({key})"
    problems = [Problem(path, "conflict", message) for path, wrong in disagreements.items() if wrong]
    if int(ide["cNF"]) == int(ide["nNF"]):
        problems.append(Problem(("ide", "cNF"), "rule", "não pode ser igual ao número da nota"))
    return problems


def _wrong_check_digits(value: Any, checks: Any, path: Path) -> Iterator[Problem]:
    if isinstance(value, list):
        for index, entry in enumerate(value):
            yield from _wrong_check_digits(entry, checks, (*path, index))
    elif isinstance(value, dict):
        for name in checks:
            if name in value:
                yield from _wrong_check_digits(value[name], checks[name], (*path, name))
    elif value and not checks[0](value):
        yield Problem(path, "format", checks[1])


def _mismatches(content: Tree, kind: Kind, issuer: Issuer) -> Iterator[Problem]:
    ide, emit = content.get("ide", {}), content.get("emit", {})
    expectations: list[tuple[Tree, Path, str, str]] = [
        (ide, ("ide", "mod"), MODELS[kind], "o modelo desta rota"),
        (ide, ("ide", "tpAmb"), environment_code(issuer), "o ambiente desta credencial"),
        (ide, ("ide", "cUF"), STATE_CODES[issuer.state], "o código da UF da empresa"),
        (emit, ("emit", "CNPJ"), issuer.tax_id, "o documento da empresa"),
        (emit, ("emit", "CPF"), issuer.tax_id, "o documento da empresa"),
        (emit.get("enderEmit", {}), ("emit", "enderEmit", "UF"), issuer.state, "a UF da empresa"),
    ]
    for group, path, expected, meaning in expectations:
        if group.get(str(path[-1]), expected) != expected:
            yield Problem(path, "conflict", f"deve ser {expected}, {meaning}")


def _identification_problems(ide: Tree, kind: Kind, issuer: Issuer) -> Iterator[Problem]:
    if "serie" in ide:
        yield from numbering.series_problems(int(ide["serie"]), issuer.tax_id)
    if "cNF" in ide and not numbering.is_allowed_code(ide["cNF"]):
        yield Problem(("ide", "cNF"), "rule", "não pode ser um dígito repetido nem uma sequência")
    if "tpEmis" not in ide:
        return
    emission_type = int(ide["tpEmis"])
    if emission_type == NORMAL and "dhCont" in ide:  # 556
        yield Problem(("ide", "dhCont"), "conflict", "só pode ser informado em contingência")
    if emission_type != NORMAL and "dhCont" not in ide and "xJust" not in ide:  # 557
        for name in ("dhCont", "xJust"):
            yield Problem(("ide", name), "required", "é obrigatório em contingência")
    if kind == Kind.NFCE and emission_type not in (NORMAL, OFFLINE):  # 783
        yield Problem(("ide", "tpEmis"), "rule", "deve ser 1 ou 9 na NFC-e")
    if kind == Kind.NFE and emission_type == OFFLINE and ide.get("tpImp") != "6":  # 711
        yield Problem(("ide", "tpEmis"), "rule", "só pode ser 9 na NFC-e ou com o DANFE Simplificado Tipo 2")


def _repeated_items(items: list[Tree]) -> Iterator[Problem]:
    seen = set()
    for index, item in enumerate(items):
        if "nItem" in item and item["nItem"] in seen:
            yield Problem(("det", index, "nItem"), "conflict", "repete o número de outro item")
        seen.add(item.get("nItem"))
