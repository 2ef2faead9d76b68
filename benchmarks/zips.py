"""A ZIP of notes uploaded, and the same notes exported, at two sizes."""

import io
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor, wait

from urllib3 import encode_multipart_formdata

from benchmarks.received import importing_company, offer, originals, seconds_until
from benchmarks.timing import Row, Times, at_most, duration
from tests.cast import new_cnpj
from tests.sources.files import zipped

WARM_UP, SMALL, LARGE = 200, 1000, 10_000


def upload(api, company, files):
    form = {"empresa_id": company.id, "arquivo": ("notas.zip", zipped(files))}
    body, content_type = encode_multipart_formdata(form)
    start = time.perf_counter()
    answer = api.call("POST", "/v1/recebidas/importacao", body, {"Content-Type": content_type})
    path = f"/v1/recebidas/importacao/{answer['id']}"

    def finished():
        nonlocal answer
        if answer["situacao"] != "concluida":
            time.sleep(0.4)  # each look costs a thousand results
            answer = api.call("GET", path)
        return answer["situacao"] == "concluida"

    seconds = seconds_until(finished, start)
    assert answer["importados"] == len(files), answer["importados"]
    return seconds


def export(bench, company, count):
    """Answers the seconds, and the most that any process grew meanwhile."""
    path = f"/v1/recebidas/exportacao?empresa_id={company.id}&emitida_de=2020-01-01&emitida_ate=2099-12-31"
    times, before, growth = Times(), bench.resident_megabytes(), 0
    with ThreadPoolExecutor(1) as pool:
        download = pool.submit(times.measure, bench.native().raw, "GET", path)
        while wait([download], 0.1).not_done:
            now = bench.resident_megabytes()
            growth = max(growth, *(now[pid][1] - before[pid][1] for pid in now.keys() & before.keys()))
    assert len(zipfile.ZipFile(io.BytesIO(download.result())).namelist()) == count
    return times.median, growth, len(download.result()) / 2**20


def run(bench):
    notes = list(originals(bench, offer(bench, new_cnpj(), LARGE, by_key_only=True)).items())
    companies = {size: importing_company(bench) for size in (WARM_UP, SMALL, LARGE)}
    imports = {size: upload(bench.native(), each, dict(notes[-size:])) for size, each in companies.items()}
    exports = {size: export(bench, company, size) for size, company in companies.items()}

    for name, seconds in (("Importing", imports), ("Exporting", {n: each[0] for n, each in exports.items()})):
        yield Row(
            f"{name} a ZIP of {LARGE:,} notes",
            duration(seconds[LARGE]),
            "",
            f"{SMALL:,} notes, {duration(seconds[SMALL])}",
            *at_most(seconds[LARGE] / seconds[SMALL], 12),
        )
    _, growth, size = exports[LARGE]
    yield Row(
        f"Memory added by that export of {size:.0f} MB",
        f"{growth:.0f} MB",
        against=f"{SMALL:,} notes, {exports[SMALL][1]:.0f} MB",
    )
