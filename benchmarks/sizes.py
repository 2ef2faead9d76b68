"""Ten times the input: the items of a note, the rows of a batch, and their export and DANFE."""

import csv
import io
import json
import time
import tracemalloc
from collections import defaultdict

from brazilfiscalreport.danfe import Danfe
from django.test import Client
from urllib3 import encode_multipart_formdata

from accounts.models import Profile
from benchmarks.inputs import acbr_body, focus_body, native_body
from benchmarks.timing import Row, Times, at_least, at_most, duration

FEW_ITEMS, MANY_ITEMS = 99, 990
FEW_ROWS, MANY_ROWS = 1_000, 10_000
ROUNDS = 7


def run(bench):
    Profile.objects.filter(company__tax_id=bench.shop["cnpj"]).update(synchronous_nfe=True)
    yield from items(bench)
    yield from danfe(bench)
    yield from batches(bench)


def items(bench):
    rng, shop, times = bench.rng, bench.shop, defaultdict(Times)
    focus, acbr = bench.focus(shop["focus_token"]), bench.acbr()
    for number, count in enumerate([FEW_ITEMS, MANY_ITEMS] * (ROUNDS + 1), 1):
        if number == 3:
            times.clear()
        for name, api, path, body in (
            ("Focus", focus, f"/v2/nfe?ref=items{number}", focus_body(rng, shop, items=count)),
            ("ACBr", acbr, "/nfe", acbr_body(rng, shop, number, items=count)),
        ):
            api.connection.close()  # the server has dropped it if it rested for long
            answer = times[name, count].measure(api.call, "POST", path, body)
            assert answer["status"] == "autorizado", answer
    for name in ("Focus", "ACBr"):
        few, many = times[name, FEW_ITEMS], times[name, MANY_ITEMS]
        against = f"{FEW_ITEMS} items, {duration(few.median)}"
        yield Row(
            f"{name} NF-e of {MANY_ITEMS} items",
            *many.cells(),
            against,
            *at_most(many.median / few.median, 12),
        )


def danfe(bench):
    focus, ours, plain = bench.focus(bench.shop["focus_token"]), Times(), Times()
    for number in range(3):
        note = focus.call(
            "POST", f"/v2/nfe?ref=danfe{number}", focus_body(bench.rng, bench.shop, items=MANY_ITEMS)
        )
        assert ours.measure(focus.raw, "GET", note["caminho_danfe"]).startswith(b"%PDF")
    xml = focus.raw("GET", note["caminho_xml_nota_fiscal"])
    plain.measure(lambda: Danfe(xml).output())
    yield Row(
        f"DANFE of {MANY_ITEMS} items, first request",
        *ours.cells(),
        f"brazilfiscalreport, {duration(plain.median)}",
        *at_least(plain.median / ours.median, 5),
    )


def batches(bench):
    _issue_batch(bench, 50)  # warms the workers up
    (few_path, few), (many_path, many) = (_issue_batch(bench, count) for count in (FEW_ROWS, MANY_ROWS))
    for step, small, large in zip(("accepted", "to the last invoice"), few, many, strict=True):
        against = f"{FEW_ROWS:,} rows, {duration(small)}"
        yield Row(
            f"Spreadsheet of {MANY_ROWS:,} rows, {step}",
            f"{duration(large)}, {MANY_ROWS / large:,.0f} rows/s",
            "",
            against,
            *at_most(large / small, 12),
        )

    for format in ("xlsx", "csv"):
        paths, api = [f"{path}/itens?formato={format}" for path in (few_path, many_path)], bench.native()
        small, large = Times(), Times()
        for _ in range(3):
            small.measure(api.raw, "GET", paths[0])
            large.measure(api.raw, "GET", paths[1])
        name, against = f"Export of {MANY_ROWS:,} rows as {format}", f"{FEW_ROWS:,} rows, "
        yield Row(
            name, *large.cells(), against + duration(small.median), *at_most(large.median / small.median, 12)
        )
        _, little, much = (_working_megabytes(bench, path) for path in (paths[0], *paths))
        yield Row(
            f"{name}, peak memory beside the file",
            f"{much:.1f} MB",
            "",
            f"{against}{little:.1f} MB",
            *at_most(much / little, 1.5),
        )


def _issue_batch(bench, count):
    """Its path, and the seconds until it was accepted and until it was finished."""
    text = io.StringIO()
    sheet = csv.writer(text)
    sheet.writerow(["referencia", "documento", "nome", "valor", "descricao"])
    for line in range(count):
        sale = json.loads(native_body(bench.rng, bench.shop, f"{count}-{line}"))
        sheet.writerow(
            [sale["referencia"], *sale["tomador"].values(), sale["valor"], sale["servico"]["descricao"]]
        )
    form = {"empresa_id": bench.shop["id"], "planilha": ("notas.csv", text.getvalue().encode())}
    body, content_type = encode_multipart_formdata(form)
    api, start = bench.native(), time.perf_counter()
    batch = api.call("POST", "/v1/lotes", body, {"Content-Type": content_type})
    path, accepted = f"/v1/lotes/{batch['id']}", time.perf_counter() - start
    while api.call("GET", "/v1/lotes?limite=1")["dados"][0]["status"] == "processando":
        time.sleep(0.25)
    finished = time.perf_counter() - start
    counts = api.call("GET", path)["contagens"]
    assert counts["autorizada"] == count, counts
    return path, [accepted, finished]


def _working_megabytes(bench, path):
    """The same request in this process, where allocations can be traced."""
    client = Client(SERVER_NAME="127.0.0.1", headers=bench.native().headers)
    tracemalloc.start()
    response = client.get(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert response.status_code == 200
    return (peak - len(response.content)) / 2**20
