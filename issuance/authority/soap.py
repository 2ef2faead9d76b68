"""SOAP 1.2 calls. Envelopes are joined as bytes, because signed bytes are final."""

import re
from dataclasses import dataclass, replace

from issuance.authority import reading
from issuance.authority.answers import TURNED_AWAY, Answer, Verdict
from issuance.authority.codes import verdict_of
from issuance.authority.reading import Element, text
from issuance.authority.transport import Connection, Reply

NFE = "http://www.portalfiscal.inf.br/nfe"
CTE = "http://www.portalfiscal.inf.br/cte"

_OPEN = (
    b'<?xml version="1.0" encoding="utf-8"?>'
    b'<soap:Envelope xmlns:soap="http://www.w3.org/2003/05/soap-envelope"><soap:Body>'
)
_CLOSE = b"</soap:Body></soap:Envelope>"

# Rejections with a special meaning to some services; to the others they are plain ones.
_REJECTIONS = frozenset({Verdict.NOT_FOUND, Verdict.NUMBER_TAKEN, Verdict.NUMBER_VOIDED, Verdict.DUPLICATE})


@dataclass(frozen=True)
class Service:
    name: str
    method: str
    result: str  # the element that holds the answer
    verdicts: tuple[Verdict, ...]  # what it can say, besides rejecting or turning a request away
    wrappers: tuple[str, ...] = ("nfeDadosMsg",)
    namespace: str = NFE


@dataclass(frozen=True)
class Result:
    service: Service
    reply: Reply
    element: Element

    def answer(self, status: Element | None) -> Answer:
        """What the element that holds a cStat says."""
        code, protocol = text(status, "cStat"), text(status, "nProt")
        if not re.fullmatch(r"[1-9][0-9]{2,3}", code):
            return self.reply.unreadable()
        # A query states an old denial without the protocol beside it.
        verdict = verdict_of(code, bool(protocol or text(status, "protNFe", "infProt", "nProt")))
        if verdict not in (*self.service.verdicts, *TURNED_AWAY, Verdict.REJECTED):
            verdict = Verdict.REJECTED if verdict in _REJECTIONS else Verdict.UNKNOWN
        return Answer(
            verdict,
            code,
            text(status, "xMotivo"),
            self.reply.body,
            self.reply.status,
            protocol=protocol,
            received_at=reading.moment(text(status, "dhRegEvento") or text(status, "dhRecbto")),
        )

    def doubt(self, message: str) -> Answer:
        return replace(self.reply.unreadable(), message=message)


def call(connection: Connection, url: str | None, service: Service, payload: bytes) -> Result | Answer:
    """The service's result, or an answer that says why there is none."""
    if url is None:
        return Answer(Verdict.SWITCHED_OFF, message=f"Este autorizador não oferece o serviço {service.name}.")
    wsdl = f"{service.namespace}/wsdl/{service.name}"
    opening = "".join(f"<{name}>" for name in service.wrappers).replace(">", f' xmlns="{wsdl}">', 1)
    closing = "".join(f"</{name}>" for name in reversed(service.wrappers))
    reply = connection.request(
        "POST",
        url,
        {"Content-Type": f'application/soap+xml; charset=utf-8; action="{wsdl}/{service.method}"'},
        b"".join((_OPEN, opening.encode(), payload, closing.encode(), _CLOSE)),
    )
    if isinstance(reply, Answer):
        return reply
    envelope = reading.parse(reply.body)
    if envelope is None:
        return reply.unreadable()
    element = next(envelope.iter(f"{{*}}{service.result}"), None)
    if element is not None and reply.status == 200:
        return Result(service, reply, element)
    answer = reply.unreadable()
    if fault := text(envelope, "Body", "Fault", "Reason", "Text"):
        return replace(answer, message=f"{answer.message} {fault[:500]}")
    return answer
