"""What the SEFAZ services have in common. A desk lives for one request."""

import time
from abc import ABC, abstractmethod
from typing import ClassVar

from lxml import etree

from ..codes import Rejection, wording
from ..host import Answer, Host
from ..identifiers import KeyParts
from ..journal import Call
from ..markup import text
from ..records import NFE, Note, NumberRange
from ..schemas import Schema
from ..soap import WSDL, Message, Operation
from ..states import CODES, NATIONAL_CODE, STATES, SVC_EMISSION, home_authorizer, svc_authorizer, timestamp

HOMOLOGATION = "2"
CLOCK_TOLERANCE = 5 * 60
# Every repeat of these counts towards 656, and not only the rejected ones.
QUERIES = ("query", "status")
# An authorizer that serves many states signs with its own seat's code when the request names none.
SEATS = {"SVRS": "43", "SVC-RS": "43", "SVAN": "21", "SVC-AN": "53"}


class Desk(ABC):
    name: ClassVar[str]  # as faults know it
    service: ClassVar[str]
    method: ClassVar[str]
    root: ClassVar[str]
    schema: ClassVar[Schema]
    schema_rejection: ClassVar[int] = 215
    default_rejection: ClassVar[int] = 215  # for a `reject` fault that names no code
    repeats_allowed: ClassVar[int]  # in an hour, before 656

    def __init__(self, host: Host, message: Message, model: str, call: Call) -> None:
        self.host = host
        self.message = message
        self.payload = message.payload
        self.model = model
        self.call = call
        self.authorizer = call.authorizer
        self.is_svc = self.authorizer in SVC_EMISSION
        self.application = f"{self.authorizer}_SIMULADOR"
        self.subject = ""  # what tells one request from another, when no key does
        self.state_code = self.identify()
        if self.state_code not in STATES:
            self.state_code = CODES.get(self.authorizer) or SEATS.get(self.authorizer, NATIONAL_CODE)

    @classmethod
    def operation(cls, authorizer: str) -> Operation:
        return Operation(f"{WSDL}/{cls.service}", (cls.method,))

    @abstractmethod
    def identify(self) -> str:
        """Fills in the call's CNPJ and key from the unchecked payload. Returns the state code in it."""

    @abstractmethod
    def act(self) -> Answer:
        """Serves a payload that fits the schema. A Rejection refuses the request as a whole."""

    @abstractmethod
    def refuse(self, rejection: Rejection) -> Answer:
        """The answer that refuses the request as a whole."""

    def reject(self, rejection: Rejection) -> Answer:
        """The answer that rejects the document. It differs from `refuse` where answers have two levels."""
        return self.refuse(rejection)

    def attend(self) -> Answer:
        try:
            if self.host.limits.blocked(self._block_name):
                raise Rejection(656)
            self.message.check(self.root, NFE, self.schema, self.schema_rejection)
            return self.act()
        except Rejection as rejection:
            counts = self.name not in QUERIES and rejection.code not in (114, 656)
            return self.refuse(self.repeated(rejection) if counts else rejection)

    @property
    def _block_name(self) -> str:
        # Anyone may query, so there the block falls on whoever asked.
        party = self.call.certificate_cnpj if self.name in QUERIES else self.call.cnpj
        return f"{self.authorizer}/{self.model}/{self.name}/{party}"

    def overused(self, subject: str) -> bool:
        """Counts one more repeat; one too many blocks the whole service for that party."""
        if self.host.limits.count(f"{self._block_name}/{subject}") <= self.repeats_allowed:
            return False
        self.host.limits.block(self._block_name)
        return True

    def repeated(self, rejection: Rejection, subject: str = "") -> Rejection:
        """The rejection itself, or 656 once the same document has earned it too often."""
        return (
            Rejection(656)
            if self.overused(f"{subject or self.subject or self.call.key}/{rejection.code}")
            else rejection
        )

    def name_key(self, key: str) -> None:
        if len(key) == 44 and key.isascii() and key[20:].isdecimal():
            self.call.key, self.call.cnpj = key, KeyParts.of(key).issuer

    def serves(self, state_code: str) -> bool:
        state = STATES.get(state_code)
        if state is None:
            return False
        return self.authorizer == (
            svc_authorizer(state) if self.is_svc else home_authorizer(state, self.model)
        )

    def check_model(self, model: str) -> None:
        if model != self.model:
            raise Rejection(783 if self.is_svc else 450 if self.model == "55" else 775)

    def knows(self, note: Note) -> bool:
        """An SVC knows only its own notes; the home authorizer learns of those after a delay."""
        if note.authorizer == self.authorizer:
            return True
        if self.is_svc or note.authorizer not in SVC_EMISSION or not self.serves(note.key[:2]):
            return False
        delay = self.host.settings["svc_sync_seconds"]
        return not delay or time.time() >= note.authorized_at + delay

    def known_note(self, key: str) -> Note | None:
        note = self.host.records.note(key)
        return note if note and self.knows(note) else None

    def holder_of_number(self, parts: KeyParts) -> Note | None:
        """The note that took this number here. An NFC-e number exists once per tpEmis."""
        for note in self.host.records.notes_numbered(single_number(parts)):
            if note.authorizer == self.authorizer and (parts.model == "55" or note.key[34] == parts.emission):
                return note
        return None

    def svc_status(self) -> int:
        if self.host.settings["svc_closing"]:
            return 113
        return 107 if self.host.settings["svc_active"] or self.host.faults.home_is_down else 114

    def new_protocol(self) -> str:
        prefix = f"8{NATIONAL_CODE}" if self.authorizer == "AN" else f"1{self.state_code}"
        digits = 12 if (self.authorizer, self.model) == ("SP", "65") else 10
        return f"{prefix}{timestamp()[2:4]}{self.host.ledger.next('protocol'):0{digits}}"

    def status_fields(self, code: int, reason: str = "") -> dict[str, object]:
        return {
            "tpAmb": HOMOLOGATION,
            "verAplic": self.application,
            "cStat": code,
            "xMotivo": reason or wording(code, self.authorizer),
        }

    def answer(self, root: str, content: str, *codes: int, version: str = "4.00") -> Answer:
        xml = f'<{root} versao="{version}" xmlns="{NFE}">{content}</{root}>'
        return Answer(self.message.reply(xml), [str(code) for code in codes])


def single_number(parts: KeyParts) -> NumberRange:
    return NumberRange(parts.issuer, parts.state, parts.model, parts.series, parts.number, parts.number)


def check_environment(element: etree._Element, path: str = "tpAmb") -> None:
    if text(element, path) != HOMOLOGATION:
        raise Rejection(252)
