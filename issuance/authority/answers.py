"""What came of one request to an authority, in terms common to all of them."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class Verdict(StrEnum):
    # About a note
    AUTHORIZED = "authorized"
    DENIED = "denied"
    CANCELLED = "cancelled"
    NOT_FOUND = "not_found"  # 217, E2404
    NUMBER_TAKEN = "number_taken"  # 539, 561, 562, 613: by the key in `Answer.key`, when named
    NUMBER_VOIDED = "number_voided"  # 206
    # About a note, an event or a voiding
    REGISTERED = "registered"  # 135, 155, 102, 563
    UNLINKED = "unlinked"  # 136
    DUPLICATE = "duplicate"  # 204, 205, 218, 573, E0014, E0840: the authority holds something; ask what
    REJECTED = "rejected"
    # About a service
    UP = "up"  # 107
    DOCUMENTS = "documents"  # 138
    NO_DOCUMENTS = "no_documents"  # 137
    # The request certainly had no effect
    UNSENT = "unsent"  # no connection was made
    UNAVAILABLE = "unavailable"  # 108, 109
    SVC_OFF = "svc_off"  # 113, 114
    SWITCHED_OFF = "switched_off"  # 998
    BLOCKED = "blocked"  # 656
    CERTIFICATE = "certificate"  # the client certificate was refused
    # It may or may not have had an effect
    UNKNOWN = "unknown"


# The authority did not even look at the request.
TURNED_AWAY = frozenset(
    {
        Verdict.UNSENT,
        Verdict.UNAVAILABLE,
        Verdict.SVC_OFF,
        Verdict.SWITCHED_OFF,
        Verdict.BLOCKED,
        Verdict.CERTIFICATE,
    }
)


@dataclass(frozen=True)
class RegisteredEvent:
    """An event that a query found on a note."""

    type: str
    sequence: int
    xml: bytes  # procEventoNFe, or the NFS-e's evento
    digest: str  # of the signed request inside it
    code: str = ""
    message: str = ""
    protocol: str = ""
    received_at: datetime | None = None


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    code: str = ""  # cStat or the national system's code, verbatim
    message: str = ""  # the authority's words, or in Portuguese what went wrong on the way
    raw: bytes = b""  # the response body, byte for byte
    http_status: int | None = None
    key: str = ""
    digest: str = ""  # digVal; for an NFS-e, the DigestValue of the DPS inside it
    protocol: str = ""  # nProt; for an NFS-e, nNFSe
    received_at: datetime | None = None
    receipt: bytes = b""  # the protNFe, retEvento or retInutNFe element; the whole NFSe or its evento
    notices: tuple[tuple[str, str], ...] = ()  # further (code, text) pairs: cMsg/xMsg, or all errors
    events: tuple[RegisteredEvent, ...] = ()
