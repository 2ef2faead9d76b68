"""Clients' systems. Each sale has a total of its own, so the authority's ledger tells whose note is whose."""

import json
import threading
import time
from dataclasses import dataclass
from decimal import Decimal

import requests

from tests import service_bodies
from tests.bodies import acbr_note, focus_item, focus_note

ROUTES = [
    ("focus", "nfe"),
    ("focus", "nfce"),
    ("focus", "nfse"),
    ("acbr", "nfe"),
    ("acbr", "nfce"),
    ("acbr", "nfse"),
]
ROUTES += [("native", "nfse")] * 2
ACBR_SERIES = 2
REASON = "Venda desfeita a pedido do cliente"
STATUSES = {
    "authorized": ("autorizado", "autorizada"),
    "cancelled": ("cancelado", "cancelada"),
    "rejected": ("erro_autorizacao", "rejeitado", "rejeitada", "negada", "erro", "falha_transmissao"),
}
MOST_TRIES = 200


@dataclass
class Sale:
    index: int
    company: dict
    dialect: str
    kind: str
    number: int  # for the dialect in which the caller numbers
    with_key: bool  # the native client relies on an Idempotency-Key instead of a reference
    id: str = ""
    acknowledged: bool = False
    cancellation_asked: bool = False

    @property
    def ref(self):
        return f"venda{self.index}"

    @property
    def total(self):
        return Decimal(10_000 + self.index) / 100


class Clients:
    def __init__(self, urls, api_key, acbr_token):
        self.urls, self.tokens = urls, {"native": api_key, "acbr": acbr_token}
        self.local = threading.local()
        self.surprises = []

    def call(self, sale, method, path, body=None, headers=None):
        """As real clients do: the same request again, at either machine, until there is an answer."""
        session = self.local.__dict__.setdefault("session", requests.Session())
        token = self.tokens.get(sale.dialect)
        access = (
            {"headers": {"Authorization": f"Bearer {token}", **(headers or {})}}
            if token
            else {"auth": (sale.company["token"], "")}
        )
        for turn in range(sale.index, sale.index + MOST_TRIES):
            data = json.dumps(body() if callable(body) else body, default=float) if body else None
            try:
                response = session.request(
                    method, self.urls[turn % 2] + path, data=data, timeout=12, **access
                )
                if response.status_code < 500 and not response.headers.get("Retry-After"):
                    return response
            except requests.RequestException:
                pass
            time.sleep(0.1 if turn == sale.index else 0.5)
        raise TimeoutError(f"no answer to {method} {path}")

    def issue(self, sale):
        """The first time and any repeat alike. A repeat of a rejected Focus note issues it again."""
        headers = {"Idempotency-Key": sale.ref} if sale.with_key else {}
        response = self.call(sale, "POST", _path(sale), lambda: _body(sale), {**headers, "Prefer": "wait=2"})
        answer = response.json()
        repeats = ("pending_operation", "already_processed", "em_processamento", "nfe_autorizada")
        found = answer.get("id") or answer.get("nfse_id") or answer.get("nfse", {}).get("id")
        if not (response.ok or found or answer.get("codigo") in repeats):
            self.surprises.append(f"{sale.ref} was answered {response.status_code} {response.text[:300]}")
        elif sale.id and found != sale.id:
            self.surprises.append(f"{sale.ref} was {sale.id} and is now {found}")
        else:
            sale.id, sale.acknowledged = found or "", True

    def look_up(self, sale):
        """(status, key) as its own dialect tells them."""
        response = self.call(sale, "GET", _address(sale))
        if not response.ok:
            return f"HTTP {response.status_code}", None
        note = response.json()
        status = next((ours for ours, theirs in STATUSES.items() if note["status"] in theirs), note["status"])
        key = note.get("chave") or note.get("codigo_verificacao") or note.get("chave_nfe", "")
        return status, key.removeprefix("NFe")

    def cancel(self, sale):
        sale.cancellation_asked = True
        if sale.dialect == "focus":
            self.call(sale, "DELETE", _address(sale), {"justificativa": REASON})
        else:
            field = "motivo" if (sale.dialect, sale.kind) == ("acbr", "nfse") else "justificativa"
            self.call(sale, "POST", f"{_address(sale)}/cancelamento", {field: REASON})

    def correct(self, sale):
        route = "carta_correcao" if sale.dialect == "focus" else "carta-correcao"
        self.call(sale, "POST", f"{_address(sale)}/{route}", {"correcao": "Correção do peso dos volumes"})

    def mend_offline(self, sale):
        """What the shop does on hearing that a note in a customer's hands was rejected."""
        route = "correcao" if sale.dialect == "focus" else "correcao-offline"
        response = self.call(sale, "POST", f"{_address(sale)}/{route}", _body(sale))
        if not response.ok:
            self.surprises.append(f"{sale.ref} could not be corrected: {response.text[:300]}")


def _collection(sale):
    if sale.dialect == "focus":
        return "/v2/nfsen" if sale.kind == "nfse" else f"/v2/{sale.kind}"
    return "/v1/nfse" if sale.dialect == "native" else f"/{sale.kind}"


def _path(sale):
    if sale.dialect == "focus":
        return f"{_collection(sale)}?ref={sale.ref}"
    return "/nfse/dps" if (sale.dialect, sale.kind) == ("acbr", "nfse") else _collection(sale)


def _address(sale):
    return f"{_collection(sale)}/{sale.ref if sale.dialect == 'focus' else sale.id}"


def _body(sale):
    cnpj, state, total = sale.company["cnpj"], sale.company["uf"], sale.total
    if sale.dialect == "native":
        named = {} if sale.with_key else {"referencia": sale.ref}
        return service_bodies.native(empresa_id=sale.company["id"], valor=str(total), **named)
    if sale.kind == "nfse" and sale.dialect == "focus":
        return service_bodies.focus_national(cnpj, valor_servico=total)
    if sale.kind == "nfse":
        body = service_bodies.acbr(cnpj)
        body["infDPS"]["valores"]["vServPrest"]["vServ"] = total
        return {**body, "referencia": sale.ref}
    if sale.dialect == "focus":
        item = focus_item(quantidade_comercial=1, valor_unitario_comercial=total)
        paid = [{"forma_pagamento": "01", "valor_pagamento": total}]
        return focus_note(cnpj, kind=sale.kind, state=state, items=[item], formas_pagamento=paid)
    body = acbr_note(cnpj, sale.number, kind=sale.kind, state=state, reference=sale.ref, series=ACBR_SERIES)
    note = body["infNFe"]
    note["det"][0]["prod"].update(qCom=1, qTrib=1, vUnCom=total, vUnTrib=total, vProd=total)
    note["total"]["ICMSTot"].update(vProd=total, vNF=total)
    note["pag"]["detPag"][0]["vPag"] = total
    return body
