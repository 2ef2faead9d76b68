import csv
from dataclasses import replace
from decimal import Decimal

import pytest

from issuance.dialects.acbr.service_reader import read_dps
from issuance.dialects.focus.service_national import NATIONAL_FIELDS
from issuance.dialects.focus.service_reader import read_municipal, read_national
from issuance.layouts.nfse.paths import FEDERAL, ISS, REGIME, SERVICE, TOTAL_TAXES, get, put
from tests import service_bodies as bodies
from tests.nfse.cast import KEY, MEI, NORMAL, SIMPLES, errors, with_defaults
from tests.shared_files import reference_file

CNPJ = NORMAL.tax_id


def test_every_field_of_the_vendors_catalogue_has_its_path():
    text = reference_file("focus/focus-fields-nfsen.tsv").read_text(encoding="utf-8")
    for row in csv.DictReader(text.splitlines(), delimiter="\t"):
        scope, path = NATIONAL_FIELDS, ("infDPS",)
        for name in row["focus_field"].split("[]."):
            path, scope = path + scope[name].paths[0], scope[name].entries
        assert "/".join(path) == row["xml_path"]


def test_a_national_body_is_read_as_leniently_as_the_vendor_reads_it():
    body = bodies.focus_national(
        CNPJ,
        cpf_tomador=1234567890,
        cnpj_tomador="",
        codigo_tributacao_nacional_iss=10701,
        serie_dps="2",
        numero_dps=15,
        itens_pedido_compra=[{"numero_item_compra": "1"}, {"numero_item_compra": 2}],
        valor_irrf=0,
        indicador_total_tributacao=0,
        percentual_total_tributos_simples_nacional=Decimal("4.5"),
        finalidade_emissao=0,
        indicador_destinatario=0,
        indicador_operacao_zfm_alc=0,
        campo_da_prefeitura="x",
    )
    draft = read_national(body, replace(SIMPLES, phone="(11) 3333-4444"))
    assert (draft.series, draft.number, draft.summary.recipient_tax_id) == (2, 15, "01234567890")
    assert get(draft.tree, "serv/infoCompl/gItemPed/xItemPed") == ["1", "2"]
    assert get(draft.tree, TOTAL_TAXES) == {"pTotTribSN": "4.50"}
    assert get(draft.tree, "prest/fone") == "1133334444"
    assert "IBSCBS" not in draft.tree


def test_national_errors_carry_the_vendors_names():
    document = {"chave_nfse": KEY, "tipo_deducao": "02", "data_emissao": "2026-01-01", "valor_dedutivel": 9}
    body = bodies.focus_national(
        "11444777000161", valor_servico="muito", razao_social_tomador=None, documentos=[document]
    )
    assert set(errors(read_national, body)) == {
        "cnpj_prestador",
        "valor_servico",
        "razao_social_tomador",
        "documentos[0].valor_deducao",
    }


@pytest.mark.parametrize(
    ("item", "code"), [("1.07", "010701"), (107, "010701"), ("0103", "010302"), ("01.03.01", "010301")]
)
def test_a_list_item_becomes_a_national_code(item, code):
    issuer = with_defaults(NORMAL, codigo_tributacao_nacional="010302")
    draft = read_municipal(bodies.focus_municipal(CNPJ, {"item_lista_servico": item}), issuer)
    assert get(draft.tree, f"{SERVICE}/cTribNac") == code


@pytest.mark.parametrize("rate", [3, "3.00", Decimal("0.03")])
def test_a_municipal_rate_may_be_a_percentage_or_a_fraction(rate):
    draft = read_municipal(bodies.focus_municipal(CNPJ, {"iss_retido": "true", "aliquota": rate}), SIMPLES)
    assert get(draft.tree, ISS) == {"tribISSQN": "1", "tpRetISSQN": "2", "pAliq": "3.00"}


@pytest.mark.parametrize(
    ("issuer", "changes", "option", "special"),
    [
        (MEI, {"optante_simples_nacional": True}, "2", "0"),
        (SIMPLES, {"optante_simples_nacional": True, "regime_especial_tributacao": 6}, "3", "0"),
        (NORMAL, {"optante_simples_nacional": False, "regime_especial_tributacao": "3"}, "1", "6"),
    ],
)
def test_municipal_regimes_are_renumbered(issuer, changes, option, special):
    regime = get(read_municipal(bodies.focus_municipal(CNPJ, **changes), issuer).tree, REGIME)
    assert (regime["opSimpNac"], regime["regEspTrib"]) == (option, special)


def test_municipal_withholdings_are_summed():
    body = bodies.focus_municipal(
        CNPJ, {"valor_pis": "6.5", "valor_cofins": 30, "valor_csll": 0, "valor_ir": 15}
    )
    assert get(read_municipal(body, with_defaults(NORMAL, cst_pis_cofins="01")).tree, FEDERAL) == {
        "piscofins": {"CST": "01", "tpRetPisCofins": "4"},
        "vRetIRRF": "15.00",
        "vRetCSLL": "36.50",
    }


def test_what_the_national_system_cannot_take_is_refused_and_not_dropped():
    service = {"outras_retencoes": 5, "item_lista_servico": "7.1"}
    body = bodies.focus_municipal(CNPJ, service, natureza_operacao=3, numero_nfse_substituido="12")
    assert set(errors(read_municipal, body)) == {
        "natureza_operacao",
        "numero_nfse_substituido",
        "servico.outras_retencoes",
        "servico.item_lista_servico",
    }


def test_acbrs_keys_for_city_systems_are_passed_over():
    body = bodies.acbr(CNPJ, dhEmi="2026-12-01T13:00:00.000Z")
    plain = read_dps(body, SIMPLES).tree
    extras = {"toma/IE": "", "toma/orgaoPublico": False, f"{SERVICE}/CNAE": "6209100", f"{ISS}/vLiq": 1000}
    for path, value in extras.items():
        put(body, f"infDPS/{path}", value)
    assert read_dps(body, SIMPLES).tree == plain
    assert (plain["dhEmi"], get(plain, TOTAL_TAXES)) == ("2026-12-01T10:00:00-03:00", {"pTotTribSN": "6.00"})


def test_acbr_errors_carry_their_whole_path():
    body = bodies.acbr(CNPJ, nDPS=4, tpAmb=1, toma={"CPF": "11144477735", "nome": "A"}) | {
        "provedor": "x",
        "y": 1,
    }
    assert set(errors(read_dps, body)) == {
        "y",
        "provedor",
        *(f"infDPS.{path}" for path in ("nDPS", "tpAmb", "toma.nome", "toma.xNome")),
    }
    assert list(errors(read_dps, {"ambiente": "homologacao"})) == ["infDPS"]


def test_a_replaced_number_of_zero_replaces_nothing():
    body = bodies.focus_municipal(CNPJ, numero_rps_substituido="0")

    assert read_municipal(body, NORMAL).summary.total == 1000


def test_zeros_alone_do_not_open_the_ibs_cbs_group():
    zeros = {
        "finalidade_emissao": 0,
        "ibs_uf_percentual_diferimento": "0.00",
        "cbs_percentual_diferimento": 0,
    }

    assert read_national(bodies.focus_national(CNPJ, **zeros), NORMAL).summary.total == 1000
