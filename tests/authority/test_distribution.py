import json
from pathlib import Path

import nfelib
import pytest
from lxml import etree

from issuance.authority.answers import Verdict
from issuance.authority.distribution import CteDistribution, Delivered, NfeDistribution, NfseDistribution
from issuance.authority.reading import MAX_DOCUMENT_BYTES
from tests.authority.test_sefaz import KEY, envelope, sample, status
from tests.authority.test_sefin import pack

CNPJ = "11222333000181"


@pytest.fixture
def replying(server, connection):
    def client(body, kind=NfeDistribution, http_status=200):
        server.replies.append((http_status, body if isinstance(body, bytes) else json.dumps(body).encode()))
        return kind(connection, server.target, CNPJ, "35")

    return client


def page(content):
    return envelope("retDistDFeInt", content)


def test_the_requests_fit_the_official_schema(replying, server):
    schema = etree.XMLSchema(file=str(next(Path(nfelib.__file__).parent.rglob("distDFeInt_v1.01.xsd"))))
    client = replying(b"")
    client.after(7)
    client.single(7)
    client.by_key("35200309091076000144550010001807401003642343")
    questions = [etree.fromstring(request.body)[0][0][0][0] for request in server.requests]
    assert [schema.validate(question) for question in questions] == [True] * 3
    assert [etree.QName(question[-1]).localname for question in questions] == [
        "distNSU",
        "consNSU",
        "consChNFe",
    ]


def test_cte_has_its_own_namespace_and_version(replying, server):
    assert replying(page(status(137)), CteDistribution).after(0).answer.verdict is Verdict.NO_DOCUMENTS
    assert server.requests[0].path == "/sefaz/AN/57/CTeDistribuicaoDFe"
    assert (
        b'<cteDadosMsg><distDFeInt xmlns="http://www.portalfiscal.inf.br/cte" versao="1.00">'
        in server.requests[0].body
    )


@pytest.mark.parametrize(
    "broken", ["not gzip", "", pack("<b/>")[:20], pack("x" * (MAX_DOCUMENT_BYTES + 1))], ids=len
)
def test_a_broken_document_is_delivered_raw_beside_the_good_ones(replying, broken):
    documents = (
        f'<docZip NSU="1" schema="a">{broken}</docZip><docZip NSU="2" schema="b">{pack("<b/>")}</docZip>'
    )
    result = replying(page(f"{status(138)}<loteDistDFeInt>{documents}</loteDistDFeInt>")).after(0)
    first, second = result.documents
    assert (first.nsu, first.content, bool(first.error)) == (1, broken.encode(), True)
    assert (second, result.last_nsu) == (Delivered(2, "b", b"<b/>"), 2)


def test_a_block_gives_the_authoritys_cursor_but_not_its_zero_maximum(replying):
    result = replying(
        page(f"{status(656)}<ultNSU>000000000001678</ultNSU><maxNSU>000000000000000</maxNSU>")
    ).after(5)
    assert (result.answer.verdict, result.last_nsu, result.max_nsu) == (Verdict.BLOCKED, 1678, None)


@pytest.mark.parametrize(
    ("code", "verdict"),
    [(217, Verdict.NOT_FOUND), (653, Verdict.CANCELLED), (640, Verdict.REJECTED), (593, Verdict.CERTIFICATE)],
)
def test_each_look_up_reply_has_its_verdict(replying, code, verdict):
    assert replying(page(status(code))).by_key(KEY).answer.verdict is verdict


def test_the_real_pages_are_read(replying):
    full = replying(sample("soap-retDistDFeInt-138-trimmed.xml")).after(0)
    assert (full.answer.verdict, full.last_nsu, full.max_nsu) == (Verdict.DOCUMENTS, 16264, 20175)
    assert (full.documents[0].nsu, full.documents[0].schema) == (16217, "resEvento_v1.01.xsd")
    assert all(item.content.startswith(b"<") and not item.error for item in full.documents)
    empty = replying(sample("soap-retDistDFeInt-137-consChNFe.xml")).by_key(KEY)
    assert (empty.answer.verdict, empty.last_nsu, empty.documents) == (Verdict.NO_DOCUMENTS, None, [])


def test_the_nfse_cursor_is_the_highest_nsu_delivered(replying, server):
    batch = [{"NSU": nsu, "TipoDocumento": "NFSE", "ArquivoXml": pack("<a/>")} for nsu in (131, 140)]
    result = replying(
        {"StatusProcessamento": "DOCUMENTOS_LOCALIZADOS", "LoteDFe": batch}, NfseDistribution
    ).after(9)
    assert (result.answer.verdict, result.last_nsu, result.max_nsu) == (Verdict.DOCUMENTS, 140, None)
    assert result.documents[0] == Delivered(131, "NFSE", b"<a/>")
    assert server.requests[0].path == f"/contribuintes/DFe/9?lote=true&cnpjConsulta={CNPJ}"


@pytest.mark.parametrize(
    ("http_status", "body", "verdict"),
    [
        (404, {"StatusProcessamento": "NENHUM_DOCUMENTO_LOCALIZADO", "Erros": []}, Verdict.NO_DOCUMENTS),
        (400, {"StatusProcessamento": "REJEICAO", "Erros": [{"Codigo": "E2245"}]}, Verdict.REJECTED),
        (404, {}, Verdict.UNKNOWN),
        (404, b"<html>", Verdict.UNKNOWN),
        (429, b"", Verdict.UNAVAILABLE),
    ],
)
def test_each_nfse_reply_has_its_verdict(replying, http_status, body, verdict):
    assert replying(body, NfseDistribution, http_status).single(1).answer.verdict is verdict
