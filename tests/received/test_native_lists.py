import io
import random
import time
import zipfile
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from dfe_sync.documents.importer import Incoming, prepare, store
from dfe_sync.models import Origin
from tests.calling import in_thread
from tests.native.client import answered, invoice
from tests.outbox.subscribing import subscribe


def test_the_list_filters_by_party_role_kind_state_and_date(inbox):
    carried, bought, bills = inbox.offer(2), inbox.offer(role="recipient"), inbox.offer(kind="cte")
    inbox.event(carried[1], "cancellation")
    inbox.sync("nfe", "cte")
    own, today = inbox.member.tax_id, timezone.localdate()
    assert inbox.keys(papel="transportador") == inbox.keys(transportador=own) == carried
    assert inbox.keys(papel="destinatario") == inbox.keys(destinatario=own) == bought
    assert inbox.keys(completa="false") == bought
    assert inbox.keys(tipo="cte") == inbox.keys(papel="recebedor") == bills
    assert inbox.keys(situacao="cancelada") == carried[1:]
    assert bills[0] in inbox.keys(emitente=bills[0][6:20])
    assert len(inbox.keys(emitida_de=today - timedelta(days=9), emitida_ate=today)) == 4
    assert inbox.keys(emitida_de=today + timedelta(days=1)) == inbox.keys(papel="nenhum") == []
    assert inbox.keys(ordem="recentes") == inbox.keys()[::-1]


@pytest.mark.parametrize(
    "query",
    [
        {"tipo": "mdfe"},
        {"emitente": "12"},
        {"apos_versao": "9" * 30},
        {"cursor": "x"},
        {"emitida_de": "ontem"},
        {"desconhecido": "1"},
    ],
)
def test_a_bad_filter_is_named(inbox, query):
    assert [answered(inbox.get(**query), 422)["campo"]] == list(query)


def test_pages_and_the_feed_bring_a_changed_note_again(inbox):
    keys = inbox.receive(3)
    first = inbox.read(limite=2)
    second = answered(inbox.native.call("GET", first["proximo"]), 200)
    assert [row["chave"] for row in first["dados"] + second["dados"]] == keys
    version = second["ultima_versao"]
    assert inbox.read(apos_versao=version) == {"dados": [], "proximo": None, "ultima_versao": version}
    inbox.event(keys[0], "cancellation")
    inbox.sync()
    [changed] = inbox.read(apos_versao=version)["dados"]
    assert (changed["chave"], changed["situacao"]) == (keys[0], "cancelada")


def test_the_feed_misses_nothing_while_writers_commit_at_their_own_pace(inbox, pool):
    keys = inbox.offer(24, by_key_only=True)
    notes = [inbox.original(key) for key in keys]
    # Each note changes twice: it is uploaded, and the authority delivers it.
    deliveries = [
        prepare(Incoming(xml, origin)) for origin in (Origin.UPLOAD, Origin.LOOKUP) for xml in notes
    ]

    def write(delivery):
        with transaction.atomic():
            store(inbox.member.profile, [delivery])
            time.sleep(random.choice([0, 0, 0.04]))

    writers, mirror, version, last_read = [], {}, 0, False
    while not last_read:  # writers start in waves, so that reads fall among them on any machine
        writers += [in_thread(pool, write, each) for each in deliveries[len(writers) :][:8]]
        last_read = len(writers) == len(deliveries) and all(writer.done() for writer in writers)
        page = inbox.read(apos_versao=version)
        mirror |= {row["chave"]: row for row in page["dados"]}
        version = page["ultima_versao"]
    assert [writer.result() for writer in writers] == [None] * 48
    assert mirror == {row["chave"]: row for row in inbox.read()["dados"]}
    assert [mirror[key]["situacao"] for key in keys] == ["autorizada"] * 24


def test_webhooks_tell_of_new_and_changed_documents(inbox, receiver):
    subscribe(inbox.member, receiver, eventos=["recebida.*"])
    [key] = inbox.receive()
    inbox.event(key, "cancellation")
    inbox.sync()
    new, changed = inbox.delivered(receiver)
    assert (new["evento"], new["dados"]["situacao"]) == ("recebida.nova", "autorizada")
    assert (changed["evento"], [changed["dados"]]) == ("recebida.alterada", inbox.read()["dados"])


def archive(inbox, first, last):
    response = inbox.get("/exportacao", emitida_de=first, emitida_ate=last)
    assert response.streaming, response.content
    return zipfile.ZipFile(io.BytesIO(b"".join(response.streaming_content)))


def test_the_accountants_zip_has_each_file_once_and_keeps_doubtful_ones_apart(inbox):
    issued = answered(inbox.native.post("/v1/nfse", invoice(inbox.member), wait=30), 201)["chave"]
    [carried], [summarized] = inbox.offer(), inbox.offer(role="recipient")
    inbox.event(carried, "cancellation")
    inbox.sync("nfe", "nfse")
    [mailed] = inbox.offer(by_key_only=True)
    inbox.upload(inbox.original(carried), inbox.original(mailed))
    today = timezone.localdate()
    zipped = archive(inbox, today - timedelta(days=9), today)
    [cancellation] = [name for name in zipped.namelist() if name.startswith(f"recebidas/{carried}-110111-01")]
    assert sorted(zipped.namelist()) == [
        f"emitidas/NFS{issued}-nfse.xml",
        f"nao-confirmadas/{mailed}-nfe-nao-confirmado.xml",
        cancellation,
        f"recebidas/{carried}-nfe.xml",
        f"resumos/{summarized}-nfe-resumo.xml",
    ]
    assert zipped.read(f"recebidas/{carried}-nfe.xml") == inbox.original(carried)
    assert archive(inbox, "2020-01-01", "2020-01-31").namelist() == []
    backwards = inbox.get("/exportacao", emitida_de=today, emitida_ate="2020-01-01")
    assert answered(backwards, 422)["campo"] == "emitida_ate"
