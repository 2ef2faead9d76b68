"""Carimbo's account of things, against the simulator's ledger."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

from accounts.models import Delivery
from dfe_sync.models import Gap, Stream
from fiscal_project.operations import audit
from issuance.models import Attempt, Number


def check_sales(ledgers, clients, sales):
    notes = defaultdict(list)
    for ledger in ledgers.values():
        for row in ledger:
            notes[Decimal(str(row["total"]))].append(row)
    with ThreadPoolExecutor(4) as pool:
        for sale, (status, key) in zip(sales, pool.map(clients.look_up, sales), strict=True):
            held = notes.pop(sale.total, [])
            valid = [row["key"] for row in held if row["status"] == "authorized"]
            what = f"{sale.ref} ({sale.dialect} {sale.kind})"
            if len(valid) > 1:
                yield f"{what} is DOUBLED: {valid}"
            elif status not in ("authorized", "cancelled", "rejected"):
                yield f"{what} was acknowledged, and reads {status}"
            elif valid != ([key] if status == "authorized" else []):
                yield f"{what} reads {status} {key}, and the authority holds {valid}"
            elif status == "cancelled" and not (
                sale.cancellation_asked and key in [row["key"] for row in held]
            ):
                yield f"{what} reads cancelled, which nobody asked for"
    for rows in notes.values():
        yield f"no client sent {rows}"


def check_keys(ledgers):
    known = dict(Attempt.objects.filter(state__in=("authorized", "cancelled")).values_list("key", "state"))
    for ledger in ledgers.values():
        for row in ledger:
            if known.pop(row["key"], None) != row["status"]:
                yield f"Carimbo does not know that {row['key']} is {row['status']}"
    for key in known:
        yield f"the authority does not hold {key}"


def check_numbers(installation, ledgers):
    for cnpj, ledger in ledgers.items():
        used = {(row["kind"], int(row["series"]), int(row["number"])) for row in ledger}
        voided = {
            (row["kind"], int(row["series"]), number)
            for row in installation.control("GET", "/voided", params={"cnpj": cnpj})
            for number in range(row["first"], row["last"] + 1)
        }
        for row in Number.objects.filter(counter__tax_id=cnpj).select_related("counter"):
            number = (row.counter.kind, row.counter.series, row.number)
            unused = "abandoned" if row.from_caller and row.state != "gap" else "gap"
            expected = "held" if number in used else "voided" if number in voided else unused
            if row.state != expected or (row.state == "gap" and not row.reason):
                yield f"{cnpj} {number} is {row.state} here, and should be {expected}"


def check_downloads(installation, companies):
    for company in companies:
        theirs = installation.control("GET", "/distribution", params={"cnpj": company["cnpj"]})
        for service, feed in theirs.items():
            stream = Stream.objects.filter(tax_id=company["cnpj"], service=service).first()
            if (stream.cursor if stream else 0) != feed["max_nsu"]:
                yield f"{company['cnpj']} {service} stopped at {stream and stream.cursor} of {feed['max_nsu']}"
    blocks, lost_pages = installation.control("GET", "/stats")["answers"]["656"], Gap.objects.count()
    if blocks > lost_pages:
        yield f"656 was answered {blocks} times, and only {lost_pages} lost pages explain that"


def check_webhooks(receiver):
    heard = {
        (event["evento"].split(".")[1], event["dados"].get("chave")) for event in receiver.events.values()
    }
    for key in Attempt.objects.filter(state="authorized").values_list("key", flat=True):
        if ("autorizada", key) not in heard:
            yield f"no webhook told that {key} was authorized"
    for event_id in Delivery.objects.values_list("event_id", flat=True):
        if f"evt_{event_id.hex}" not in receiver.events:
            yield f"event {event_id.hex} was never received"


def findings(installation, clients, receiver, companies, sales):
    ledgers = {
        each["cnpj"]: installation.control("GET", "/documents", params={"cnpj": each["cnpj"]})
        for each in companies
    }
    return {
        "every answer is one that a client expects": clients.surprises,
        "one valid note per acknowledged reference": check_sales(
            ledgers, clients, [s for s in sales if s.acknowledged]
        ),
        "no note that Carimbo does not know": check_keys(ledgers),
        "every number used, voided or a gap": check_numbers(installation, ledgers),
        "downloads caught up, with no avoidable 656": check_downloads(installation, companies),
        "every webhook received": check_webhooks(receiver),
        **{f"audit: {check.__name__.replace('_', ' ')}": check() for check in audit.CHECKS},
    }
