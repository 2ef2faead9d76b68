import pytest

from accounts.models import RefusedRequest
from issuance.engine import states
from issuance.models import Document, HistoryEntry, Number, Reference
from tests.acbr.client import Acbr, answered, note, refused
from tests.calling import at_once

UNIQUE = "O campo 'referencia' deve ser único"


def test_without_a_reference_each_post_is_a_new_document(api, shop, authority):
    first, second = api.issue(), answered(api.post("/nfe", note(shop) | {"referencia": None}))
    assert first["id"] != second["id"]
    assert first["referencia"] is second["referencia"] is None
    assert [each["referencia"] for each in api.listed("/nfe")] == [None, None]
    assert len(authority.documents(shop)) == 2


def test_a_failure_after_the_commit_answers_the_pending_note_and_not_an_error(
    api, shop, authority, clock, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(states, "set_status", lambda *_: 1 / 0)
        pending = api.issue()
    clock.run(minutes=1)

    assert pending["status"] == "pendente"
    assert answered(api.get(f"/nfe/{pending['id']}"))["status"] == "autorizado"
    assert len(authority.documents(shop)) == 1


@pytest.mark.parametrize("reference", ["x" * 51, "~auto:1", "", "  ", "a\0b", "\ud800", 12, ["a"]], ids=ascii)
def test_a_reference_of_bad_form_is_refused_and_logged(api, shop, reference):
    error = refused(api.post("/nfe", note(shop, reference=reference)), 422)
    assert "O campo 'referencia'" in error["errors"][0]["message"]
    assert not Reference.objects.exists()
    assert RefusedRequest.objects.get().status == 422


def test_a_reference_is_free_text(api):
    reference = "Pedido nº 7/2027 <&> ~auto: ".ljust(50, "ç")
    issued = api.issue(reference=reference)
    assert issued["referencia"] == reference
    assert api.listed("/nfe", referencia=reference) == [issued]


def test_a_repeat_answers_the_authorized_note_whatever_its_body_says(api, shop, authority):
    first = api.issue(reference="a1")
    assert first["status"] == "autorizado"
    assert api.issue(reference="a1") == first
    assert answered(api.post("/nfe", {"referencia": "a1", "infNFe": 7, "extra": 1})) == first
    assert len(authority.documents(shop)) == Number.objects.count() == 1
    assert HistoryEntry.objects.filter(what="request", reference__value="a1").count() == 3


def test_a_repeat_while_processing_answers_the_current_state(api, shop, authority, clock, impatient):
    authority.fault("authorization", "unavailable", cnpj=shop.tax_id)
    first, again = api.issue(reference="a1"), api.issue(reference="a1")
    assert (first["status"], again["status"], again["id"]) == ("pendente", "pendente", first["id"])
    authority.clear_faults()
    clock.run(minutes=5)
    assert api.issue(reference="a1")["status"] == "autorizado"
    assert len(authority.documents(shop, "authorized")) == 1


def test_a_rejected_note_is_never_reissued_but_its_number_is_free(api, shop, authority):
    authority.fault("authorization", "reject", cnpj=shop.tax_id, code=778, count=1)
    rejected = api.issue(reference="a1", number=5)
    assert (rejected["status"], rejected["autorizacao"]["codigo_status"]) == ("rejeitado", 778)
    assert api.issue(reference="a1", number=5) == rejected
    assert authority.documents(shop) == []
    assert api.issue(reference="a2", number=5)["status"] == "autorizado"


def test_a_reference_of_another_company_or_kind_is_a_collision(api, shop, factory):
    api.issue(reference="a1")
    for path, body in (
        ("/nfe", note(factory, reference="a1")),
        ("/nfce", note(shop, reference="a1", kind="nfce")),
    ):
        assert UNIQUE in refused(api.post(path, body))["message"]
    assert Document.objects.count() == Number.objects.count() == 1
    assert HistoryEntry.objects.filter(what="request", detail__status=400).count() == 2


def test_a_test_note_never_passes_for_a_production_one(api, shop, cast, impatient):
    production = Acbr(cast.company(shop.account, tax_id=shop.tax_id, environment="production"))
    api.issue(reference="trial")
    answered(production.post("/nfe", note(shop, reference="real") | {"ambiente": "producao"}))

    assert (
        UNIQUE
        in refused(production.post("/nfe", note(shop, reference="trial") | {"ambiente": "producao"}))[
            "message"
        ]
    )
    assert UNIQUE in refused(production.post("/nfe", {"referencia": "trial"}))["message"]
    assert UNIQUE in refused(api.post("/nfe", note(shop, reference="real")))["message"]
    assert api.post("/nfe", note(shop, reference="real") | {"ambiente": "producao"}).status_code == 403
    assert Document.objects.count() == 2


def test_two_accounts_may_use_one_reference(api, outsider):
    assert api.issue(reference="a1")["id"] != Acbr(outsider).issue(reference="a1")["id"]


def test_a_refused_body_makes_no_reference_and_spends_no_number(api, shop):
    body = note(shop, 9, reference="a1")
    body["infNFe"]["det"][0]["prod"]["NCM"] = "x"
    del body["infNFe"]["ide"]["natOp"]
    error = refused(api.post("/nfe", body))
    assert error["code"] == "ValidationFailed"
    assert {each["code"] for each in error["errors"]} == {"InvalidFormat", "ValueRequired"}
    assert "'infNFe.det[0].prod.NCM'" in error["message"]
    assert RefusedRequest.objects.get().reference == "a1"
    assert api.issue(reference="a1", number=9)["status"] == "autorizado"


def test_a_number_in_use_is_refused_naming_its_holder(api, shop):
    api.issue(reference="a1", number=3)
    assert "'a1'" in refused(api.post("/nfe", note(shop, 3, reference="a2")))["message"]
    assert Reference.objects.count() == 1


def test_32_simultaneous_posts_of_one_reference_make_one_document(api, shop, authority):
    answers = at_once([lambda: api.issue(reference="a1")] * 32)
    assert len({each["id"] for each in answers}) == 1
    assert Document.objects.count() == Number.objects.count() == len(authority.documents(shop)) == 1
    assert HistoryEntry.objects.filter(what="request").count() == 32


def test_two_companies_racing_for_a_reference_make_one_document(api, shop, factory):
    bodies = [note(each, reference="a1") for each in (shop, factory) * 4]
    responses = at_once([lambda body=body: api.post("/nfe", body) for body in bodies])
    assert sorted(each.status_code for each in responses) == [200] * 4 + [400] * 4
    assert Document.objects.count() == 1
