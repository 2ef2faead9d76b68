"""One client, a 5-item note, from the HTTP request to authorized and committed."""

from collections import Counter, defaultdict

from accounts.models import Profile
from benchmarks.inputs import acbr_body, focus_body, native_body
from benchmarks.timing import Row, Times, at_least, at_most, duration
from tests.simulator.pynfe_client import PyNFeClient

# Each round runs every contender, so that the machine's moods fall on all alike.
ROUNDS, NOTES_A_ROUND, WARM_UP = 20, 10, 2
SERVICE = "native NFS-e with an Idempotency-Key"


def run(bench):
    rng, shop = bench.rng, bench.shop
    Profile.objects.filter(company__tax_id=shop["cnpj"]).update(synchronous_nfe=True)
    focus, acbr, native = bench.focus(shop["focus_token"]), bench.acbr(), bench.native()
    url = bench.demo.simulator("GET", "/endpoints")["authorization"]
    pynfe = PyNFeClient(shop["certificate"], shop["certificate_password"], url, series=3)
    requests = {
        "Focus NF-e": lambda n: (focus, f"/v2/nfe?ref=nfe{n}", focus_body(rng, shop)),
        "Focus NFC-e": lambda n: (focus, f"/v2/nfce?ref=nfce{n}", focus_body(rng, shop, "nfce")),
        "ACBr NF-e": lambda n: (acbr, "/nfe", acbr_body(rng, shop, n)),
        "ACBr NFC-e": lambda n: (acbr, "/nfce", acbr_body(rng, shop, n, "nfce")),
        SERVICE: lambda n: (native, "/v1/nfse", native_body(rng, shop, n), {"Idempotency-Key": f"key-{n}"}),
    }

    times, simulated, simulator_clock = defaultdict(Times), Counter(), bench.simulator_clock()
    for round_ in range(WARM_UP + ROUNDS):
        if round_ == WARM_UP:
            times.clear()
            simulated.clear()
        first = round_ * NOTES_A_ROUND + 1
        for number in range(first, first + 3):
            times["PyNFe"].measure(pynfe.issue, number)
        for name, request in requests.items():
            simulated[name] -= simulator_clock()
            for number in range(first, first + NOTES_A_ROUND):
                api, *arguments = request(number)
                answer = times[name].measure(api.call, "POST", *arguments)
                assert answer.get("status") in ("autorizado", "autorizada"), answer
            simulated[name] += simulator_clock()

    def labelled(name):
        return f"One {name} (the simulator takes {duration(simulated[name] / (ROUNDS * NOTES_A_ROUND))})"

    peer, service = times.pop("PyNFe").median, times.pop(SERVICE)
    for name, each in times.items():
        yield Row(
            labelled(name), *each.cells(), f"PyNFe, {duration(peer)}", *at_least(peer / each.median, 12)
        )
    goods = times["Focus NF-e"].median
    yield Row(
        labelled(SERVICE), *service.cells(), "that Focus NF-e", *at_most(service.median / goods, 1, "{:.2f}x")
    )
