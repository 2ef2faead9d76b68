"""NFeRecepcaoEvento4 at the states, the SVC and the national environment."""

import time

from lxml import etree

from .. import signature
from ..codes import Rejection
from ..host import Answer, EventRequest
from ..identifiers import check_digit
from ..markup import find, serialize, tags, text
from ..records import NFE, Event
from ..schemas import Schema
from ..soap import WSDL, Operation
from ..states import NATIONAL_CODE, timestamp
from . import event_rules
from .desk import CLOCK_TOLERANCE, Desk, check_environment
from .event_rules import CANCELLATION, CORRECTION, REPLACEMENT
from .invoice import moment, reject_if

CANCELLATION_XSD = "nfe_evento_cancel/schemas/v1_0/e110111_v1.00.xsd"
# nfelib has no schema for 110112, which is the cancellation's with four more tags.
AS_REPLACEMENT = {
    'value="Cancelamento"': 'value="Cancelamento por substituicao"',
    '<xs:element name="nProt"': (
        '<xs:element name="cOrgaoAutor" type="TCodUfIBGE"/>'
        '<xs:element name="tpAutor" type="xs:string" fixed="1"/>'
        '<xs:element name="verAplic" type="TVerAplic"/><xs:element name="nProt"'
    ),
    "</xs:sequence>": '<xs:element name="chNFeRef" type="TChNFe"/></xs:sequence>',
}
DETAILS = {
    CANCELLATION: Schema(CANCELLATION_XSD),
    REPLACEMENT: Schema(CANCELLATION_XSD, AS_REPLACEMENT),
    CORRECTION: Schema("nfe_evento_cce/schemas/v1_0/e110110_v1.00.xsd"),
    **{
        kind: Schema(f"nfe_evento_mde/schemas/v1_0/e{kind}_v1.00.xsd")
        for kind in ("210200", "210210", "210220", "210240")
    },
}


class Events(Desk):
    name = "event"
    service = "NFeRecepcaoEvento4"
    method = "nfeRecepcaoEvento"
    root = "envEvento"
    schema = Schema("nfe_evento_generico/schemas/v1_0/envEvento_v1.00.xsd")
    default_rejection = 493
    repeats_allowed = 20

    @classmethod
    def operation(cls, authorizer: str) -> Operation:
        if authorizer != "AN":
            return super().operation(authorizer)
        methods = ("nfeRecepcaoEventoNF", cls.method)
        return Operation(f"{WSDL}/{cls.service}", methods, result_path=("nfeRecepcaoEventoNFResult",))

    def identify(self) -> str:
        self.events = self.payload.findall(f"{{{NFE}}}evento")
        self.name_key(text(self.payload, "evento/infEvento/chNFe"))
        self.call.cnpj = author_of(self.events[0]) if self.events else ""
        return "" if self.authorizer == "AN" else self.call.key[:2]

    def act(self) -> Answer:
        verdicts = []
        for event in self.events:
            try:
                verdicts.append(self.register(event))
            except Rejection as rejection:
                rejection = self.repeated(rejection, next(event.iterchildren("*")).get("Id", ""))
                if rejection.code == 656 and not verdicts:
                    return self.refuse(rejection)
                verdicts.append(self.rejected(event, rejection))
        return self.batch(128, verdicts=verdicts)

    def register(self, event: etree._Element) -> tuple[int, str]:
        request = self.read(event)
        records = self.host.records
        with self.host.ledger.transaction():
            identity = (request.type, request.sequence, request.author)
            reject_if(
                any((e.type, e.sequence, e.author) == identity for e in records.events(request.key)), 573
            )
            if self.authorizer == "AN":
                status = self.host.national_events[request.type](request)
            else:
                status = event_rules.judge(self, request)
            protocol = self.new_protocol()
            receipt = self.receipt(event, status, protocol=protocol)
            stored = Event(
                request.key,
                *identity,
                self.authorizer,
                protocol,
                time.time(),
                receipt.encode(),
                serialize(event),
            )
            records.add_event(stored)
            if request.type in (CANCELLATION, REPLACEMENT):
                records.cancel(request.key, 151 if status == 155 else 101)
            for listener in self.host.on_event:
                listener(stored)
        return status, receipt

    def read(self, event: etree._Element) -> EventRequest:
        """Applies the checks that every event shares."""
        info = next(event.iterchildren("*"))
        key, kind, sequence = text(info, "chNFe"), text(info, "tpEvento"), int(text(info, "nSeqEvento"))
        national = self.authorizer == "AN"
        if national:
            reject_if(kind not in self.host.national_events, 491)
        else:
            reject_if(
                kind not in ((CANCELLATION,) if self.is_svc else (CANCELLATION, CORRECTION, REPLACEMENT)), 491
            )
        reject_if(text(info, "verEvento") != "1.00", 492)
        detail = find(info, "detEvento")
        assert detail is not None
        if error := DETAILS[kind].error(detail):
            raise Rejection(493, error)
        author = author_of(event)
        signature.check_signer(self.host.ca, signature.verify(info), author)
        check_environment(info)
        reject_if(text(info, "cOrgao") != (NATIONAL_CODE if national else key[:2]), 250)
        reject_if(check_digit(key[:43]) != key[43], 236)
        reject_if(info.get("Id") != f"ID{kind}{key}{sequence:02}", 572)
        happened_at = moment(text(info, "dhEvento"))
        reject_if(happened_at.timestamp() > time.time() + CLOCK_TOLERANCE, 578)
        return EventRequest(key, kind, sequence, author, happened_at, detail)

    def status_with_organ(self, code: int, reason: str) -> str:
        status = self.status_fields(code, reason)
        return tags(
            tpAmb=status.pop("tpAmb"), verAplic=status.pop("verAplic"), cOrgao=self.state_code, **status
        )

    def receipt(self, event: etree._Element, code: int, reason: str = "", protocol: str = "") -> str:
        content = self.status_with_organ(code, reason) + tags(
            chNFe=text(event, "infEvento/chNFe"),
            tpEvento=text(event, "infEvento/tpEvento"),
            xEvento=text(event, "infEvento/detEvento/descEvento") if protocol else None,
            nSeqEvento=text(event, "infEvento/nSeqEvento"),
            dhRegEvento=timestamp(self.authorizer),
            nProt=protocol,
        )
        return f'<retEvento versao="1.00"><infEvento>{content}</infEvento></retEvento>'

    def rejected(self, event: etree._Element, rejection: Rejection) -> tuple[int, str]:
        return rejection.code, self.receipt(event, rejection.code, rejection.wording(self.authorizer))

    def batch(self, code: int, reason: str = "", verdicts: list[tuple[int, str]] | None = None) -> Answer:
        content = tags(idLote=text(self.payload, "idLote") or 0) + self.status_with_organ(code, reason)
        content += "".join(receipt for _, receipt in verdicts or ())
        codes = [status for status, _ in verdicts] if verdicts else [code]
        return self.answer("retEnvEvento", content, *codes, version="1.00")

    def reject(self, rejection: Rejection) -> Answer:
        return self.batch(128, verdicts=[self.rejected(event, rejection) for event in self.events])

    def refuse(self, rejection: Rejection) -> Answer:
        return self.batch(rejection.code, rejection.wording(self.authorizer))


def author_of(event: etree._Element) -> str:
    return text(event, "infEvento/CNPJ") or text(event, "infEvento/CPF")
