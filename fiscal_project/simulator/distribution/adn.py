"""The ADN's distribution of NFS-e and their events to taxpayers."""

import re
from collections.abc import Callable, Sequence

from ..faults import Fault
from ..host import Answer, Host
from ..identifiers import same_owner
from ..journal import Call
from ..nfse.api import local_time, processing_time
from ..nfse.store import NOTE_LABEL, Store
from ..streams import Entry, Streams, pack
from ..web import Request, Response, html_error, json_response

BASE = "/contribuintes"
NOTHING, REJECTED = "NENHUM_DOCUMENTO_LOCALIZADO", "REJEICAO"
DESCRIPTIONS = {
    "E2220": (
        "Nenhum documento localizado - não existem documentos fiscais para o Contribuinte a partir do NSU "
        "informado."
    ),
    "E2240": "Nenhum documento localizado para a chave de acesso informada.",
    "E2245": "O certificado não é da raiz do CNPJ consultado nem de um procurador dele.",
}


def _envelope(status: int, outcome: str, items: list[dict[str, object]], errors: list[object]) -> Response:
    body = {
        "StatusProcessamento": outcome,
        "LoteDFe": items,
        "Alertas": [],
        "Erros": errors,
        "TipoAmbiente": "HOMOLOGACAO",
        "VersaoAplicativo": "1.0.0.0",
        "DataHoraProcessamento": processing_time(),
    }
    return json_response(body, status)


def _failure(outcome: str, code: str | None, description: str = "Rejeição simulada.") -> Answer:
    error: object = {"Mensagem": {}, "Codigo": code, "Descricao": DESCRIPTIONS.get(code or "", description)}
    return Answer(_envelope(404 if outcome == NOTHING else 400, outcome, [], [error]), [code] if code else [])


def _item(entry: Entry) -> dict[str, object]:
    is_note = entry.label == NOTE_LABEL
    return {
        "NSU": entry.nsu or None,
        "ChaveAcesso": entry.key or None,
        "TipoDocumento": NOTE_LABEL if is_note else "EVENTO",
        **({} if is_note else {"TipoEvento": entry.label}),
        "ArquivoXml": entry.packed,
        "DataHoraGeracao": local_time(entry.at),
    }


def _found(entries: Sequence[Entry], code_when_empty: str) -> Answer:
    if not entries:
        return _failure(NOTHING, code_when_empty)
    return Answer(_envelope(200, "DOCUMENTOS_LOCALIZADOS", [_item(entry) for entry in entries], []))


def _refuse(fault: Fault) -> Answer:
    if fault.fault == "unavailable":
        return Answer(html_error(503))
    if fault.code == "429":
        return Answer(html_error(429), ["429"])
    return _failure(REJECTED, f"E{fault.code:0>4}" if fault.code else "E999")


class Adn:
    def __init__(self, host: Host, streams: Streams, store: Store) -> None:
        self.host = host
        self.streams = streams
        self.store = store

    def add_routes(self) -> None:
        self._add(f"{BASE}/DFe/(?P<nsu>[^/]+)", self.by_nsu)
        self._add(f"{BASE}/NFSe/(?P<key>[^/]+)/Eventos", self.by_key)

    def _add(self, pattern: str, view: Callable[[Request], Answer]) -> None:
        def serve(request: Request) -> Response:
            cnpj, key = request.query.get("cnpjConsulta", ""), request.params.get("key", "")
            call = Call("distribution", "ADN", request.client_cnpj, cnpj, key)
            return self.host.answer(call, lambda: view(request), _refuse)

        self.host.tls.add("GET", pattern, serve)

    def by_nsu(self, request: Request) -> Answer:
        cnpj = request.query.get("cnpjConsulta") or request.client_cnpj
        batch = request.query.get("lote", "true").lower()
        if not re.fullmatch("[0-9]{1,18}", request.params["nsu"]) or batch not in ("true", "false"):
            return _failure(REJECTED, None, "O NSU deve ser um número, e lote deve ser true ou false.")
        if not same_owner(cnpj, request.client_cnpj):
            return _failure(REJECTED, "E2245")
        read = self.streams.page if batch == "true" else self.streams.single
        return _found(read("nfse", cnpj, int(request.params["nsu"])), "E2220")

    def by_key(self, request: Request) -> Answer:
        """The note itself, then its events."""
        key = request.params["key"]
        visible = [e for e in self.streams.about(key) if same_owner(e.cnpj, request.client_cnpj)]
        # Two branches of one company may both be parties, each with a copy.
        entries = [entry for entry in visible if entry.cnpj == visible[0].cnpj and len(key) == 50]
        note = self.store.note(key)
        if note and note.names(request.client_cnpj) and all(e.label != NOTE_LABEL for e in entries):
            entries.insert(0, Entry("", 0, key, NOTE_LABEL, note.issued_at, pack(note.xml)))
        return _found(entries, "E2240")
