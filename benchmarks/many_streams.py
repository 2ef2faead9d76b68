"""Passes over many CNPJs, each with its own certificate and one new summary, from a slow authority."""

import time

from django.db.models import F
from django.utils import timezone

from benchmarks.received import megabytes, seconds_until
from benchmarks.timing import Row, Times, at_least, at_most, duration
from dfe_sync.models import Received, Stream
from dfe_sync.streams import asking
from tests.dfe.feeds import summary
from tests.running_demo import wait_until

COMPANIES, LATENCY, WARM_PASSES, IN_A_ROW = 1000, 0.3, 3, 20


def end_the_hour(bench, streams):
    """No call shortens the authority's wait, so the benchmark lifts it on both sides."""
    bench.demo.simulator("DELETE", "/limits")
    now = timezone.now()
    streams.update(not_before=now, due_at=now, queued_at=F("not_before"))


def one_after_another(bench, companies, streams):
    """The bare requests, storing nothing. Answers the seconds that all the companies would take."""
    times = Times()
    for company in bench.rng.sample(companies, IN_A_ROW):
        stream = streams.get(tax_id=company.tax_id)
        page = times.measure(
            asking.ask, stream, company.profile, lambda client, at=stream.cursor: client.after(at)
        )
        assert page.answer.code == "137", page.answer
    return times.median * len(companies)


def run(bench):
    companies = bench.companies(["SP"] * COMPANIES, sync_nfe=True)
    streams = Stream.objects.filter(tax_id__in=[company.tax_id for company in companies])
    resting = streams.filter(wait=Stream.Wait.CAUGHT_UP, lease_token=None)
    wait_until(lambda: resting.count() == COMPANIES, seconds=600)
    bench.demo.simulator(
        "POST", "/faults", json={"service": "distribution", "fault": "delay", "seconds": LATENCY}
    )

    passes, memory, before = Times(), [], Received.objects.count()
    for number in range(1, WARM_PASSES + 1):
        for company in companies:
            _, xml = summary(number, company.tax_id[:8])
            bench.demo.simulator("POST", "/distribution", json={"cnpj": company.tax_id, "xml": [xml]})
        start = time.perf_counter()
        end_the_hour(bench, streams)
        served = Stream.objects.filter(wait=Stream.Wait.CAUGHT_UP, cursor=number)
        passes.append(seconds_until(lambda served=served: served.count() >= COMPANIES, start))
        memory.append(megabytes(bench, "qcluster"))
    assert Received.objects.count() - before == WARM_PASSES * COMPANIES

    bench.demo.simulator("DELETE", "/limits")
    in_a_row = one_after_another(bench, companies, streams)
    assert bench.demo.simulator("GET", "/stats")["answers"]["656"] == 0
    yield Row(
        f"A warm pass over {COMPANIES:,} CNPJs, authority at {duration(LATENCY)}",
        *passes.cells(),
        f"One after another, {duration(in_a_row)} (from {IN_A_ROW})",
        *at_least(in_a_row / passes.median, 10),
    )
    yield Row(
        f"Memory of the downloading process, {COMPANIES:,} certificates",
        f"{max(memory):.0f} MB",
        "",
        "250 MB",
        *at_most(max(memory) / 250, 1, "{:.2f}x"),
    )
    yield Row(
        "The same after the last pass",
        f"{memory[-1]:.0f} MB",
        "",
        f"After the first, {memory[0]:.0f} MB",
        *at_most(memory[-1] / memory[0], 1.05, "{:.2f}x"),
    )
