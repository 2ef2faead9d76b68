import json
from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from issuance.dialects.errors import InvalidInput
from issuance.dialects.focus.notes import read_correction, read_note, read_tree
from issuance.dialects.focus.notes.table import note_fields
from issuance.layouts import nfe
from issuance.layouts.drafts import Kind, Route
from tests.bodies import focus_item, focus_note
from tests.layouts.cast import CNPJ, KEY, OTHER_CNPJ, SHOP, contingency, signer
from tests.layouts.fuzzing import JSON_VALUES
from tests.readers.looking import errors_of, written
from tests.readers.taxed_items import REFORM, SERVICE, SUBSTITUTED


def note(*items, kind=Kind.NFE, **fields):
    return written(read_note(focus_note(CNPJ, kind=kind, items=list(items) or 1, **fields), kind, SHOP))


def errors(*items, kind=Kind.NFE, **fields):
    return errors_of(read_note, focus_note(CNPJ, kind=kind, items=list(items) or 1, **fields), kind, SHOP)


def texts(element, path):
    """The group's own amounts and codes."""
    return {child.tag: child.text for child in element.find(path) if child.text}


def test_numbers_strings_and_punctuation_give_the_same_note():
    clean = focus_note(CNPJ, codigo_unico="48271635", cep_destinatario="01001000")
    typed = clean | {
        "cnpj_emitente": "11.222.333/0001-81",
        "cpf_destinatario": 11144477735,
        "cep_destinatario": 1001000,
        "uf_destinatario": "sp",
        "tipo_documento": True,
        "presenca_comprador": Decimal("1.0"),
        "numero": None,
        "complemento_destinatario": " ",
        "campo_de_outro_sistema": {"a": 1},
        "formas_pagamento": [{"forma_pagamento": 1, "valor_pagamento": "21,00"}],
        "items": None,
        "itens": [
            focus_item(cfop=5102, codigo_ncm="4820.20.00", pis_situacao_tributaria=7, valor_frete="0.0")
        ],
    }
    first, second = (nfe.preview(read_note(body, Kind.NFE, SHOP), 1, 1) for body in (clean, typed))
    assert first == second


def test_every_bad_field_is_listed_once_as_the_caller_spelt_it():
    first = focus_item(cfop="99", quantidade_comercial="duas", icms_situacao_tributaria="07")
    second = focus_item(2, descricao=None, icms_aliquota=18, rastros=[{"numero_lote": "L1"}], valor_frete=-1)
    body = focus_note(CNPJ, items=[first, second], tipo_documento=None, cpf_destinatario="11144477736")
    body |= {"municipio_destinatario": "Atlântida", "volumes": "3", "cnpj_emitente": OTHER_CNPJ}
    expected = {
        "tipo_documento": "required",
        "cpf_destinatario": "format",
        "municipio_destinatario": "rule",
        "volumes": "format",
        "cnpj_emitente": "conflict",
        "items[0].cfop": "format",
        "items[0].quantidade_comercial": "format",
        "items[0].icms_situacao_tributaria": "format",
        "items[1].descricao": "required",
        "items[1].icms_aliquota": "conflict",
        "items[1].valor_frete": "format",
        "items[1].rastros[0].quantidade_lote": "required",
        "items[1].rastros[0].data_fabricacao": "required",
        "items[1].rastros[0].data_validade": "required",
    }
    assert errors_of(read_note, body, Kind.NFE, SHOP) == expected
    body["itens"] = body.pop("items")
    assert set(errors_of(read_note, body, Kind.NFE, SHOP)) == {n.replace("items", "itens") for n in expected}


def test_two_different_item_lists_are_refused():
    assert errors(itens=[focus_item(descricao="Outro")]) == {"items": "conflict"}


def test_a_note_needs_items_and_an_nfe_needs_a_recipient():
    assert errors_of(read_note, focus_note(CNPJ, items=[]), Kind.NFE, SHOP) == {"items": "required"}
    body = {name: value for name, value in focus_note(CNPJ).items() if "destinatario" not in name}
    assert {"cnpj_destinatario", "nome_destinatario", "uf_destinatario"} < set(
        errors_of(read_note, body, Kind.NFE, SHOP)
    )


def test_an_alternative_is_offered_under_its_focus_name():
    with pytest.raises(InvalidInput, match="em seu lugar, cpf_destinatario, id_estrangeiro_destinatario"):
        note(cpf_destinatario=None)


@pytest.mark.parametrize(
    "idle",
    [
        {"icms_modalidade_base_calculo": 3, "icms_modalidade_base_calculo_st": "4"},
        {"icms_base_calculo": "21.00", "icms_aliquota": 0, "icms_valor": "0.00"},
        {"pis_base_calculo": 21, "pis_quantidade_vendida": 2, "pis_valor": 0},
        {"ipi_situacao_tributaria": "", "ipi_codigo_enquadramento_legal": "999", "ipi_base_calculo": 21},
        {"quantidade_tributavel": 0, "valor_unitario_tributavel": "0.00"},
        {"cest": "0", "codigo_barras_comercial": 0, "codigo_barras_tributavel": "0"},
    ],
)
def test_fields_that_say_nothing_leave_the_item_as_it_was(idle):
    assert etree.tostring(note(focus_item(**idle)).find("det")) == etree.tostring(note().find("det"))


@pytest.mark.parametrize(
    "fields", [{"icms_base_calculo": 15}, {"icms_base_calculo": 21, "icms_aliquota": 18}, {"ipi_valor": 1}]
)
def test_an_amount_that_would_be_lost_is_refused(fields):
    assert len(errors(focus_item(**fields))) == len(fields)


def test_a_base_with_a_tax_of_zero_needs_no_rate():
    item = focus_item(pis_situacao_tributaria="49", pis_base_calculo=21, pis_valor=0)

    assert [float(tag.text) for tag in note(item).find("det/imposto/PIS/PISOutr")] == [49, 21, 0, 0]


def test_a_mode_with_no_base_does_not_open_the_icms_group_of_csosn_900():
    item = focus_item(icms_situacao_tributaria=900, icms_modalidade_base_calculo=3)

    assert [tag.tag for tag in note(item).find("det/imposto/ICMS/ICMSSN900")] == ["orig", "CSOSN"]


def test_zeros_that_do_not_apply_are_passed_over():
    zeros = [name for name in note_fields()["itens"].entries if "valor" in name and name not in focus_item()]
    zeros = [name for name in zeros if name not in ("valor_bruto", "valor_unitario_tributavel")]
    item = focus_item(**dict.fromkeys(zeros, 0), icms_modalidade_base_calculo=0, icms_motivo_desoneracao=0)
    taxes = note(item, ibs_cbs_base_calculo=0, valor_total_servicos=0, is_valor_total=0)
    assert [child.tag for child in taxes.find("det/imposto")] == ["vTotTrib", "ICMS", "PIS", "COFINS"]
    assert [child.tag for child in taxes.find("total")] == ["ICMSTot"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ("1", "1", "9", "3550308")),
        ({"uf_destinatario": "AM", "municipio_destinatario": "MANAUS"}, ("2", "1", "9", "1302603")),
        ({"inscricao_estadual_destinatario": "110.042.490.114"}, ("1", "0", "1", "3550308")),
        ({"inscricao_estadual_destinatario": "Isento"}, ("1", "0", "2", "3550308")),
        (
            {"uf_destinatario": None, "codigo_pais_destinatario": 2496, "cpf_destinatario": None},
            ("3", "0", "9", "9999999"),
        ),
    ],
)
def test_the_recipient_decides_the_defaults(fields, expected):
    result = note(local_destino=None, presenca_comprador=None, formas_pagamento=None, **fields)
    paths = ("ide/idDest", "ide/indFinal", "dest/indIEDest", "dest/enderDest/cMun")
    assert tuple(map(result.findtext, paths)) == expected
    assert (result.findtext("ide/indPres"), result.find("ide/indIntermed")) == ("0", None)
    assert texts(result, "pag/detPag") == {"tPag": "90", "vPag": "0.00"}


def test_an_anonymous_card_sale_gets_the_nfce_defaults():
    payment = [{"forma_pagamento": 3, "valor_pagamento": 21, "nome_credenciadora": "X"}]
    fields = {"natureza_operacao": None, "indicador_inscricao_estadual_destinatario": 9}
    sale = note(kind=Kind.NFCE, formas_pagamento=payment, **fields)
    assert (sale.find("dest"), sale.findtext("ide/natOp")) == (None, "VENDA AO CONSUMIDOR")
    assert texts(sale, "pag/detPag/card") == {"tpIntegra": "2"}
    assert errors(kind=Kind.NFCE, formas_pagamento=[]) == {"formas_pagamento": "required"}


def test_the_total_adds_up_the_rounded_items():
    items = [focus_item(n, quantidade_comercial="0.35", valor_unitario_comercial="15.90") for n in (1, 2)]
    result = note(*items, focus_item(3, inclui_no_total=False))
    assert result.xpath("det/prod/vProd/text()") == ["5.57", "5.57", "21.00"]
    assert result.findtext(".//vNF") == "11.14"


def test_a_callers_amounts_and_totals_are_kept():
    result = note(focus_item(regime=3, valor_bruto="20.99", icms_valor="3.77"), valor_total="21.30")
    assert result.xpath(".//vProd/text() | .//vICMS/text() | .//vNF/text()") == [
        *("20.99", "3.77", "3.77", "20.99", "21.30")
    ]


def test_the_taxable_unit_and_barcode_follow_the_commercial_ones():
    item = focus_item(unidade_tributavel="KG", quantidade_tributavel=9, codigo_barras_comercial=7891000100103)
    product = texts(note(item), "det/prod")
    assert (product["vUnTrib"], product["cEANTrib"]) == ("2.3333333333", "7891000100103")


def test_the_note_value_follows_sefazs_formula():
    relieved = {"icms_situacao_tributaria": 40, "icms_valor_desonerado": 2, "icms_motivo_desoneracao": 9}
    items = [SUBSTITUTED, focus_item(2, icms_deducao_desoneracao=1, **relieved), focus_item(3, **relieved)]
    totals = texts(note(*items), "total/ICMSTot")
    assert [totals[tag] for tag in ("vICMS", "vFCP", "vIPI", "vPIS", "vCOFINS", "vICMSDeson")] == [
        *("3.78", "0.42", "2.10", "0.35", "1.00", "4.00")
    ]
    # 63 of goods - 1 discount - 2 relieved + 3 freight + 1.62 ST + 0.18 FCP-ST + 2.10 IPI + 0.21 PIS-ST
    assert totals["vNF"] == "67.11"


def test_an_import_must_state_its_total():
    assert errors(focus_item(cfop=3102)) == {"valor_total": "required"}


def test_services_have_totals_of_their_own():
    result = note(focus_item(), SERVICE | {"numero_item": 2}, data_emissao="2027-01-02T10:00:00")
    assert texts(result, "total/ISSQNtot") == {
        **{"vServ": "21.00", "vBC": "21.00", "vISS": "1.05", "vPIS": "0.14", "dCompet": "2027-01-02"}
    }
    assert [result.findtext(f"total/ICMSTot/{tag}") for tag in ("vProd", "vPIS", "vNF")] == [
        "21.00",
        "0.00",
        "42.00",
    ]


def test_deferred_icms_is_computed_from_the_whole():
    item = focus_item(regime=3, icms_situacao_tributaria=51, icms_percentual_diferimento="33.33")
    icms = texts(note(item), ".//ICMS51")
    assert (icms["vICMSOp"], icms["vICMSDif"], icms["vICMS"]) == ("3.78", "1.26", "2.52")


def test_single_phase_icms_takes_its_rate_per_unit():
    result = note(focus_item(icms_situacao_tributaria=2, icms_base_calculo_mono=10, icms_aliquota="1.4700"))
    assert texts(result, ".//ICMS02")["adRemICMS"] == "1.47"
    assert result.findtext("total/ICMSTot/vICMSMono") == "14.70"


def test_bare_other_situations_get_the_zeros_that_the_layout_wants():
    result = note(focus_item(pis_situacao_tributaria=49, ipi_situacao_tributaria=99))
    assert texts(result, ".//PISOutr") == {"CST": "49", "vBC": "0.00", "pPIS": "0.00", "vPIS": "0.00"}
    assert result.findtext(".//IPI/cEnq") == "999"


def test_ibs_and_cbs_are_computed_from_the_callers_rates_and_totalled():
    reduced = REFORM | {
        "numero_item": 2,
        "ibs_cbs_situacao_tributaria": 200,
        "cbs_percentual_reducao_aliquota": 60,
    }
    result = note(REFORM | {"cbs_percentual_diferimento": 0}, reduced)
    assert result.xpath("det//vCBS/text() | det//pAliqEfet/text() | det//pDif") == ["90.00", "3.60", "36.00"]
    assert result.findtext(".//vBCIBSCBS") == "2000.00"
    assert result.xpath("total//vIBS/text() | total//vCBS/text()") == ["2.00", "126.00"]


def test_lists_of_bare_values_and_state_names_are_understood():
    paper = {"uf": "SP", "mes": 2612, "cnpj": 191, "modelo": 1, "serie": 1, "numero": 9}
    item = focus_item(nves=["AB1234", {"nve": "CD5678"}], cest=100100, escala_relevante="false")
    result = note(item, notas_referenciadas=[{"chave_nfe": f"NFe{KEY}"}, paper])
    assert result.xpath(".//NVE/text() | .//CEST/text() | .//indEscala/text()") == [
        "AB1234",
        "CD5678",
        "0100100",
        "N",
    ]
    assert result.xpath(".//refNFe/text() | .//refNF/cUF/text() | .//refNF/CNPJ/text()") == [
        KEY,
        "35",
        "00000000000191",
    ]


def test_an_item_has_room_for_one_remark_only():
    remark = {"campo": "cor", "texto": "azul"}
    assert errors(focus_item(observacoes_contribuinte=[remark, remark])) == {
        "items[0].observacoes_contribuinte": "format"
    }


def test_all_addresses_get_mail_and_the_first_enters_the_note():
    draft = read_note(focus_note(CNPJ, email_destinatario="a@example.com, b@example.com"), Kind.NFE, SHOP)
    assert draft.summary.recipient_emails == ("a@example.com", "b@example.com")
    assert written(draft).findtext("dest/email") == "a@example.com"


def test_a_person_may_be_the_issuer():
    body = focus_note(None, cpf_emitente="529.982.247-25", serie=920)
    assert written(read_note(body, Kind.NFE, replace(SHOP, tax_id="52998224725"))).findtext("emit/CPF")


def test_a_receipt_printed_offline_brings_its_own_key():
    body = focus_note(CNPJ, kind="nfce")
    assert set(errors_of(read_note, body, Kind.NFCE, SHOP, offline=True)) == {
        "serie",
        "numero",
        "codigo_unico",
    }
    draft = read_note(
        body | {"serie": 9, "numero": 4, "codigo_unico": 4827163}, Kind.NFCE, SHOP, offline=True
    )
    assert draft.seal(signer(), draft.series, draft.number, draft.route).key[22:43] == "009000000004904827163"


def test_a_forbidden_correction_is_named_as_the_caller_spelt_it():
    body = focus_note(CNPJ, kind="nfce")
    old = read_note(body, Kind.NFCE, SHOP).seal(signer(), 1, 2, contingency(9))
    assert nfe.correct(old.xml, old.source, read_tree(body, Kind.NFCE, SHOP), SHOP).number == 2
    body["items"][0]["valor_desconto"] = 1
    assert errors_of(read_correction, body, old.xml, old.source, SHOP) == {"items[0].valor_desconto": "rule"}


@given(
    st.dictionaries(st.sampled_from(list(note_fields())), JSON_VALUES, max_size=2),
    st.dictionaries(st.sampled_from(list(note_fields()["itens"].entries)), JSON_VALUES, max_size=2),
    st.sampled_from([focus_item(), SUBSTITUTED, SERVICE, REFORM]),
    st.sampled_from([Kind.NFE, Kind.NFCE]),
)
@settings(max_examples=400, deadline=None)
def test_any_json_gives_a_note_or_a_clear_refusal(fields, item_fields, item, kind):
    try:
        draft = read_note(focus_note(CNPJ, kind=kind, items=[item | item_fields]) | fields, kind, SHOP)
    except InvalidInput as invalid:
        json.dumps(str(invalid), ensure_ascii=False).encode()
    else:
        assert draft.seal(signer(), draft.series or 1, draft.number or 1, draft.route or Route()).xml
