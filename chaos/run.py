"""The run itself. Imported once Django is set up."""

import os
import random
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from datetime import timedelta
from itertools import count

import requests
import time_machine
from django.db import connection
from django.utils import timezone

from accounts.credentials import create_credential
from accounts.models import Account
from accounts.work.jobs import all_jobs
from chaos import checks
from chaos.clients import ROUTES, Clients, Sale
from chaos.receiver import Receiver
from chaos.troubles import Troubles
from fiscal_project.processes.services import prepare_database
from issuance.engine.probes import ask_status
from issuance.models import Attempt, Document
from tests.cast import Cast

STATES = ["SP", "PR", "AM", "RJ", "PR", "SP"]
CLIENT_THREADS = 12
DOCUMENTS_TO_DOWNLOAD = 260
# Hour-long waits and the voiding of rejected numbers cannot be sat out, so the clocks are moved on by these.
LEAPS = [timedelta(minutes=minutes) for minutes in (10, 66, 66, 66, 66, 24 * 60)]


def say(*words):
    print(time.strftime("%T"), *words, flush=True)


def set_up(installation, folder):
    prepare_database()
    installation.start_simulator()
    account, cast, companies = Account.objects.create(name="Caos"), Cast(folder / "simulator"), []
    for index, state in enumerate(STATES):
        spare = {"nfe_contingency_series": 800, "nfce_contingency_series": 800} if index % 2 else {}
        member = cast.company(account, state=state, **spare)
        ask_status(member.profile, "nfe")
        companies.append({"cnpj": member.tax_id, "uf": state, "id": member.id, "token": member.focus_token})
        for kind in ("nfe", "cte", "nfse"):
            offer = {
                "cnpj": member.tax_id,
                "role": "carrier",
                "kind": kind,
                "count": DOCUMENTS_TO_DOWNLOAD // (1 if kind == "nfe" else 4),
            }
            installation.control("POST", "/distribution", json=offer)
    api_key = create_credential(account, "native", "homologation")[1]
    client, secret = create_credential(account, "acbr", "homologation")
    connection.close()
    installation.start_machines()
    urls = [machine.url for machine in installation.machines]
    form = {"grant_type": "client_credentials", "client_id": client.label, "client_secret": secret}
    return companies, Clients(
        urls, api_key, requests.post(f"{urls[0]}/oauth/token", form).json()["access_token"]
    )


def operations(rng, clients, companies, sales):
    """An endless seeded sequence of (function, sale)."""
    numbers = Counter()
    for index in count(1):
        roll = rng.random()
        if index % 40 == 1 and index // 40 < len(companies):  # downloads start one by one, in the thick of it
            switches = dict.fromkeys(["sincronizar_nfe", "sincronizar_cte", "sincronizar_nfse"], True)
            company = companies[index // 40]
            asker = Sale(index, company, "native", "nfse", 0, False)
            yield clients.call, asker, "PATCH", f"/v1/companies/{company['id']}", switches
        elif roll < 0.62 or not sales:
            company, (dialect, kind) = rng.choice(companies), rng.choice(ROUTES)
            numbers[company["cnpj"], dialect, kind] += 1
            with_key = dialect == "native" and rng.random() < 0.5
            sales.append(
                Sale(index, company, dialect, kind, numbers[company["cnpj"], dialect, kind], with_key)
            )
            yield clients.issue, sales[-1]
        elif roll < 0.8:
            yield (
                clients.issue,
                rng.choice(sales[-rng.choice([1, 5, 200]) :]),
            )  # often while the first is running
        elif (sale := rng.choice(sales[-200:])).kind == "nfe" and roll < 0.86:
            yield clients.correct, sale
        else:
            yield (clients.cancel if roll < 0.93 else clients.look_up), sale


def work(installation, clients, companies, sales, total, seed):
    done, stream = 0, operations(random.Random(seed), clients, companies, sales)
    with Troubles(installation, random.Random(seed)) as troubles, ThreadPoolExecutor(CLIENT_THREADS) as pool:
        running = set()
        # A short run goes on until it has met every kind of trouble.
        while done < total or not troubles.had_each():
            if len(running) == CLIENT_THREADS:
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                for future in finished:
                    future.result()
            running.add(pool.submit(*next(stream)))
            done += 1
            if done % 1000 == 0:
                say(done, "operations")
    for future in running:
        future.result()
    say(
        f"{done} operations, {len(sales)} sales;",
        ", ".join(f"{n} x {name}" for name, n in troubles.counts.items()),
    )


def let_work_finish(installation, horizon):
    """Until, for a few seconds, no work is running or due within `horizon` seconds."""
    deadline, quiet = time.monotonic() + 600, 0
    while quiet < 4 and time.monotonic() < deadline:
        for machine in installation.machines:
            machine.keep_running()
        soon = timezone.now() + timedelta(seconds=horizon)
        quiet = 0 if any(job.rows().filter(due_at__lt=soon).exists() for job in all_jobs()) else quiet + 1
        time.sleep(0.5)


def settle(installation, clients, sales):
    let_work_finish(installation, 0)
    ahead = timedelta(0)
    for leap in LEAPS:
        ahead += leap
        installation.drain()
        os.environ["CHAOS_SECONDS_AHEAD"] = str(ahead.total_seconds())
        time_machine.travel(time.time() + leap.total_seconds()).start()
        installation.start_simulator()
        installation.start_machines()
        rejected = set(
            Document.objects.filter(status="offline_rejected").values_list("reference__value", flat=True)
        )
        for sale in sales:
            if sale.ref in rejected:
                clients.mend_offline(sale)
        let_work_finish(installation, 35)
        say(f"{ahead} later")


def run(installation, folder, total, seed):
    companies, clients = set_up(installation, folder)
    receiver, sales = Receiver(random.Random(seed)), []
    clients.call(
        Sale(0, {}, "native", "nfse", 0, False), "POST", "/v1/webhooks", {"url": receiver.url}
    ).raise_for_status()
    say("started")
    work(installation, clients, companies, sales, total, seed)
    receiver.failure_rate = 0
    connection.close_pool()
    settle(installation, clients, sales)

    say("attempts:", dict(Counter(Attempt.objects.values_list("state", flat=True))))
    say(
        "by tpEmis:",
        dict(Counter(Attempt.objects.values_list("emission_type", flat=True))),
        "webhooks:",
        len(receiver.events),
    )
    failures = []
    for name, found in checks.findings(installation, clients, receiver, companies, sales).items():
        found = list(found)
        print(f"FAIL ({len(found)})" if found else "ok", name, *(f"\n    {each}" for each in found[:8]))
        failures += found
    return failures
