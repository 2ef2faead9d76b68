"""One client, a 5-item note, from the HTTP request to authorized and committed."""

import base64
from collections import defaultdict

from benchmarks.inputs import acbr_body, focus_body
from benchmarks.timing import Api, Times, milliseconds
from tests.simulator.pynfe_client import PyNFeClient

# Each round runs every contender, so that the machine's moods fall on all alike.
ROUNDS, NOTES_A_ROUND, WARM_UP = 20, 10, 2


def focus_api(demo, token):
    return Api(demo, {"Authorization": f"Basic {base64.b64encode(f'{token}:'.encode()).decode()}"})


def make_synchronous(demo, company):
    master = focus_api(demo, demo.account["focus_master_token"])
    [record] = master.call("GET", f"/v2/empresas?cnpj={company['cnpj']}")
    master.call("PUT", f"/v2/empresas/{record['id']}", b'{"nfe_sincrono_homologacao": true}')


def run(demo, rng):
    shop = demo.account["companies"][0]
    make_synchronous(demo, shop)
    focus, acbr = focus_api(demo, shop["focus_token"]), Api(demo, demo.acbr_headers())
    url = demo.simulator("GET", "/endpoints")["authorization"]
    pynfe = PyNFeClient(shop["certificate"], shop["certificate_password"], url, series=3)
    requests = {
        "Focus NF-e": lambda n: (focus, f"/v2/nfe?ref=nfe{n}", focus_body(rng, shop)),
        "Focus NFC-e": lambda n: (focus, f"/v2/nfce?ref=nfce{n}", focus_body(rng, shop, "nfce")),
        "ACBr NF-e": lambda n: (acbr, "/nfe", acbr_body(rng, shop, n)),
        "ACBr NFC-e": lambda n: (acbr, "/nfce", acbr_body(rng, shop, n, "nfce")),
    }

    times = defaultdict(Times)
    for round_ in range(WARM_UP + ROUNDS):
        if round_ == WARM_UP:
            times.clear()
        first = round_ * NOTES_A_ROUND + 1
        for number in range(first, first + 3):
            times["PyNFe"].measure(pynfe.issue, number)
        for name, request in requests.items():
            for number in range(first, first + NOTES_A_ROUND):
                api, path, body = request(number)
                answer = times[name].measure(api.call, "POST", path, body)
                assert answer.get("status") == "autorizado", answer

    peer = times.pop("PyNFe").median
    for name, each in times.items():
        yield (
            f"One note, {name}",
            *each.cells(),
            f"PyNFe, {milliseconds(peer)}",
            f"{peer / each.median:.1f}x",
            "12x",
        )
