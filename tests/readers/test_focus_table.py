"""Walks the vendor's catalogue. Each field is sent with whatever the error messages then ask for."""

import csv
import re
from dataclasses import replace
from decimal import Decimal

from issuance.dialects.errors import InvalidInput
from issuance.dialects.focus.notes import describe_note, read_note
from issuance.dialects.focus.notes.table import SELECTED, leaf_node, note_fields
from issuance.dialects.focus.notes.taxes import GROUPS
from issuance.layouts import nfe
from issuance.layouts.drafts import Kind
from issuance.layouts.nfe.schemas import content_node
from issuance.layouts.xsd.values import Amount
from tests.bodies import focus_note
from tests.layouts.cast import CNPJ, SHOP, sealed
from tests.layouts.cast import content as layout_tree
from tests.readers.looking import errors_of, example_for, written
from tests.shared_files import reference_file

PRODUCTION = replace(SHOP, production=True)  # so that no test wording hides a value
FIXED = {
    **{"cnpj_emitente": CNPJ, "uf_emitente": "SP", "uf": "35", "modelo": "55", "ambiente": "1"},
    **{"forma_emissao": "6", "municipio_emitente": "Campinas", "uf_destinatario": "SP"},
    **{f"municipio_{place}": "Santos" for place in ("destinatario", "retirada", "entrega")},
    **{f"uf_{place}": "SP" for place in ("retirada", "entrega")},
    **{"serie": "1", "numero": "7", "codigo_unico": "48271635", "codigo_pais_destinatario": "1058"},
}
ICMS_FIELDS = ("icms_origem", "icms_situacao_tributaria")
# These depend on the whole key or on another issuer, and have tests of their own.
TESTED_APART = {"cpf_emitente", "chave_nfe", "digito_verificador", "url_chave"}


def catalogue():
    with reference_file("focus/focus-fields.tsv").open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file, delimiter="\t") if row["path_basis"] != "group"]


def alternatives(pattern):
    for path in pattern.split(" | "):
        options = re.search(r"\{(.*?)\}", path)
        yield from (path.replace(options[0], o) for o in options[1].split(",")) if options else [path]


def steps(name):
    return re.split(r"\[\d*]\.", name)


def node_of(name):
    scope, node = note_fields(), content_node()
    for step in steps(name):
        node, scope = leaf_node(node, scope[step].paths[0]), scope[step].entries
    return node


def holder(body, name):
    for step in steps(name)[:-1]:
        body = body.setdefault(step, [{}])[0]
    return body


def supply(body, name):
    node = node_of(name)
    if node.value is None:  # a list that may not be empty
        first = next(iter(note_field(name).entries))
        return supply(body, f"{name}[].{first}")
    if note_field(name).paths[0][1:3] == ("ICMS", SELECTED):  # each group has its own codes
        group = GROUPS["ICMS"][body["itens"][0]["icms_situacao_tributaria"]]
        node = content_node().find("det", "imposto", "ICMS", group, node.name) or node
    value = FIXED.get(name) or example_for(node)
    holder(body, name)[steps(name)[-1]] = value
    return value


def note_field(name):
    field, scope = None, note_fields()
    for step in steps(name):
        field = scope[step]
        scope = field.entries
    return field


def body_for(path):
    body = focus_note(CNPJ)
    item = body.setdefault("itens", body.pop("items"))[0]
    for tax, groups in GROUPS.items():
        for code, group in groups.items():
            if f"/{tax}/{group}/" in path:
                item[f"{tax.lower()}_situacao_tributaria"] = code
    if path.endswith("/modBC"):  # a mode says nothing without a base
        item["icms_base_calculo"] = "1.00"
    if path.endswith("/modBCST"):
        item["icms_base_calculo_st"] = "1.00"
    if "/ISSQN/" in path:
        for name in ICMS_FIELDS:
            del item[name]
    if "/total/ISSQNtot/" in path:
        body["data_prestacao_servico"] = "2027-01-02"
    if re.search("/dest/(CNPJ|idEstrangeiro)", path):
        del body["cpf_destinatario"]
    return body


def completed(body):
    for _ in range(8):
        try:
            return read_note(body, Kind.NFE, PRODUCTION)
        except InvalidInput as invalid:
            missing = [error.field for error in invalid.errors if error.code == "required"]
            if not missing:
                raise
            for name in missing:
                supply(body, name)
    return read_note(body, Kind.NFE, PRODUCTION)


def arrives(name, path):
    body = body_for(path)
    is_situation = name.endswith("situacao_tributaria") and SELECTED in note_field(name).paths[0]
    sent = holder(body, name)[steps(name)[-1]] if is_situation else supply(body, name)
    draft = completed(body)
    found = written(draft).xpath(f"string({path.removeprefix('infNFe/')})")
    echoed = holder(describe_note(nfe.preview(draft, draft.series or 1, draft.number or 1)), name)
    if isinstance(node_of(name).value, Amount):
        return Decimal(found) == Decimal(sent) and (Decimal(echoed[steps(name)[-1]]) == Decimal(sent))
    return found == sent.partition("_")[0] and echoed[steps(name)[-1]] == sent


def test_every_field_with_a_path_reaches_it_and_is_echoed():
    failures, tried = {}, 0
    for row in catalogue():
        name = row["focus_field"]
        if not row["xml_path"] or name in TESTED_APART:
            continue
        paths = list(alternatives(row["xml_path"]))
        if name == "itens[].icms_situacao_tributaria":
            groups = sorted(set(GROUPS["ICMS"].values()))
            paths = [f"infNFe/det/imposto/ICMS/{g}/{'CSOSN' if 'SN' in g else 'CST'}" for g in groups]
        for path in paths:
            tried += 1
            try:
                if not arrives(name, path):
                    failures[name, path] = "another value"
            except InvalidInput as invalid:
                failures[name, path] = str(invalid)
    assert failures == {}
    assert tried > 800


def test_a_field_that_left_the_layout_is_refused_unless_it_is_zero():
    names = [steps(row["focus_field"])[-1] for row in catalogue() if not row["xml_path"]]
    body = focus_note(CNPJ)
    body["items"][0] |= dict.fromkeys(names, "0.00")
    assert read_note(body, Kind.NFE, SHOP).summary.total == 21
    body["items"][0] |= dict.fromkeys(names, 1)
    assert errors_of(read_note, body, Kind.NFE, SHOP) == {f"items[0].{name}": "unknown" for name in names}


def test_every_path_of_the_projects_own_table_is_in_the_schema():
    def unplaced(scope, node):
        for field in scope.values():
            for path in field.paths:
                if (leaf := leaf_node(node, path)) is None:
                    yield field.name
                elif field.entries:
                    yield from unplaced(field.entries, leaf)

    assert list(unplaced(note_fields(), content_node())) == ["url_chave"]  # which is outside infNFe


def test_an_echoed_note_sent_again_is_the_same_note():
    original = sealed(layout_tree("nfce"), Kind.NFCE)
    echo = describe_note(original.xml)
    assert (echo["chave_nfe"], echo["digito_verificador"]) == (f"NFe{original.key}", original.key[-1])
    assert (echo["itens"][0]["quantidade_comercial"], echo["valor_frete"], echo["volumes"]) == (
        "2.0000",
        "0",
        [],
    )
    address = "https://example.com/consulta"
    again = nfe.read(nfe.preview(read_note(echo | {"url_chave": address}, Kind.NFCE, SHOP), 1, 1))
    assert again["infNFeSupl"]["urlChave"] == address
    del again["infNFe"]["ide"]["indIntermed"]
    assert again["infNFe"] == nfe.read(original.xml)["infNFe"]
