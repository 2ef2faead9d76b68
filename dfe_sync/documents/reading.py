"""What a delivered XML is and says. Nothing is validated against a schema: authorities deliver worse."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any

from dfe_sync.models import DocumentKind, Form, Role, Situation
from issuance.authority import reading
from issuance.authority.answers import Verdict
from issuance.authority.codes import verdict_of
from issuance.authority.reading import Element, find, text
from issuance.layouts.parsing import MalformedXml, local_name, parse_xml

SITUATIONS = {
    Verdict.AUTHORIZED: Situation.AUTHORIZED,
    Verdict.DENIED: Situation.DENIED,
    Verdict.CANCELLED: Situation.CANCELLED,
}
# A CT-e's parties, in the order of the codes by which `toma` names one as the payer.
CTE_PARTIES = {"rem": Role.SENDER, "exped": Role.DISPATCHER, "receb": Role.RECEIVER, "dest": Role.RECIPIENT}

_SUMMARY_SITUATIONS = {"1": Situation.AUTHORIZED, "2": Situation.DENIED, "3": Situation.CANCELLED}
_KINDS = {"55": DocumentKind.NFE, "65": DocumentKind.NFCE} | dict.fromkeys(
    ("57", "64", "67"), DocumentKind.CTE
)
_KEY = re.compile(r"[0-9]{6}[0-9A-Z]{12}[0-9]{26}|[0-9]{9}[0-9A-Z]{14}[0-9]{27}")
_AMOUNT = re.compile(r"[0-9]{1,15}(\.[0-9]{1,2})?")


class Unreadable(ValueError):
    """The message is a Portuguese sentence."""


@dataclass
class Reading:
    key: str
    form: Form
    facts: dict[str, Any]  # a Piece's columns
    environment: str = ""  # tpAmb; summaries have none
    header: dict[str, Any] = field(default_factory=dict)  # a Received's columns
    parties: list[tuple[str, str]] = field(default_factory=list)  # role and CNPJ or CPF
    content: Element | None = None  # what the signature covers
    receipt: Element | None = None  # what the authority added


def kind_of(key: str) -> DocumentKind | None:
    if not _KEY.fullmatch(key):
        return None
    return DocumentKind.NFSE if len(key) == 50 else _KINDS.get(key[20:22])


def read(xml: bytes) -> Reading:
    """Raises Unreadable."""
    root = reading.parse(xml)
    try:
        root = parse_xml(xml) if root is None else root
    except MalformedXml as error:
        raise Unreadable(str(error)) from None
    reader = _READERS.get(local_name(root))
    if reader is None:
        raise Unreadable(f"O XML não é NF-e, CT-e, NFS-e nacional nem evento: <{local_name(root)[:60]}>.")
    result = reader(root)
    if kind_of(result.key) is None:
        raise Unreadable("O XML não traz a chave de acesso de uma NF-e, CT-e ou NFS-e nacional.")
    return result


def tax_id_of(party: Element | None) -> str:
    return (text(party, "CNPJ") or text(party, "CPF"))[:14]


def payer_of(content: Element | None) -> Element | None:
    """A CT-e's tomador: one of its parties, or somebody else."""
    for path in (("ide", "toma4"), ("ide", "tomaTerceiro"), ("toma",)):
        if (named := find(content, *path)) is not None:
            return named
    code = text(content, "ide", "toma3", "toma") or text(content, "ide", "toma03", "toma")
    tag = dict(zip("0123", CTE_PARTIES, strict=True)).get(code)
    return find(content, tag) if tag else None


def _moment(value: str) -> datetime | None:
    return reading.moment(value) if value.startswith("20") else None


def _amount(value: str) -> Decimal | None:
    return Decimal(value) if _AMOUNT.fullmatch(value) else None


def _id_of(content: Element | None) -> str:
    return "" if content is None else content.get("Id", "")[3:]


def _parent(content: Element | None) -> Element | None:
    return None if content is None else content.getparent()


def _issuer(party: Element | None, registration: str = "IE") -> dict[str, Any]:
    return {
        "issuer_tax_id": tax_id_of(party),
        "issuer_name": text(party, "xNome"),
        "issuer_registration": text(party, registration)[:15],
    }


def _recipient(party: Element | None) -> dict[str, Any]:
    return {"recipient_tax_id": tax_id_of(party), "recipient_name": text(party, "xNome")}


def _receipt(element: Element | None, protocol: str = "nProt", moment: str = "dhRecbto") -> dict[str, Any]:
    return {"protocol": text(element, protocol)[:50], "registered_at": _moment(text(element, moment))}


def _authorized(content: Element | None, receipt: Element | None, header: dict[str, Any]) -> Reading:
    """What NF-e and CT-e have in common."""
    identification = find(content, "ide")
    verdict = verdict_of(text(receipt, "cStat"), has_protocol=True)
    header |= _issuer(find(content, "emit")) | _recipient(find(content, "dest"))
    issued_at = text(identification, "dhEmi") or text(identification, "dEmi")
    others = [] if content is None else content.iterchildren("{*}autXML")
    return Reading(
        key=_id_of(content),
        form=Form.NOTE,
        facts={
            "status": SITUATIONS.get(verdict, Situation.UNKNOWN),
            "digest": (reading.digest(_parent(content)) or text(receipt, "digVal"))[:64],
            **_receipt(receipt),
        },
        environment=text(identification, "tpAmb"),
        header={**header, "issued_at": _moment(issued_at)},
        parties=[
            (Role.ISSUER, header["issuer_tax_id"]),
            (Role.RECIPIENT, header["recipient_tax_id"]),
            *((Role.THIRD_PARTY, tax_id_of(other)) for other in others),
        ],
        content=content,
        receipt=receipt,
    )


def _note(root: Element) -> Reading:
    content = next(root.iter("{*}infNFe"), None)
    carrier = tax_id_of(find(content, "transp", "transporta"))
    header = {
        "direction": text(content, "ide", "tpNF")[:1],
        "total": _amount(text(content, "total", "ICMSTot", "vNF")),
        "carrier_tax_id": carrier,
    }
    result = _authorized(content, find(root, "protNFe", "infProt"), header)
    result.parties.append((Role.CARRIER, carrier))
    return result


def _freight_bill(root: Element) -> Reading:
    content = next(root.iter("{*}infCte"), None)
    header = {
        "total": _amount(text(content, "vPrest", "vTPrest") or text(content, "total", "vTPrest")),
        "carrier_tax_id": tax_id_of(find(content, "emit")),
    }
    result = _authorized(content, find(root, "protCTe", "infProt"), header)
    result.parties += [(role, tax_id_of(find(content, tag))) for tag, role in CTE_PARTIES.items()]
    result.parties.append((Role.PAYER, tax_id_of(payer_of(content))))
    return result


def _summary(root: Element) -> Reading:
    return Reading(
        key=text(root, "chNFe"),
        form=Form.SUMMARY,
        facts={
            "status": _SUMMARY_SITUATIONS.get(text(root, "cSitNFe"), Situation.UNKNOWN),
            "digest": text(root, "digVal")[:64],
            **_receipt(root),
        },
        header={
            **_issuer(root),
            "issued_at": _moment(text(root, "dhEmi")),
            "direction": text(root, "tpNF")[:1],
            "total": _amount(text(root, "vNF")),
        },
    )


def _service_invoice(root: Element) -> Reading:
    content = find(root, "infNFSe")
    declaration = find(content, "DPS", "infDPS")
    # `emit` is whoever declared the service, who is nearly always its provider.
    provider = find(declaration, "prest")
    if tax_id_of(provider) in ("", tax_id_of(find(content, "emit"))):
        provider = find(content, "emit")
    header = {
        **_issuer(provider, "IM"),
        **_recipient(find(declaration, "toma")),
        "series": text(declaration, "serie")[:5],
        "number": reading.number(text(content, "nNFSe")),
        "issued_at": _moment(text(declaration, "dhEmi")),
        "total": _amount(text(declaration, "valores", "vServPrest", "vServ")),
    }
    return Reading(
        key=_id_of(content),
        form=Form.NOTE,
        facts={
            "status": Situation.AUTHORIZED,
            "digest": reading.digest(root)[:64],
            **_receipt(content, "nDFSe", "dhProc"),
        },
        environment=text(declaration, "tpAmb"),
        header=header,
        parties=[
            (Role.ISSUER, header["issuer_tax_id"]),
            (Role.RECIPIENT, header["recipient_tax_id"]),
            (Role.INTERMEDIARY, tax_id_of(find(declaration, "interm"))),
        ],
        content=content,
    )


def _event_facts(event_type: str, details: Element | None, words: str) -> dict[str, Any]:
    if not re.fullmatch(r"[0-9]{6}", event_type):
        raise Unreadable("O evento não traz o seu tipo.")
    sequence = reading.number(text(details, "nSeqEvento")[:3]) or 1
    return {"event_type": event_type, "sequence": sequence, "text": words}


def _words(details: Element | None) -> str:
    if details is None:
        return ""
    # A CT-e's letter is a list of changed fields.
    changes = [
        f"{text(each, 'grupoAlterado')}/{text(each, 'campoAlterado')}: {text(each, 'valorAlterado')}"
        for each in details.iter("{*}infCorrecao")
    ]
    return "; ".join(changes) or text(next(details.iter("{*}xJust", "{*}xCorrecao", "{*}xMotivo"), None))


def _event(root: Element) -> Reading:
    request = next(root.iterchildren("{*}evento", "{*}eventoCTe"), None)
    content = find(request, "infEvento")
    receipt = find(next(root.iterchildren("{*}retEvento", "{*}retEventoCTe"), None), "infEvento")
    facts = _event_facts(text(content, "tpEvento"), content, _words(content))
    facts |= _receipt(receipt, moment="dhRegEvento")
    facts["registered_at"] = facts["registered_at"] or _moment(text(content, "dhEvento"))
    return Reading(
        key=text(content, "chNFe") or text(content, "chCTe"),
        form=Form.EVENT,
        facts={**facts, "digest": reading.digest(request)[:64]},
        environment=text(content, "tpAmb"),
        content=content,
        receipt=receipt,
    )


def _event_summary(root: Element) -> Reading:
    facts = _event_facts(text(root, "tpEvento"), root, "") | _receipt(root)
    return Reading(text(root, "chNFe"), Form.EVENT_SUMMARY, facts)


def _service_event(root: Element) -> Reading:
    content = find(root, "infEvento")
    request = find(content, "pedRegEvento", "infPedReg")
    if request is None or not len(request):
        raise Unreadable("O XML não mostra que o evento foi registrado. Envie o procEventoNFe.")
    # The request ends with the event's own group, such as e101101.
    facts = _event_facts(local_name(request[-1]).removeprefix("e"), content, _words(request))
    return Reading(
        key=text(request, "chNFSe"),
        form=Form.EVENT,
        facts={**facts, **_receipt(content, "nDFSe", "dhProc"), "digest": reading.digest(root)[:64]},
        environment=text(request, "tpAmb"),
        content=content,
    )


_READERS: dict[str, Callable[[Element], Reading]] = {
    **dict.fromkeys(("nfeProc", "NFe"), _note),
    **dict.fromkeys(("cteProc", "cteOSProc", "cteSimpProc", "GTVeProc", "CTe", "CTeOS"), _freight_bill),
    **dict.fromkeys(("procEventoNFe", "procEventoCTe"), _event),
    "resNFe": _summary,
    "resEvento": _event_summary,
    "NFSe": _service_invoice,
    "evento": _service_event,
}
