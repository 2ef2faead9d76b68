"""What a transport system needs of a note, read from its XML on demand. Values are the XML's own text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal

from dfe_sync.documents.reading import CTE_PARTIES, payer_of, read, tax_id_of
from dfe_sync.models import DocumentKind, Received, Role
from issuance.authority.reading import Element, find, text
from issuance.layouts.parsing import local_name

Fields = dict[str, str]  # by official tag name


@dataclass(frozen=True)
class Party:
    tax_id: str
    name: str
    trade_name: str
    registration: str  # IE; in an NFS-e, IM
    phone: str
    email: str
    address: Fields  # xLgr, nro, xCpl, xBairro, cMun, xMun, UF, CEP, cPais, xPais; a carrier's has xEnder


@dataclass(frozen=True)
class Details:
    parties: dict[str, Party]  # by Role
    identification: Fields  # ide; of an NFS-e, infDPS
    totals: Fields  # ICMSTot; vPrest and infCarga; valores
    items: list[Fields] = field(default_factory=list)  # nItem and prod; a CT-e's Comp; an NFS-e's cServ
    pickup: Party | None = None  # only when it is not the issuer's address
    delivery: Party | None = None  # only when it is not the recipient's
    freight_mode: str = ""  # modFrete
    vehicle: Fields = field(default_factory=dict)
    volumes: list[Fields] = field(default_factory=list)  # vol; a CT-e's infQ
    volume_count: Decimal | None = None
    net_weight: Decimal | None = None
    gross_weight: Decimal | None = None
    related_keys: list[str] = field(default_factory=list)  # referenced notes; those that a CT-e carries
    remarks: str = ""


def details_of(record: Received) -> Details | None:
    """None until the full document has come."""
    content = read(xml).content if (xml := record.xml) else None
    if content is None:
        return None
    if record.kind == DocumentKind.NFSE:
        return _service_invoice(content)
    return _freight_bill(content) if record.kind == DocumentKind.CTE else _note(content)


def _note(content: Element) -> Details:
    transport = find(content, "transp")
    volumes = [_fields(volume) for volume in content.iterfind("{*}transp/{*}vol")]
    return Details(
        parties=_parties(
            {
                Role.ISSUER: find(content, "emit"),
                Role.RECIPIENT: find(content, "dest"),
                Role.CARRIER: find(transport, "transporta"),
            }
        ),
        identification=_fields(find(content, "ide")),
        totals=_fields(find(content, "total", "ICMSTot")),
        items=[
            {"nItem": item.get("nItem", ""), **_fields(find(item, "prod")), **_fields(item)}
            for item in content.iterchildren("{*}det")
        ],
        pickup=_party(find(content, "retirada")),
        delivery=_party(find(content, "entrega")),
        freight_mode=text(transport, "modFrete"),
        vehicle=_fields(find(transport, "veicTransp")),
        volumes=volumes,
        volume_count=_sum(volumes, "qVol"),
        net_weight=_sum(volumes, "pesoL"),
        gross_weight=_sum(volumes, "pesoB"),
        related_keys=[text(key) for key in content.iter("{*}refNFe", "{*}refCTe")],
        remarks=text(content, "infAdic", "infCpl"),
    )


def _freight_bill(content: Element) -> Details:
    named = {role: find(content, tag) for tag, role in CTE_PARTIES.items()}
    cargo = next(content.iter("{*}infCarga"), None)
    carried = [text(note, "chave") or text(note, "chNFe") for note in content.iter("{*}infNFe")]
    return Details(
        parties=_parties({Role.ISSUER: find(content, "emit"), **named, Role.PAYER: payer_of(content)}),
        identification=_fields(find(content, "ide")),
        totals=_fields(find(content, "vPrest")) | _fields(find(content, "total")) | _fields(cargo),
        items=[_fields(component) for component in content.iter("{*}Comp")],
        volumes=[_fields(quantity) for quantity in content.iter("{*}infQ")],
        related_keys=[key for key in carried if key != "9" * 44],  # masked in an autXML party's copy
        remarks=text(content, "compl", "xObs"),
    )


def _service_invoice(content: Element) -> Details:
    declaration = find(content, "DPS", "infDPS")
    return Details(
        parties=_parties(
            {
                Role.ISSUER: find(content, "emit"),
                Role.RECIPIENT: find(declaration, "toma"),
                Role.INTERMEDIARY: find(declaration, "interm"),
            }
        ),
        identification=_fields(content) | _fields(declaration),
        totals=_fields(find(declaration, "valores", "vServPrest")) | _fields(find(content, "valores")),
        items=[_fields(find(declaration, "serv", "cServ"))],
        remarks=text(declaration, "serv", "infoCompl", "xInfComp"),
    )


def _fields(elements: Iterable[Element] | None) -> Fields:
    """Of a group's children, or of any elements, those that hold text."""
    if elements is None:
        return {}
    return {local_name(each): value for each in elements if (raw := each.text) and (value := raw.strip())}


def _parties(named: dict[Role, Element | None]) -> dict[str, Party]:
    return {role: party for role, element in named.items() if (party := _party(element))}


def _party(element: Element | None) -> Party | None:
    if element is None:
        return None
    # Each kind of party names its address group differently, and places have none.
    fields = _fields(element.iter("{*}*"))
    address = ("xEnder", "xLgr", "nro", "xCpl", "xBairro", "cMun", "xMun", "UF", "CEP", "cPais", "xPais")
    return Party(
        tax_id=tax_id_of(element),
        name=fields.get("xNome", ""),
        trade_name=fields.get("xFant", ""),
        registration=fields.get("IE") or fields.get("IM", ""),
        phone=fields.get("fone", ""),
        email=fields.get("email", ""),
        address={tag: fields[tag] for tag in address if tag in fields},
    )


def _sum(volumes: list[Fields], tag: str) -> Decimal | None:
    stated = [
        volume[tag] for volume in volumes if re.fullmatch(r"[0-9]{1,15}(\.[0-9]{1,4})?", volume.get(tag, ""))
    ]
    return sum(map(Decimal, stated), Decimal(0)) if stated else None
