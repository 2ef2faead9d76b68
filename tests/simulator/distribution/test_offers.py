from decimal import Decimal

import pytest
from lxml import etree

from fiscal_project.simulator import Simulator
from fiscal_project.simulator.identifiers import complete_cnpj
from fiscal_project.simulator.states import STATES, home_authorizer
from tests.shared_files import reference_file

from ..nfse.taxpayer import value, verify_signatures
from .reader import AWARE, Reader


def query_at_home(reader, key):
    return reader.query(key, at=home_authorizer(STATES[key[:2]], "55"))


def whole(reader, key):
    return reader.http.request("GET", f"{reader.simulator.control_url}/distribution/xml?key={key}").data


def test_made_notes_are_varied_valid_signed_and_add_up(new_reader):
    reader = new_reader(cnpj=complete_cnpj("12ABC34501DE"))
    keys = reader.offer(count=50, seed=1)
    notes = reader.after(0).documents
    for note in notes:
        assert verify_signatures(note) == 1
        assert value(note, "digVal") == value(note, "DigestValue")
        assert value(note, "transporta/CNPJ") == reader.cnpj
        assert Decimal(value(note, "vol/pesoB")) > 0
        assert sum(Decimal(e.text) for e in note.iterfind(".//{*}prod/{*}vProd")) == Decimal(
            value(note, "vNF")
        )
    assert len(set(keys)) == len({value(note, "vNF") for note in notes}) == 50
    assert len({key[:2] for key in keys}) > 5
    assert any(not key.isdecimal() for key in keys)
    for place in ("retirada", "entrega"):
        assert 10 < sum(note.find(f".//{{*}}{place}") is not None for note in notes) < 40


def test_the_home_authorizer_knows_a_made_note_and_its_issuers_events(reader):
    [key] = reader.offer(count=1)
    reply = query_at_home(reader, key)
    assert (reply.code, reply["digVal"]) == (100, value(etree.fromstring(whole(reader, key)), "DigestValue"))
    assert [reader.issuer_event(key, "110110")["sequence"] for _ in range(2)] == [1, 2]
    reader.issuer_event(key, 110111)
    page = reader.after(0)
    assert page.kinds == ["nfeProc", "110110", "110110", "110111"]
    assert [verify_signatures(document) for document in page.documents] == [1] * 4
    assert query_at_home(reader, key).code == 101


def test_a_note_offered_by_key_only_has_no_nsu(reader):
    [key] = reader.offer(count=1, by_key_only=True)
    found = reader.by_key(key)
    assert (found.texts, found.nsus, reader.after(0).code) == ([whole(reader, key)], [0], 137)


@pytest.mark.parametrize(("role", "group"), [("recipient", "dest"), ("carrier", "receb")])
def test_made_waybills_are_valid_signed_and_can_be_cancelled(reader, role, group):
    keys = reader.offer(role, count=20, kind="cte")
    reader.issuer_event(keys[0], "cancellation")
    page = reader.after(0, stream="cte")
    assert page.kinds == ["cteProc"] * 20 + ["110111"]
    assert {verify_signatures(document) for document in page.documents} == {1}
    assert {value(document, f"{group}/CNPJ") for document in page.documents[:20]} == {reader.cnpj}
    assert reader.after(0).code == 137


def test_given_texts_are_offered_byte_for_byte_even_when_unreadable(reader, new_reader):
    [key] = new_reader().offer(count=1, by_key_only=True)
    note = '\ufeff<?xml version="1.0"?>\r\n' + whole(reader, key).decode() + "\n"
    texts = [note, "<nfeProc><NFe>não fecha", "", "<desconhecido/>", "<resNFe><chNFe>1</chNFe></resNFe>"]
    assert reader.offer(xml=texts) == [key, None, None, None, "1"]
    assert reader.after(0).texts == [text.encode() for text in texts]
    assert reader.by_key(key).texts == [note.encode()]


def test_real_documents_go_to_their_stream_under_their_schema(reader):
    schemas = {
        "nfeProc-55-signed-1": "procNFe_v4.00.xsd",
        "resNFe-2": "resNFe_v1.01.xsd",
        "resEvento-610600": "resEvento_v1.01.xsd",
        "procEventoNFe-110110-signed": "procEventoNFe_v1.00.xsd",
        "mock-cteProc-400-unsigned": "procCTe_v4.00.xsd",
    }
    texts = [reference_file(f"sefaz/samples/{name}.xml").read_bytes() for name in schemas]
    note, summary, *_ = reader.offer(xml=[text.decode() for text in texts])
    goods, freight = reader.after(0), reader.after(0, stream="cte")
    assert (goods.texts + freight.texts, goods.schemas + freight.schemas) == (texts, list(schemas.values()))
    assert query_at_home(reader, note).code == 100
    assert (reader.by_key(summary).texts, reader.manifest(summary, AWARE)) == ([texts[1]], 135)


def test_a_given_cancellation_holds_when_its_note_is_given_later(reader, authority_folder):
    elsewhere = Simulator(authority_folder).start()
    try:
        source = Reader(elsewhere, "SP", reader.cnpj)
        [key] = source.offer(count=1)
        source.issuer_event(key, "cancellation")
        note, cancellation = source.after(0).texts
    finally:
        elsewhere.stop()
    reader.offer(xml=[cancellation.decode(), note.decode()])
    assert (query_at_home(reader, key).code, reader.by_key(key).code) == (101, 653)


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("", {"cnpj": "123", "count": 1}, "cnpj"),
        ("", {"role": "issuer", "count": 1}, "role"),
        ("", {}, "count or xml"),
        ("", {"count": 1, "xml": []}, "count or xml"),
        ("", {"count": "1"}, "count"),
        ("", {"xml": "<a/>"}, "list of strings"),
        ("", {"count": 1, "kind": "mdfe"}, "kind"),
        ("", {"count": 1, "kind": "cte", "by_key_only": True}, "by_key_only"),
        ("/cursor", {"stream": "nfse"}, "stream"),
        ("/cursor", {"pages": 0}, "pages"),
    ],
)
def test_a_bad_control_request_names_its_fault(reader, path, body, named):
    assert named in reader.control("POST", f"/distribution{path}", {"cnpj": reader.cnpj} | body, 400)["error"]
    assert reader.state_of()["max_nsu"] == 0


def test_an_unknown_key_has_no_event_and_no_xml(reader):
    assert "key must be" in reader.issuer_event("1" * 44, "cancellation", status=400)["error"]
    assert "type must be" in reader.issuer_event("1" * 44, "erase", status=400)["error"]
    assert "no document" in reader.control("GET", "/distribution/xml?key=", status=404)["error"]
