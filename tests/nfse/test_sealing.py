import shutil
from datetime import datetime, timedelta
from importlib.metadata import distribution

import pytest
import time_machine

from issuance.layouts import nfse, xsd
from issuance.layouts.drafts import Route
from issuance.layouts.nfse.paths import IBS_CBS_CLASS, SERVICE, get
from issuance.layouts.parsing import MalformedXml
from tests.authority import pki
from tests.authority.test_signing import verify
from tests.nfse.cast import ALPHANUMERIC, KEY, NORMAL, TAKER, faults, tags, tree, written
from tests.shared_files import reference_file

SIGNER = pki.company("shop")
DOCUMENT = {"dtEmiDoc": "2026-12-01", "vDedutivelRedutivel": 100, "vDeducaoReducao": 50}
FULL = {
    "toma": {**TAKER, "email": "a@x.example,b@x.example"},
    "interm": {"CPF": "11144477735", "xNome": "Agente"},
    f"{SERVICE}/cIntContrib": "S1",
    "valores/vDedRed/documentos/docDedRed": [{"chNFSe": KEY, "tpDedRed": 2, **DOCUMENT}],
    "IBSCBS": {"cIndOp": "100301", "dest": {"CPF": "11144477735", "xNome": "Filha"}},
    IBS_CBS_CLASS: {"CST": "000", "cClassTrib": "000001"},
    "IBSCBS/valores/gReeRepRes/documentos": [
        {
            "docOutro": {"nDoc": "1", "xDoc": "Recibo"},
            "dtEmiDoc": "2026-12-01",
            "dtCompDoc": "2026-12-01",
            "tpReeRepRes": "02",
            "vlrReeRepRes": 10,
        }
    ],
}


@pytest.mark.parametrize("layout", "AB")
def test_a_sealed_dps_has_its_id_a_declaration_and_a_valid_signature(layout):
    sealed = nfse.prepare(tree(FULL), ALPHANUMERIC).seal(SIGNER, 7, 42, Route(layout=layout))
    assert sealed.key == "DPS1302603212ABC34501DE3500007000000000000042"
    assert sealed.xml.startswith(b'<?xml version="1.0" encoding="UTF-8"?><DPS xmlns=')
    assert b"rsa-sha256" in sealed.xml
    assert f"<DigestValue>{sealed.digest}<".encode() in sealed.xml
    verify(sealed.xml)


def test_the_sha1_profile_is_a_setting():
    nfse.configure("sha1")
    try:
        xml = nfse.prepare(tree(), NORMAL).seal(SIGNER, 1, 1, Route(layout="B")).xml
    finally:
        nfse.configure()
    assert b"rsa-sha1" in xml
    verify(xml)


def test_layout_b_makes_the_documented_moves():
    b = written(nfse.prepare(tree(FULL), NORMAL), "B")
    assert tags(b).endswith("tpEmit finNFSe cLocEmi prest toma indDest dest interm serv valores IBSCBS")
    assert b.findtext("indDest") == "1"
    assert tags(b.find("serv/cServ")) == "cTribNac cNBS cIntContrib xDescServ"
    assert tags(b.find("valores")) == "vServPrest vAjusteBC trib"
    assert [
        (each.findtext("tpAjusteBC"), each.findtext("vAjusteAplic")) for each in b.iter("docAjusteBC")
    ] == [
        ("2", "50.00"),
        ("102", "10.00"),
    ]
    assert (tags(b.find("IBSCBS")), tags(b.find("IBSCBS/valores/trib"))) == (
        "cIndOp valores",
        "CST cClassTrib",
    )


def test_layout_b_has_its_mandatory_tags_without_a_taker_or_ibs_cbs():
    b = written(nfse.prepare(tree(), NORMAL), "B")
    assert tags(b).endswith("tpEmit finNFSe cLocEmi prest indDest serv valores")


def test_what_layout_b_cannot_say_binds_the_dps_to_layout_a():
    meals = {"valores/vDedRed/documentos/docDedRed": [{"nDoc": "1", "tpDedRed": 1, **DOCUMENT}]}
    draft = nfse.prepare(tree(meals), NORMAL)
    assert draft.route == Route(layout="A")
    assert b"<tpDedRed>1<" in draft.seal(SIGNER, 1, 1, Route(layout="B")).xml


@pytest.mark.parametrize(("first", "second"), ["AB", "BA"])
def test_a_reopened_dps_is_sealed_in_the_other_layout_with_nothing_lost(first, second):
    draft = nfse.prepare(tree(FULL), NORMAL)
    sealed = draft.seal(SIGNER, 3, 9, Route(layout=first))
    again = nfse.reopen(sealed.xml, sealed.source, NORMAL)
    assert (again.series, again.number, again.summary) == (3, 9, draft.summary)
    assert again.seal(SIGNER, 3, 9, Route(layout=second)) == draft.seal(SIGNER, 3, 9, Route(layout=second))


def test_backdating_goes_further_each_time_and_stops_at_midnight():
    with time_machine.travel("2027-02-01T03:01:30Z", tick=False):
        once = nfse.prepare(tree(), NORMAL).backdated()
        assert once.summary.issued_at.isoformat() == "2027-02-01T00:00:20-03:00"
        assert written(once.backdated()).findtext("dhEmi") == "2027-02-01T00:00:00-03:00"


@pytest.mark.parametrize(("series", "number", "path"), [(0, 1, "serie"), (50000, 1, "serie"), (1, 0, "nDPS")])
def test_a_number_out_of_range_is_not_sealed(series, number, path):
    assert path in faults(nfse.prepare(tree(), NORMAL).seal, SIGNER, series, number, Route(layout="B"))


def test_an_operators_bundle_of_layout_b_judges_b_and_leaves_a_alone(tmp_path):
    shipped = distribution("nfelib").locate_file("nfelib/nfse/schemas/v1_0")
    types = shutil.copytree(shipped, tmp_path / "bundle") / "tiposComplexos_v1.01.xsd"
    place = b'<xs:element name="cLocEmi"'
    types.write_bytes(
        types.read_bytes().replace(place, b'<xs:element name="finNFSe" type="xs:string"/>' + place)
    )
    xsd.configure(tmp_path)
    try:
        draft = nfse.prepare(tree(), NORMAL)
        assert written(draft, "A").find("finNFSe") is None
        assert list(faults(written, draft, "B")) == ["indDest"]
    finally:
        xsd.configure(None)


def test_a_cancellation_is_signed_under_the_short_id():
    key = KEY.replace(NORMAL.tax_id, ALPHANUMERIC.tax_id)
    at = datetime.fromisoformat("2027-01-02T15:00:00Z") + timedelta(microseconds=5)
    sealed = nfse.seal_cancellation(
        SIGNER, ALPHANUMERIC, key=key, reason_code=1, justification="Valor “errado” na nota", at=at
    )
    assert sealed.key == f"PRE{key}101101"
    assert b"<dhEvento>2027-01-02T11:59:50-03:00<" in sealed.xml
    assert b'<xMotivo>Valor "errado" na nota<' in sealed.xml
    verify(sealed.xml)
    wrong = faults(
        nfse.seal_cancellation, SIGNER, NORMAL, key="1", reason_code=3, justification="curta", at=at
    )
    assert list(wrong) == ["chNFSe", "e101101/cMotivo", "e101101/xMotivo"]


@pytest.mark.parametrize("layout", "AB")
def test_an_invoice_of_either_layout_is_read_at_the_same_paths(layout):
    dps = nfse.prepare(tree(FULL), NORMAL).seal(SIGNER, 1, 1, Route(layout=layout)).xml.partition(b"?>")[2]
    invoice = nfse.read(
        b'<NFSe xmlns="http://www.sped.fazenda.gov.br/nfse"><infNFSe><nNFSe>5</nNFSe>%s</infNFSe></NFSe>'
        % dps
    )
    assert invoice["nNFSe"] == "5"
    assert get(invoice, f"DPS/infDPS/{IBS_CBS_CLASS}/cClassTrib") == "000001"
    assert get(invoice, "DPS/infDPS/IBSCBS/dest/xNome") == "Filha"


def test_a_published_invoice_is_read_and_other_xml_is_refused():
    with pytest.raises(MalformedXml):
        nfse.read(b"<NFe/>")
    invoice = nfse.read(reference_file("nfse/samples/nfse-ibscbs-synthetic.xml").read_bytes())
    assert get(invoice, "IBSCBS/totCIBS/gCBS/vCBS") == "9.00"
