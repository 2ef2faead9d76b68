"""The other features of the issuing side, each on a small and a large input."""

import base64
import io
import json
import os
import subprocess
import time
import zipfile
from collections import defaultdict
from contextlib import suppress
from functools import partial
from itertools import count

import urllib3
from django.db import transaction

from accounts.models import Profile
from accounts.outbox.webhooks import publish
from benchmarks.inputs import focus_body, native_body
from benchmarks.timing import Row, Times, duration
from fiscal_project.demo.companies import SERVICE_DEFAULTS
from issuance.models import Counter
from tests.bodies import BUYER_CPF
from tests.cast import Cast, new_cnpj
from tests.focus.samples import JUSTIFICATION, zipped
from tests.outbox.servers import Receiver
from tests.running_demo import Demo, carimbo, free_port_pair, own_database, wait_until

ROUNDS = 3
FEW_ITEMS, MANY_ITEMS = 5, 200
FEW_NOTES, MANY_NOTES = 10, 100
BURST = 500
serial = count(1)


def run(bench):
    Profile.objects.filter(company__tax_id=bench.shop["cnpj"]).update(synchronous_nfe=True)
    for feature in (documents, voiding, webhooks, backup_and_import, onboarding, start_up):
        yield from feature(bench)


class Pairs(defaultdict):
    """Times by feature and size. Each row shows a feature's larger size against its smaller."""

    def __init__(self):
        super().__init__(lambda: defaultdict(Times))

    def rows(self):
        for name, sizes in self.items():
            (small, few), (large, many) = sizes.items()
            against = f"{small}, {duration(few.median)}"
            yield Row(f"{name}, {large}", *many.cells(), against, f"{many.median / few.median:.1f}x")


def send(api, method, path, body):
    return api.call(method, path, json.dumps(body).encode())


def soon(condition):
    """Finer than the tests' wait, which would add up to 100 ms."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)


def issue(bench, api, company, kind="nfe", items=FEW_ITEMS):
    body = focus_body(
        bench.rng, company, kind, items, cpf_destinatario=BUYER_CPF
    )  # or a large NFC-e is refused
    note = api.call("POST", f"/v2/{kind}?ref=note{next(serial)}", body)
    assert note["status"] == "autorizado", note
    return note


def documents(bench):
    times = Pairs()
    for round_ in range(ROUNDS + 1):
        if round_ == 1:
            times.clear()
        for items, letters in ((FEW_ITEMS, 20), (MANY_ITEMS, 1000)):
            text = "".join(bench.rng.choices("abcdeilmnoprstu  ", k=letters - 2)).replace("  ", " a")
            _life_of_a_note(bench, times, items, f"A{text}z")
            _life_of_a_service_invoice(bench, times, f"A{text}z")
    yield from times.rows()


def _life_of_a_note(bench, times, items, text):
    focus, size = bench.focus(bench.shop["focus_token"]), f"{items} items"
    for kind, name in (("nfce", "NFC-e receipt"), ("nfe", "DANFE")):
        note = issue(bench, focus, bench.shop, kind, items)
        _print(times, name, size, focus, note["caminho_danfe"].replace(".html", ".pdf"))
    path, mailbox = f"/v2/nfe/{note['ref']}", bench.demo.folder / "demo" / "mail"

    def mail():
        before = set(mailbox.glob("*.eml"))
        send(focus, "POST", f"{path}/email", {"emails": ["compras@example.com"]})
        soon(lambda: set(mailbox.glob("*.eml")) - before)

    times["Mail with XML and cached DANFE, until it is written to a folder"][size].measure(mail)
    length = f"{len(text):,} characters"
    letter = times["Correction letter"][length].measure(
        send, focus, "POST", f"{path}/carta_correcao", {"correcao": text}
    )
    _print(times, "Letter's PDF", length, focus, letter["caminho_pdf_carta_correcao"])
    answer = times["Cancelling an NF-e"][size].measure(send, focus, "DELETE", path, JUSTIFICATION)
    assert answer["status"] == "cancelado", answer


def _life_of_a_service_invoice(bench, times, text):
    native, size = bench.native(), f"{len(text):,} characters"
    body = json.loads(native_body(bench.rng, bench.shop, next(serial))) | {"servico": {"descricao": text}}
    path = f"/v1/nfse/{send(native, 'POST', '/v1/nfse', body)['id']}"
    _print(times, "DANFSe", size, native, f"{path}/pdf")
    answer = times["Cancelling an NFS-e"][size].measure(
        send, native, "POST", f"{path}/cancelamento", JUSTIFICATION
    )
    assert answer["status"] == "cancelada", answer


def _print(times, name, size, api, path):
    for when in ("first", "cached"):
        assert times[f"{name}, {when}"][size].measure(api.raw, "GET", path).startswith(b"%PDF")


def voiding(bench):
    factory = bench.demo.account["companies"][1]  # São Paulo has abolished voiding
    focus, times, first = bench.focus(factory["focus_token"]), Pairs(), 1
    for size, numbers in [("1 number", 1), ("10,000 numbers", 10_000)] * 3:
        body = {"serie": 9, "numero_inicial": first, "numero_final": first + numbers - 1, **JUSTIFICATION}
        answer = times["Voiding"][size].measure(send, focus, "POST", "/v2/nfe/inutilizacao", body)
        assert answer["status"] == "autorizado", answer
        first += numbers
    yield from times.rows()


def webhooks(bench):
    native, receiver, latency = bench.native(), Receiver(), Times()
    hook = send(native, "POST", "/v1/webhooks", {"url": receiver.url, "eventos": ["nfse.autorizada"]})
    for _ in range(30):
        time.sleep(bench.rng.uniform(0, 0.2))  # or each note would meet the workers' poll at the same phase
        receiver.called.clear()
        native.call("POST", "/v1/nfse", native_body(bench.rng, bench.shop, next(serial)))
        assert latency.measure(receiver.called.wait, 60)
    yield Row("Webhook, from the invoice's answer to its arrival", *latency.cells())

    # A backlog, such as an endpoint's outage leaves.
    profile = Profile.objects.get(company__tax_id=bench.shop["cnpj"], simulated=True)
    receiver.calls.clear()
    with transaction.atomic():
        for number in range(BURST):
            publish(profile, "nfse.autorizada", number, lambda: hook)
    start = time.perf_counter()
    soon(lambda: len(receiver.calls) >= BURST)
    yield Row(
        f"Webhooks, a backlog of {BURST} to one endpoint", f"{BURST / (time.perf_counter() - start):.0f}/s"
    )
    native.raw("DELETE", f"/v1/webhooks/{hook['id']}")
    receiver.stop()


def backup_and_import(bench):
    """One company's backup is imported by another account with the same CNPJ."""
    cast, times = Cast(bench.demo.folder / "demo" / "simulator"), Pairs()
    for notes in (FEW_NOTES, MANY_NOTES):
        old, size = cast.company(synchronous_nfe=True), f"{notes} notes"
        focus = bench.focus(old.focus_token)
        issued = [issue(bench, focus, {"cnpj": old.tax_id, "uf": "SP"}) for _ in range(notes)]
        month = focus.call("GET", f"/v2/backups/{old.tax_id}.json")["backups"][0]
        danfes = times["Focus backup of DANFEs, none cached"][size].measure(focus.raw, "GET", month["danfes"])
        xmls = times["Focus backup of XML"][size].measure(focus.raw, "GET", month["xmls"])
        files = unzipped(xmls)
        assert len(files) == len(unzipped(danfes)) == notes

        Counter.objects.filter(profile=old.profile).update(owned=False)
        listing = "ref,chave\n" + "".join(f"{note['ref']},{note['chave_nfe'][3:]}\n" for note in issued)
        request = ("POST", "/v2/nfe/importacao", zipped({**files, "lista.csv": listing}))
        new = bench.focus(cast.company(tax_id=old.tax_id).focus_token)
        answer = times["Focus import"][size].measure(new.call, *request, {"Content-Type": "application/zip"})
        assert answer["importados"] == notes, answer
    yield from times.rows()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def onboarding(bench):
    cast, native, times = Cast(bench.demo.folder / "demo" / "simulator"), bench.native(), Times()

    def onboard(cnpj, pfx, password):
        registration = {"cnpj": cnpj, "razao_social": "Nova Ltda", "regime_tributario": "normal"}
        company = send(native, "POST", "/v1/companies", registration)
        path = f"/v1/companies/{company['id']}"
        send(
            native,
            "POST",
            f"{path}/certificado",
            {"arquivo": base64.b64encode(pfx).decode(), "senha": password},
        )
        place = {"cidade": "Curitiba", "uf": "PR"}
        send(native, "PATCH", path, {"endereco": place, "nfse": {"padroes": SERVICE_DEFAULTS[3]}})
        assert native.call("GET", f"{path}/prontidao")["nfse"]["pronta"]
        assert native.call("POST", "/v1/nfse", native_body(bench.rng, company, 1))["status"] == "autorizada"

    for _ in range(40):
        cnpj = new_cnpj()
        times.measure(onboard, cnpj, *cast.pfx(cnpj))
    first, last = Times(times[:10]), Times(times[-10:])
    yield Row(
        "Onboarding, from registration to an authorized NFS-e, companies 31 to 40",
        *last.cells(),
        f"the first 10, {duration(first.median)}",
        f"{last.median / first.median:.1f}x",
    )


def start_up(bench):
    bench.demo.kill()
    times, server = Pairs(), bench.demo.environment["DATABASE_URL"]
    with own_database(server) as database:
        folder = bench.demo.folder / "new"
        folder.mkdir()
        demo = Demo(folder, **database)
        for size in ("on an empty database", "again"):
            try:
                times["Starting the demo"][size].measure(demo.start)
            finally:
                demo.kill()
    with own_database(server) as database:
        keys = {name: os.environ[name] for name in ("SECRET_KEY", "ENCRYPTION_KEYS")}
        for size in ("on an empty database", "again"):
            port = free_port_pair()
            command = carimbo("serve", "--bind", f"127.0.0.1:{port}", **database, **keys)
            with subprocess.Popen(
                **command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as process:
                try:
                    times["Starting `serve`"][size].measure(wait_until, partial(_ready, port))
                finally:
                    process.terminate()
    yield from times.rows()


def _ready(port):
    with suppress(urllib3.exceptions.HTTPError):
        return urllib3.request("GET", f"http://127.0.0.1:{port}/readyz", retries=False).status == 200
