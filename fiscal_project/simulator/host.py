"""What every simulated service shares. Each one joins through an `install(host)` function."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from pathlib import Path

from lxml import etree

from .faults import Fault, Faults
from .journal import Call, Journal
from .ledger import Ledger
from .limits import Limits
from .pki import CertificateAuthority
from .records import Event, Note, Records
from .settings import Settings
from .web import Hangup, Response, Router, html_error, json_response

GARBAGE = Response(b"<html><body><h1>Erro interno</h1><br>Servi\xe7o temporariamente indispon", "text/html")


@dataclass(frozen=True)
class Answer:
    response: Response
    codes: Sequence[str] = ()  # the verdicts inside it, for /stats and /requests


@dataclass(frozen=True)
class EventRequest:
    """An event that passed the checks common to all: form, schema, signature, Id, clock and duplicates."""

    key: str
    type: str
    sequence: int
    author: str
    happened_at: datetime  # dhEvento
    detail: etree._Element  # detEvento


class Host:
    def __init__(self, data_dir: Path, ca: CertificateAuthority) -> None:
        self.data_dir = data_dir
        self.ca = ca
        self.tls_url = ""  # known once the server listens
        self.stopping = threading.Event()
        self.ledger = Ledger(data_dir / "ledger.sqlite3")
        self.records = Records(self.ledger)
        self.limits = Limits(self.ledger)
        self.journal = Journal(self.ledger)
        self.settings = Settings(self.ledger)
        self.faults = Faults()
        self.tls = Router(html_error)
        self.control = Router(lambda status: json_response({"error": HTTPStatus(status).phrase}, status))
        # Names for GET /endpoints, each with its path under `tls_url`.
        self.endpoints: dict[str, str] = {}
        # Each gives one issuer's rows for GET /documents.
        self.document_sources: list[Callable[[str], list[dict[str, object]]]] = [self.records.list_documents]
        # Called inside the transaction that stores the note or the event, manifestations included.
        self.on_note: list[Callable[[Note], None]] = []
        self.on_event: list[Callable[[Event], None]] = []
        # The event types that the national environment takes. A judge runs inside the transaction, and
        # raises codes.Rejection or returns the status (135 or 136) under which the event is then stored.
        self.national_events: dict[str, Callable[[EventRequest], int]] = {}

    def answer(self, call: Call, act: Callable[[], Answer], refuse: Callable[[Fault], Answer]) -> Response:
        """Serves one call under the armed faults, and journals it.

        `act` does the work. `refuse` words the `unavailable` and `reject` faults in the service's protocol.
        """
        seconds, fault = self.faults.take(call)
        kind = fault.fault if fault else None
        if seconds and self.stopping.wait(seconds):
            raise Hangup
        if fault and kind in ("unavailable", "reject"):
            answer = refuse(fault)
        elif kind == "drop_request" or (kind == "garbage" and call.service == "distribution"):
            answer = Answer(GARBAGE)
        else:
            answer = act()
        self.journal.record(call, answer.codes, kind)
        if kind in ("lose_reply", "drop_request"):
            raise Hangup
        return GARBAGE if kind == "garbage" else answer.response
