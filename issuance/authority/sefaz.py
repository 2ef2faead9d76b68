"""The NF-e and NFC-e services of one authorizer. No method raises for network or parsing trouble."""

import re
from dataclasses import dataclass, replace
from xml.sax.saxutils import escape

from issuance.authority import reading, soap
from issuance.authority.answers import Answer, RegisteredEvent, Verdict
from issuance.authority.codes import verdict_of
from issuance.authority.endpoints import Target
from issuance.authority.reading import Element, find, text
from issuance.authority.soap import NFE, Result, Service
from issuance.authority.transport import Connection

_STATES = (Verdict.AUTHORIZED, Verdict.DENIED, Verdict.CANCELLED)
_ACCEPTED = (Verdict.REGISTERED, Verdict.UNLINKED)
_CANCELLATIONS = ("110111", "110112")

AUTHORIZATION = Service(
    "NFeAutorizacao4",
    "nfeAutorizacaoLote",
    "retEnviNFe",
    (Verdict.AUTHORIZED, Verdict.DENIED, Verdict.DUPLICATE, Verdict.NUMBER_TAKEN, Verdict.NUMBER_VOIDED),
)
QUERY = Service(
    "NFeConsultaProtocolo4",
    "nfeConsultaNF",
    "retConsSitNFe",
    (*_STATES, Verdict.NOT_FOUND, Verdict.NUMBER_TAKEN),
)
STATUS = Service("NFeStatusServico4", "nfeStatusServicoNF", "retConsStatServ", (Verdict.UP,))
EVENT = Service("NFeRecepcaoEvento4", "nfeRecepcaoEvento", "retEnvEvento", (*_ACCEPTED, Verdict.DUPLICATE))
NATIONAL_EVENT = replace(EVENT, method="nfeRecepcaoEventoNF")
VOIDING = Service("NFeInutilizacao4", "nfeInutilizacaoNF", "retInutNFe", (Verdict.REGISTERED,))

_KEY = "[0-9]{6}[A-Z0-9]{12}[0-9]{26}"
_ANOTHER_NOTE = "O autorizador respondeu sobre outro documento."
_NO_PROTOCOL = "O autorizador respondeu sem o protocolo."


@dataclass(frozen=True)
class Sefaz:
    """`xml` is always the signed element alone, with no declaration."""

    connection: Connection
    target: Target
    authorizer: str
    model: int

    def authorize(self, xml: bytes) -> Answer:
        key = _key_in(xml, f"NFe({_KEY})")
        result = self._call(AUTHORIZATION, _batch("enviNFe", "4.00", b"<indSinc>1</indSinc>" + xml))
        if isinstance(result, Answer):
            return result
        receipt = find(result.element, "protNFe")
        answer = result.answer(result.element if receipt is None else find(receipt, "infProt"))
        if text(receipt, "infProt", "chNFe") not in (key, ""):
            return result.doubt(_ANOTHER_NOTE)
        if answer.verdict in _STATES:
            return _with_protocol(result, answer, key)
        return _naming_holder(answer, key)

    def query(self, key: str) -> Answer:
        fields = f"<xServ>CONSULTAR</xServ><chNFe>{escape(key)}</chNFe>"
        result = self._call(QUERY, self._request("consSitNFe", fields))
        if isinstance(result, Answer):
            return result
        answer = result.answer(result.element)
        if answer.verdict is Verdict.REJECTED:  # the query was, which says nothing of the note
            return replace(answer, verdict=Verdict.UNKNOWN, key=key)
        if answer.verdict is not Verdict.NUMBER_TAKEN and text(result.element, "chNFe") not in (key, ""):
            return result.doubt(_ANOTHER_NOTE)
        if answer.verdict not in _STATES:
            return _naming_holder(answer, key)
        events = tuple(map(registered_event, result.element.iterchildren("{*}procEventoNFe")))
        if any(e.type in _CANCELLATIONS and verdict_of(e.code) is Verdict.REGISTERED for e in events):
            answer = replace(answer, verdict=Verdict.CANCELLED)
        return _with_protocol(result, replace(answer, events=events), key)

    def status(self, state_code: str) -> Answer:
        fields = f"<cUF>{escape(state_code)}</cUF><xServ>STATUS</xServ>"
        result = self._call(STATUS, self._request("consStatServ", fields))
        return result if isinstance(result, Answer) else result.answer(result.element)

    def send_event(self, xml: bytes) -> Answer:
        key = _key_in(xml, f"ID[0-9]{{6}}({_KEY})")
        service = NATIONAL_EVENT if self.authorizer == "AN" else EVENT
        result = self._call(service, _batch("envEvento", "1.00", xml))
        if isinstance(result, Answer):
            return result
        receipt = find(result.element, "retEvento")
        if receipt is None:
            answer = result.answer(result.element)
            return result.doubt(_NO_PROTOCOL) if answer.verdict in _ACCEPTED else replace(answer, key=key)
        if text(receipt, "infEvento", "chNFe") not in (key, ""):
            return result.doubt(_ANOTHER_NOTE)
        answer = result.answer(find(receipt, "infEvento"))
        return replace(answer, key=key, receipt=reading.detached(receipt, NFE))

    def void(self, xml: bytes) -> Answer:
        result = self._call(VOIDING, xml)
        if isinstance(result, Answer):
            if result.http_status == 404:
                message = "O autorizador desativou o serviço de inutilização (HTTP 404)."
                return replace(result, verdict=Verdict.SWITCHED_OFF, message=message)
            return result
        answer = result.answer(find(result.element, "infInut"))
        return replace(answer, receipt=reading.detached(result.element, NFE))

    def _request(self, tag: str, fields: str) -> bytes:
        environment = f"<tpAmb>{self.target.environment_code}</tpAmb>"
        return f'<{tag} xmlns="{NFE}" versao="4.00">{environment}{fields}</{tag}>'.encode()

    def _call(self, service: Service, payload: bytes) -> Result | Answer:
        url = self.target.sefaz_url(self.authorizer, self.model, service.name)
        return soap.call(self.connection, url, service, payload)


def _batch(tag: str, version: str, content: bytes) -> bytes:
    opening = f'<{tag} xmlns="{NFE}" versao="{version}"><idLote>1</idLote>'
    return opening.encode() + content + f"</{tag}>".encode()


def _key_in(xml: bytes, id_pattern: str) -> str:
    match = re.search(f"""Id=["']{id_pattern}""".encode(), xml)
    return match[1].decode() if match else ""


def _with_protocol(result: Result, answer: Answer, key: str) -> Answer:
    """Adds the note's protNFe to an answer that states its situation."""
    receipt = find(result.element, "protNFe")
    details = find(receipt, "infProt")
    if receipt is None or details is None or not text(details, "nProt"):
        return (
            result.doubt(_NO_PROTOCOL) if answer.verdict is Verdict.AUTHORIZED else replace(answer, key=key)
        )
    if text(details, "chNFe") != key:
        return result.doubt(_ANOTHER_NOTE)
    notices = zip(details.iter("{*}cMsg"), details.iter("{*}xMsg"), strict=False)
    return replace(
        answer,
        key=key,
        digest=text(details, "digVal"),
        protocol=text(details, "nProt"),
        received_at=reading.moment(text(details, "dhRecbto")),
        receipt=reading.detached(receipt, NFE),
        notices=tuple((text(code), text(words)) for code, words in notices),
    )


def _naming_holder(answer: Answer, key: str) -> Answer:
    """Sets the key: the note's own, or that of the one which holds its number."""
    if answer.verdict is Verdict.NUMBER_TAKEN:
        key = next((named for named in re.findall(_KEY, answer.message) if named != key), "")
    return replace(answer, key=key)


def registered_event(element: Element) -> RegisteredEvent:
    request, receipt = find(element, "evento", "infEvento"), find(element, "retEvento", "infEvento")
    sequence = text(request, "nSeqEvento") or text(receipt, "nSeqEvento")
    return RegisteredEvent(
        type=text(request, "tpEvento") or text(receipt, "tpEvento"),
        sequence=reading.number(sequence) or 1,
        xml=reading.detached(element, NFE),
        digest=reading.digest(find(element, "evento")),
        code=text(receipt, "cStat"),
        message=text(receipt, "xMotivo"),
        protocol=text(receipt, "nProt"),
        received_at=reading.moment(text(receipt, "dhRegEvento")),
    )
