"""A backlog of full notes, from switching the streams on until the lists have the last one."""

import time

from nfelib.nfe.bindings.v4_0.proc_nfe_v4_00 import NfeProc
from xsdata.formats.dataclass.parsers import XmlParser

from benchmarks.received import has_received, offer, originals, seconds_until
from benchmarks.timing import Row, at_least
from dfe_sync.models import Received

NSUS, PARSED = 20_000, 500


def parsing_seconds(parser, notes):
    start = time.perf_counter()
    for xml in notes:
        assert parser.from_bytes(xml, NfeProc).NFe.infNFe.det
    return time.perf_counter() - start


def run(bench):
    for holders in (1, 10):
        yield drain(bench, bench.companies(["SP"] * holders))


def drain(bench, companies):
    parser, each = XmlParser(), NSUS // len(companies)
    keys = [key for company in companies for key in offer(bench, company.tax_id, each)]
    sample = list(originals(bench, bench.rng.sample(keys, PARSED)).values())
    parsing_seconds(parser, sample[:50])
    before = parsing_seconds(parser, sample)

    api, start = bench.native(), time.perf_counter()
    for company in companies:
        api.call("PATCH", f"/v1/companies/{company.id}", b'{"sincronizar_nfe": true}')
    rate = NSUS / seconds_until(lambda: all(has_received(api, one, each) for one in companies), start)

    peer = 2 * PARSED / (before + parsing_seconds(parser, sample))
    stored = Received.objects.filter(profile__in=[one.profile for one in companies], complete=True)
    assert sorted(stored.values_list("key", flat=True)) == sorted(keys)
    return Row(
        f"Draining {NSUS:,} NSUs of {f'{len(companies)} companies' if companies[1:] else 'one company'}",
        f"{rate:,.0f}/s",
        "",
        f"nfelib parsing {PARSED} of them, {peer:,.0f}/s",
        *at_least(rate / peer, 6),
    )
