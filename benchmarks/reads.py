"""The commonest reads, beside a bare DRF view."""

import socket
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from types import SimpleNamespace

from accounts.models import Company
from benchmarks.inputs import acbr_body, focus_body, native_body
from benchmarks.timing import Api, Row, Times, at_least
from issuance.models import Reference
from tests.running_demo import free_port_pair, wait_until

DOCUMENTS, CLIENTS, ROUNDS, CALLS_A_ROUND = 50, 8, 7, 60
BARE = "a bare DRF view"


@contextmanager
def bare_server():
    port = free_port_pair()

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([sys.executable, "-m", "benchmarks.bare_view", f"127.0.0.1:{port}"]) as server:
        try:
            wait_until(listens)
            yield SimpleNamespace(port=port)
        finally:
            server.terminate()


def _requests(bench, bare):
    """For each kind of read: what makes a client, and the requests that it draws from."""
    rng, shop, numbers = bench.rng, bench.shop, range(1, DOCUMENTS + 1)
    focus, acbr, native = bench.focus(shop["focus_token"]), bench.acbr(), bench.native()
    for n in numbers:
        focus.call("POST", f"/v2/nfce?ref=r{n}", focus_body(rng, shop, "nfce"))
    notes = [acbr.call("POST", "/nfe", acbr_body(rng, shop, n))["id"] for n in numbers]
    posts = [("POST", "/v1/nfse", native_body(rng, shop, n), {"Idempotency-Key": f"k{n}"}) for n in numbers]
    invoices = [native.call(*post)["id"] for post in posts]

    offer = {"cnpj": shop["cnpj"], "role": "carrier", "count": DOCUMENTS}
    keys = bench.demo.simulator("POST", "/distribution", json=offer)["keys"]
    native.call("PATCH", f"/v1/companies/{shop['id']}", b'{"sincronizar_nfe": true}')
    stored = f"/v1/recebidas?empresa_id={shop['id']}&limite={DOCUMENTS}"
    wait_until(lambda: {row["chave"] for row in native.call("GET", stored)["dados"]} == set(keys))

    account = Company.objects.get(tax_id=shop["cnpj"]).account_id
    return {
        BARE: (
            bare,
            {},
            [("GET", f"/{account}/{pk}") for pk in Reference.objects.values_list("pk", flat=True)],
        ),
        "Status query, Focus": (bench.demo, focus.headers, [("GET", f"/v2/nfce/r{n}") for n in numbers]),
        "Status query, ACBr": (bench.demo, acbr.headers, [("GET", f"/nfe/{each}") for each in notes]),
        "Status query, native": (
            bench.demo,
            native.headers,
            [("GET", f"/v1/nfse/{each}") for each in invoices],
        ),
        "Idempotent replay": (bench.demo, native.headers, posts),
        "Look-up of a stored key": (
            bench.demo,
            native.headers,
            [("GET", f"/v1/recebidas/{key}?empresa_id={shop['id']}") for key in keys],
        ),
    }


def run(bench):
    rates, times = defaultdict(Times), defaultdict(Times)
    with bare_server() as bare, ThreadPoolExecutor(CLIENTS) as pool:
        kinds = _requests(bench, bare)
        for round_ in range(1 + ROUNDS):
            if round_ == 1:
                rates.clear()
                times.clear()
            for name, (server, headers, requests) in kinds.items():

                def client(drawn, server=server, headers=headers, own=times[name]):
                    api = Api(server, headers)
                    for request in drawn:
                        own.measure(api.raw, *request)
                    api.connection.close()

                draws = [bench.rng.choices(requests, k=CALLS_A_ROUND) for _ in range(CLIENTS)]
                start = time.perf_counter()
                list(pool.map(client, draws))
                rates[name].append(CLIENTS * CALLS_A_ROUND / (time.perf_counter() - start))

    baseline = rates.pop(BARE).median
    for name, each in rates.items():
        yield Row(
            f"{name}, {CLIENTS} clients",
            f"{each.median:.0f}/s",
            times[name].cells()[1],
            f"{BARE}, {baseline:.0f}/s",
            *at_least(each.median / baseline, 0.6, "{:.0%}"),
        )
