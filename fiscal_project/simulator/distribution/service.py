"""NFeDistribuicaoDFe and CTeDistribuicaoDFe."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from .. import soap
from ..codes import FIRST_REJECTION, Rejection, wording
from ..faults import Fault
from ..host import Answer
from ..identifiers import check_digit, same_owner
from ..journal import Call
from ..markup import parse, tags, text
from ..records import NFE
from ..schemas import Schema
from ..states import timestamp
from ..streams import Entry, pack
from ..web import Request, Response
from .cursors import POINT_QUERIES_AN_HOUR, RETENTION, Cursor
from .routing import FULL, SUMMARY, Parties, Routing, summary_of

CTE = "http://www.portalfiscal.inf.br/cte"
REASONS = {
    472: "CPF consultado difere do CPF do Certificado Digital",
    589: "Numero do NSU informado superior ao maior NSU da base de dados do Ambiente Nacional",
    593: "CNPJ-Base consultado difere do CNPJ-Base do Certificado Digital",
    618: "Chave de Acesso invalida (modelo diferente de 55)",
    632: "Solicitacao fora de prazo, a NF-e nao esta mais disponivel para download",
    640: "CNPJ/CPF do interessado nao possui permissao para consultar esta NF-e",
    641: "NF-e indisponivel para o emitente",
    653: "NF-e Cancelada, arquivo indisponivel para download",
}
TOO_SOON = (
    "Deve ser aguardado 1 hora para efetuar nova solicitacao caso nao existam mais documentos a serem "
    "pesquisados"
)
OUT_OF_SEQUENCE = "Deve ser utilizado o ultNSU nas solicitacoes subsequentes"
OVER_QUOTA = f"Ultrapassou o limite de {POINT_QUERIES_AN_HOUR} consultas por hora"
STILL_BLOCKED = "CNPJ bloqueado"


@dataclass(frozen=True)
class Service:
    stream: str
    path: str
    namespace: str
    version: str
    schema: Schema

    @property
    def operation(self) -> soap.Operation:
        method = f"{self.stream}DistDFeInteresse"
        return soap.Operation(
            f"{self.namespace}/wsdl/{self.path.rpartition('/')[2]}",
            (method,),
            request_path=(method, f"{self.stream}DadosMsg"),
            result_path=(f"{method}Response", f"{method}Result"),
            max_bytes=10 * 1024,
        )


NFE_SERVICE = Service(
    "nfe",
    "/sefaz/AN/55/NFeDistribuicaoDFe",
    NFE,
    "1.01",
    Schema("nfe_dist_dfe/schemas/v1_0/distDFeInt_v1.01.xsd"),
)
CTE_SERVICE = Service(
    "cte",
    "/sefaz/AN/57/CTeDistribuicaoDFe",
    CTE,
    "1.00",
    Schema("cte_dist_dfe/schemas/v1_0/distDFeInt_v1.00.xsd"),
)


def serve(routing: Routing, service: Service, request: Request) -> Response:
    call = Call("distribution", "AN", request.client_cnpj)
    try:
        message = soap.read(request, "AN", service.operation)
    except soap.SoapFault as fault:
        routing.host.journal.record(call, [], None)
        return fault.response
    query = Query(routing, service, message, call)
    return routing.host.answer(call, query.attend, query.refuse)


class Query:
    """One distDFeInt."""

    def __init__(self, routing: Routing, service: Service, message: soap.Message, call: Call) -> None:
        self.routing = routing
        self.service = service
        self.message = message
        self.call = call
        self.payload = message.payload
        self.cnpj = call.cnpj = text(self.payload, "CNPJ") or text(self.payload, "CPF")
        self.key = call.key = text(self.payload, "consChNFe/chNFe")
        self.after = text(self.payload, "distNSU/ultNSU")
        self.cursor = Cursor(routing.host, routing.streams, service.stream, self.cnpj)

    def attend(self) -> Answer:
        try:
            self.message.check("distDFeInt", self.service.namespace, self.service.schema)
        except Rejection as rejection:
            return self.result(rejection.code, rejection.wording("AN"))
        if text(self.payload, "tpAmb") != "2":
            return self.result(252)
        if not same_owner(self.cnpj, self.call.certificate_cnpj):
            return self.result(472 if len(self.cnpj) == 11 else 593)
        with self.routing.host.ledger.transaction():
            if self.cursor.blocked:
                return self.overuse(STILL_BLOCKED)
            if self.after:
                return self.page(int(self.after))
            if not self.cursor.take_point_query():
                return self.overuse(OVER_QUOTA)
            return self.by_key() if self.key else self.by_nsu(int(text(self.payload, "consNSU/NSU")))

    def page(self, after: int) -> Answer:
        if self.cursor.waiting:
            return self.overuse(TOO_SOON)
        if after > self.cursor.highest:
            return self.result(589)
        if self.cursor.position not in (None, after):
            return self.overuse(OUT_OF_SEQUENCE)
        return self.found(*self.cursor.read_page(after))

    def by_nsu(self, nsu: int) -> Answer:
        return self.result(589) if nsu > self.cursor.highest else self.found(self.cursor.read_one(nsu), nsu)

    def by_key(self) -> Answer:
        try:
            label, xml = self._document_of_key()
        except Rejection as rejection:
            return self.result(rejection.code)
        numbered = [
            e for e in self.routing.streams.about(self.key) if (e.cnpj, e.label) == (self.cnpj, label)
        ]
        nsu = f' NSU="{numbered[-1].nsu:015}"' if numbered else ""
        return self.result(138, documents=f'<docZip{nsu} schema="{label}">{pack(xml)}</docZip>')

    def _document_of_key(self) -> tuple[str, bytes]:
        if check_digit(self.key[:43]) != self.key[43]:
            raise Rejection(236)
        if self.key[20:22] != "55":
            raise Rejection(618)
        note = self.routing.host.records.note(self.key)
        given = self.routing.given(self.key, self.cnpj)
        if note is None:
            if not given:
                raise Rejection(217)
            label = FULL if FULL in given else SUMMARY
            return label, given[label]
        parties = Parties.of(parse(note.xml))
        if time.time() > note.authorized_at + RETENTION:
            raise Rejection(632)
        if not given and self.cnpj == parties.issuer:
            raise Rejection(641)
        if not given and self.cnpj not in (parties.recipient, *parties.third):
            raise Rejection(640)
        if note.cancelled:
            raise Rejection(653)
        if FULL in given or self.cnpj in parties.third or self.routing.released(self.key):
            return FULL, self.routing.full_text(note)
        return SUMMARY, given.get(SUMMARY) or summary_of(note)

    def found(self, entries: Sequence[Entry], position: int) -> Answer:
        documents = "".join(
            f'<docZip NSU="{e.nsu:015}" schema="{e.label}">{e.packed}</docZip>' for e in entries
        )
        code = 138 if entries else 137
        return self.result(code, position=position, highest=self.cursor.highest, documents=documents)

    def overuse(self, cause: str) -> Answer:
        self.cursor.block()
        reason = f"Rejeicao: Consumo Indevido ({cause}. Tente apos 1 hora)"
        return self.result(656, reason, position=self._known_position())

    def refuse(self, fault: Fault) -> Answer:
        code = int(fault.code or (108 if fault.fault == "unavailable" else 215))
        reports_position = code == 656 or 137 <= code < FIRST_REJECTION
        return self.result(code, position=self._known_position() if reports_position else 0)

    def _known_position(self) -> int:
        """The authority's own ultNSU, which only the answer to a distNSU reveals."""
        if not self.after.isdecimal():
            return 0
        position = self.cursor.position
        return int(self.after) if position is None else position

    def result(
        self, code: int, reason: str = "", position: int = 0, highest: int = 0, documents: str = ""
    ) -> Answer:
        service = self.service
        content = tags(
            tpAmb=2,
            verAplic="AN_SIMULADOR",
            cStat=code,
            xMotivo=reason or (f"Rejeicao: {REASONS[code]}" if code in REASONS else wording(code, "AN")),
            # The CT-e schema has no room for the offset.
            dhResp=timestamp()[: 19 if service is CTE_SERVICE else None],
        )
        # A real answer to consChNFe leaves both out, though the schema demands them.
        if not self.key:
            content += tags(ultNSU=f"{position:015}", maxNSU=f"{highest:015}")
        if documents:
            content += f"<loteDistDFeInt>{documents}</loteDistDFeInt>"
        opening = (
            f'<retDistDFeInt{soap.DOTNET_PREFIXES} versao="{service.version}" xmlns="{service.namespace}">'
        )
        return Answer(self.message.reply(f"{opening}{content}</retDistDFeInt>"), [str(code)])
