"""Events on a note, and the voiding of unused numbers."""

from datetime import datetime
from pathlib import Path

from issuance.authority.signing import Signer, digest_of
from issuance.layouts import keys, tax_ids, xsd
from issuance.layouts.drafts import Issuer, Kind, Sealed, Tree
from issuance.layouts.nfe.documents import joined
from issuance.layouts.nfe.schemas import APPLICATION, MODELS, NAMESPACE, environment_code
from issuance.layouts.parsing import MalformedXml, parse_xml, to_bytes
from issuance.layouts.places import STATE_CODES
from issuance.layouts.problems import LayoutError, Problem
from issuance.layouts.times import zone_of

CANCELLATION = "110111"
CORRECTION = "110110"
SUBSTITUTION = "110112"
MANIFESTATIONS = ("210200", "210210", "210220", "210240")
NATIONAL_ENVIRONMENT = "91"  # cOrgao
MAX_VOIDED = 10_000  # 201

# These schemas predate the alphanumeric CNPJ and the 17-digit protocol.
_PATCHES = {
    "[0-9]{14}": "[0-9A-Z]{12}[0-9]{2}",
    "[0-9]{0}|[0-9]{14}": "[0-9]{0}|[0-9A-Z]{12}[0-9]{2}",
    "[0-9]{44}": "[0-9]{6}[0-9A-Z]{12}[0-9]{26}",
    "[0-9]{15}": "[0-9]{15}|[0-9]{17}",
    "ID[0-9]{52}": "ID[0-9]{12}[0-9A-Z]{12}[0-9]{28}",
    "ID[0-9]{41}": "ID[0-9]{4}[0-9A-Z]{12}[0-9]{25}",
}
_BATCH = xsd.Schema("nfe_evento_generico/schemas/v1_0/envEvento_v1.00.xsd", _PATCHES)
_VOIDING = xsd.Schema("nfe/schemas/v4_0/inutNFe_v4.00.xsd", _PATCHES)
_DETAILS = {
    CANCELLATION: xsd.Schema("nfe_evento_cancel/schemas/v1_0/e110111_v1.00.xsd", _PATCHES),
    CORRECTION: xsd.Schema("nfe_evento_cce/schemas/v1_0/e110110_v1.00.xsd"),
    SUBSTITUTION: xsd.Schema(Path(__file__).with_name("e110112_v1.00.xsd"), _PATCHES),
    **{code: xsd.Schema(f"nfe_evento_mde/schemas/v1_0/e{code}_v1.00.xsd") for code in MANIFESTATIONS},
}


def seal_event(
    signer: Signer, issuer: Issuer, *, key: str, event_type: str, sequence: int, detail: Tree, at: datetime
) -> Sealed:
    """The bare `evento`. `detail` holds only what varies: nProt, xJust, xCorrecao, chNFeRef.

    Raises LayoutError, with paths such as ("xJust",).
    """
    event_type = str(event_type)
    if not keys.is_valid(key):
        raise LayoutError([Problem(("chNFe",), "format", "não é uma chave de acesso válida")])
    if event_type not in _DETAILS:
        raise LayoutError([Problem(("tpEvento",), "format", f"deve ser um destes: {', '.join(_DETAILS)}")])
    schema = _DETAILS[event_type]
    node = schema.node("detEvento")
    supplied = {"cOrgaoAutor": key[:2], "verAplic": APPLICATION} if event_type == SUBSTITUTION else {}
    checked = xsd.check(node, _fixed_texts(node) | supplied | detail, fold=issuer.fold_accents)
    detail_element = xsd.build(node, checked)
    schema.validate(detail_element)

    event_id = f"ID{event_type}{key}{sequence:02}"
    content = {
        "Id": event_id,
        "cOrgao": NATIONAL_ENVIRONMENT if event_type in MANIFESTATIONS else key[:2],
        "tpAmb": environment_code(issuer),
        tax_ids.tag_of(issuer.tax_id): issuer.tax_id,
        "chNFe": key,
        "dhEvento": at,
        "tpEvento": event_type,
        "nSeqEvento": sequence,
        "verEvento": "1.00",
        "detEvento": detail_element,
    }
    node = _BATCH.node("envEvento", "evento")
    checked = xsd.check(node.children["infEvento"], content, zone=zone_of(issuer.state))
    signed = signer.sign(xsd.build(node, {"versao": "1.00", "infEvento": checked}), event_id)
    # The schema declares an event only inside a batch.
    _BATCH.validate(xsd.build(_BATCH.node("envEvento"), {"versao": "1.00", "idLote": "1", "evento": signed}))
    return Sealed(event_id, digest_of(signed), to_bytes(signed))


def _fixed_texts(detail: xsd.Node) -> Tree:
    """The schemas spell these out; where they offer two spellings, the unaccented one is safe everywhere."""
    return {
        name: next(option for option in node.value.options if option.isascii())
        for name, node in detail.children.items()
        if node.value and name in ("versao", "descEvento", "xCondUso", "tpAutor")
    }


def seal_voiding(
    signer: Signer,
    issuer: Issuer,
    *,
    kind: Kind,
    year: int,
    series: int,
    first: int,
    last: int,
    justification: str,
) -> Sealed:
    """The bare `inutNFe`. `year` has two or four digits. Raises LayoutError."""
    if tax_ids.tag_of(issuer.tax_id) == "CPF":
        raise LayoutError([Problem((), "rule", "A inutilização não existe para emitente pessoa física")])
    state_code, short_year = STATE_CODES.get(issuer.state, ""), f"{year % 100:02}"
    voiding_id = f"ID{state_code}{short_year}{issuer.tax_id}{MODELS[kind]}{series:03}{first:09}{last:09}"
    content = {
        "Id": voiding_id,
        "tpAmb": environment_code(issuer),
        "xServ": "INUTILIZAR",
        "cUF": state_code,
        "ano": short_year,
        "CNPJ": issuer.tax_id,
        "mod": MODELS[kind],
        "serie": series,
        "nNFIni": first,
        "nNFFin": last,
        "xJust": justification,
    }
    node = _VOIDING.node("inutNFe")
    checked, problems = xsd.inspect(node.children["infInut"], content, fold=issuer.fold_accents)
    if last < first:
        problems.append(Problem(("nNFFin",), "rule", "não pode ser menor que o número inicial"))
    elif last - first >= MAX_VOIDED:
        problems.append(Problem(("nNFFin",), "rule", "excede o limite de 10.000 números por pedido"))
    if problems:
        # The Id is only wrong because one of its parts is.
        raise LayoutError([problem for problem in problems if problem.path != ("Id",)] or problems)
    signed = signer.sign(xsd.build(node, {"versao": "4.00", "infInut": checked}), voiding_id)
    _VOIDING.validate(signed)
    return Sealed(voiding_id, digest_of(signed), to_bytes(signed))


def event_with_receipt(xml: bytes, receipt: bytes) -> bytes:
    """procEventoNFe, from the bare evento and retEvento."""
    return joined("procEventoNFe", "1.00", xml, receipt)


def voiding_with_receipt(xml: bytes, receipt: bytes) -> bytes:
    """ProcInutNFe (the capital is the schema's), from the bare inutNFe and retInutNFe."""
    return joined("ProcInutNFe", "4.00", xml, receipt)


def read_event(proc_xml: bytes) -> Tree:
    """{"evento": {"versao", "infEvento"}, "retEvento": {"versao", "infEvento"}}, every value as text.

    A bare evento has no "retEvento". Raises MalformedXml.
    """
    root = parse_xml(proc_xml)
    found = {name: next(root.iter(f"{{{NAMESPACE}}}{name}"), None) for name in ("evento", "retEvento")}
    if found["evento"] is None:
        raise MalformedXml("O XML não contém um evento de NF-e")
    return {name: xsd.to_tree(element) for name, element in found.items() if element is not None}
