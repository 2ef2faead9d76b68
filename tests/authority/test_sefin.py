import base64
import gzip
import json

import pytest

from issuance.authority.answers import Verdict
from issuance.authority.sefin import Agreement, Sefin
from tests.shared_files import reference_file

DPS_ID = "DPS410690221122233300018100001000000000000001"
KEY = "41069022211222333000181000000000000126111234567899"
HEADER = {"tipoAmbiente": 2, "dataHoraProcessamento": "2027-01-02T07:48:27.5905081-03:00"}
NO_EVENT = (404, HEADER)


def signature(digest):
    reference = f"<Reference><DigestValue>{digest}</DigestValue></Reference>"
    return f"<Signature><SignedInfo>{reference}</SignedInfo></Signature>"


def dps(dps_id=DPS_ID):
    return f'<DPS><infDPS Id="{dps_id}"/>{signature("dps=")}</DPS>'


def invoice(dps_id=DPS_ID):
    return (
        f'<NFSe><infNFSe Id="NFS{KEY}"><nNFSe>12</nNFSe><cStat>107</cStat>'
        f"<dhProc>2027-01-02T10:00:00-03:00</dhProc>{dps(dps_id)}</infNFSe>{signature('nfse=')}</NFSe>"
    )


def request(kind="101101"):
    details = f"<infPedReg><chNFSe>{KEY}</chNFSe><e{kind}/></infPedReg>"
    return f"<pedRegEvento>{details}{signature('req=')}</pedRegEvento>"


def event(kind="101101"):
    return f"<evento><infEvento><nSeqEvento>0</nSeqEvento><nDFe>7</nDFe>{request(kind)}</infEvento></evento>"


def pack(xml):
    return base64.b64encode(gzip.compress(xml.encode())).decode()


def errors(*codes):
    return {"erros": [{"Codigo": code, "Descricao": "Falha."} for code in codes]}


@pytest.fixture
def replying(server, connection):
    def client(*replies):
        for status, body in replies:
            server.replies.append((status, body if isinstance(body, bytes) else json.dumps(body).encode()))
        return Sefin(connection, server.target)

    return client


def test_an_invoice_is_matched_by_the_dps_inside_it(replying, server):
    body = {"idDps": f"NFS{KEY}", "chaveAcesso": KEY, "nfseXmlGZipB64": pack(invoice()), "alertas": None}
    answer = replying((201, body)).authorize(dps().encode())
    assert (answer.verdict, answer.key, answer.protocol, answer.digest) == (
        Verdict.AUTHORIZED,
        KEY,
        "12",
        "dps=",
    )
    assert answer.receipt == invoice().encode()
    sent = json.loads(server.requests[0].body)["dpsXmlGZipB64"]
    assert (server.requests[0].path, gzip.decompress(base64.b64decode(sent))) == (
        "/SefinNacional/nfse",
        dps().encode(),
    )


@pytest.mark.parametrize(
    ("status", "body", "verdict"),
    [
        (400, errors("E0312"), Verdict.REJECTED),
        (400, errors("E1235"), Verdict.REJECTED),
        (400, errors("E0312", "E0014"), Verdict.DUPLICATE),
        (409, errors("E0014"), Verdict.DUPLICATE),
        (400, errors("E1203"), Verdict.CERTIFICATE),
        (403, errors("E1206"), Verdict.UNAVAILABLE),
        (403, b"<html>", Verdict.CERTIFICATE),
        (400, errors("E0312", "E999"), Verdict.UNKNOWN),
        (400, errors("proxy"), Verdict.UNKNOWN),
        (400, {"erros": "x"}, Verdict.UNKNOWN),
        (500, errors("E0312"), Verdict.UNKNOWN),
        (429, errors("E0312"), Verdict.UNKNOWN),
        (503, b"<html>", Verdict.UNKNOWN),
        (201, [], Verdict.UNKNOWN),
        (201, b"[" * 5000, Verdict.UNKNOWN),
        (201, {"chaveAcesso": KEY, "nfseXmlGZipB64": "ç"}, Verdict.UNKNOWN),
        (201, {"chaveAcesso": KEY, "nfseXmlGZipB64": pack(invoice("DPS2"))}, Verdict.UNKNOWN),
    ],
    ids=lambda value: str(value)[:40],
)
def test_each_issue_reply_has_its_verdict(replying, status, body, verdict):
    assert replying((status, body)).authorize(dps().encode()).verdict is verdict


def test_a_rejection_carries_its_complement_and_every_error_as_storable_text(replying):
    body = errors("E1235", "E0312")
    body["erros"][0]["Complemento"] = "cNBS\0 \ud800"
    answer = replying((400, body)).authorize(dps().encode())
    assert (answer.code, answer.message) == ("E1235", "Falha. cNBS ?")
    assert answer.notices == (("E1235", "Falha. cNBS ?"), ("E0312", "Falha."))


def test_a_query_fetches_the_key_and_then_the_invoice(replying, server):
    answer = replying((200, {"chaveAcesso": KEY}), (200, {"nfseXmlGZipB64": pack(invoice())})).query(DPS_ID)
    assert (answer.verdict, answer.key, answer.digest) == (Verdict.AUTHORIZED, KEY, "dps=")
    assert [r.path for r in server.requests] == [f"/SefinNacional/dps/{DPS_ID}", f"/SefinNacional/nfse/{KEY}"]


@pytest.mark.parametrize(
    ("replies", "verdict"),
    [
        ([(404, {"tipoAmbiente": 0, "erro": {"codigo": "E2404"}})], Verdict.NOT_FOUND),
        ([(404, b"<html>E2404</html>")], Verdict.UNKNOWN),
        ([(404, HEADER)], Verdict.UNKNOWN),
        ([(500, errors("E2404"))], Verdict.UNKNOWN),
        ([(400, errors("E0004"))], Verdict.UNKNOWN),
        ([(200, {"chaveAcesso": KEY}), (404, errors("E2404"))], Verdict.UNKNOWN),
        ([(200, {"chaveAcesso": KEY}), (403, HEADER)], Verdict.UNKNOWN),
    ],
)
def test_only_e2404_means_that_no_invoice_exists(replying, replies, verdict):
    assert replying(*replies).query(DPS_ID).verdict is verdict


def test_an_event_goes_to_the_key_in_its_request(replying, server):
    answer = replying((201, {"eventoXmlGZipB64": pack(event())})).send_event(request().encode())
    assert (answer.verdict, answer.protocol, answer.receipt) == (Verdict.REGISTERED, "7", event().encode())
    assert server.requests[0].path == f"/SefinNacional/nfse/{KEY}/eventos"


def test_a_repeated_cancellation_is_a_duplicate(replying):
    assert (
        replying((400, {"erro": [{"codigo": "E0840"}]})).send_event(request().encode()).verdict
        is Verdict.DUPLICATE
    )


def test_the_real_late_cancellation_reply_is_a_rejection(replying):
    body = reference_file("nfse/samples/sefin-event-400-E0822.json").read_bytes()
    answer = replying((400, body)).send_event(request().encode())
    assert (answer.verdict, answer.code) == (Verdict.REJECTED, "E0822")


def test_a_voiding_event_encoded_twice_is_found(replying):
    twice = base64.b64encode(pack(event("105102")).encode()).decode()
    answer = replying(NO_EVENT, (200, {"eventos": [{"arquivoXml": twice}]})).voiding_events(KEY)
    assert answer.verdict is Verdict.CANCELLED
    assert [(found.type, found.sequence, found.digest) for found in answer.events] == [("105102", 1, "req=")]


@pytest.mark.parametrize(
    ("last", "verdict"),
    [
        (NO_EVENT, Verdict.AUTHORIZED),
        ((404, b"<html>"), Verdict.UNKNOWN),
        ((404, {"message": "no route"}), Verdict.UNKNOWN),
        ((404, HEADER | errors("E2401")), Verdict.UNKNOWN),
        ((200, {"eventos": [{"arquivoXml": "broken"}]}), Verdict.UNKNOWN),
    ],
)
def test_an_invoice_stands_only_when_all_four_events_are_certainly_absent(replying, server, last, verdict):
    assert replying(NO_EVENT, NO_EVENT, NO_EVENT, last).voiding_events(KEY).verdict is verdict
    assert [r.path[-8:] for r in server.requests] == ["101101/1", "105102/1", "105104/1", "305101/1"]


@pytest.mark.parametrize(
    ("reply", "agreement"),
    [
        (
            (200, {"parametrosConvenio": {"aderenteAmbienteNacional": 1, "aderenteEmissorNacional": 0}}),
            Agreement(True, False),
        ),
        ((404, {"parametrosConvenio": None}), Agreement(False, False)),
        ((500, {"parametrosConvenio": None}), None),
        ((404, b"<html>"), None),
    ],
)
def test_a_city_agreement_is_read_or_unknown(replying, server, reply, agreement):
    assert replying(reply).agreement("4106902") == agreement
    assert server.requests[0].path == "/parametrizacao/4106902/convenio"


def test_the_real_agreement_is_read(replying):
    body = reference_file("nfse/samples/adn-convenio-200.json").read_bytes()
    assert replying((200, body)).agreement("4106902") == Agreement(True, True)
