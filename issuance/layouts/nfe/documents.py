"""Notes that are already written: reading them, and attaching the authority's receipt."""

from datetime import datetime
from decimal import Decimal

from issuance.layouts import xsd
from issuance.layouts.drafts import Summary, Tree
from issuance.layouts.nfe.schemas import NAMESPACE, NOTE
from issuance.layouts.parsing import MalformedXml, parse_xml
from issuance.layouts.times import parse_timestamp, zone_of


def with_protocol(xml: bytes, receipt: bytes) -> bytes:
    """nfeProc, from the bare NFe and protNFe."""
    return joined("nfeProc", "4.00", xml, receipt)


def joined(tag: str, version: str, request: bytes, receipt: bytes) -> bytes:
    """Concatenated, because serializing signed bytes again could change them."""
    start = f'<?xml version="1.0" encoding="UTF-8"?><{tag} xmlns="{NAMESPACE}" versao="{version}">'
    return b"".join((start.encode(), request, receipt, f"</{tag}>".encode()))


def read(xml: bytes) -> Tree:
    """{"infNFe": ..., "infNFeSupl": ...} of an NFe or nfeProc, every value as text. Raises MalformedXml."""
    note = next(parse_xml(xml).iter(f"{{{NAMESPACE}}}NFe"), None)
    if note is None or note.find(f"{{{NAMESPACE}}}infNFe") is None:
        raise MalformedXml("O XML não contém uma NF-e")
    return xsd.to_tree(note, NOTE.node("NFe"))


def summarize(xml: bytes) -> Summary:
    """Raises MalformedXml."""
    content = read(xml)["infNFe"]
    try:
        return summary_of(content)
    except (KeyError, ValueError, TypeError, AttributeError, ArithmeticError) as error:
        raise MalformedXml("A NF-e não tem emitente, data de emissão ou valor total válidos") from error


def summary_of(content: Tree) -> Summary:
    recipient = content.get("dest", {})
    return Summary(
        issued_at=issued_at(content),
        total=Decimal(content["total"]["ICMSTot"]["vNF"]),
        recipient_tax_id=recipient.get("CNPJ") or recipient.get("CPF") or "",
        recipient_name=recipient.get("xNome", ""),
        recipient_emails=(recipient["email"],) if recipient.get("email") else (),
    )


def issued_at(content: Tree) -> datetime:
    return parse_timestamp(content["ide"]["dhEmi"], zone_of(content["emit"]["enderEmit"]["UF"]))
