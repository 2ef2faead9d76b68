"""Sefin's REST routes, with the live service's departures from its swagger."""

import base64
import gzip
import re
import time
import zlib
from collections.abc import Callable
from datetime import datetime

from lxml import etree

from ..faults import Fault
from ..host import Answer, Host
from ..journal import Call
from ..markup import find, parse, text
from ..states import BRASILIA
from ..streams import pack
from ..web import BadRequest, Request, Response, html_error, json_response
from .documents import APPLICATION
from .errors import Refusal
from .layouts import DPS_ID, KEY
from .sefin import Sefin
from .store import EVENT_NAMES

BASE = "/SefinNacional"
UTF8_DECLARATION = re.compile(rb"""<\?xml[^>]*encoding=["'](?i:utf-8)["']""")
NOT_A_PARTY = {"descricao": "O certificado não pertence ao prestador, tomador ou intermediário da NFS-e."}
BAD_KEY = {"descricao": "A chave de acesso deve ter 50 posições."}


def processing_time() -> str:
    """With .NET's seven fractional digits."""
    return f"{datetime.now(BRASILIA):%Y-%m-%dT%H:%M:%S.%f}0-03:00"


def local_time(at: float) -> str:
    """Without an offset, and with the fraction's trailing zeros dropped."""
    return f"{datetime.fromtimestamp(at, BRASILIA):%Y-%m-%dT%H:%M:%S.%f}"[:-3].rstrip("0").rstrip(".")


def _answer(status: int, code: str = "", **members: object) -> Answer:
    header = {"tipoAmbiente": 2, "versaoAplicativo": APPLICATION, "dataHoraProcessamento": processing_time()}
    return Answer(json_response(header | members, status), [code] if code else [])


def _error(refusal: Refusal) -> dict[str, str]:
    error = {"codigo": refusal.code, "descricao": refusal.description, "complemento": refusal.detail}
    return {name: value for name, value in error.items() if value}


def _issuer_in(identifier: str) -> str:
    """From the type digit and 14 positions that a key and a DPS Id share."""
    return identifier[4:15] if identifier.startswith("1") else identifier[1:15]


def _read_document(request: Request, member: str) -> etree._Element:
    if not request.client_cnpj:
        raise Refusal("E1209")
    try:
        zipped = base64.b64decode(request.json()[member], validate=True)
    except BadRequest, KeyError, TypeError, ValueError:
        raise Refusal("E1225", f"Esperado um objeto JSON com {member} em base 64.") from None
    try:
        xml = gzip.decompress(zipped)
    except OSError, EOFError, zlib.error:
        raise Refusal("E1226") from None
    try:
        xml.decode()
    except UnicodeDecodeError:
        raise Refusal("E1229") from None
    if not UTF8_DECLARATION.match(xml):
        raise Refusal("E1229")
    try:
        return parse(xml)
    except ValueError as error:
        raise Refusal("E1235", str(error)) from None


class SefinApi:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.sefin = Sefin(host)
        self.store = self.sefin.store

    def add_routes(self) -> None:
        note = f"{BASE}/nfse/(?P<key>[^/]+)"
        add = self.host.tls.add
        add("POST", f"{BASE}/nfse/?", self.post_dps)
        add("POST", f"{note}/eventos/?", self.post_event)
        add("GET", note, self._look_up(self.get_note))
        add("GET", f"{note}/eventos/(?P<type>[^/]+)/(?P<sequence>[^/]+)", self._look_up(self.get_event))
        for method in ("GET", "HEAD"):
            add(method, f"{BASE}/dps/(?P<id>[^/]+)", self._look_up(self.get_dps))
        add("GET", f"{BASE}/(DANFSe|ParametrosMunicipais)", lambda request: html_error(501))

    def _call(self, request: Request) -> Call:
        key = request.params.get("key", "")
        issuer = _issuer_in(key[8:] or request.params.get("id", "")[10:])
        return Call("nfse", "SEFIN", request.client_cnpj, issuer, key, rejectable=request.method == "POST")

    def _post(
        self,
        request: Request,
        call: Call,
        act: Callable[[], Answer],
        refused: Callable[[Refusal], Answer],
    ) -> Response:
        def attend() -> Answer:
            try:
                return act()
            except Refusal as refusal:
                return refused(refusal)

        def refuse(fault: Fault) -> Answer:
            if fault.fault == "unavailable":
                return Answer(html_error(503))
            code = fault.code or "E999"
            if code.isdecimal():
                code = "E999" if code == "999" else f"E{code:0>4}"
            return refused(Refusal(code))

        if request.headers.get_content_type() != "application/json":
            return html_error(415)
        return self.host.answer(call, attend, refuse)

    def _look_up(self, view: Callable[[Request], Answer]) -> Callable[[Request], Response]:
        return lambda request: self.host.answer(
            self._call(request), lambda: view(request), lambda outage: Answer(html_error(503))
        )

    def post_dps(self, request: Request) -> Response:
        call = self._call(request)
        identity = {}
        document: etree._Element | Refusal
        try:
            document = _read_document(request, "dpsXmlGZipB64")
        except Refusal as refusal:
            document = refusal
        else:
            if (info := find(document, "infDPS")) is not None:
                call.cnpj = text(info, "prest/CNPJ") or text(info, "prest/CPF")
                call.key = identity["idDPS"] = info.get("Id", "")

        def act() -> Answer:
            if isinstance(document, Refusal):
                raise document
            note, status = self.sefin.issue(document)
            # The live service puts the note's Id under `idDps`, and null rather than no alerts.
            members = {"idDps": f"NFS{note.key}", "chaveAcesso": note.key, "nfseXmlGZipB64": pack(note.xml)}
            return _answer(201, status, **members, alertas=None)

        def refused(refusal: Refusal) -> Answer:
            status = {"E0014": self.host.settings["nfse_duplicate_status"], "E1209": 403}
            error = {name.capitalize(): value for name, value in _error(refusal).items()}
            return _answer(status.get(refusal.code, 400), refusal.code, **identity, erros=[error])

        return self._post(request, call, act, refused)

    def post_event(self, request: Request) -> Response:
        def act() -> Answer:
            document = _read_document(request, "pedidoRegistroEventoXmlGZipB64")
            return _answer(201, eventoXmlGZipB64=pack(self.sefin.register(request.params["key"], document)))

        def refused(refusal: Refusal) -> Answer:
            return _answer(401 if refusal.code == "E1209" else 400, refusal.code, erro=[_error(refusal)])

        return self._post(request, self._call(request), act, refused)

    def get_dps(self, request: Request) -> Answer:
        dps_id = request.params["id"]
        if not re.fullmatch(DPS_ID, dps_id):
            return _answer(400, erro={"descricao": "O identificador da DPS deve ter DPS e mais 42 posições."})
        note = self.store.note_of_dps(dps_id)
        lag = self.host.settings["nfse_lookup_lag_seconds"]
        if note is None or (lag and time.time() < note.issued_at + lag):
            absent = {"tipoAmbiente": 0, "dataHoraProcessamento": processing_time()}
            return Answer(json_response(absent | {"erro": _error(Refusal("E2404"))}, 404), ["E2404"])
        if request.method == "GET" and not note.names(request.client_cnpj):
            return _answer(403, erro=NOT_A_PARTY)
        return _answer(200, idDps=dps_id, chaveAcesso=note.key)

    def get_note(self, request: Request) -> Answer:
        key = request.params["key"]
        if not re.fullmatch(KEY, key):
            return _answer(400, erro=BAD_KEY)
        note = self.store.note(key)
        if note is None:
            return _answer(404, "E2401", erro=_error(Refusal("E2401")))
        if not note.names(request.client_cnpj):
            return _answer(403, erro=NOT_A_PARTY)
        return _answer(200, chaveAcesso=key, nfseXmlGZipB64=pack(note.xml))

    def get_event(self, request: Request) -> Answer:
        key, kind, sequence = (request.params[name] for name in ("key", "type", "sequence"))
        if not re.fullmatch(KEY, key):
            return _answer(422, erro=BAD_KEY)
        if kind not in EVENT_NAMES or not re.fullmatch("[0-9]{1,3}", sequence):
            return _answer(422, erro={"descricao": "Tipo de evento ou número sequencial inválido."})
        note = self.store.note(key)
        if note and not note.names(request.client_cnpj):
            return _answer(401, erro=NOT_A_PARTY)
        event = self.store.events(key).get(kind)
        if event is None or int(sequence) != 1:
            return _answer(404)
        found = {
            "chaveAcesso": key,
            "tipoEvento": int(kind),
            "numeroPedidoRegistroEvento": 1,
            "dataHoraRecebimento": local_time(event.at),
            "arquivoXml": base64.b64encode(pack(event.xml).encode()).decode(),  # base 64 twice, as live
        }
        return _answer(200, eventos=[found])
