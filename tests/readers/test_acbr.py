import json
import re
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from issuance.dialects.acbr.note_reader import read_correction, read_note
from issuance.dialects.errors import InvalidInput
from issuance.layouts import nfe
from issuance.layouts.drafts import Kind, Route
from issuance.layouts.nfe.schemas import content_node
from tests.bodies import acbr_note
from tests.layouts.cast import CNPJ, SHOP, contingency, signer
from tests.layouts.fuzzing import JSON_VALUES, mutated
from tests.readers.looking import errors_of, example_for, written
from tests.shared_files import reference_file

PRODUCTION = replace(SHOP, production=True)
FIXED = {"ide.cUF": "35", "ide.mod": "55", "ide.tpAmb": "1", "ide.tpEmis": "6", "emit.CNPJ": CNPJ}
FIXED |= {"emit.enderEmit.UF": "SP"}
# These depend on the key, the route or another issuer, or were renamed; they have tests of their own.
TESTED_APART = re.compile(r"Id$|ide\.cDV|emit\.CPF|.*\.(CSRT|pISEspec|gMono(Padrao|Reten|Ret|Dif)\..*)$")


def with_taxes(**taxes):
    body = acbr_note(CNPJ, 1)
    body["infNFe"]["det"][0]["imposto"] |= taxes
    return body


def test_the_caller_numbers_its_notes():
    draft = read_note(acbr_note(CNPJ, 42, series=3), Kind.NFE, SHOP)
    assert (draft.series, draft.number, draft.route) == (3, 42, None)
    assert errors_of(read_note, acbr_note(CNPJ, None), Kind.NFE, SHOP) == {"infNFe.ide.nNF": "required"}


def test_every_bad_field_is_listed_by_its_json_path():
    body = acbr_note(CNPJ, 1, items=2) | {"extra\x00": 1, "infNFeSupl": {"qrCode": "x"}}
    body["infNFe"]["det"][1]["prod"]["CFOP"] = "99"
    body["infNFe"]["pag"]["detPag"][0]["tBand"] = "01"
    del body["infNFe"]["total"]
    assert errors_of(read_note, body, Kind.NFE, SHOP) == {
        "extra?": "unknown",
        "infNFeSupl.qrCode": "format",
        "infNFe.det[1].prod.CFOP": "format",
        "infNFe.pag.detPag[0].tBand": "unknown",
        "infNFe.total": "required",
    }
    assert errors_of(read_note, {}, Kind.NFE, SHOP) == {"infNFe": "required"}


def test_a_callers_qr_code_is_kept_and_binds_the_note():
    body = acbr_note(CNPJ, 1, kind="nfce")
    body["infNFe"]["ide"]["cNF"] = "48271635"
    key = read_note(body, Kind.NFCE, SHOP).seal(signer(), 1, 1, Route()).key
    body["infNFeSupl"] = {"qrCode": f"https://example.com/qr?p={key}|3|2"}
    draft = read_note(body, Kind.NFCE, SHOP)
    assert b"example.com/qr" in draft.seal(signer(), 1, 1, draft.route).xml
    body["infNFe"]["ide"] |= {"nNF": 2, "cDV": None}
    assert errors_of(read_note, body, Kind.NFCE, SHOP) == {"infNFeSupl.qrCode": "conflict"}


def test_tags_that_the_layout_has_renamed_are_moved():
    standard = {"qBCMono": 2, "adRemIBS": 1, "vIBSMono": 2, "adRemCBS": 3, "vCBSMono": 6}
    withheld = {f"{tag}Reten": value for tag, value in standard.items()}
    mono = {"gMonoPadrao": standard, "gMonoReten": withheld, "vTotIBSMonoItem": 2, "vTotCBSMonoItem": 6}
    mono |= {"gMonoRet": {"qBCMonoRet": 0, "vIBSMonoRet": 4, "vCBSMonoRet": 5}, "gMonoDif": {"pDifIBS": 0}}
    selective = {"CSTIS": "000", "cClassTribIS": "000001", "vBCIS": 21, "pIS": 0, "pISEspec": 1.5, "vIS": 3}
    body = with_taxes(IBSCBS={"CST": "620", "cClassTrib": "620001", "gIBSCBSMono": mono}, IS=selective)
    before = deepcopy(body)
    note = written(read_note(body, Kind.NFE, SHOP))
    assert body == before
    assert note.findtext(".//IS/adRemIS") == "1.50"
    assert note.xpath(".//gIBSMonoAdRem/*/*/text()") == ["2.0000", "1.00", "2.00"] * 2 + ["4.00"]
    assert note.xpath(".//gCBSMonoAdRem/*/*/text()") == ["2.0000", "3.00", "6.00"] * 2 + ["5.00"]

    mono["gMonoDif"]["pDifIBS"] = mono["gMonoRet"]["qBCMonoRet"] = 1
    standard["qBCMono"] = selective["pISEspec"] = "x"
    taxes = "infNFe.det[0].imposto"
    assert errors_of(read_note, body, Kind.NFE, SHOP) == {
        f"{taxes}.IBSCBS.gIBSCBSMono.gMonoDif.pDifIBS": "unknown",
        f"{taxes}.IBSCBS.gIBSCBSMono.gMonoRet.qBCMonoRet": "unknown",
        f"{taxes}.IBSCBS.gIBSCBSMono.gMonoPadrao.qBCMono": "format",
        f"{taxes}.IS.pISEspec": "format",
    }


def test_a_forbidden_correction_is_named_by_its_json_path():
    body = acbr_note(CNPJ, 1, kind="nfce")
    old = read_note(body, Kind.NFCE, SHOP).seal(signer(), 1, 2, contingency(9))
    assert read_correction(body, old.xml, old.source, SHOP).number == 2
    body["infNFe"]["det"][0]["prod"]["qCom"] = 3
    assert errors_of(read_correction, body, old.xml, old.source, SHOP) == {"infNFe.det[0].prod.qCom": "rule"}


@given(st.data(), JSON_VALUES)
@settings(max_examples=300, deadline=None)
def test_any_json_gives_a_note_or_a_clear_refusal(data, value):
    mono = {"gMonoRet": {"vIBSMonoRet": 1}, "vTotIBSMonoItem": 0, "vTotCBSMonoItem": 0}
    body = with_taxes(IBSCBS={"CST": "620", "cClassTrib": "620001", "gIBSCBSMono": mono})
    contact = {"CNPJ": CNPJ, "xContato": "TI", "email": "ti@example.com", "fone": "1133334444"}
    body["infNFe"] |= {"Id": None, "infRespTec": contact | {"idCSRT": 1, "CSRT": "X"}}
    body["infNFe"]["dest"]["email"] = "a@example.com"
    try:
        draft = read_note(mutated(body | {"infNFeSupl": {}}, data, value), Kind.NFE, SHOP)
    except InvalidInput as invalid:
        str(invalid).encode()
    else:
        assert draft.seal(signer(), draft.series, draft.number, draft.route or Route()).xml


@pytest.mark.parametrize("kind", [Kind.NFE, Kind.NFCE])
def test_the_published_examples_are_read(kind):
    text = reference_file(f"acbr/examples/synthetic-post-{kind}.json").read_text(encoding="utf-8")
    note = written(read_note(json.loads(text, parse_float=Decimal), kind, SHOP))
    assert (note.findtext("ide/dhEmi"), note.findtext(".//vNF")) == ("2027-01-02T10:00:00-03:00", "21.00")


def swagger_paths(definitions, name, prefix=""):
    for tag, schema in definitions[name]["properties"].items():
        if reference := schema.get("items", schema).get("$ref"):
            yield from swagger_paths(definitions, reference.rpartition("/")[2], f"{prefix}{tag}.")
        else:
            yield prefix + tag


def holder(body, path):
    tree, node = body["infNFe"], content_node()
    for tag in path.split(".")[:-1]:
        node = node.children[tag]
        tree = tree.setdefault(tag, [{}])[0] if node.max_occurs > 1 else tree.setdefault(tag, {})
    return tree


def supply(body, path):
    node = content_node().find(*path.split("."))
    if node.value is None:
        return supply(body, f"{path}.{next(iter(node.children))}")
    value = FIXED.get(path) or example_for(node)
    holder(body, path)[node.name] = [value] if node.max_occurs > 1 else value
    return value


def arrives(path):
    """Sends the field with whatever the error messages then ask for."""
    body = acbr_note(CNPJ, 7)
    if path in ("ide.dhCont", "ide.xJust"):
        body["infNFe"]["ide"]["tpEmis"] = 6
    taxes = body["infNFe"]["det"][0]["imposto"]
    for tax in ("ICMS", "PIS", "COFINS"):
        if f"imposto.{tax}." in path or (tax == "ICMS" and ".ISSQN." in path):
            del taxes[tax]
    if path in ("dest.CNPJ", "dest.idEstrangeiro"):
        del body["infNFe"]["dest"]["CPF"]
    sent = supply(body, path)
    for _ in range(8):
        try:
            draft = read_note(body, Kind.NFE, PRODUCTION)
            break
        except InvalidInput as invalid:
            missing = [error.field for error in invalid.errors if error.code == "required"]
            if not missing:
                return str(invalid)
            for name in missing:
                supply(body, name.removeprefix("infNFe.").replace("[0]", ""))
    note = nfe.read(draft.seal(signer(), draft.series, draft.number, draft.route or Route()).xml)
    return holder(note, path)[path.rpartition(".")[2]] in (sent, [sent])


def test_every_path_of_the_swagger_reaches_a_valid_signed_note():
    swagger = json.loads(reference_file("acbr/acbr-api-swagger-3.1.7.json").read_text(encoding="utf-8"))
    paths = [p for p in swagger_paths(swagger["definitions"], "NfeSefazInfNFe") if not TESTED_APART.match(p)]
    assert {path: outcome for path in paths if (outcome := arrives(path)) is not True} == {}
    assert len(paths) > 800
