"""What the workloads on received documents share."""

import http.client
import time
from urllib.parse import urlsplit

from accounts.models import Profile
from tests.running_demo import wait_until


def importing_company(bench):
    """With no certificate. Confirming its first 200 notes would weigh on a small input, and flatter a large one."""
    [company] = bench.companies(["SP"])
    Profile.objects.filter(pk=company.profile.pk).update(certificate=None)
    return company


def offer(bench, tax_id, count, **options):
    """The keys of that many new notes, signed and of varied sizes, with the company as their carrier."""
    body = {"cnpj": tax_id, "role": "carrier", "count": count, "seed": bench.rng.getrandbits(32), **options}
    return bench.demo.simulator("POST", "/distribution", json=body)["keys"]


def originals(bench, keys):
    """By file name."""
    simulator = http.client.HTTPConnection(urlsplit(bench.demo.access["simulator_url"]).netloc)
    files = {}
    for key in keys:
        simulator.request("GET", f"/distribution/xml?key={key}")
        files[f"{key}-nfe.xml"] = simulator.getresponse().read()
    return files


def seconds_until(condition, start):
    wait_until(condition, seconds=900)
    return time.perf_counter() - start


def has_received(api, company, count):
    """Each new document takes the company's next version."""
    newest = api.call("GET", f"/v1/recebidas?empresa_id={company.id}&ordem=recentes&limite=1")["dados"]
    return bool(newest) and newest[0]["versao"] >= count


def megabytes(bench, command):
    """Of the largest of the demo's processes with that in its command line."""
    return max(size for line, size in bench.resident_megabytes().values() if command in line)
