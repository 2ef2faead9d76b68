import json
from datetime import UTC, datetime

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from issuance.dialects.acbr.note_reader import read_note
from issuance.engine.accepting import accept
from issuance.engine.dispatch import send
from issuance.engine.issuers import issuer_of
from issuance.layouts.drafts import Kind
from tests.acbr.client import Acbr, answered, note, refused, root_tag
from tests.shared_files import reference_file


@pytest.mark.parametrize(("kind", "model"), [("nfe", 55), ("nfce", 65)])
def test_a_note_is_authorized_inside_the_request(api, shop, authority, kind, model):
    issued = api.issue(kind, number=12, items=2)
    [held] = authority.documents(shop)
    assert (issued["status"], issued["chave"], issued["modelo"]) == ("autorizado", held["key"], model)
    assert (issued["serie"], issued["numero"], issued["valor_total"]) == (1, 12, 42)
    authorization = issued["autorizacao"]
    assert (authorization["status"], authorization["codigo_status"]) == ("registrado", 100)
    assert answered(api.get(f"/{kind}/{issued['id']}")) == issued

    files = [api.get(f"/{kind}/{issued['id']}/xml{end}") for end in ("", "/nota", "/protocolo")]
    assert [root_tag(each) for each in files] == ["nfeProc", "NFe", "protNFe"]
    assert authorization["numero_protocolo"].encode() in files[0].content


@pytest.mark.parametrize("kind", ["nfe", "nfce"])
def test_the_example_is_authorized(api, shop, kind):
    body = json.loads(reference_file(f"acbr/examples/synthetic-post-{kind}.json").read_bytes())
    body["infNFe"]["ide"]["dhEmi"] = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}.000Z"
    body["infNFe"]["emit"]["CNPJ"] = shop.tax_id
    assert answered(api.post(f"/{kind}", body))["status"] == "autorizado"


def test_a_rejected_note_has_only_the_xml_that_was_sent(api, shop, authority):
    authority.fault("authorization", "reject", cnpj=shop.tax_id, code=778)
    path = f"/nfe/{api.issue()['id']}"
    assert root_tag(api.get(f"{path}/xml/nota")) == "NFe"
    assert api.get(f"{path}/xml").status_code == api.get(f"{path}/xml/protocolo").status_code == 404


def test_a_lost_reply_still_ends_with_one_note(api, shop, authority):
    authority.fault("authorization", "lose_reply", cnpj=shop.tax_id, count=1)
    assert api.issue()["status"] == "autorizado"
    assert len(authority.documents(shop)) == 1


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"ambiente": None}, 400, "'ambiente' é obrigatório"),
        ({"ambiente": ["producao"]}, 400, "'ambiente' deve ser"),
        ({"infNFe": []}, 400, "'infNFe.emit.CNPJ' é obrigatório"),
        ({"infNFe": {"emit": {"CNPJ": "1\0\ud800"}}}, 404, "Nenhuma empresa"),
        ({"extra": 1}, 400, "'extra' não é um campo conhecido"),
    ],
)
def test_a_bad_envelope_names_its_fault(api, shop, change, status, words):
    assert words in refused(api.post("/nfe", note(shop) | change), status)["message"]


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b'{"a": NaN}', b"\xff"])
def test_a_body_that_is_no_json_object_is_refused(api, body):
    assert refused(api.post("/nfe", body))["code"] == "InvalidJson"


def test_a_company_without_a_certificate_cannot_issue(api, shop):
    shop.set(certificate=None)
    assert refused(api.post("/nfe", note(shop)))["code"] == "CertificateNotFound"


def test_the_list_pages_newest_first_and_filters(api):
    issued = [api.issue(reference=f"r{index}", series=1 + index % 2) for index in range(3)]
    api.issue("nfce")
    assert api.listed("/nfe") == issued[::-1]
    assert api.listed("/nfe", top=1, skip=1) == [issued[1]]
    assert api.listed("/nfe", serie=2, referencia="") == [issued[1]]
    assert api.listed("/nfe", chave=issued[0]["chave"]) == api.listed("/nfe", referencia="r0") == [issued[0]]
    query = {"cpf_cnpj": api.member.profile.company.formatted_tax_id, "ambiente": "homologacao", "top": 1}
    counts = [answered(api.get("/nfe", inlinecount=flag, **query)).get("@count") for flag in ("true", 1, 0)]
    assert counts == [3, 3, None]


def test_the_count_stays_exact_as_notes_age_and_more_arrive(api, clock):
    def count(**filters):
        query = {"cpf_cnpj": api.member.tax_id, "ambiente": "homologacao", "inlinecount": 1}
        return answered(api.get("/nfe", **query, **filters))["@count"]

    for number in (1, 2, 3):
        api.issue(reference=f"r{number}")
        assert count() == number
        clock.skip(minutes=10)
    assert (count(), count(referencia="r1"), count(serie=1)) == (3, 1, 3)


def test_a_series_that_was_never_used_is_answered_without_reading_the_notes(api):
    api.issue()

    with CaptureQueriesContext(connection) as queries:
        assert api.listed("/nfe", serie=9) == []

    assert not [query for query in queries if "issuance_reference" in query["sql"]]


@pytest.mark.parametrize(
    "query",
    [
        {"top": 101},
        {"top": 0},
        {"skip": -1},
        {"skip": 10**30},
        {"chave": "\0"},
        {"serie": "x"},
        {"ambiente": ""},
    ],
)
def test_a_bad_list_query_is_refused(api, shop, query):
    error = refused(api.get("/nfe", **{"cpf_cnpj": shop.tax_id, "ambiente": "homologacao", **query}))
    assert next(iter(query)) in error["message"]


def test_another_dialects_notes_and_references_stay_apart(api, shop):
    draft = read_note(note(shop), Kind.NFE, issuer_of(shop.profile))
    with transaction.atomic():
        accepted = accept(shop.profile, "focus", "a1", draft)
    theirs = send(accepted)
    ours = api.issue(reference="a1")
    assert api.listed("/nfe") == [ours]
    assert api.get(f"/nfe/nfe_{theirs.pk.hex}").status_code == 404


def test_another_account_gets_nothing(api, shop, outsider):
    path, stranger = f"/nfe/{api.issue()['id']}", Acbr(outsider, "production")
    for end in ("", "/xml", "/xml/nota", "/xml/protocolo"):
        assert refused(stranger.get(path + end), 404)["code"] == "NfeNotFound"
    assert (
        refused(stranger.get("/nfe", cpf_cnpj=shop.tax_id, ambiente="homologacao"), 404)["code"]
        == "EmpresaNotFound"
    )
    assert refused(stranger.post("/nfe", note(shop)), 404)["code"] == "EmpresaNotFound"


def test_a_query_and_a_list_take_a_fixed_number_of_queries(api):
    issued = [api.issue() for _ in range(3)]
    with CaptureQueriesContext(connection) as query:
        api.get(f"/nfe/{issued[0]['id']}")
    assert len(query) == 2
    with CaptureQueriesContext(connection) as listing:
        api.listed("/nfe")
    assert len(listing) == 3
