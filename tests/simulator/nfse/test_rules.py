from datetime import UTC, datetime

import pytest

from .provider import (
    ADDRESS,
    MEI,
    REFORM,
    SAO_PAULO,
    SIMPLES,
    SIMPLES_RATE,
    UNDECLARED,
    iss,
    now,
    regime,
    taker,
    verdict,
)

OUTSIDE_SIMPLES = SIMPLES | {"regime": regime(3, 2)}
INACTIVE = "4113700"
ABROAD = (
    "<toma><NIF>123456789</NIF><xNome>Example Inc</xNome><end><endExt><cPais>US</cPais>"
    "<cEndPost>10001</cEndPost><xCidade>New York</xCidade><xEstProvReg>NY</xEstProvReg></endExt>"
    "<xLgr>Main St</xLgr><nro>1</nro><xBairro>Midtown</xBairro></end></toma>"
)
TRADE = (
    "<comExt><mdPrestacao>1</mdPrestacao><vincPrest>0</vincPrest><tpMoeda>220</tpMoeda>"
    "<mecAFComexP>01</mecAFComexP><mecAFComexT>01</mecAFComexT><movTempBens>1</movTempBens><mdic>0</mdic></comExt>"
)
RESULT = "<cPaisResult>US</cPaisResult>"
EXPORT = {"taker": ABROAD, "nbs": "115022000", "service_extra": TRADE, "iss": iss(3, extra=RESULT)}
WITH_REFORM = {"nbs": "115022000", "reform": REFORM["B"]}


def federal(withholding=3, pis="6.50", withheld="<vRetCSLL>46.50</vRetCSLL>"):
    group = (
        "<piscofins><CST>01</CST><vBCPisCofins>1000.00</vBCPisCofins><pAliqPis>0.65</pAliqPis>"
        f"<pAliqCofins>3.00</pAliqCofins><vPis>{pis}</vPis><vCofins>30.00</vCofins>"
        f"<tpRetPisCofins>{withholding}</tpRetPisCofins></piscofins>"
    )
    return {"federal": f"<tribFed>{group}{withheld}</tribFed>"}


def discounts(tag, amount):
    return {"adjustments": f"<vDescCondIncond><{tag}>{amount}</{tag}></vDescCondIncond>"}


@pytest.mark.parametrize(
    ("code", "changes"),
    [
        ("E0004", {"id": "DPS" + "1" * 42}),
        ("E0006", {"environment": 1}),
        ("E0010", {"series": "50000"}),
        ("E0010", {"series": "0"}),
        ("E0015", {"competence": "2098-01-01"}),
        ("E0037", {"city": "9999999"}),
        ("E0038", {"city": INACTIVE}),
        ("ok", {"city": INACTIVE, **MEI}),
        ("E0039", {"city": SAO_PAULO}),
        ("E0039", {"city": SAO_PAULO, **OUTSIDE_SIMPLES}),
        ("ok", {"city": SAO_PAULO, **SIMPLES}),
        ("ok", {"city": SAO_PAULO, **MEI}),
        ("E0121", {"provider_extra": "<xNome>Oficina</xNome>"}),
        ("E0128", {"provider_extra": ADDRESS}),
        ("ok", {"provider_extra": "<IM>12345</IM>"}),
        ("E0162", {"regime": regime(1, 1)}),
        ("E0166", {"regime": regime(3)}),
        ("E0174", {"regime": regime(2, special=1)}),
        ("E0175", {"regime": regime(3, 1, special=1)}),
        ("ok", {"taker": ""}),
        ("ok", {"taker": taker(address="")}),
        ("E0187", {"taker": "", **WITH_REFORM}),
        ("E0234", {"taker": taker(address=""), **WITH_REFORM}),
        ("E0188", {"taker": taker("11444777000162")}),
        ("E0206", {"taker": taker("11144477736")}),
        ("E0204", {"taker": "", "iss": iss(withholder=2)}),
        ("E0237", {"taker": taker(address=""), "iss": iss(withholder=2)}),
        ("E0264", {"iss": iss(withholder=3)}),
        ("E0226", {"taker": "<toma><cNaoNIF>0</cNaoNIF><xNome>Example</xNome></toma>"}),
        ("E0322", {"reform": REFORM["B"]}),
        ("ok", EXPORT),
        ("E0318", EXPORT | {"nbs": ""}),
        ("E0330", EXPORT | {"service_extra": ""}),
        ("E0333", EXPORT | {"service_extra": TRADE.replace("<mdPrestacao>1", "<mdPrestacao>0")}),
        ("E0590", EXPORT | {"iss": iss(3)}),
        ("E0591", {"iss": iss(extra=RESULT)}),
        ("E0370", {"service": "070201"}),
        ("E0390", {"service": "120101"}),
        ("E0427", discounts("vDescIncond", "1000.01")),
        ("E0428", discounts("vDescCond", "1000.01")),
        ("E0580", {"iss": iss(4, withholder=2)}),
        ("E0583", MEI | {"iss": iss(withholder=2)}),
        ("E0588", {"regime": regime(1, special=1), "iss": iss(withholder=2)}),
        ("E0595", SIMPLES | {"iss": iss(withholder=2, rate="5.01")}),
        ("E0600", MEI | {"iss": iss(rate="2.00")}),
        ("E0602", {"iss": iss(4, rate="2.00")}),
        ("E0604", {"regime": regime(1, special=1), "iss": iss(rate="2.00")}),
        ("E0621", SIMPLES | {"iss": iss(withholder=2, rate="1.79")}),
        ("ok", federal()),
        ("ok", federal(pis="6.51")),
        ("E0694", federal(pis="6.52")),
        ("E0676", MEI | federal()),
        ("E0701", federal(withheld="<vRetCSLL>0.00</vRetCSLL>")),
        ("E0720", federal(withholding=0)),
        ("E0724", federal(withheld="")),
        ("E0710", MEI | {"total_taxes": SIMPLES_RATE}),
        ("E0712", SIMPLES | {"total_taxes": UNDECLARED}),
        ("E0713", {"total_taxes": UNDECLARED}),
        ("E0713", {"total_taxes": SIMPLES_RATE}),
        ("E0860", WITH_REFORM | {"reform": REFORM["B"].replace("<cIndOp>100301</cIndOp>", "")}),
        ("E0959", WITH_REFORM | {"reform": REFORM["B"].replace("000001", "200001")}),
        ("E1235", {"value": "10.5"}),
    ],
)
def test_each_business_rule_answers_its_code(authority, provider, code, changes):
    authority.post("/settings", nfse_inactive=[INACTIVE])
    assert verdict(provider.send(**changes)) == code


@pytest.mark.parametrize(
    ("changes", "withholder", "when_active", "when_inactive"),
    [
        ({}, 1, ["ok", "E0617"], ["E0619", "ok"]),
        (SIMPLES, 1, ["ok", "E0625"], ["ok", "E0631"]),
        (SIMPLES, 2, ["E0621", "ok"], ["E0628", "ok"]),
        (OUTSIDE_SIMPLES, 1, ["ok", "E0635"], ["E0640", "ok"]),
    ],
)
def test_the_rate_depends_on_the_regime_and_on_where_iss_is_due(
    authority, provider, changes, withholder, when_active, when_inactive
):
    def without_and_with_a_rate(service):
        return [
            verdict(provider.send(**changes, service=service, place=INACTIVE, iss=iss(1, withholder, rate)))
            for rate in ("", "2.01")
        ]

    authority.post("/settings", nfse_inactive=[INACTIVE])
    assert without_and_with_a_rate("010101") == when_active  # software is taxed at the provider's seat
    assert without_and_with_a_rate("071001") == when_inactive  # cleaning, where it is done


def test_a_timestamp_ahead_of_sefin_or_in_utc_is_refused(provider):
    assert verdict(provider.send(issued=now(3))) == "E0008"
    assert verdict(provider.send(issued=datetime.now(UTC).isoformat(timespec="seconds"))) == "E0008"


def test_the_provider_is_not_its_own_taker(provider):
    assert verdict(provider.send(taker=taker(provider.cnpj))) == "E0202"
