import ssl
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
import urllib3

from fiscal_project.simulator.identifiers import complete_cnpj
from fiscal_project.simulator.pki import CertificateAuthority

from .taxpayer import NFE, SOAP, now, shared_key


def test_an_authorized_note_is_in_the_ledger_and_answers_a_query(shop):
    note = shop.note(number=42)
    reply = shop.send(note)
    assert (reply.outer, reply.code, reply["chNFe"], len(reply["nProt"])) == (104, 100, note.key, 15)
    assert f"<DigestValue>{reply['digVal']}<" in note.xml
    assert shop.documents() == [
        {"key": note.key, "kind": "nfe", "series": 1, "number": 42, "status": "authorized", "total": "20.00"}
    ]
    found = shop.query(note.key)
    assert (found.code, found["nProt"], found["digVal"]) == (100, reply["nProt"], reply["digVal"])


def test_an_alphanumeric_cnpj_works_in_every_service(new_taxpayer):
    company = new_taxpayer("RS", cnpj="12ABC34501DE35")
    key, protocol = company.authorize(company.note())
    assert company.correct(key).code == 135
    assert company.cancel(key, protocol).code == 135
    assert company.query(key).code == 101
    assert company.void(5, 6).code == 102
    assert company.send(company.nfce(emission="9", qr=3)).code == 100


@pytest.mark.parametrize(
    ("state", "prefix"), [("SP", b"<soap:"), ("GO", b"<env:"), ("MG", b"<S:"), ("RJ", b"<soap:")]
)
def test_each_state_has_its_own_envelope(new_taxpayer, state, prefix):
    company = new_taxpayer(state)
    reply = company.send(company.note())
    assert reply.code == 100
    assert prefix + b"Envelope" in reply.raw


def test_a_resend_is_a_duplicate_and_another_key_names_the_holder(shop):
    note = shop.note()
    key, protocol = shop.authorize(note)
    assert shop.send(note).code == 204
    rival = shop.send(shop.note({"ide/cNF": "55512345"}))
    assert rival.code == 539
    assert f"[chNFe:{key}]" in rival.all("xMotivo")[-1]
    shop.cancel(key, protocol)
    assert shop.send(note).code == 218
    assert len(shop.documents()) == 1


def test_racing_notes_for_one_number_leave_one(shop):
    notes = [shop.note({"ide/cNF": f"5551{index:04}"}) for index in range(16)]
    with ThreadPoolExecutor(16) as pool:
        assert sorted(reply.code for reply in pool.map(shop.send, notes)) == [100] + [539] * 15


def test_a_query_tells_how_the_key_differs_from_the_one_that_has_the_number(shop):
    note = shop.note()
    assert shop.query(note.key).code == 217
    shop.authorize(note)
    other_code = shop.query(shop.note({"ide/cNF": "55512345"}).key)
    assert other_code.code == 562
    assert note.key in other_code["xMotivo"]
    assert shop.query(shop.note({"ide/dhEmi": now(days=-40)}).key).code == 561
    assert shop.query(shop.note(emission="6").key).code == 613
    assert shop.query(note.key[:43] + str((int(note.key[43]) + 1) % 10)).code == 236


def test_only_one_note_with_a_synchronous_answer_is_taken(shop):
    one, two = shop.note(), shop.note(number=2)
    assert shop.send(one, synchronous=0).outer == 452
    assert shop.send(one, two).outer == 764
    assert shop.send(one, two, synchronous=0).outer == 129
    assert shop.send(shop.nfce(), shop.nfce(number=2)).outer == 126


def test_a_request_to_the_wrong_authorizer_or_model_is_refused(shop):
    assert shop.send(shop.note(), at="SVRS").code == 410
    assert shop.status(at="PR").code == 410
    assert shop.query(shop.note().key, at="RS").code == 226
    assert shop.send(shop.nfce(), model="55").code == 450
    assert shop.send(shop.note(), model="65").code == 775
    assert shop.post_notes(shop.nfce(), at="BA").status == 404


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        (588, "<idLote>", "\n<idLote>"),
        (588, "</enviNFe>", "</enviNFe> "),
        (588, "<natOp>", " <natOp>"),
        (404, "<idLote>1</idLote>", f'<n:idLote xmlns:n="{NFE}">1</n:idLote>'),
        (587, "<enviNFe ", '<enviNFe xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '),
        (225, "<natOp>Venda</natOp>", ""),
        (225, "<natOp>Venda", "<natOp>Venda “boa”"),
        (214, "<idLote>", f"<!--{'x' * 520_000}--><idLote>"),
        (297, "<natOp>Venda", "<natOp>Troca"),
        (298, 'URI="#NFe', 'URI="#NFf'),
        (290, "<X509Certificate>MII", "<X509Certificate>AAA"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_of_form_schema_or_signature_gets_its_code(shop, code, old, new):
    assert shop.send(shop.note(), edit=lambda xml: xml.replace(old, new)).code == code


def test_only_utf_8_is_taken(shop):
    assert shop.send(shop.note(), encoding="iso-8859-1").code == 402


@pytest.mark.parametrize(
    ("status", "options"),
    [
        (415, {"content_type": "text/xml"}),
        (500, {"content_type": 'application/soap+xml; action="urn:other"'}),
        (500, {"edit": lambda xml: xml.replace(SOAP, "urn:other")}),
        (500, {"edit": lambda xml: xml.replace("wsdl/NFeAutorizacao4", "wsdl/NFeAutorizacao")}),
        (400, {"edit": lambda xml: xml[:-5]}),
        (400, {"edit": lambda xml: xml.replace("?>", '?><!DOCTYPE a [<!ENTITY b "c">]>')}),
    ],
)
def test_a_bad_envelope_is_a_soap_fault(shop, status, options):
    response = shop.post_notes(shop.note(), **options)
    assert response.status == status
    assert b"<soap:Fault>" in response.data


def test_the_signer_must_be_of_the_issuers_root_but_the_sender_need_not(shop, new_taxpayer):
    stranger = new_taxpayer()
    assert shop.send(stranger.note({"emit/CNPJ": shop.cnpj})).code == 213
    assert shop.send(shop.note({"emit/CNPJ": complete_cnpj(shop.cnpj[:8] + "0002")})).code == 100
    assert stranger.send(shop.note()).code == 100
    [*_, request] = shop.control("GET", f"/requests?cnpj={shop.cnpj}")
    assert (request["certificate_cnpj"], request["cnpj"], request["code"]) == (
        stranger.cnpj,
        shop.cnpj,
        "100",
    )


def test_an_expired_certificate_can_neither_connect_nor_sign(shop, new_taxpayer):
    lapsed = new_taxpayer(not_after=datetime.now(UTC) - timedelta(days=1))
    assert lapsed.post_notes(lapsed.note()).status == 403
    assert shop.send(lapsed.note()).code == 291


def test_another_authoritys_certificate_can_neither_connect_nor_sign(shop, tmp_path):
    shop.identity = CertificateAuthority(tmp_path).identity(shop.cnpj, "Loja", key=shared_key())
    assert shop.send(shop.note()).code == 293
    (tmp_path / "client.pem").write_bytes(shop.identity.pem())
    shop.context.load_cert_chain(tmp_path / "client.pem")
    shop.close()
    with pytest.raises(urllib3.exceptions.HTTPError):
        shop.status()


def test_a_client_without_a_certificate_gets_403(authority):
    with urllib3.PoolManager(ssl_context=ssl.create_default_context(cafile=authority.root_path)) as http:
        assert http.request("POST", f"{authority.tls_url}/sefaz/SP/55/NFeStatusServico4").status == 403


def test_the_eleventh_query_of_a_key_blocks_all_of_that_clients_queries_for_an_hour(shop, new_taxpayer):
    key, other = shop.note().key, shop.note(number=2).key
    assert [shop.query(key).code for _ in range(11)] == [217] * 10 + [656]
    assert shop.query(other).code == 656
    assert shop.send(shop.note()).code == 100
    assert new_taxpayer().query(other).code == 217
    with time_machine.travel(datetime.now(UTC) + timedelta(minutes=61)):
        assert shop.query(key).code == 100


def test_the_same_rejection_too_often_blocks_authorization_until_the_limits_are_cleared(shop):
    wrong = shop.note({"dest/xNome": "Cliente"})
    assert [shop.send(wrong).code for _ in range(31)] == [598] * 30 + [656]
    assert shop.send(shop.note(number=2)).outer == 656
    shop.control("DELETE", "/limits")
    assert shop.send(shop.note(number=2)).code == 100


def test_polling_the_status_in_a_loop_is_blocked(shop):
    assert [shop.status().code for _ in range(41)] == [107] * 40 + [656]
