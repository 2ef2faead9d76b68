from accounts.idempotency.keys import forget_old_keys
from accounts.work.leases import claim
from issuance.batches.running import batches_with_context, take_turn
from issuance.models import Batch
from tests.batches.office import Office, item, items, lines, one_turn, statuses
from tests.calling import at_once
from tests.native.client import answered, invoice


def batch_count(office):
    return len(office.api.get("/v1/lotes").json()["dados"])


def test_a_thousand_rows_sent_twice_make_a_thousand_invoices(office, shop, authority):
    first, second = office.upload(lines(1000), "xlsx"), office.upload(lines(1000), "xlsx")
    one, other = office.finish(first), office.finish(second)
    assert len(authority.documents(shop, "authorized")) == 1000
    for row, twin in zip(one, other, strict=True):
        assert {row["status"], twin["status"]} == {"autorizada", "ja_existente"}
        assert row["nfse_id"] == twin["nfse_id"]


def test_two_workers_on_two_copies_make_each_invoice_once_from_its_first_row(office, shop, authority):
    entries = [each for first in items(15) for each in (first, {**first, "valor": "999"})]
    copies = [office.post(entries), office.post(entries)]
    held = claim(batches_with_context(), Batch.objects.values_list("pk", flat=True))
    at_once([lambda batch=batch: take_turn(batch) for batch in held])
    for copy in copies:
        assert set(statuses(office.finish(copy)[1::2])) == {"ja_existente"}
    assert sorted(float(each["total"]) for each in authority.documents(shop)) == [
        n + 0.5 for n in range(1, 16)
    ]


def test_a_file_without_references_is_issued_again_only_on_confirmation(office, shop, authority):
    sheet = lines(2, references=False)
    first = office.upload(sheet, "xlsx")
    office.finish(first)
    for format in ("csv", "xlsx", "xls", "ods"):
        refusal = answered(office.upload(sheet, format, name="copia"), 409)
        assert (refusal["codigo"], refusal["lote_id"]) == ("lote_repetido", first.json()["id"])
    assert batch_count(office) == Batch.objects.count() == 1

    office.finish(office.upload(sheet, confirmar_repeticao="true"))
    assert len(authority.documents(shop)) == 4


def test_a_file_that_comes_back_with_a_mended_row_names_the_rows_already_issued(office):
    office.finish(office.post([item(valor="x"), item(valor="2")]))
    refusal = answered(office.post([item(valor="1"), item(valor="2")]), 409)
    assert [error["mensagem"][:10] for error in refusal["erros"]] == ["A linha 2 "]
    assert statuses(office.finish(office.post([item(valor="1")]))) == ["autorizada"]


def test_equal_rows_of_one_file_or_of_another_company_need_no_confirmation(office, factory, clock):
    assert statuses(office.finish(office.post([item(), item()]))) == ["autorizada"] * 2
    answered(Office(factory, clock).post([item(), item()]), 202)


def test_rows_that_made_no_valid_invoice_can_be_sent_again(office, shop, authority):
    office.finish(office.post([item()], somente_validar=True))
    answered(office.stop(office.post([item()])), 200)
    authority.fault("nfse", "reject", code="E0312", count=1, cnpj=shop.tax_id)
    assert statuses(office.finish(office.post([item()]))) == ["rejeitada"]
    assert statuses(office.finish(office.post([item()]))) == ["autorizada"]


def test_copies_without_references_that_arrive_together_make_one_batch(office):
    responses = at_once([lambda: office.upload(lines(300, references=False))] * 4)
    assert sorted(response.status_code for response in responses) == [202, 409, 409, 409]
    assert Batch.objects.count() == 1


def test_the_same_key_and_file_replay_the_first_answer_as_it_was(office):
    sheet = lines(2, references=False)
    first = office.upload(sheet, key="k")
    office.finish(first)
    again = office.upload(sheet, key="k", name="outro-nome")
    assert (again.status_code, again.content) == (202, first.content)
    assert again["Idempotent-Replayed"] == "true"
    assert batch_count(office) == 1


def test_the_same_key_with_another_file_field_or_route_is_a_conflict(office, shop):
    answered(office.upload(lines(2), key="k"), 202)
    for response in (
        office.upload(lines(3), key="k"),
        office.upload(lines(2), key="k", somente_validar="true"),
        office.api.post("/v1/nfse", invoice(shop), key="k"),
    ):
        assert answered(response, 409)["codigo"] == "idempotencia_conflito"
    assert (batch_count(office), office.invoices()) == (1, [])


def test_twins_with_one_key_all_get_the_one_batch(office):
    for key, references in (("k1", True), ("k2", False)):
        sheet = lines(300, references=references)
        responses = at_once([lambda key=key, sheet=sheet: office.upload(sheet, key=key)] * 4)
        assert {(each.status_code, each.content) for each in responses} == {(202, responses[0].content)}
    assert Batch.objects.count() == 2


def test_a_request_that_made_no_batch_leaves_its_key_free(office, shop):
    answered(office.upload(b"not a workbook", "xlsx", key="k"), 422)
    shop.set(nfse_enabled=False)
    answered(office.upload(lines(1), key="k"), 412)
    shop.set(nfse_enabled=True)
    assert "Idempotent-Replayed" not in office.upload(lines(1), key="k")
    assert batch_count(office) == 1


def test_a_key_is_free_for_another_file_after_a_day_and_forgotten_after_a_month(office, clock):
    first = office.upload(lines(1), key="k")
    one_turn()
    clock.skip(hours=25)
    assert answered(office.upload(lines(2), key="k"), 202)["id"] != first.json()["id"]
    assert office.upload(lines(1), key="k").content == first.content
    clock.skip(days=31)
    forget_old_keys()
    assert statuses(office.finish(office.upload(lines(1), key="k"))) == ["ja_existente"]
