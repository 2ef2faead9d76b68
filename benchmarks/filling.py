"""Two years of documents, made in PostgreSQL by multiplying rows that the engine wrote.

Each document has a place n in time. The small database has every so-many-th, and the large one has them all.
Nothing is left pending, the XML is cut short, and the authority knows none of them.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from django.db import connection
from django.utils import timezone

from accounts.models import Delivery, IdempotencyRecord
from dfe_sync.models import Feed, Manifestation, Piece, Received
from fiscal_project.demo.history import SERIES as HISTORY_SERIES
from issuance.models import Attempt, Counter, Document, Event, Exchange, HistoryEntry, Number, Reference
from issuance.models.events import CANCELLATION, NFSE_CANCELLATION

FILLED = (Reference, Document, Attempt, Exchange, HistoryEntry, Number, Event, Delivery, IdempotencyRecord)
FILLED += (Piece, Received)
DAYS, SERIES, XML_BYTES = 730, 7, 200
CUSTOMERS, SUPPLIERS = 200_000, 2_000
NAMES = [
    "Ana",
    "Bruno",
    "Clara",
    "Davi",
    "Elisa",
    "Fabio",
    "Gabriela",
    "Hugo",
    "Iara",
    "Jonas",
    "Lia",
    "Nilo",
]
SURNAMES = ["Alves", "Barros", "Costa", "Dias", "Freitas", "Gomes", "Lima", "Melo", "Nunes", "Prado", "Rocha"]
# Above the ids that the engine gave.
FIRST_SERIAL = 10**6

# A third of the documents are the first company's. The second stopped after its first two months.
PLAN = """
CREATE UNLOGGED TABLE plan AS
WITH drawn AS MATERIALIZED (
    SELECT n, %(now)s - (%(total)s - n + 1.0) / %(total)s * %(days)s * interval '1 day' AS at,
        random() AS who, random() AS place, random() AS what, random() AS how, random() AS fate,
        floor(power(random(), 3) * %(customers)s)::int AS customer,
        floor(power(random(), 3) * %(suppliers)s)::int AS supplier,
        round((random() * 2000)::numeric + 1, 2) AS total
    FROM generate_series(1, %(total)s) n WHERE (n %% %(step)s = 0) = %(sample)s
), chosen AS (
    SELECT *, CASE WHEN who < 0.33 THEN 1 WHEN who < 0.66 AND n < %(total)s / 12 THEN 2
            ELSE 3 + floor(place * (cardinality(%(profiles)s::int[]) - 2))::int END AS company,
        CASE WHEN what < 0.3 THEN 'nfe' WHEN what < 0.7 THEN 'nfce' ELSE 'nfse' END AS kind,
        CASE WHEN what >= 0.7 AND how < 0.6 THEN 'native' WHEN how < 0.4 OR how > 0.8 THEN 'acbr'
            ELSE 'focus' END AS dialect,
        CASE WHEN fate < 0.03 THEN 'cancelled' WHEN fate < 0.05 THEN 'rejected' ELSE 'authorized' END AS status
    FROM drawn
)
SELECT n, at, kind, dialect, status, total, fate, how,
    lpad(to_hex((extract(epoch FROM at) * 1e6)::bigint), 14, '0') || left(md5(n::text), 17) AS stem,
    (%(profiles)s::int[])[company] AS profile, (%(accounts)s::int[])[company] AS account,
    (%(tax_ids)s::text[])[company] AS tax_id,
    kind <> 'nfce' OR fate > 0.8 AS named, customer, supplier,
    lpad((supplier + 1)::text, 8, '0') || '000100' AS supplier_id,
    (%(names)s::text[])[1 + customer %% 12] || ' ' || (%(surnames)s::text[])[1 + customer %% 11] AS name
FROM chosen
"""
REFERENCE, DOCUMENT, ATTEMPT, EVENT, PIECE, RECORD, MANIFESTATION = (
    f"(p.stem || {n})::uuid" for n in range(1, 8)
)
KEY = """'35' || to_char(p.at, 'YYMM') || p.tax_id || CASE p.kind WHEN 'nfe' THEN '55' ELSE '65' END
    || lpad(p.n::text, CASE p.kind WHEN 'nfse' THEN 28 ELSE 22 END, '0')"""
RECEIVED_KEY = """'35' || to_char(p.at, 'YYMM') || p.supplier_id || CASE WHEN p.how < 0.1 THEN '57' ELSE '55' END
    || lpad(p.n::text, 22, '0')"""
SHORT_XML = {name: f"substr(t.{name}, 1, {XML_BYTES})" for name in ("signed_xml", "receipt")}
REJECTED = "p.status = 'rejected'"
RECENT = "p.at > now() - interval '29 days'"  # older snapshots and deliveries have been swept away


def fill(profiles, total, step, seed, *, sample):
    """With `sample`, every `step`th of `total` issued documents, and as many received. Without, the rest."""
    values = {
        **{"now": timezone.now(), "days": DAYS, "total": total, "step": step, "sample": sample},
        **{"customers": CUSTOMERS, "suppliers": SUPPLIERS, "names": NAMES, "surnames": SURNAMES},
        "profiles": [each.pk for each in profiles],
        "accounts": [each.company.account_id for each in profiles],
        "tax_ids": [each.company.tax_id for each in profiles],
    }
    for profile in profiles:
        Feed.objects.update_or_create(profile=profile, defaults={"version": FIRST_SERIAL + total})
        for kind in ("nfe", "nfce", "nfse"):
            series = {
                "realm": profile.realm,
                "tax_id": profile.company.tax_id,
                "kind": kind,
                "series": SERIES,
            }
            Counter.objects.get_or_create(profile=profile, **series, next_number=total + 1)
    with connection.cursor() as cursor:
        cursor.execute("SELECT setseed(%s)", [seed])
        cursor.execute(PLAN, values)
        cursor.execute("ANALYZE plan")
    statements = [*_issued(), *_received()]
    with _without_indexes():
        _run_all(statements)
    _run("DROP TABLE plan")
    _run_all([f"VACUUM ANALYZE {model._meta.db_table}" for model in FILLED])
    _run("ANALYZE accounts_profile, accounts_company, issuance_counter")


def gigabytes():
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_database_size(current_database())")
        return cursor.fetchone()[0] / 2**30


def _issued():
    note = Document.objects.get(status="authorized", kind="nfe", attempt__series=HISTORY_SERIES)
    own = {"profile_id": "p.profile", "created_at": "p.at", "kind": "p.kind"}
    yield _copies(
        note.reference,
        **own,
        id=REFERENCE,
        document_id=DOCUMENT,
        dialect="p.dialect",
        value="'pedido' || p.n",
        scope="p.dialect || ':' || CASE p.dialect WHEN 'acbr' THEN p.account ELSE p.profile END",
    )
    yield _copies(
        note,
        **own,
        **dict.fromkeys(("issued_at", "updated_at"), "p.at"),
        id=DOCUMENT,
        reference_id=REFERENCE,
        attempt_id=ATTEMPT,
        status="p.status",
        total="p.total",
        event_count="(p.status = 'cancelled')::int",
        recipient_tax_id="CASE WHEN p.named THEN lpad((p.customer + 1)::text, 11, '0') ELSE '' END",
        recipient_name="CASE WHEN p.named THEN p.name || ' ' || p.customer ELSE '' END",
        recipient_search="CASE WHEN p.named THEN upper(replace(p.name, ' ', '')) || p.customer ELSE '' END",
        competence="CASE p.kind WHEN 'nfse' THEN to_char(p.at, 'YYYY-MM-DD') ELSE '' END",
    )
    yield _copies(
        note.attempt,
        **own,
        **SHORT_XML,
        id=ATTEMPT,
        document_id=DOCUMENT,
        state="p.status",
        series=str(SERIES),
        number="p.n",
        key=KEY,
        query_key=f"CASE p.kind WHEN 'nfse' THEN 'DPS' || right({KEY}, 42) ELSE {KEY} END",
        code=f"CASE WHEN {REJECTED} THEN (770 + p.customer % 9)::text ELSE t.code END",
        protocol=f"CASE WHEN {REJECTED} THEN '' ELSE p.n::text END",
        received_at="p.at",
        source="''",
    )
    yield _copies(
        Exchange.objects.filter(subject=note.attempt_id).latest("pk"),
        **dict.fromkeys(("started_at", "finished_at"), "p.at"),
        id=f"{FIRST_SERIAL} + p.n",
        subject=ATTEMPT,
        response=f"substr(t.response, 1, {XML_BYTES})",
    )
    entries = [
        note.reference.history.filter(what=what)[0].pk for what in ("accepted", "request", "authorized")
    ]
    yield _copies(
        *HistoryEntry.objects.filter(pk__in=entries),
        id=f"{FIRST_SERIAL} + 3 * p.n + array_position(ARRAY{entries}, t.id::int)",
        reference_id=REFERENCE,
        document_id=DOCUMENT,
        at="p.at",
        request_id="'req_' || p.stem || 0",
    )
    yield _copies(
        Number.objects.get(document=note),
        joined=f"JOIN issuance_counter c ON (c.profile_id, c.kind, c.series) = (p.profile, p.kind, {SERIES})",
        id=f"{FIRST_SERIAL} + p.n",
        counter_id="c.id",
        number="p.n",
        document_id=DOCUMENT,
        state=f"CASE WHEN {REJECTED} THEN 'gap' ELSE 'held' END",
        changed_at="p.at",
    )
    yield _copies(
        _cancellation(),
        where="p.status = 'cancelled'",
        **own,
        **SHORT_XML,
        id=EVENT,
        document_id=DOCUMENT,
        attempt_id=ATTEMPT,
        key=KEY,
        type=f"CASE p.kind WHEN 'nfse' THEN '{NFSE_CANCELLATION}' ELSE t.type END",
    )
    recent = {"id": DOCUMENT, "account_id": "p.account", "created_at": "p.at"}
    yield _copies(Delivery.objects.filter(subject=note.pk)[0], where=RECENT, **recent, subject=DOCUMENT)
    yield _copies(
        IdempotencyRecord.objects.filter(key__startswith="demo")[0],
        where=f"{RECENT} AND p.dialect = 'native'",
        **recent,
        key="'pedido' || p.n",
        resource_id="'nfse_' || p.stem || 1",
    )


def _received():
    """The company is the recipient of most and the carrier of the rest. It has manifested on all but the newest."""
    record = Received.objects.filter(version__lt=FIRST_SERIAL).earliest("version")
    own = {"profile_id": "p.profile", "created_at": "p.at", "key": RECEIVED_KEY}
    carried = "p.how > 0.8"
    yield _copies(
        record.piece,
        **own,
        id=PIECE,
        nsu=f"{FIRST_SERIAL} + p.n",
        stream_id="NULL",
        content=f"substr(t.content, 1, {XML_BYTES})",
    )
    yield _copies(
        _cancellation(),
        where=f"NOT {carried} AND p.fate > 0.9",
        **own,
        **SHORT_XML,
        **dict.fromkeys(("document_id", "attempt_id"), "NULL"),
        id=MANIFESTATION,
        type=f"'{Manifestation.AWARENESS}'",
    )
    yield _copies(
        record,
        **own,
        **dict.fromkeys(("issued_at", "authorized_at", "updated_at"), "p.at"),
        id=RECORD,
        piece_id=PIECE,
        version=f"{FIRST_SERIAL} + p.n",
        kind="CASE WHEN p.how < 0.1 THEN 'cte' ELSE 'nfe' END",
        status="CASE p.status WHEN 'cancelled' THEN p.status ELSE t.status END",
        complete="p.fate < 0.97",
        number="p.n",
        total="p.total",
        issuer_tax_id="p.supplier_id",
        issuer_name="'Fornecedor ' || p.supplier || ' Ltda'",
        roles=f"CASE WHEN {carried} THEN 'carrier' ELSE 'recipient' END",
        recipient_tax_id=f"CASE WHEN {carried} THEN t.recipient_tax_id ELSE p.tax_id END",
        carrier_tax_id=f"CASE WHEN {carried} THEN p.tax_id ELSE '' END",
        manifestation=f"CASE WHEN {carried} OR {RECENT} THEN '' ELSE '{Manifestation.CONFIRMATION}' END",
    )


def _cancellation():
    return Event.objects.get(type=CANCELLATION, attempt__series=HISTORY_SERIES)


def _copies(*originals, where="true", joined="", **columns):
    """A copy of the originals `t` for each row `p` of the plan, with these columns changed."""
    meta = originals[0]._meta
    names = [field.column for field in meta.concrete_fields]
    assert columns.keys() <= set(names), columns.keys() - set(names)
    return f"""
        WITH t AS MATERIALIZED (
            SELECT * FROM {meta.db_table} WHERE id IN ({", ".join(f"'{each.pk}'" for each in originals)})
        )
        INSERT INTO {meta.db_table} ({", ".join(f'"{name}"' for name in names)})
        SELECT {", ".join(columns.get(name, f"t.{name}") for name in names)}
        FROM plan p CROSS JOIN t {joined} WHERE {where}"""


@contextmanager
def _without_indexes():
    """Building them afterwards is several times faster, and checks the new rows against every constraint."""
    tables = [model._meta.db_table for model in FILLED]
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT conrelid::regclass::text, conname, pg_get_constraintdef(oid)
            FROM pg_constraint WHERE conrelid::regclass::text = ANY(%s) AND contype IN ('f', 'u')""",
            [tables],
        )
        constraints = cursor.fetchall()
        for table, name, _ in constraints:
            cursor.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
        cursor.execute(
            "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = ANY(%s) AND indexname !~ '_pkey$'",
            [tables],
        )
        indexes = cursor.fetchall()
        cursor.execute(f"DROP INDEX {', '.join(name for name, _ in indexes)}")
    yield
    _run_all([definition for _, definition in indexes])
    for table, name, definition in constraints:
        _run(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")


def _run_all(statements):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(_run, statements))


def _run(statement):
    with connection.cursor() as cursor:
        cursor.execute("SET maintenance_work_mem = '256MB'")
        cursor.execute(statement)
    connection.close()
