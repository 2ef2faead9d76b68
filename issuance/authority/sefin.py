"""The national NFS-e system. No method raises for network or parsing trouble."""

import base64
import gzip
from dataclasses import dataclass, replace
from urllib.parse import quote

from issuance.authority import reading, rest
from issuance.authority.answers import Answer, RegisteredEvent, Verdict
from issuance.authority.codes import verdict_of
from issuance.authority.endpoints import Target
from issuance.authority.reading import Element, find, text
from issuance.authority.rest import Result
from issuance.authority.transport import Connection

# Cancelled on request, by substitution, after the city's review, and by the city itself.
VOIDING_EVENTS = ("101101", "105102", "105104", "305101")


@dataclass(frozen=True)
class Agreement:
    active: bool
    national_issuer: bool


@dataclass(frozen=True)
class Sefin:
    """`xml` is always a whole signed document, with its declaration."""

    connection: Connection
    target: Target

    def authorize(self, xml: bytes) -> Answer:
        result = self._call("nfse", body={"dpsXmlGZipB64": _pack(xml)})
        if isinstance(result, Answer):
            return result
        if result.reply.status not in (200, 201):
            return result.refusal()
        return _invoice(result, _id_of(find(reading.parse(xml), "infDPS")))

    def query(self, dps_id: str) -> Answer:
        """The invoice made from that DPS. It reads as authorized even if cancelled: see `voiding_events`."""
        result = self._call("dps", dps_id)
        if isinstance(result, Answer):
            return result
        key = rest.text(result.members, "chaveacesso")
        if result.reply.status != 200 or not key:
            answer = result.refusal()
            if result.reply.status == 404 and verdict_of(answer.code) is Verdict.NOT_FOUND:
                return replace(answer, verdict=Verdict.NOT_FOUND)
            if answer.verdict in (Verdict.REJECTED, Verdict.DUPLICATE):  # says nothing of the invoice
                return replace(answer, verdict=Verdict.UNKNOWN)
            return answer
        result = self._call("nfse", key)
        if isinstance(result, Result) and result.reply.status == 200:
            return _invoice(result, dps_id)
        # An invoice exists, and it could not be read.
        return replace(_failure(result), verdict=Verdict.UNKNOWN, key=key)

    def send_event(self, xml: bytes) -> Answer:
        key = text(reading.parse(xml), "infPedReg", "chNFSe")
        result = self._call("nfse", key, "eventos", body={"pedidoRegistroEventoXmlGZipB64": _pack(xml)})
        if isinstance(result, Answer) or result.reply.status not in (200, 201):
            return replace(_failure(result), key=key)
        event = _event(rest.text(result.members, "eventoxmlgzipb64"), key)
        if event is None:
            return result.reply.unreadable()
        return replace(
            result.answer(Verdict.REGISTERED, message=event.message),
            key=key,
            digest=event.digest,
            protocol=event.protocol,
            received_at=event.received_at,
            receipt=event.xml,
        )

    def voiding_events(self, key: str) -> Answer:
        """CANCELLED with the event, AUTHORIZED when there is certainly none, else UNKNOWN."""
        for event_type in VOIDING_EVENTS:
            result = self._call("nfse", key, "eventos", event_type, "1")
            if isinstance(result, Answer):
                return replace(result, verdict=Verdict.UNKNOWN, key=key)
            # Sefin's own header with no error tells its 404 from a proxy's, and from "no such invoice".
            if result.reply.status == 404 and "datahoraprocessamento" in result.members and not result.errors:
                continue
            packed = [rest.text(item, "arquivoxml") for item in rest.objects(result.members, "eventos")]
            packed.append(rest.text(result.members, "eventoxmlgzipb64"))  # where the swagger puts it
            found = (_event(item, key) for item in packed)
            events = tuple(event for event in found if event and event.type in VOIDING_EVENTS)
            if result.reply.status != 200 or not events:
                return replace(result.refusal(), verdict=Verdict.UNKNOWN, key=key)
            return replace(
                result.answer(Verdict.CANCELLED, message="NFS-e cancelada"), key=key, events=events
            )
        return Answer(Verdict.AUTHORIZED, message="A NFS-e não tem evento de cancelamento.", key=key)

    def agreement(self, city_code: str) -> Agreement | None:
        """The city's agreement with the national system; None when it could not be learnt."""
        url = f"{self.target.nfse_url('parametrizacao')}/{quote(str(city_code), safe='')}/convenio"
        result = rest.call(self.connection, url)
        if isinstance(result, Answer) or "parametrosconvenio" not in result.members:
            return None
        terms = result.members["parametrosconvenio"]
        if result.reply.status == 404 and terms is None:
            return Agreement(active=False, national_issuer=False)
        if result.reply.status != 200 or not isinstance(terms, dict):
            return None
        return Agreement(
            terms.get("aderenteambientenacional") == 1, terms.get("aderenteemissornacional") == 1
        )

    def _call(self, *path: str, body: dict[str, str] | None = None) -> Result | Answer:
        segments = (quote(segment, safe="") for segment in path)
        return rest.call(self.connection, "/".join((self.target.nfse_url("SefinNacional"), *segments)), body)


def was_made_from(invoice: bytes, dps: bytes) -> bool:
    """For an invoice whose DPS has no digest to compare: the same instant, amount and taker."""
    embedded = find(reading.parse(invoice), "infNFSe", "DPS", "infDPS")
    return _essentials(embedded) == _essentials(find(reading.parse(dps), "infDPS"))


def _essentials(declaration: Element | None) -> tuple[object, ...]:
    whole, _, cents = text(declaration, "valores", "vServPrest", "vServ").partition(".")
    taker = text(declaration, "toma", "CNPJ") or text(declaration, "toma", "CPF")
    return reading.moment(text(declaration, "dhEmi")), whole, cents.rstrip("0"), taker


def _failure(result: Result | Answer) -> Answer:
    return result if isinstance(result, Answer) else result.refusal()


def _pack(xml: bytes) -> str:
    return base64.b64encode(gzip.compress(xml, compresslevel=1, mtime=0)).decode()


def _unpack(packed: str) -> tuple[bytes, Element | None]:
    try:
        xml = reading.unpack(packed)
    except ValueError:
        return b"", None
    return xml, reading.parse(xml)


def _id_of(element: Element | None) -> str:
    return "" if element is None else element.get("Id", "")


def _invoice(result: Result, dps_id: str) -> Answer:
    xml, root = _unpack(rest.text(result.members, "nfsexmlgzipb64"))
    details = find(root, "infNFSe")
    key = _id_of(details).removeprefix("NFS")
    # The reply's own idDps holds the access key, so the match is made on the embedded DPS.
    if not key or _id_of(find(details, "DPS", "infDPS")) != dps_id:
        return result.reply.unreadable()
    return replace(
        result.answer(Verdict.AUTHORIZED, text(details, "cStat"), "NFS-e gerada"),
        key=key,
        digest=reading.digest(find(details, "DPS")),
        protocol=text(details, "nNFSe"),
        received_at=reading.moment(text(details, "dhProc")),
        receipt=xml,
        notices=result.messages("alertas"),
    )


def _event(packed: str, key: str) -> RegisteredEvent | None:
    xml, root = _unpack(packed)
    details = find(root, "infEvento")
    request = find(details, "pedRegEvento", "infPedReg")
    if request is None or text(request, "chNFSe") != key:
        return None
    # The request ends with the event's own group, such as e101101.
    event_type = str(request[-1].tag).rpartition("}")[2].removeprefix("e")
    return RegisteredEvent(
        type=event_type,
        sequence=reading.number(text(details, "nSeqEvento")) or 1,  # live events have carried 0
        xml=xml,
        digest=reading.digest(find(details, "pedRegEvento")),
        message="Evento registrado",
        protocol=text(details, "nDFSe") or text(details, "nDFe"),
        received_at=reading.moment(text(details, "dhProc")),
    )
