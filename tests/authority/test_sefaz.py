from datetime import datetime

import pytest
from lxml import etree

from issuance.authority.answers import Verdict
from issuance.authority.sefaz import Sefaz
from issuance.authority.soap import NFE
from tests.shared_files import reference_file

KEY = "35270112ABC34501DE35550010000001231482716353"
OTHER = "35261212ABC34501DE35550010000001231111122220"


def note(key=KEY):
    return f'<NFe xmlns="{NFE}"><infNFe versao="4.00" Id="NFe{key}">ç</infNFe></NFe>'.encode()


def event(key=KEY):
    return f'<evento xmlns="{NFE}"><infEvento Id="ID110111{key}01"/></evento>'.encode()


def status(code, reason="Motivo"):
    return f"<cStat>{code}</cStat><xMotivo>{reason}</xMotivo>"


def protocol(code, key=KEY, number="135270000000001", reason="Motivo", extra=""):
    return (
        f'<protNFe versao="4.00"><infProt><chNFe>{key}</chNFe><dhRecbto>2027-01-02T10:00:00-03:00</dhRecbto>'
        f"<nProt>{number}</nProt><digVal>abc=</digVal>{status(code, reason)}{extra}</infProt></protNFe>"
    )


def event_receipt(code, key=KEY):
    return f"<retEvento><infEvento>{status(code)}<chNFe>{key}</chNFe><nProt>9</nProt></infEvento></retEvento>"


CANCELLATION = (
    "<procEventoNFe><evento><infEvento><tpEvento>110111</tpEvento><nSeqEvento>1</nSeqEvento></infEvento>"
    '<Signature xmlns="http://www.w3.org/2000/09/xmldsig#"><SignedInfo><Reference><DigestValue>evt='
    f"</DigestValue></Reference></SignedInfo></Signature></evento>{event_receipt(135)}</procEventoNFe>"
)


def envelope(tag, content):
    return (
        '<?xml version="1.0" encoding="utf-8"?><S:Envelope xmlns:S="http://www.w3.org/2003/05/soap-envelope" '
        f'xmlns:xsi="urn:xsi"><S:Body><r><{tag} xmlns="{NFE}">{content}</{tag}></r></S:Body></S:Envelope>'
    ).encode()


@pytest.fixture
def replying(server, connection):
    def client(body, http_status=200, authorizer="SP"):
        server.replies.append((http_status, body))
        return Sefaz(connection, server.target, authorizer, 55)

    return client


def sample(name):
    return reference_file(f"sefaz/samples/{name}").read_bytes()


def test_a_note_is_sent_untouched_in_a_synchronous_batch(replying, server):
    body = envelope("retEnviNFe", status(104) + protocol(120, extra="<cMsg>172</cMsg><xMsg>Alerta</xMsg>"))
    answer = replying(body).authorize(note())
    (request,) = server.requests
    assert request.path == "/sefaz/SP/55/NFeAutorizacao4"
    assert request.headers["Content-Type"].endswith(f'action="{NFE}/wsdl/NFeAutorizacao4/nfeAutorizacaoLote"')
    assert b"<indSinc>1</indSinc>" + note() + b"</enviNFe>" in request.body
    assert etree.fromstring(request.body)[0][0].tag == f"{{{NFE}/wsdl/NFeAutorizacao4}}nfeDadosMsg"
    assert (answer.verdict, answer.code, answer.key, answer.digest) == (
        Verdict.AUTHORIZED,
        "120",
        KEY,
        "abc=",
    )
    assert (answer.protocol, answer.notices, answer.raw) == ("135270000000001", (("172", "Alerta"),), body)
    assert answer.received_at == datetime.fromisoformat("2027-01-02T10:00:00-03:00")


@pytest.mark.parametrize(
    ("content", "verdict"),
    [
        (status(104) + protocol(150), Verdict.AUTHORIZED),
        (status(204) + protocol(100), Verdict.AUTHORIZED),
        (status(104) + protocol(204, number=""), Verdict.DUPLICATE),
        (status(104) + protocol(302), Verdict.DENIED),
        (status(104) + protocol(302, number=""), Verdict.REJECTED),
        (status(104) + protocol(1115, number=""), Verdict.REJECTED),
        (status(104) + protocol(206, number=""), Verdict.NUMBER_VOIDED),
        (status(225), Verdict.REJECTED),
        (status(108), Verdict.UNAVAILABLE),
        (status(114), Verdict.SVC_OFF),
        (status(656), Verdict.BLOCKED),
        (status(281), Verdict.CERTIFICATE),
        (status(104) + protocol(100, key=OTHER), Verdict.UNKNOWN),
        (status(104) + protocol(610, key=OTHER, number=""), Verdict.UNKNOWN),
        (status(104) + protocol(100, number=""), Verdict.UNKNOWN),
        (status(104) + protocol(121), Verdict.UNKNOWN),
        (status(104) + protocol(635, number=""), Verdict.UNKNOWN),
        (status(104) + "<protNFe/>", Verdict.UNKNOWN),
        *[(status(code), Verdict.UNKNOWN) for code in (100, 103, 104, 105, 107, 999, "", "0", "abc")],
    ],
)
def test_each_authorization_reply_has_its_verdict(replying, content, verdict):
    assert replying(envelope("retEnviNFe", content)).authorize(note()).verdict is verdict


def test_a_taken_number_names_the_key_that_holds_it(replying):
    content = status(104) + protocol(539, number="", reason=f"Duplicidade [chNFe:{OTHER}][nRec:1]")
    answer = replying(envelope("retEnviNFe", content)).authorize(note())
    assert (answer.verdict, answer.key) == (Verdict.NUMBER_TAKEN, OTHER)


@pytest.mark.parametrize(
    ("http_status", "body", "verdict"),
    [
        (200, b"", Verdict.UNKNOWN),
        (200, b"\x00\xff\xfe", Verdict.UNKNOWN),
        (200, b"<html><body>Erro</body></html>", Verdict.UNKNOWN),
        (200, envelope("retEnviNFe", status(225))[:-20], Verdict.UNKNOWN),
        (
            200,
            b'<!DOCTYPE r [<!ENTITY c "225">]><retEnviNFe><cStat>&c;</cStat></retEnviNFe>',
            Verdict.UNKNOWN,
        ),
        (500, envelope("retEnviNFe", status(225)), Verdict.UNKNOWN),
        (503, b"busy", Verdict.UNKNOWN),
        (404, b"<html/>", Verdict.UNKNOWN),
        (403, b"<html>Forbidden", Verdict.CERTIFICATE),
    ],
)
def test_a_reply_without_a_verdict_is_kept_and_never_a_rejection(replying, http_status, body, verdict):
    answer = replying(body, http_status).authorize(note())
    assert (answer.verdict, answer.raw, answer.http_status) == (verdict, body, http_status)


def test_a_soap_fault_is_quoted(replying):
    body = b"<Envelope><Body><Fault><Reason><Text>No action</Text></Reason></Fault></Body></Envelope>"
    assert "No action" in replying(body, 500).status("35").message


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8", "utf-8-sig"])
def test_a_reply_is_read_whatever_its_declaration_says(replying, encoding):
    body = envelope("retEnviNFe", status(225, "Rejeição")).decode().encode(encoding)
    answer = replying(body).authorize(note())
    assert (answer.code, answer.message, answer.raw) == ("225", "Rejeição", body)


@pytest.mark.parametrize("prefix", ["", "ns2:"])
def test_the_receipt_has_no_trace_of_its_envelope(replying, prefix):
    written = protocol(100).replace("<", f"<{prefix}").replace(f"<{prefix}/", f"</{prefix}")
    body = envelope("retEnviNFe", status(104) + written).replace(b"<r>", f'<r xmlns:ns2="{NFE}">'.encode())
    expected = protocol(100).replace("<protNFe", f'<protNFe xmlns="{NFE}"')
    assert replying(body).authorize(note()).receipt == expected.encode()


@pytest.mark.parametrize(
    ("content", "verdict"),
    [
        (status(100) + protocol(100), Verdict.AUTHORIZED),
        (status(302) + protocol(302), Verdict.DENIED),
        (status(151), Verdict.CANCELLED),
        (status(100) + protocol(100) + CANCELLATION, Verdict.CANCELLED),
        (status(217) + f"<chNFe>{KEY}</chNFe>", Verdict.NOT_FOUND),
        (status(613), Verdict.NUMBER_TAKEN),
        (status(656), Verdict.BLOCKED),
        (status(217) + f"<chNFe>{OTHER}</chNFe>", Verdict.UNKNOWN),
        (status(100) + protocol(100, key=OTHER), Verdict.UNKNOWN),
        *[(status(code), Verdict.UNKNOWN) for code in (100, 204, 215, 252, 526, 999)],
    ],
)
def test_only_a_definite_query_reply_says_anything_about_the_note(replying, content, verdict):
    assert replying(envelope("retConsSitNFe", content)).query(KEY).verdict is verdict


def test_a_cancelled_note_still_has_its_protocol_and_events(replying):
    answer = replying(envelope("retConsSitNFe", status(101) + protocol(100) + CANCELLATION)).query(KEY)
    assert (answer.verdict, answer.code, answer.digest) == (Verdict.CANCELLED, "101", "abc=")
    assert answer.receipt.startswith(b"<protNFe")
    (found,) = answer.events
    assert (found.type, found.sequence, found.digest, found.code, found.protocol) == (
        "110111",
        1,
        "evt=",
        "135",
        "9",
    )
    assert found.xml.decode() == CANCELLATION.replace("<procEventoNFe", f'<procEventoNFe xmlns="{NFE}"')


@pytest.mark.parametrize(
    ("content", "verdict"),
    [
        (status(128) + event_receipt(135), Verdict.REGISTERED),
        (status(128) + event_receipt(155), Verdict.REGISTERED),
        (status(128) + event_receipt(136), Verdict.UNLINKED),
        (status(128) + event_receipt(573), Verdict.DUPLICATE),
        (status(128) + event_receipt(135, OTHER), Verdict.UNKNOWN),
        (status(128), Verdict.UNKNOWN),
        (status(135), Verdict.UNKNOWN),
        (status(217), Verdict.REJECTED),
    ],
)
def test_each_event_reply_has_its_verdict(replying, content, verdict):
    assert replying(envelope("retEnvEvento", content)).send_event(event()).verdict is verdict


@pytest.mark.parametrize(
    ("code", "verdict"), [(563, Verdict.REGISTERED), (241, Verdict.REJECTED), (998, Verdict.SWITCHED_OFF)]
)
def test_each_voiding_reply_has_its_verdict(replying, code, verdict):
    assert (
        replying(envelope("retInutNFe", f"<infInut>{status(code)}</infInut>")).void(b"<a/>").verdict
        is verdict
    )


def test_voiding_is_switched_off_on_a_404_and_at_the_svc(replying, server):
    assert replying(b"<html>", 404).void(b"<a/>").verdict is Verdict.SWITCHED_OFF
    assert replying(b"", authorizer="SVC-AN").void(b"<a/>").verdict is Verdict.SWITCHED_OFF
    assert len(server.requests) == 1


def test_the_real_authorization_of_rio_grande_do_sul_is_read(replying):
    key = "43211105730928000145650010000002401717268120"
    answer = replying(sample("soap-retEnviNFe-104-100-RS-nfce.xml")).authorize(note(key))
    assert (answer.verdict, answer.protocol) == (Verdict.AUTHORIZED, "143210000624926")
    assert answer.receipt.count(b"xmlns") == 1


def test_the_real_status_of_sao_paulo_is_read(replying):
    answer = replying(sample("soap-retConsStatServ-107-SP.xml")).status("35")
    assert (answer.verdict, answer.message) == (Verdict.UP, "Serviço em Operação")


def test_the_real_voiding_of_goias_is_read(replying):
    answer = replying(sample("soap-retInutNFe-102-GO.xml")).void(b"<a/>")
    assert (answer.verdict, answer.protocol) == (Verdict.REGISTERED, "152250025831513")
    assert etree.fromstring(answer.receipt).nsmap == {None: NFE}


@pytest.mark.parametrize(("code", "verdict"), [("573", Verdict.DUPLICATE), ("596", Verdict.REJECTED)])
def test_the_real_national_event_replies_are_read(replying, server, code, verdict):
    client = replying(sample(f"soap-retEnvEvento-{code}-AN.xml"), authorizer="AN")
    answer = client.send_event(event("35200309091076000144550010001807401003642343"))
    assert (answer.verdict, answer.code) == (verdict, code)
    assert server.requests[0].headers["Content-Type"].endswith('/nfeRecepcaoEventoNF"')
