import shutil
from concurrent.futures import ThreadPoolExecutor
from decimal import ROUND_HALF_UP, Decimal
from importlib.metadata import distribution

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from issuance.layouts import nfe, xsd
from issuance.layouts.drafts import Kind, Route
from issuance.layouts.nfe.schemas import NOTE, content_node
from issuance.layouts.parsing import parse_xml
from issuance.layouts.problems import LayoutError
from issuance.layouts.text import normalize
from issuance.layouts.times import BRASILIA
from issuance.layouts.xsd.values import Amount, Style
from tests.layouts.cast import SHOP, content, faults, sealed, signer
from tests.layouts.fuzzing import JSON_VALUES, mutated
from tests.shared_files import reference_file


def node(path):
    return content_node().find(*path.split("/"))


def written(path, value):
    return node(path).value.format(value, Style(BRASILIA, fold=False))


def descendants(parent):
    for child in parent.children.values():
        yield child
        yield from descendants(child)


AMOUNTS = list(
    {id(n.value): n.value for n in descendants(content_node()) if isinstance(n.value, Amount)}.values()
)


@pytest.mark.parametrize(
    ("path", "value", "text"),
    [
        ("det/prod/vProd", 2323.96, "2323.96"),
        ("det/prod/vProd", Decimal("2323.960000000000036379788071"), "2323.96"),
        ("det/prod/vProd", "-0.001", "0.00"),
        ("det/prod/vUnCom", "0.4723000001", "0.4723000001"),
        ("det/prod/rastro/qLote", "0.5", "0.500"),
        ("det/imposto/ICMSUFDest/pICMSInter", 7, "7.00"),
        ("det/imposto/PIS/PISNT/CST", 7, "07"),
        ("det/imposto/IBSCBS/cClassTrib", 1, "000001"),
        ("det/prod/NCM", 1012100, "01012100"),
        ("det/prod/NCM", "4820.20.00", "48202000"),
        ("det/prod/cEAN", 36000291452, "036000291452"),
        ("dest/enderDest/CEP", "01454-600", "01454600"),
        ("dest/enderDest/fone", "(41) 3256-8060", "4132568060"),
        ("dest/enderDest/UF", "sp", "SP"),
        ("dest/CNPJ", "12.abc.345/01de-35", "12ABC34501DE35"),
        ("ide/nNF", "000123", "123"),
        ("ide/tpNF", Decimal("1.0"), "1"),
    ],
)
def test_a_value_takes_the_form_that_its_type_demands(path, value, text):
    assert written(path, value) == text


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("dest/enderDest/CEP", "123"),
        ("dest/enderDest/CEP", "013101000"),
        ("dest/enderDest/fone", "12345"),
        ("dest/idEstrangeiro", "1234"),
        ("det/imposto/ISSQN/cListServ", "1401"),
        ("transp/vol/qVol", "1.234"),
        ("ide/nNF", -1234),
        ("ide/tpNF", True),
        ("det/prod/vProd", "-1"),
        ("det/prod/vProd", 10**13),
    ],
)
def test_a_value_is_never_bent_into_another(path, value):
    with pytest.raises(ValueError, match=r"deve|não|maior"):
        written(path, value)


@given(st.sampled_from(AMOUNTS), st.decimals(min_value="0.01", max_value="9", places=12))
def test_every_amount_type_gets_the_rounded_value_in_a_form_it_accepts(amount, number):
    text = amount.format(number, Style(BRASILIA, fold=False))
    assert amount.accepts(text)
    assert Decimal(text) == number.quantize(Decimal(1).scaleb(-amount.scale), ROUND_HALF_UP)


@given(st.randoms(use_true_random=False))
@settings(max_examples=20, deadline=None)
def test_the_order_of_keys_makes_no_difference(random):
    def shuffled(value):
        if isinstance(value, dict):
            return {name: shuffled(value[name]) for name in random.sample(list(value), len(value))}
        return [shuffled(entry) for entry in value] if isinstance(value, list) else value

    tree = content(items=2, cNF="48271635")
    assert sealed(shuffled(tree)).xml == sealed(tree).xml


@given(st.text(st.characters(min_codepoint=33, max_codepoint=126) | st.sampled_from("<&>çã"), min_size=1))
@settings(deadline=None)
def test_a_callers_text_stays_text(text):
    note = nfe.read(sealed(content() | {"infAdic": {"infCpl": text}}).xml)
    assert note["infNFe"]["infAdic"]["infCpl"] == normalize(text)


@given(st.data(), JSON_VALUES)
@settings(max_examples=300, deadline=None)
def test_whatever_the_writer_lets_through_is_valid_for_lxml(data, value):
    try:
        draft = nfe.prepare(mutated(content(), data, value), Kind.NFE, SHOP)
    except LayoutError:
        return
    NOTE.validate(parse_xml(draft.seal(signer(), 1, 1, Route()).xml))


def test_every_problem_is_reported_at_once_with_its_path():
    tree = content(items=2)
    del tree["det"][0]["prod"]["xProd"]
    tree["det"][1]["prod"] |= {"NCM": "123", "cor": "azul", "vProd": "muito"}
    tree["dest"]["CNPJ"] = "11444777000161"
    tree["transp"] = "nenhum"
    tree["autXML"] = [{"CPF": "11144477735"}] * 11
    tree["cobr"] = {"dup": [{"nDup": "001", "vDup": 0}]}
    assert faults(nfe.prepare, tree, Kind.NFE, SHOP) == {
        "det/0/prod/xProd": "required",
        "det/1/prod/NCM": "format",
        "det/1/prod/cor": "unknown",
        "det/1/prod/vProd": "format",
        "dest/CPF": "conflict",
        "transp": "format",
        "autXML": "format",
        "cobr/dup/0/vDup": "format",
    }


def test_ipi_goes_in_the_branch_that_covers_its_neighbours():
    ipi = {"cEnq": 999, "IPINT": {"CST": 53}}
    service = {"vBC": 1, "vAliq": 2, "vISSQN": 0.02, "cMunFG": 3550308, "cListServ": "14.01"}
    service |= {"indISS": 1, "indIncentivo": 2}
    icms = {"ICMSSN102": {"CSOSN": 102}}
    taxes = node("det/imposto")
    assert list(xsd.check(taxes, {"ISSQN": service, "IPI": ipi})) == ["IPI", "ISSQN"]
    assert list(xsd.check(taxes, {"IPI": ipi, "ICMS": icms})) == ["ICMS", "IPI"]
    assert faults(xsd.check, taxes, {"ICMS": icms, "ISSQN": service}) == {"ISSQN": "conflict"}


def test_zeros_and_empty_groups_that_have_no_place_are_left_out():
    tree = content() | {"cobr": {"fat": {"nFat": None}, "dup": []}, "infAdic": {"infCpl": " "}}
    tree["det"][0]["prod"]["vDesc"] = 0
    tree["det"][0]["imposto"] = {
        "ICMS": {"ICMS40": {"orig": 0, "CST": 41, "vICMSDeson": 0}, "ICMS00": {"vBC": 0}},
        "PIS": {"PISOutr": {"CST": 99, "vBC": 0, "pPIS": 0, "qBCProd": 2, "vAliqProd": 1, "vPIS": 2}},
    }
    note = nfe.read(sealed(tree).xml)["infNFe"]
    assert not {"cobr", "infAdic", "vDesc"} & {*note, *note["det"][0]["prod"]}
    assert note["det"][0]["imposto"] == {
        "ICMS": {"ICMS40": {"orig": "0", "CST": "41"}},
        "PIS": {"PISOutr": {"CST": "99", "qBCProd": "2.00", "vAliqProd": "1.00", "vPIS": "2.00"}},
    }


def test_half_a_group_with_a_real_amount_is_a_problem():
    values = {"orig": 0, "CST": 41, "vICMSDeson": 5}
    assert faults(xsd.check, node("det/imposto/ICMS/ICMS40"), values) == {"motDesICMS": "required"}


def test_a_foreigner_may_have_an_empty_id():
    assert xsd.check(node("dest"), {"idEstrangeiro": "", "indIEDest": 9})["idEstrangeiro"] == ""


@pytest.mark.parametrize("name", ["nfeProc-55-signed-1.xml", "nfeProc-55-signed-2.xml"])
def test_a_real_note_survives_reading_and_writing(name):
    original = parse_xml(reference_file(f"sefaz/samples/{name}").read_bytes())[0][0]
    tree = xsd.to_tree(original, content_node())
    rebuilt = xsd.build(content_node(), tree)
    assert [(e.tag, e.text, e.attrib) for e in rebuilt.iter()] == [
        (e.tag, e.text, e.attrib) for e in original.iter()
    ]
    assert xsd.check(content_node(), tree)["total"] == tree["total"]


def test_threads_never_read_each_others_schema_errors():
    xml = sealed(content(items=2)).xml

    def complaint(number):
        root = etree.fromstring(xml)
        root.findall(".//{*}NCM")[1].text = f"segredo{number}!"
        with pytest.raises(LayoutError) as caught:
            NOTE.validate(root)
        return [(p.path, f"segredo{number}!" in p.message) for p in caught.value.problems]

    with ThreadPoolExecutor(8) as pool:
        assert all(found == [(("det", 1, "prod", "NCM"), True)] for found in pool.map(complaint, range(300)))


def test_the_newest_bundle_in_the_schema_folder_brings_its_tags(tmp_path):
    shipped = distribution("nfelib").locate_file("nfelib/nfe/schemas/v4_0")
    for bundle in ("PL_010f", "PL_010h"):
        shutil.copytree(shipped, tmp_path / bundle)
    layout = tmp_path / "PL_010h" / "leiauteNFe_v4.00.xsd"
    anchor = b'<xs:element name="tpNF">'
    layout.write_bytes(
        layout.read_bytes().replace(anchor, b'<xs:element name="vNovo" type="TDec_1302"/>' + anchor)
    )
    assert faults(sealed, content(vNovo=3)) == {"ide/vNovo": "unknown"}
    xsd.configure(tmp_path)
    try:
        assert b"<vNovo>3.00</vNovo><tpNF>" in sealed(content(vNovo=3)).xml
    finally:
        xsd.configure(None)
