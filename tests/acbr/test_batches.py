import pytest

from issuance.models import AcbrBatch, Document, HistoryEntry, Number
from tests.acbr.client import Acbr, answered, note, refused, service
from tests.calling import at_once


def batch(documents, reference=None):
    return {"ambiente": "homologacao", "id_lote": "1", "referencia": reference, "documentos": documents}


def ids(described):
    return [each["id"] for each in described["documentos"]]


@pytest.mark.parametrize("kind", ["nfe", "nfce"])
def test_a_batch_issues_its_notes_in_order(api, shop, authority, kind):
    issued = answered(api.post(f"/{kind}/lotes", batch([note(shop, n, kind=kind) for n in (3, 1, 2)], "L1")))
    assert (issued["status"], issued["id_lote"], issued["referencia"]) == ("processado", "1", "L1")
    assert [(each["numero"], each["status"]) for each in issued["documentos"]] == [
        (n, "autorizado") for n in (3, 1, 2)
    ]
    assert answered(api.get(f"/{kind}/lotes/{issued['id']}")) == issued
    assert api.listed(f"/{kind}/lotes") == api.listed(f"/{kind}/lotes", referencia="L1") == [issued]
    assert len(authority.documents(shop)) == HistoryEntry.objects.filter(what="request").count() == 3


def test_a_batch_of_service_invoices_sent_twice_is_issued_once(api, shop, authority):
    body = {"ambiente": "homologacao", "referencia": "L1", "documentos": [service(shop), service(shop)]}
    issued = answered(api.post("/nfse/dps/lotes", body))
    assert [(each["status"], each["DPS"]["nDPS"]) for each in issued["notas"]] == [
        ("autorizada", "1"),
        ("autorizada", "2"),
    ]
    assert (
        answered(api.post("/nfse/dps/lotes", body))
        == answered(api.get(f"/nfse/lotes/{issued['id']}"))
        == issued
    )
    assert api.listed("/nfse/lotes") == [issued]
    assert len(authority.documents(shop)) == 2


def test_a_known_batch_is_answered_before_its_body_is_judged(api, shop):
    issued = answered(api.post("/nfe/lotes", batch([note(shop)], "L1")))
    assert answered(api.post("/nfe/lotes", {"referencia": "L1", "documentos": 5})) == issued


def test_a_known_note_joins_the_batch_and_is_not_issued_again(api, shop):
    single = api.issue(reference="a1")
    issued = answered(api.post("/nfe/lotes", batch([note(shop, reference="a1"), note(shop, reference="a2")])))
    assert issued["documentos"][0] == single
    assert Document.objects.count() == 2


def test_a_batch_is_pending_while_a_note_is(api, shop, authority, impatient):
    authority.fault("authorization", "unavailable", cnpj=shop.tax_id)
    assert answered(api.post("/nfe/lotes", batch([note(shop)])))["status"] == "pendente"


def test_one_bad_note_refuses_the_whole_batch(api, shop, factory):
    Acbr(factory).issue(reference="theirs")
    broken = note(shop)
    broken["infNFe"]["det"][0]["prod"]["NCM"] = "x"
    for second, words in (
        (broken, "'documentos[1].infNFe.det[0].prod.NCM'"),
        (note(shop, 1), "O número 1 da série 1 já pertence"),
        (note(shop, reference="a1"), "'documentos[1].referencia' repete"),
        (note(shop, reference="theirs"), "O campo 'referencia' deve ser único (documentos[1].referencia)"),
        (note(shop) | {"ambiente": "producao"}, "'documentos[1].ambiente'"),
        (note(factory), "um só emitente"),
        (7, "'documentos[1]'"),
    ):
        assert (
            words
            in refused(api.post("/nfe/lotes", batch([note(shop, 1, reference="a1"), second], "L1")))[
                "message"
            ]
        )
    assert (AcbrBatch.objects.count(), Document.objects.count(), Number.objects.count()) == (0, 1, 1)


@pytest.mark.parametrize("count", [0, 51])
def test_a_batch_has_one_to_fifty_documents(api, shop, count):
    assert "'documentos'" in refused(api.post("/nfe/lotes", batch([note(shop)] * count)))["message"]


def test_a_batch_reference_of_another_company_or_kind_is_a_collision(api, shop, factory, outsider):
    issued = answered(api.post("/nfe/lotes", batch([note(shop)], "L1")))
    assert "deve ser único" in refused(api.post("/nfe/lotes", batch([note(factory)], "L1")))["message"]
    assert (
        "deve ser único"
        in refused(api.post("/nfce/lotes", batch([note(shop, kind="nfce")], "L1")))["message"]
    )
    stranger = Acbr(outsider)
    assert stranger.get(f"/nfe/lotes/{issued['id']}").status_code == 404
    assert answered(stranger.post("/nfe/lotes", batch([note(outsider)], "L1")))["id"] != issued["id"]


def test_simultaneous_posts_of_one_batch_make_one(api, shop, authority):
    answers = at_once([lambda: answered(api.post("/nfe/lotes", batch([note(shop), note(shop)], "L1")))] * 8)
    assert len({each["id"] for each in answers}) == 1
    assert len(authority.documents(shop)) == 2


def test_batches_and_single_posts_that_share_references_issue_each_once(api, shop, authority):
    notes = [note(shop, reference=f"a{index}") for index in range(4)]
    forward, backward, *singles = at_once(
        [lambda order=order: answered(api.post("/nfe/lotes", batch(order))) for order in (notes, notes[::-1])]
        + [lambda body=body: answered(api.post("/nfe", body)) for body in notes]
    )
    assert ids(forward) == ids(backward)[::-1] == [each["id"] for each in singles]
    assert len(authority.documents(shop)) == 4
