"""NFeConsultaProtocolo4 and NFeStatusServico4."""

from ..codes import Rejection
from ..host import Answer
from ..identifiers import KeyParts, check_digit
from ..markup import tags, text
from ..schemas import Schema
from ..states import timestamp
from .desk import Desk, check_environment
from .invoice import reject_if


class KeyQuery(Desk):
    name = "query"
    service = "NFeConsultaProtocolo4"
    method = "nfeConsultaNF"
    root = "consSitNFe"
    schema = Schema("nfe/schemas/v4_0/consSitNFe_v4.00.xsd")
    repeats_allowed = 10

    def identify(self) -> str:
        self.name_key(text(self.payload, "chNFe"))
        return self.call.key[:2]

    def act(self) -> Answer:
        key = self.call.key
        reject_if(self.overused(key), 656)
        check_environment(self.payload)
        reject_if(check_digit(key[:43]) != key[43], 236)
        parts = KeyParts.of(key)
        self.check_model(parts.model)
        with self.host.ledger.transaction():
            note = self.known_note(key)
            if note is None:
                raise self.not_found(parts)
            events = self.host.records.events(key)
        # The protocol stays the authorization's own: only the outer status tells of a cancellation.
        status = note.cancelled or int(note.receipt.partition(b"<cStat>")[2][:3])
        return self.result(status, documents=b"".join([note.receipt, *(event.proc for event in events)]))

    def not_found(self, parts: KeyParts) -> Rejection:
        if not self.serves(parts.state):
            return Rejection(226)
        holder = self.holder_of_number(parts)
        if holder is None:
            return Rejection(217)
        held = KeyParts.of(holder.key)
        if held.random != parts.random:
            return Rejection(562, f"chNFe:{holder.key}")
        return Rejection(561 if held.month != parts.month else 613)

    def result(self, code: int, reason: str = "", documents: bytes = b"") -> Answer:
        content = tags(
            **self.status_fields(code, reason),
            cUF=self.state_code,
            dhRecbto=timestamp(self.authorizer),
            chNFe=self.call.key,
        )
        return self.answer("retConsSitNFe", content + documents.decode(), code)

    def refuse(self, rejection: Rejection) -> Answer:
        return self.result(rejection.code, rejection.wording(self.authorizer))


class Status(Desk):
    name = "status"
    service = "NFeStatusServico4"
    method = "nfeStatusServicoNF"
    root = "consStatServ"
    schema = Schema("nfe/schemas/v4_0/consStatServ_v4.00.xsd")
    repeats_allowed = 40

    def identify(self) -> str:
        return text(self.payload, "cUF")

    def act(self) -> Answer:
        reject_if(self.overused(self.state_code), 656)
        check_environment(self.payload)
        reject_if(not self.serves(self.state_code), 410)
        return self.result(self.svc_status() if self.is_svc else 107)

    def result(self, code: int, reason: str = "") -> Answer:
        content = tags(
            **self.status_fields(code, reason),
            cUF=self.state_code,
            dhRecbto=timestamp(self.authorizer),
            tMed=1 if code == 107 else None,
        )
        return self.answer("retConsStatServ", content, code)

    def refuse(self, rejection: Rejection) -> Answer:
        return self.result(rejection.code, rejection.wording(self.authorizer))
