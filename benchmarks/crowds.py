"""Many companies at once: a slow authority, a state that hangs, and a queued note on an idle system."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle, islice

from accounts.database import release_connection
from accounts.models import Profile
from benchmarks.inputs import focus_body
from benchmarks.timing import Row, Times, at_least, at_most, duration
from issuance.models import Document
from tests.running_demo import wait_until

STATES = ["SP", "PR", "AM", "RJ", "MG"]
COMPANIES, NOTES_EACH, SLOW_SECONDS = 100, 20, 0.5
HANGING = "PR"
PACE, PACED_SECONDS = 20, 30  # notes a second, a fifth of them for the state that hangs

references = count()


def run(bench):
    members = bench.companies(list(islice(cycle(STATES), COMPANIES)))
    companies = [{"cnpj": m.tax_id, "uf": m.place["state"], "token": m.focus_token} for m in members]
    yield _queued_on_an_idle_system(bench, companies[0])
    for route, synchronous in (("queued", False), ("synchronous", True)):
        Profile.objects.update(synchronous_nfe=synchronous)
        _throughput(bench, companies, 3)
        instant = _throughput(bench, companies, NOTES_EACH)
        _delay(bench, SLOW_SECONDS)
        slow = _throughput(bench, companies, NOTES_EACH)
        bench.demo.simulator("DELETE", "/faults")
        yield Row(
            f"Authority at 500 ms, {COMPANIES} companies, {route}",
            f"{slow:.0f} notes/s",
            "",
            f"an instant authority, {instant:.0f} notes/s",
            *at_least(slow / instant, 0.7, "{:.0%}"),
        )
    normal = _paced(bench, companies)
    _delay(bench, 60, service="home", authorizer=HANGING)
    others = _paced(bench, companies)
    yield Row(
        "Other states' notes while one state hangs",
        *others.cells(),
        f"their normal p95, {duration(normal.p95)}",
        *at_most(others.p95 / normal.p95, 1.5),
    )


def _delay(bench, seconds, service="authorization", **where):
    fault = {"service": service, "fault": "delay", "seconds": seconds, **where}
    bench.demo.simulator("POST", "/faults", json=fault)


def _post(api, body):
    return api.call("POST", f"/v2/nfe?ref=n{next(references)}", body)


def _count(**where):
    found = Document.objects.filter(**where).count()
    release_connection()
    return found


def _throughput(bench, companies, each):
    """Notes a second, from the first request to the last authorization, with one client for each company."""
    work = [(one, [focus_body(bench.rng, one) for _ in range(each)]) for one in companies]
    expected = _count(status="authorized") + len(companies) * each

    def client(company, bodies):
        api = bench.focus(company["token"])
        for body in bodies:
            _post(api, body)
        api.connection.close()

    start = time.perf_counter()
    with ThreadPoolExecutor(len(companies)) as pool:
        list(pool.map(client, *zip(*work, strict=True)))
    wait_until(lambda: _count(status="authorized") == expected, 300)
    return len(companies) * each / (time.perf_counter() - start)


def _paced(bench, companies):
    """Requests arrive on time whether or not the earlier ones were answered. Times those of the healthy states."""
    times = Times()

    def client(company, body):
        api = bench.focus(company["token"])
        if company["uf"] == HANGING:
            _post(api, body)
        else:
            assert times.measure(_post, api, body)["status"] == "autorizado"
        api.connection.close()

    work = [(one, focus_body(bench.rng, one)) for one in islice(cycle(companies), PACE * PACED_SECONDS)]
    start, calls = time.perf_counter(), []
    with ThreadPoolExecutor(len(work)) as pool:
        for index, each in enumerate(work):
            time.sleep(max(start + index / PACE - time.perf_counter(), 0))
            calls.append(pool.submit(client, *each))
    for call in calls:
        call.result()
    return times


def _queued_on_an_idle_system(bench, company):
    api, times = bench.focus(company["token"]), Times()
    for _ in range(21):
        time.sleep(bench.rng.uniform(0.3, 0.6))
        body, sent = focus_body(bench.rng, company), time.time()
        assert _post(api, body)["status"] == "processando_autorizacao"

        def arrivals(sent=sent):
            journal = bench.demo.simulator("GET", "/requests", params={"cnpj": company["cnpj"]})
            return [
                each["at"] for each in journal if each["service"] == "authorization" and each["at"] > sent
            ]

        times.append(wait_until(arrivals)[0] - sent)
    del times[0]  # the process's first note compiles the schema
    return Row(
        "A queued note on an idle system reaches the authority",
        *times.cells(),
        "",
        *at_most(times.p95, 0.3, "{:.2f} s"),
    )
