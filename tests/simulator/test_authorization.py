import ssl
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
import urllib3

from fiscal_project.simulator.identifiers import complete_cnpj
from fiscal_project.simulator.pki import CertificateAuthority

from .taxpayer import NFE, SOAP, now, shared_key


def test_an_authorized_note_is_in_the_ledger_and_answers_a_query(firm):
    note = firm.note(number=42)
    reply = firm.send(note)
    assert (reply.outer, reply.code, reply["chNFe"], len(reply["nProt"])) == (104, 100, note.key, 15)
    assert f"<DigestValue>{reply['digVal']}<" in note.xml
    assert firm.documents() == [
        {"key": note.key, "kind": "nfe", "series": 1, "number": 42, "status": "authorized", "total": "20.00"}
    ]
    found = firm.query(note.key)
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


def test_a_resend_is_a_duplicate_and_another_key_names_the_holder(firm):
    note = firm.note()
    key, protocol = firm.authorize(note)
    assert firm.send(note).code == 204
    rival = firm.send(firm.note({"ide/cNF": "55512345"}))
    assert rival.code == 539
    assert f"[chNFe:{key}]" in rival.all("xMotivo")[-1]
    firm.cancel(key, protocol)
    assert firm.send(note).code == 218
    assert len(firm.documents()) == 1


def test_racing_notes_for_one_number_leave_one(firm):
    notes = [firm.note({"ide/cNF": f"5551{index:04}"}) for index in range(16)]
    with ThreadPoolExecutor(16) as pool:
        assert sorted(reply.code for reply in pool.map(firm.send, notes)) == [100] + [539] * 15


def test_a_query_tells_how_the_key_differs_from_the_one_that_has_the_number(firm):
    note = firm.note()
    assert firm.query(note.key).code == 217
    firm.authorize(note)
    other_code = firm.query(firm.note({"ide/cNF": "55512345"}).key)
    assert other_code.code == 562
    assert note.key in other_code["xMotivo"]
    assert firm.query(firm.note({"ide/dhEmi": now(days=-40)}).key).code == 561
    assert firm.query(firm.note(emission="6").key).code == 613
    assert firm.query(note.key[:43] + str((int(note.key[43]) + 1) % 10)).code == 236


def test_only_one_note_with_a_synchronous_answer_is_taken(firm):
    one, two = firm.note(), firm.note(number=2)
    assert firm.send(one, synchronous=0).outer == 452
    assert firm.send(one, two).outer == 764
    assert firm.send(one, two, synchronous=0).outer == 129
    assert firm.send(firm.nfce(), firm.nfce(number=2)).outer == 126


def test_a_request_to_the_wrong_authorizer_or_model_is_refused(firm):
    assert firm.send(firm.note(), at="SVRS").code == 410
    assert firm.status(at="PR").code == 410
    assert firm.query(firm.note().key, at="RS").code == 226
    assert firm.send(firm.nfce(), model="55").code == 450
    assert firm.send(firm.note(), model="65").code == 775
    assert firm.post_notes(firm.nfce(), at="BA").status == 404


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
def test_a_fault_of_form_schema_or_signature_gets_its_code(firm, code, old, new):
    assert firm.send(firm.note(), edit=lambda xml: xml.replace(old, new)).code == code


def test_only_utf_8_is_taken(firm):
    assert firm.send(firm.note(), encoding="iso-8859-1").code == 402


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
def test_a_bad_envelope_is_a_soap_fault(firm, status, options):
    response = firm.post_notes(firm.note(), **options)
    assert response.status == status
    assert b"<soap:Fault>" in response.data


def test_the_signer_must_be_of_the_issuers_root_but_the_sender_need_not(firm, new_taxpayer):
    stranger = new_taxpayer()
    assert firm.send(stranger.note({"emit/CNPJ": firm.cnpj})).code == 213
    assert firm.send(firm.note({"emit/CNPJ": complete_cnpj(firm.cnpj[:8] + "0002")})).code == 100
    assert stranger.send(firm.note()).code == 100
    [*_, request] = firm.control("GET", f"/requests?cnpj={firm.cnpj}")
    assert (request["certificate_cnpj"], request["cnpj"], request["code"]) == (
        stranger.cnpj,
        firm.cnpj,
        "100",
    )


def test_an_expired_certificate_can_neither_connect_nor_sign(firm, new_taxpayer):
    lapsed = new_taxpayer(not_after=datetime.now(UTC) - timedelta(days=1))
    assert lapsed.post_notes(lapsed.note()).status == 403
    assert firm.send(lapsed.note()).code == 291


def test_another_authoritys_certificate_can_neither_connect_nor_sign(firm, tmp_path):
    firm.identity = CertificateAuthority(tmp_path).identity(firm.cnpj, "Loja", key=shared_key())
    assert firm.send(firm.note()).code == 293
    (tmp_path / "client.pem").write_bytes(firm.identity.pem())
    firm.context.load_cert_chain(tmp_path / "client.pem")
    firm.close()
    with pytest.raises(urllib3.exceptions.HTTPError):
        firm.status()


def test_a_client_without_a_certificate_gets_403(own_simulator):
    with urllib3.PoolManager(ssl_context=ssl.create_default_context(cafile=own_simulator.root_path)) as http:
        assert http.request("POST", f"{own_simulator.tls_url}/sefaz/SP/55/NFeStatusServico4").status == 403


def test_the_eleventh_query_of_a_key_blocks_all_of_that_clients_queries_for_an_hour(firm, new_taxpayer):
    key, other = firm.note().key, firm.note(number=2).key
    assert [firm.query(key).code for _ in range(11)] == [217] * 10 + [656]
    assert firm.query(other).code == 656
    assert firm.send(firm.note()).code == 100
    assert new_taxpayer().query(other).code == 217
    with time_machine.travel(datetime.now(UTC) + timedelta(minutes=61)):
        assert firm.query(key).code == 100


def test_the_same_rejection_too_often_blocks_authorization_until_the_limits_are_cleared(firm):
    wrong = firm.note({"dest/xNome": "Cliente"})
    assert [firm.send(wrong).code for _ in range(31)] == [598] * 30 + [656]
    assert firm.send(firm.note(number=2)).outer == 656
    firm.control("DELETE", "/limits")
    assert firm.send(firm.note(number=2)).code == 100


def test_polling_the_status_in_a_loop_is_blocked(firm):
    assert [firm.status().code for _ in range(41)] == [107] * 40 + [656]
