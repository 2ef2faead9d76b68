"""The control API's /distribution routes."""

from collections.abc import Callable
from functools import partial
from random import Random

from .. import arguments
from ..markup import parse, tags, text
from ..nfse.sefin import Sefin
from ..records import Note
from ..sefaz.event_rules import MOST_CORRECTIONS
from ..streams import STREAMS, unpack
from ..web import BadRequest, Request, Response, json_response
from . import given
from .cursors import Cursor
from .makers import freight, goods
from .makers.cast import Company
from .makers.services import make_service_note
from .routing import CANCELLATION, CORRECTION, FULL, SUMMARY, Routing, summary_of

MOST_DOCUMENTS = 100_000
POLLED = ("nfe", "cte")  # the ADN keeps no cursor
GOODS_EVENTS = {"cancellation": CANCELLATION, "correction": CORRECTION}
AGENT = {"CPFAgTrib": "00000000191"}
REASON = {"cMotivo": 1, "xMotivo": "Evento registrado pelo simulador"}
SERVICE_EVENTS = {
    "101101": tags(xDesc="Cancelamento de NFS-e", **REASON),
    "105104": tags(xDesc="Cancelamento de NFS-e Deferido por Análise Fiscal", **AGENT, **REASON),
    "105105": tags(xDesc="Cancelamento de NFS-e Indeferido por Análise Fiscal", **AGENT, **REASON),
    "305101": tags(xDesc="Cancelamento de NFS-e por Ofício", **AGENT, nProcAdm=1, xProcAdm=REASON["xMotivo"]),
}


class Control:
    def __init__(self, routing: Routing, sefin: Sefin) -> None:
        self.routing = routing
        self.sefin = sefin
        self.host = routing.host
        self.streams = routing.streams

    def add_routes(self) -> None:
        def route(method: str, path: str, view: Callable[[Request], object]) -> None:
            self.host.control.add(method, f"{path}/?", lambda request: json_response(view(request)))

        route("POST", "/distribution", self.offer)
        route("GET", "/distribution", lambda r: self.describe(arguments.taxpayer(r.query.get("cnpj"))))
        route("POST", "/distribution/events", self.add_event)
        route("POST", "/distribution/cursor", self.read_ahead)
        self.host.control.add("GET", "/distribution/xml/?", self.show_xml)

    def offer(self, request: Request) -> object:
        data = request.json("cnpj", "role", "count", "xml", "by_key_only", "kind", "seed")
        cnpj = arguments.taxpayer(data.get("cnpj"))
        role = arguments.choice(data.get("role", "recipient"), "role", ("carrier", "recipient"))
        kind = arguments.choice(data.get("kind", "nfe"), "kind", STREAMS)
        numbered = not arguments.flag(data.get("by_key_only", False), "by_key_only")
        if kind == "cte" and not numbered:
            raise BadRequest("by_key_only would hide a CT-e for good: its service has no query by key")
        if ("count" in data) == ("xml" in data):
            raise BadRequest("give either count or xml")
        if "xml" in data:
            texts = data["xml"]
            if not isinstance(texts, list) or not all(isinstance(item, str) for item in texts):
                raise BadRequest("xml must be a list of strings")
            with self.host.ledger.transaction():
                return {"keys": [given.offer(self.routing, cnpj, t.encode(), kind, numbered) for t in texts]}
        count = arguments.whole_number(data["count"], "count", 0, MOST_DOCUMENTS)
        seed = arguments.whole_number(data["seed"], "seed", 0, 2**63) if "seed" in data else None
        offer_one = {"nfe": self._offer_note, "cte": self._offer_waybill, "nfse": self._offer_service}[kind]
        make = partial(offer_one, Random(seed), Company.taxpayer(cnpj), role, numbered)
        return {"keys": [make() for _ in range(count)]}

    def _offer_note(self, random: Random, party: Company, role: str, numbered: bool) -> str:
        note = goods.make_note(self.host, random, party, role)
        with self.host.ledger.transaction():
            self.host.records.add_note(note)
            if numbered:
                label, xml = (FULL, note.proc) if role == "carrier" else (SUMMARY, summary_of(note))
                self.streams.push("nfe", [party.cnpj], note.key, label, xml)
        return note.key

    def _offer_waybill(self, random: Random, party: Company, role: str, numbered: bool) -> str:
        key, xml = freight.make_waybill(self.host, random, party, role)
        self.streams.push("cte", [party.cnpj], key, given.WAYBILL, xml)
        return key

    def _offer_service(self, random: Random, party: Company, role: str, numbered: bool) -> str:
        note = make_service_note(self.sefin, random, party)
        with self.host.ledger.transaction():
            self.sefin.store.add_note(note, distribute=numbered)
        return note.key

    def add_event(self, request: Request) -> object:
        data = request.json("key", "type")
        key, kind = str(data.get("key")), str(data.get("type"))
        with self.host.ledger.transaction():
            if len(key) == 50:
                return self._add_service_event(key, "101101" if kind == "cancellation" else kind)
            arguments.choice(kind, "type", (*GOODS_EVENTS, *GOODS_EVENTS.values()))
            kind = GOODS_EVENTS.get(kind, kind)
            if note := self.host.records.note(key):
                return self._add_note_event(note, kind)
            return self._cancel_waybill(key, kind)

    def _add_note_event(self, note: Note, kind: str) -> object:
        sequence = 1 + max(
            (e.sequence for e in self.host.records.events(note.key) if e.type == kind), default=0
        )
        if note.cancelled:
            raise BadRequest(f"the note {note.key} is already cancelled")
        if sequence > MOST_CORRECTIONS:
            raise BadRequest(f"a note takes at most {MOST_CORRECTIONS} correction letters")
        event = goods.make_event(self.host, note, kind, sequence)
        self.host.records.add_event(event)
        if kind == CANCELLATION:
            self.host.records.cancel(note.key, 101)
        self.routing.route_event(event)
        return {"type": kind, "sequence": sequence}

    def _cancel_waybill(self, key: str, kind: str) -> object:
        entries = self.streams.about(key) if len(key) == 44 else []
        waybills = [entry for entry in entries if entry.label == given.WAYBILL]
        if not waybills:
            raise BadRequest(f"key must be that of an authorized document held here, not {key!r}")
        if kind != CANCELLATION or len(waybills) < len(entries):
            raise BadRequest("a CT-e takes one event here, its cancellation")
        protocol = text(parse(unpack(waybills[0].packed)), "protCTe/infProt/nProt")
        xml = freight.make_cancellation(self.host, key, protocol)
        self.streams.push("cte", [entry.cnpj for entry in waybills], key, given.WAYBILL_EVENT, xml)
        return {"type": kind, "sequence": 1}

    def _add_service_event(self, key: str, kind: str) -> object:
        arguments.choice(kind, "type", ("cancellation", *SERVICE_EVENTS))
        note = self.sefin.store.note(key)
        if note is None:
            raise BadRequest(f"key must be that of an NFS-e issued or made here, not {key!r}")
        if self.sefin.is_void(note) or kind in self.sefin.store.events(key):
            raise BadRequest(f"the note {key} is already cancelled, or already has that event")
        self.sefin.register_own(note, kind, SERVICE_EVENTS[kind])
        return {"type": kind, "sequence": 1}

    def read_ahead(self, request: Request) -> object:
        """Another program, such as the accountant's, polls the same CNPJ."""
        data = request.json("cnpj", "stream", "pages")
        cnpj = arguments.taxpayer(data.get("cnpj"))
        cursor = Cursor(
            self.host, self.streams, arguments.choice(data.get("stream", "nfe"), "stream", POLLED), cnpj
        )
        pages = arguments.whole_number(data.get("pages", 1), "pages", 1, MOST_DOCUMENTS)
        with self.host.ledger.transaction():
            for _ in range(pages):
                if cursor.read_page(cursor.position or 0)[1] == cursor.highest:
                    break
        return self.describe(cnpj)

    def describe(self, cnpj: str) -> object:
        cursors = {stream: Cursor(self.host, self.streams, stream, cnpj) for stream in STREAMS}
        return {
            stream: {"max_nsu": c.highest, "cursor": c.position, "waiting": c.waiting, "blocked": c.blocked}
            for stream, c in cursors.items()
        }

    def show_xml(self, request: Request) -> Response:
        """The whole document, whoever may see it."""
        key = request.query.get("key", "")
        xml = None
        if note := self.host.records.note(key):
            xml = self.routing.full_text(note)
        elif service := self.sefin.store.note(key):
            xml = service.xml
        elif documents := self.routing.given(key):
            xml = documents.get(FULL) or documents[SUMMARY]
        elif key and (entries := self.streams.about(key)):
            xml = unpack(entries[0].packed)
        if xml is None:
            return json_response({"error": f"no document has the key {key!r}"}, 404)
        return Response(xml, "application/xml")
