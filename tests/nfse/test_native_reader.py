from decimal import Decimal

import pytest

from issuance.batches.spreadsheets import column_of, read_rows
from issuance.batches.spreadsheets.columns import COLUMNS
from issuance.dialects.native.service_fields import SERVICE_INVOICE
from issuance.dialects.native.service_reader import read_service
from issuance.layouts.nfse import schemas
from issuance.layouts.nfse.paths import FEDERAL, ISS, get
from tests.nfse.cast import NORMAL, SIMPLES, errors
from tests.service_bodies import ADDRESS, SERVICE, TAKER, VARIANTS, native


def test_the_shortest_request_is_whole():
    draft = read_service(native(empresa_id="e1", referencia="r1", valor=Decimal("10.5")), SIMPLES)
    summary = draft.summary
    assert (summary.total, summary.recipient_tax_id) == (Decimal("10.50"), "11144477735")
    assert get(draft.tree, "serv/cServ/cTribNac") == "010701"


def test_withheld_contributions_are_summed_under_their_code():
    federal = get(read_service(native(**VARIANTS["federal"]), NORMAL).tree, FEDERAL)
    assert (federal["vRetCP"], federal["vRetIRRF"], federal["vRetCSLL"]) == ("110.00", "15.00", "46.50")
    assert (federal["piscofins"]["tpRetPisCofins"], federal["piscofins"]["vPis"]) == ("3", "6.50")
    only_csll = native(**VARIANTS["federal"] | {"retencoes": {"csll": 10, "pis": 0}})
    assert get(read_service(only_csll, NORMAL).tree, f"{FEDERAL}/piscofins/tpRetPisCofins") == "8"


def test_the_intermediary_may_withhold_the_iss():
    body = native(
        intermediario=TAKER, servico={**SERVICE, "iss_retido_por": "intermediario", "iss_retido": True}
    )
    assert get(read_service(body, SIMPLES).tree, ISS) == {
        "tribISSQN": "1",
        "tpRetISSQN": "3",
        "pAliq": "2.01",
    }


def test_a_city_may_be_given_by_name():
    address = {**ADDRESS, "codigo_municipio": None, "cidade": "sao paulo", "uf": "sp"}
    draft = read_service(native(tomador={**TAKER, "endereco": address}), NORMAL)
    assert get(draft.tree, "toma/end/endNac") == {"cMun": "3550308", "CEP": "80010000"}


@pytest.mark.parametrize(
    ("amount", "reason"),
    [
        ("1.234", "ambíguo"),
        ("1.000", "ambíguo"),
        ("1.234,56", "separador de milhar"),
        (Decimal("10.005"), "duas casas"),
        (Decimal("1e-999999"), "duas casas"),
        (Decimal("1e999999"), "grande demais"),
        ("NaN", "número"),
        (True, "número"),
        (-1, "negativo"),
        (0, "maior que zero"),
        (None, "obrigatório"),
    ],
)
def test_an_amount_is_never_guessed_or_rounded(amount, reason):
    [(field, message)] = errors(read_service, native(valor=amount)).items()
    assert field == "valor"
    assert reason in message


def test_every_bad_field_is_named_once_as_the_caller_wrote_it():
    body = native(
        competencia="ontem",
        tomador={"documento": "123", "endereco": {**ADDRESS, "cep": "1"}, "e\0mail": 1},
        servico={"descrição": "x", "tributacao_iss": "isento"},
        deducoes={"documentos": [VARIANTS["construction"]["deducoes"]["documentos"][0], {"tipo": 50}]},
        obra=[],
    )
    found = errors(read_service, body)
    assert set(found) == {
        "competencia",
        "obra",
        *(f"tomador.{name}" for name in ("documento", "nome", "endereco.cep", "e?mail")),
        *(f"servico.{name}" for name in ("descrição", "descricao", "tributacao_iss")),
        *(
            f"deducoes.documentos[1].{name}"
            for name in ("tipo", "chave_nfse", "data_emissao", "valor_dedutivel", "valor_deduzido")
        ),
    }
    assert found["servico.descrição"].endswith("seria descricao?")


@pytest.mark.parametrize(
    ("changes", "field", "text"),
    [
        ({"tomador": {"nome": "A"}}, "tomador.documento", "em seu lugar, nif, motivo_sem_nif)"),
        ({"tomador": {**TAKER, "nif": "1"}}, "tomador.nif", "junto com documento"),
        ({"tomador": {**TAKER, "documento": "11144477736"}}, "tomador.documento", "CPF válido"),
        (
            {"tomador": {**TAKER, "endereco": {**ADDRESS, "cidade": "Londrina"}}},
            "tomador.endereco.cidade",
            "Curitiba",
        ),
        ({"servico": {**SERVICE, "iss_retido": True}}, "tomador.endereco", "E0237"),
        ({"retencoes": {"pis": 1}}, "servico.cst_pis_cofins", "obrigatório"),
        ({"serie": 70000}, "serie", "E0010"),
        ({"substituicao": {"chave": "1" * 50}}, "substituicao.motivo", "E0078"),
        ({**VARIANTS["export"], "comercio_exterior": None}, "comercio_exterior", "E0330"),
    ],
)
def test_a_rule_of_the_layout_is_told_in_native_names(changes, field, text):
    found = errors(read_service, native(**changes))
    assert list(found) == [field]
    assert text in found[field]


def test_half_an_ibs_cbs_classification_is_refused_and_not_dropped():
    found = errors(read_service, native(servico={**SERVICE, "cst_ibs_cbs": "000"}))
    assert set(found) == {"servico.indicador_operacao", "servico.classificacao_ibs_cbs"}


def leaves(node, path=""):
    for name, child in node.children.items():
        yield from [path + name] if child.value else leaves(child, f"{path}{name}/")


def test_every_tag_that_a_provider_may_choose_is_reachable():
    carimbos_own = {"Id", "tpAmb", "verAplic", "tpEmit", "cLocEmi", "IBSCBS/finNFSe", "IBSCBS/indDest"}
    derived = {f"{FEDERAL}/piscofins/tpRetPisCofins", "valores/trib/totTrib/indTotTrib"}
    not_for_providers = {"cMotivoEmisTI", "chNFSeRej", "valores/vServPrest/vReceb"}
    missing = set(leaves(schemas.declaration())) - SERVICE_INVOICE.names.keys()
    assert {
        path for path in missing if not path.startswith("prest/")
    } == carimbos_own | derived | not_for_providers
    assert [path for path in SERVICE_INVOICE.names if not schemas.declaration().find(*path.split("/"))] == []


def test_every_spreadsheet_column_is_a_native_field():
    for column in COLUMNS:
        entry = SERVICE_INVOICE
        for name in column.field.split("."):
            assert name in entry.fields
            entry = entry.fields[name]


def test_a_spreadsheet_row_becomes_a_draft_or_names_its_column():
    good, bad = read_rows(
        "documento;nome;valor;descrição;cep;logradouro;número;bairro;cidade;uf;ISS retido\n"
        "11444777000161;Cliente;R$ 1.234,56;Aula;1001000;Praça da Sé;1;Sé;São Paulo;SP;sim\n"
        "11444777000161;Cliente;10;Aula;;;;;;;sim\n".encode(),
        "notas.csv",
    )
    assert get(read_service(good.item, SIMPLES).tree, "toma/end/endNac/CEP") == "01001000"
    assert [column_of(field) for field in errors(read_service, bad.item, SIMPLES)] == ["cep"]
