"""What the engine needs from a layout, whatever the kind of document."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any, Protocol

from issuance.authority.signing import Signer

# Nested data keyed by official tag names.
Tree = dict[str, Any]


class Kind(StrEnum):
    NFE = "nfe"
    NFCE = "nfce"
    NFSE = "nfse"


@dataclass(frozen=True)
class TechnicalContact:
    """infRespTec."""

    cnpj: str
    name: str
    email: str
    phone: str
    csrt_id: str = ""
    csrt: str = field(default="", repr=False)


@dataclass(frozen=True)
class Issuer:
    """A company's record in one environment. Text that it lacks is empty."""

    tax_id: str
    production: bool
    legal_name: str = ""
    trade_name: str = ""
    state_registration: str = ""
    municipal_registration: str = ""
    cnae: str = ""
    tax_regime: int = 3  # CRT: 1 Simples, 2 Simples over the sublimit, 3 normal, 4 MEI
    street: str = ""
    street_number: str = ""
    complement: str = ""
    district: str = ""
    city_code: str = ""
    city: str = ""
    state: str = ""
    postal_code: str = ""
    phone: str = ""
    email: str = ""
    technical_contact: TechnicalContact | None = None
    fold_accents: bool = False  # for authorizers that refuse anything but ASCII
    # NFC-e
    qr_version: int = 3
    csc_id: str = ""
    csc: str = field(default="", repr=False)
    qr_url: str = ""  # overrides the state's
    key_url: str = ""  # overrides the state's urlChave
    # NFS-e
    service_defaults: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Route:
    """How one attempt travels, where that changes the signed bytes."""

    emission_type: int = 1  # tpEmis
    contingency_since: datetime | None = None  # dhCont
    justification: str = ""  # xJust
    layout: str = ""  # NFS-e: "A" or "B"


@dataclass(frozen=True)
class Summary:
    issued_at: datetime
    total: Decimal
    recipient_tax_id: str = ""
    recipient_name: str = ""  # as the caller gave it, even where the test wording replaces it in the XML
    recipient_emails: tuple[str, ...] = ()
    competence: str = ""  # NFS-e: dCompet
    replaces_key: str = ""  # NFS-e: chSubstda


@dataclass(frozen=True)
class Sealed:
    """A signed message. Its bytes are final."""

    key: str  # the access key; the Id of a DPS, event or voiding
    digest: str  # DigestValue
    xml: bytes
    source: bytes = b""  # what sealing it again needs besides `xml`; may be secret


class Draft(Protocol):
    """A checked document that lacks only its number and signature."""

    kind: Kind
    summary: Summary
    series: int | None  # the caller's, if any
    number: int | None  # the caller's, if any
    route: Route | None  # set when the caller's data binds the note to one route; Carimbo then never moves it

    def seal(self, signer: Signer, series: int, number: int, route: Route) -> Sealed:
        """Number, sign and validate. Raises LayoutError. May be called again with other arguments."""
