"""NFeInutilizacao4: voiding a range of unused numbers."""

from dataclasses import replace

from .. import signature
from ..codes import Rejection
from ..host import Answer
from ..markup import tags, text
from ..records import NumberRange
from ..schemas import Schema
from ..states import STATES, timestamp
from .desk import Desk, check_environment
from .invoice import Fields, reject_if

ABOLISHED = {"AC", "BA", "SP"}
LARGEST_RANGE = 10_000


class Voiding(Desk):
    name = "voiding"
    service = "NFeInutilizacao4"
    method = "nfeInutilizacaoNF"
    root = "inutNFe"
    schema = Schema("nfe/schemas/v4_0/inutNFe_v4.00.xsd")
    repeats_allowed = 20

    def identify(self) -> str:
        self.call.cnpj = text(self.payload, "infInut/CNPJ")
        self.subject = "/".join(text(self.payload, f"infInut/{tag}") for tag in ("serie", "nNFIni", "nNFFin"))
        return text(self.payload, "infInut/cUF")

    def act(self) -> Answer:
        reject_if(STATES[self.state_code] in ABOLISHED, 998)
        info = next(self.payload.iterchildren("*"))
        signature.check_signer(self.host.ca, signature.verify(info), self.call.cnpj)
        check_environment(info)
        reject_if(not self.serves(self.state_code), 250)
        request = Fields(info)
        self.check_model(request["mod"])
        series, first, last = (int(request[tag]) for tag in ("serie", "nNFIni", "nNFFin"))
        span = NumberRange(self.call.cnpj, self.state_code, self.model, series, first, last)
        year = request["ano"]
        reject_if(
            info.get("Id") != f"ID{span.state}{year}{span.cnpj}{span.model}{series:03}{first:09}{last:09}",
            502,
        )
        reject_if(year > timestamp(self.authorizer)[2:4], 453)
        reject_if(year < "06", 454)
        reject_if(first > last, 224)
        reject_if(last - first >= LARGEST_RANGE, 201)

        records = self.host.records
        with self.host.ledger.transaction():
            overlaps = records.voided_within(span)
            for earlier in overlaps:
                if (earlier.first, earlier.last) == (first, last):
                    reject_if(self.overused(f"{self.subject}/563"), 656)
                    return self.result(563, protocol=earlier.protocol)
            reject_if(overlaps, 256)
            reject_if(any(self.knows(note) for note in records.notes_numbered(span)), 241)
            span = replace(span, protocol=self.new_protocol())
            records.add_voided(span)
        echo = {tag: request[tag] for tag in ("ano", "CNPJ", "mod", "serie", "nNFIni", "nNFFin")}
        return self.result(102, protocol=span.protocol, echo=echo)

    def result(
        self, code: int, reason: str = "", protocol: str = "", echo: dict[str, str] | None = None
    ) -> Answer:
        content = tags(
            **self.status_fields(code, reason),
            cUF=self.state_code,
            **(echo or {}),
            dhRecbto=timestamp(self.authorizer),
            nProt=protocol,
        )
        return self.answer("retInutNFe", f"<infInut>{content}</infInut>", code)

    def refuse(self, rejection: Rejection) -> Answer:
        return self.result(rejection.code, rejection.wording(self.authorizer))
