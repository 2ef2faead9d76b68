"""One company's backlog of full notes, from switching the stream on until the list has the last one."""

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
    [company], api, parser = bench.companies(["SP"]), bench.native(), XmlParser()
    keys = offer(bench, company.tax_id, NSUS)
    sample = list(originals(bench, bench.rng.sample(keys, PARSED)).values())
    parsing_seconds(parser, sample[:50])
    before = parsing_seconds(parser, sample)

    start = time.perf_counter()
    api.call("PATCH", f"/v1/companies/{company.id}", b'{"sincronizar_nfe": true}')
    rate = NSUS / seconds_until(lambda: has_received(api, company, NSUS), start)

    peer = 2 * PARSED / (before + parsing_seconds(parser, sample))
    stored = Received.objects.filter(profile=company.profile, complete=True).values_list("key", flat=True)
    assert sorted(stored) == sorted(keys)
    yield Row(
        f"Draining {NSUS:,} NSUs",
        f"{rate:,.0f}/s",
        "",
        f"nfelib parsing {PARSED} of them, {peer:,.0f}/s",
        *at_least(rate / peer, 6),
    )
