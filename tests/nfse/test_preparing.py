from copy import deepcopy
from dataclasses import replace
from decimal import Decimal

import pytest
import time_machine

from issuance.layouts.nfse import prepare
from issuance.layouts.nfse.paths import FEDERAL, ISS, PIS_COFINS, PRICE, REGIME, SERVICE, TOTAL_TAXES, get
from tests.nfse.cast import ALPHANUMERIC, KEY, MEI, NORMAL, SIMPLES, TAKER, faults, tree, with_defaults

WITHHELD = {"toma": TAKER, f"{ISS}/tpRetISSQN": 2}
OVER_SUBLIMIT = replace(SIMPLES, tax_regime=2)
RATE = f"{ISS}/pAliq"


def value(path, changes, issuer, **options):
    return get(prepare(tree(changes), issuer, **options).tree, path)


@pytest.mark.parametrize(
    ("issuer", "regime", "taxes"),
    [
        (MEI, {"opSimpNac": "2", "regEspTrib": "0"}, {"indTotTrib": "0"}),
        (SIMPLES, {"opSimpNac": "3", "regApTribSN": "1", "regEspTrib": "0"}, {"pTotTribSN": "6.00"}),
        (OVER_SUBLIMIT, {"opSimpNac": "3", "regApTribSN": "2", "regEspTrib": "0"}, {"pTotTribSN": "6.00"}),
        (
            NORMAL,
            {"opSimpNac": "1", "regEspTrib": "0"},
            {"pTotTrib": {"pTotTribFed": "13.45", "pTotTribEst": "0.00", "pTotTribMun": "5.00"}},
        ),
    ],
)
def test_the_regime_and_its_form_of_total_taxes_come_from_the_company(issuer, regime, taxes):
    checked = prepare(tree({TOTAL_TAXES: {"indTotTrib": 0}}), issuer).tree
    assert (get(checked, REGIME), get(checked, TOTAL_TAXES)) == (regime, taxes)


def test_total_taxes_are_asked_for_and_never_invented():
    bare = {"service_defaults": {"codigo_tributacao_nacional": "010701"}}
    assert list(faults(prepare, tree(), replace(SIMPLES, **bare))) == [f"{TOTAL_TAXES}/pTotTribSN"]
    assert len(faults(prepare, tree({TOTAL_TAXES: {"indTotTrib": 0}}), replace(NORMAL, **bare))) == 3


def test_one_share_of_taxes_can_be_overridden():
    shares = value(f"{TOTAL_TAXES}/pTotTrib", {f"{TOTAL_TAXES}/pTotTrib/pTotTribMun": 2}, NORMAL)
    assert list(shares.values()) == ["13.45", "0.00", "2.00"]


@pytest.mark.parametrize(
    ("issuer", "changes", "when_active", "when_inactive", "asks"),
    [
        (NORMAL, {}, None, "3.00", True),
        (OVER_SUBLIMIT, WITHHELD, None, "3.00", True),
        (SIMPLES, {}, None, None, False),
        (SIMPLES, WITHHELD, "3.00", "3.00", False),
        (MEI, {}, None, None, False),
        (NORMAL, {f"{ISS}/tribISSQN": 4}, None, None, False),
        (with_defaults(NORMAL, regime_especial="6"), {}, None, None, False),
    ],
)
def test_the_iss_rate_is_sent_only_where_sefin_wants_it(issuer, changes, when_active, when_inactive, asks):
    changes, asked = {**changes, RATE: 3}, []
    assert value(RATE, changes, issuer) == when_active
    assert value(RATE, changes, issuer, agreement_active=asked.append) == when_inactive
    assert asked == ([issuer.city_code] if asks else [])


def test_the_companys_rate_is_not_used_for_another_city():
    cleaning = with_defaults(NORMAL, codigo_tributacao_nacional="071001")
    assert value(RATE, {}, cleaning, agreement_active=lambda city: False) == "5.00"
    elsewhere = tree({"serv/locPrest/cLocPrestacao": "3304557"})
    assert "3304557" in faults(prepare, elsewhere, cleaning, agreement_active=lambda city: False)[RATE]


def test_the_usual_services_codes_are_not_given_to_another_service():
    issuer = with_defaults(NORMAL, codigo_tributacao_municipal="002")
    assert value(SERVICE, {f"{SERVICE}/cTribNac": 10701}, issuer).keys() >= {"cTribMun", "cNBS"}
    assert list(value(SERVICE, {f"{SERVICE}/cTribNac": "140101"}, issuer)) == ["cTribNac", "xDescServ"]


def test_the_provider_is_identified_as_sefin_wants():
    issuer = replace(NORMAL, municipal_registration="123")
    assert list(value("prest", {"prest/xNome": "Eu", "prest/end": TAKER["end"]}, issuer)) == [
        "CNPJ",
        "IM",
        "regTrib",
    ]
    assert (
        value("prest/IM", {"prest/IM": "9"}, with_defaults(issuer, enviar_inscricao_municipal=False)) is None
    )


def test_zeros_that_sefin_refuses_are_left_out():
    zeros = {f"{FEDERAL}/vRetIRRF": 0, f"{PIS_COFINS}/vPis": "0.00", f"{SERVICE}/cTribMun": "000"}
    checked = prepare(tree({**zeros, "valores/vDescCondIncond/vDescCond": 0}), MEI).tree
    assert checked["valores"] == prepare(tree(), MEI).tree["valores"]
    assert "cTribMun" not in get(checked, SERVICE)


def test_pis_and_cofins_follow_from_their_rates():
    rates = {PIS_COFINS: {"pAliqPis": "0.65", "pAliqCofins": 3}, "valores/vDescCondIncond/vDescIncond": 100}
    group = value(PIS_COFINS, rates, with_defaults(NORMAL, cst_pis_cofins="01"))
    assert list(group.values()) == ["01", "900.00", "0.65", "3.00", "5.85", "27.00"]


def test_ibs_cbs_defaults_classify_ordinary_services_only():
    issuer = with_defaults(
        NORMAL, indicador_operacao="100301", cst_ibs_cbs="000", classificacao_ibs_cbs="000001"
    )
    assert value("IBSCBS", {"toma": TAKER}, issuer) == {
        "finNFSe": "0",
        "cIndOp": "100301",
        "indDest": "0",
        "valores": {"trib": {"gIBSCBS": {"CST": "000", "cClassTrib": "000001"}}},
    }
    immune = tree({"toma": TAKER, f"{ISS}/tribISSQN": 2})
    assert "IBSCBS/valores/trib/gIBSCBS/cClassTrib" in faults(prepare, immune, issuer)
    assert list(faults(prepare, tree({"toma": {**TAKER, "end": None}}), issuer)) == ["toma/end"]


@pytest.mark.parametrize(
    ("now", "issuer", "stated", "issued", "competence"),
    [
        ("2027-01-31T15:00:00Z", NORMAL, None, "2027-01-31T11:59:50-03:00", "2027-01-31"),
        ("2027-02-01T03:00:04Z", NORMAL, None, "2027-02-01T00:00:00-03:00", "2027-02-01"),
        ("2027-02-01T03:30:00Z", ALPHANUMERIC, None, "2027-02-01T00:29:50-03:00", "2027-01-31"),
        ("2027-01-31T15:00:00Z", NORMAL, "2027-01-31T15:00:30Z", "2027-01-31T11:59:50-03:00", "2027-01-31"),
        ("2027-01-31T15:00:00Z", NORMAL, "2027-01-05T01:00:00Z", "2027-01-04T22:00:00-03:00", "2027-01-04"),
    ],
)
def test_the_time_is_backdated_but_never_past_midnight(now, issuer, stated, issued, competence):
    with time_machine.travel(now, tick=False):
        summary = prepare(tree({"dhEmi": stated}), issuer).summary
    assert (summary.issued_at.isoformat(), summary.competence) == (issued, competence)


def test_the_summary_and_numbers_are_the_callers_and_its_tree_is_untouched():
    substitution = {"chSubstda": KEY, "cMotivo": "01"}
    given = tree(
        {"toma": {**TAKER, "email": "a@x.example; b@x.example"}, "serie": "00007", "subst": substitution}
    )
    before = deepcopy(given)
    draft = prepare(given, NORMAL)
    assert given == before
    assert (draft.series, draft.number, draft.route, draft.tree["toma"]["email"]) == (
        7,
        None,
        None,
        "a@x.example",
    )
    assert draft.summary.recipient_emails == ("a@x.example", "b@x.example")
    assert (draft.summary.total, draft.summary.replaces_key) == (Decimal(1000), KEY)


@pytest.mark.parametrize(
    ("issuer", "changes", "path"),
    [
        (NORMAL, {"tpAmb": 1}, "tpAmb"),
        (NORMAL, {"tpEmit": 2}, "tpEmit"),
        (NORMAL, {"serie": 50000}, "serie"),
        (NORMAL, {"dhEmi": "2099-01-01T00:00:00"}, "dhEmi"),
        (NORMAL, {"dCompet": "2099-01-01"}, "dCompet"),
        (NORMAL, {"prest/CNPJ": TAKER["CNPJ"]}, "prest/CNPJ"),
        (NORMAL, {"toma": {**TAKER, "CNPJ": NORMAL.tax_id}}, "toma/CNPJ"),
        (NORMAL, {"toma": {"CPF": "11144477736", "xNome": "A"}}, "toma/CPF"),
        (NORMAL, {"toma": {"cNaoNIF": 0, "xNome": "A"}}, "toma/cNaoNIF"),
        (NORMAL, {"toma": {**TAKER, "email": "sem-arroba"}}, "toma/email"),
        (NORMAL, {"toma": TAKER, "toma/end/endNac/cMun": "4199999"}, "toma/end/endNac/cMun"),
        (NORMAL, {"toma": "Maria"}, "toma"),
        (NORMAL, {f"{SERVICE}/cTribNac": "14.01"}, f"{SERVICE}/cTribNac"),
        (NORMAL, {f"{SERVICE}/cTribNac": "070201"}, "serv/obra"),
        (NORMAL, {f"{SERVICE}/cTribNac": "120101"}, "serv/atvEvento"),
        (NORMAL, {f"{SERVICE}/xDescServ": "a\0b"}, f"{SERVICE}/xDescServ"),
        (NORMAL, {PRICE: 0}, PRICE),
        (NORMAL, {PRICE: Decimal("NaN")}, PRICE),
        (NORMAL, {f"{FEDERAL}/vRetIRRF": 1000}, f"{FEDERAL}/vRetIRRF"),
        (NORMAL, {FEDERAL: {"vRetIRRF": 600, "vRetCP": 600}}, PRICE),
        (NORMAL, {PIS_COFINS: {"CST": 1, "tpRetPisCofins": 3}}, f"{FEDERAL}/vRetCSLL"),
        (NORMAL, {PIS_COFINS: {"CST": 1, "pAliqPis": 1, "vPis": 9}}, f"{PIS_COFINS}/vPis"),
        (NORMAL, {"serv/locPrest/cPaisPrestacao": "US"}, "serv/comExt"),
        (NORMAL, {f"{ISS}/cPaisResult": "US"}, f"{ISS}/cPaisResult"),
        (NORMAL, {"subst": {"chSubstda": KEY, "cMotivo": 99}}, "subst/xMotivo"),
        (NORMAL, {**WITHHELD, "toma/end": None}, "toma/end"),
        (SIMPLES, {**WITHHELD, RATE: "1.5"}, RATE),
        (SIMPLES, {**WITHHELD, RATE: 6}, RATE),
        (with_defaults(SIMPLES, aliquota_iss=None), WITHHELD, RATE),
        (SIMPLES, {f"{REGIME}/regEspTrib": 6}, f"{REGIME}/regEspTrib"),
        (MEI, WITHHELD, f"{ISS}/tpRetISSQN"),
        (MEI, {f"{FEDERAL}/vRetIRRF": 15}, f"{FEDERAL}/vRetIRRF"),
    ],
)
def test_what_sefin_would_certainly_reject_is_refused_at_its_field(issuer, changes, path):
    assert list(faults(prepare, tree(changes), issuer)) == [path]
