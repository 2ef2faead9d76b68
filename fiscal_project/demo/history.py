"""A short past for the demo's pages, made through the API's own views before the web server starts.

It keeps out of the way of whoever tries the demo: series from 880, names that begin with "demo", and no
setting, webhook, fault or unfinished work left behind.
"""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import urllib3
from django.conf import settings
from django.db import transaction
from django.test import Client
from django.utils import timezone

from accounts import alarms
from accounts.models import Endpoint, Profile
from accounts.outbox.delivery import DELIVERIES
from accounts.outbox.endpoints import create_endpoint, delete_endpoint
from accounts.outbox.mail import MAIL
from accounts.work.jobs import Job, finish_running
from accounts.work.leases import hasten
from issuance.batches.running import BATCHES
from issuance.engine.event_delivery import EVENTS
from issuance.engine.numbers import set_next_number
from issuance.engine.transmission import TRANSMISSION
from issuance.layouts.drafts import Kind
from issuance.models import Batch, Reference

SERIES = 880
FIRST_REFERENCE = "demopedido1"
WEBHOOK = "demo: ERP de exemplo"
CUSTOMER = {"documento": "11444777000161", "nome": "Escritório Modelo Ltda"}
# Not the downloads, which start with the workers as they would without this.
JOBS: list[Job[Any]] = [TRANSMISSION, EVENTS, BATCHES, DELIVERIES, MAIL]

logger = logging.getLogger(__name__)


def make_once(account: dict[str, Any]) -> None:
    """`account` is the first in demo.json."""
    _remove_webhook()  # of a start that was killed
    if Reference.objects.filter(value=FIRST_REFERENCE).exists():
        return
    past = Past(account)
    alarms.logger.disabled = True  # these alarms are staged, and would startle whoever reads the terminal
    try:
        with _listening(past.profile):
            past.rejected_corrected_and_cancelled()
            past.lost_answer()
            past.offline_sale()
            past.service_invoice()
        past.number_used_elsewhere()
        past.batch()
        past.numbering()
        _simulator("POST", "/distribution", cnpj=past.carrier["cnpj"], role="carrier", count=5, seed=SERIES)
    except RuntimeError as error:
        logger.error("The demo's history is incomplete: %s", error)
    finally:
        _simulator("DELETE", "/faults")
        alarms.logger.disabled = False


class Past:
    def __init__(self, account: dict[str, Any]) -> None:
        self.api_key = account["api_key"]
        self.shop, self.factory, self.carrier = account["companies"]
        self.profile = Profile.objects.get(company__uid=self.shop["id"].removeprefix("emp_"), simulated=True)

    def rejected_corrected_and_cancelled(self) -> None:
        issuing, note = f"/v2/nfe?ref={FIRST_REFERENCE}", f"/v2/nfe/{FIRST_REFERENCE}"
        self.focus("POST", issuing, self.note(ncm="482"), 422)
        self.fault("reject", code=778)
        self.focus("POST", issuing, self.note(ncm="48209999"), 202)
        self.focus("POST", issuing, self.note(), 202)
        self.focus("DELETE", note, {"justificativa": "Cliente desistiu da compra"}, 200)

    def lost_answer(self) -> None:
        self.fault("lose_reply")
        self.focus("POST", "/v2/nfe?ref=demopedido2", self.note(), 202)
        self.focus("POST", "/v2/nfe?ref=demopedido2", self.note(), 422)
        letter = {"correcao": "O complemento do endereço é sala 2"}
        self.focus("POST", "/v2/nfe/demopedido2/carta_correcao", letter, 200)
        self.focus("POST", "/v2/nfe/demopedido2/email", {"emails": ["compras@example.com"]}, 200)

    def offline_sale(self) -> None:
        """The till printed it offline, and SEFAZ then refused it."""
        printed = {"numero": 1, "codigo_unico": "31415926"}
        sale = {name: value for name, value in self.note().items() if "destinatario" not in name} | printed
        self.fault("reject", code=778)
        wrong = {**sale, "items": self.note(ncm="48209999")["items"]}
        self.focus("POST", "/v2/nfce?ref=democupom1&forma_emissao=offline", wrong, 201)
        self.focus("POST", "/v2/nfce/democupom1/correcao", sale, 200)

    def number_used_elsewhere(self) -> None:
        self.fault("reject", code=539)
        self.focus("POST", "/v2/nfe?ref=demopedido3", self.note(), 202)

    def service_invoice(self) -> None:
        invoice = {"empresa_id": self.shop["id"], **_service("demo-os-1")}
        self.native("/v1/nfse", invoice, "demo-chave-1", 201)
        self.native("/v1/nfse", invoice, "demo-chave-1", 201)
        self.native("/v1/nfse", {**invoice, "valor": "1800.00"}, "demo-chave-1", 409)
        self.native("/v1/nfse", {**invoice, "referencia": "demo-os-2", "valor": "0"}, "demo-chave-2", 422)

    def batch(self) -> None:
        rows = [_service("demo-lote-1"), _service("demo-lote-2"), _service("demo-lote-3", "a combinar")]
        self.native("/v1/lotes", {"empresa_id": self.shop["id"], "itens": rows}, "demo-lote", 202)
        for _ in range(5):  # a batch rests between its turns
            hasten(Batch.objects.filter(finished_at=None))
            _work()

    def numbering(self) -> None:
        factory = Profile.objects.get(company__uid=self.factory["id"].removeprefix("emp_"), simulated=True)
        numbers = {"cnpj": self.factory["cnpj"], "serie": SERIES, "numero_inicial": 1, "numero_final": 2}
        voiding = {**numbers, "justificativa": "Números saltados por falha do sistema anterior"}
        self.focus("POST", "/v2/nfe/inutilizacao", voiding, 200, self.factory)
        with transaction.atomic():
            set_next_number(factory, Kind.NFE, SERIES + 1, 101, "Números usados pelo sistema anterior.")

    def note(self, ncm: str = "48202000") -> dict[str, Any]:
        return {
            "cnpj_emitente": self.shop["cnpj"],
            "serie": SERIES,
            "natureza_operacao": "Venda",
            "data_emissao": timezone.localtime().isoformat(timespec="seconds"),
            "tipo_documento": 1,
            "finalidade_emissao": 1,
            "presenca_comprador": 1,
            "modalidade_frete": 9,
            "cpf_destinatario": "12345678909",
            "nome_destinatario": "Freguês de Exemplo",
            "logradouro_destinatario": "Rua de Exemplo",
            "numero_destinatario": "10",
            "bairro_destinatario": "Centro",
            "municipio_destinatario": "São Paulo",
            "uf_destinatario": "SP",
            "formas_pagamento": [{"forma_pagamento": "01", "valor_pagamento": "1260.00"}],
            "items": [
                {
                    "numero_item": 1,
                    "codigo_produto": "P1",
                    "descricao": "Caderno",
                    "codigo_ncm": ncm,
                    "cfop": 5102,
                    "unidade_comercial": "UN",
                    "quantidade_comercial": 120,
                    "valor_unitario_comercial": "10.50",
                    "icms_origem": 0,
                    "icms_situacao_tributaria": "102",
                    "pis_situacao_tributaria": "07",
                    "cofins_situacao_tributaria": "07",
                }
            ],
        }

    def fault(self, fault: str, **options: Any) -> None:
        _simulator("POST", "/faults", service="authorization", fault=fault, count=1, **options)

    def focus(self, method: str, path: str, body: Any, status: int, company: Any = None) -> None:
        credentials = urllib3.make_headers(basic_auth=f"{(company or self.shop)['focus_token']}:")
        _call(method, path, body, status, credentials)

    def native(self, path: str, body: Any, key: str, status: int) -> None:
        _call("POST", path, body, status, {"Authorization": f"Bearer {self.api_key}", "Idempotency-Key": key})


def _service(reference: str, amount: str = "1500.00") -> dict[str, Any]:
    service = {"descricao": "Encadernação"}
    return {
        "referencia": reference,
        "serie": SERIES,
        "valor": amount,
        "tomador": CUSTOMER,
        "servico": service,
    }


def _call(method: str, path: str, body: Any, status: int, headers: dict[str, str]) -> None:
    client = Client(SERVER_NAME="127.0.0.1")
    response = client.generic(method, path, json.dumps(body), "application/json", headers=headers)
    if response.status_code != status:
        raise RuntimeError(f"{method} {path} answered {response.status_code}: {response.content.decode()}")
    _work()


def _work() -> None:
    finish_running()
    while sum(job.start_due() for job in JOBS):
        finish_running()


def _simulator(method: str, path: str, **body: Any) -> None:
    response = urllib3.request(method, settings.SIMULATOR_CONTROL_URL + path, json=body, timeout=60)
    if response.status != 200:
        raise RuntimeError(f"The simulator refused {path}: {response.data.decode()}")


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


@contextmanager
def _listening(profile: Profile) -> Iterator[None]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _Receiver) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        where = (profile.company.account, profile.environment, Endpoint.Style.NATIVE, profile)
        create_endpoint(*where, f"http://127.0.0.1:{server.server_port}/", ["*"], description=WEBHOOK)
        try:
            yield
        finally:
            _remove_webhook()
            server.shutdown()


def _remove_webhook() -> None:
    for endpoint in Endpoint.objects.filter(description=WEBHOOK, deleted_at=None):
        delete_endpoint(endpoint)
