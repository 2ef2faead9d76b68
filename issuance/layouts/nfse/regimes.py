"""What each tax regime must and must not declare, decided here so that callers need not know."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal

from issuance.layouts.drafts import Issuer, Tree
from issuance.layouts.money import round_money
from issuance.layouts.nfse import codes, schemas
from issuance.layouts.nfse.paths import (
    DISCOUNTS,
    ISS,
    PIS_COFINS,
    PRICE,
    REGIME,
    SERVICE,
    TOTAL_TAXES,
    amount,
    fill,
    get,
    problem,
    put,
    take,
)
from issuance.layouts.problems import Problem
from issuance.layouts.xsd import inspect

# Whether the city with this IBGE code has an active agreement with the national system.
AgreementCheck = Callable[[str], bool]

_WHERE_TO_SAY = "informe-o na nota ou nos padrões de serviço da empresa"
# The forms of totTrib that each regime may use, best first (E0710, E0712, E0713).
_TOTAL_TAX_FORMS = {
    codes.NORMAL: ("vTotTrib", "pTotTrib"),
    codes.MEI: ("vTotTrib", "pTotTrib"),
    codes.SIMPLES: ("pTotTribSN", "vTotTrib", "pTotTrib"),
}
_RATE = f"{ISS}/pAliq"
_ARITHMETIC_TOLERANCE = Decimal("0.01")


def assume_active(city_code: str) -> bool:
    return True


def fill_regime(tree: Tree, issuer: Issuer) -> None:
    """A caller's regime stands: it may be that of an earlier competence."""
    defaults = issuer.service_defaults
    fill(tree, f"{REGIME}/opSimpNac", codes.simples_option(issuer))
    option = str(get(tree, f"{REGIME}/opSimpNac"))
    if option == codes.SIMPLES:
        usual = codes.ISS_OUTSIDE_SIMPLES if issuer.tax_regime == 2 else codes.ISS_INSIDE_SIMPLES
        fill(tree, f"{REGIME}/regApTribSN", defaults.get("regime_apuracao_simples") or usual)
    else:
        take(tree, f"{REGIME}/regApTribSN")  # E0162
    special = None if pays_iss_in_simples(tree) else defaults.get("regime_especial")
    fill(tree, f"{REGIME}/regEspTrib", special or codes.NO_SPECIAL_REGIME)


def pays_iss_in_simples(tree: Tree) -> bool:
    is_mei = str(get(tree, f"{REGIME}/opSimpNac")) == codes.MEI
    return is_mei or str(get(tree, f"{REGIME}/regApTribSN")) == codes.ISS_INSIDE_SIMPLES


def _digits(code: object) -> str:
    return str(code).replace(".", "").zfill(6)


def is_default_service(tree: Tree, issuer: Issuer) -> bool:
    """The company's NBS, municipal code and rate describe its usual service, and no other."""
    usual = issuer.service_defaults.get("codigo_tributacao_nacional")
    return not usual or _digits(get(tree, f"{SERVICE}/cTribNac")) == _digits(usual)


def incidence_city(tree: Tree) -> str:
    """Where the ISS is due."""
    service = _digits(get(tree, f"{SERVICE}/cTribNac"))
    city = None
    if service.startswith(codes.DUE_AT_TAKER):
        city = get(tree, "toma/end/endNac/cMun")
    elif service.startswith(codes.DUE_WHERE_PERFORMED):
        city = get(tree, "serv/locPrest/cLocPrestacao")
    return city or get(tree, "cLocEmi")


def choose_iss_rate(checked: Tree, issuer: Issuer, agreement_active: AgreementCheck) -> Iterator[Problem]:
    """Sends pAliq where Sefin demands it and leaves it out everywhere else, where Sefin refuses it."""
    stated = take(checked, _RATE)
    regime, iss = get(checked, REGIME), get(checked, ISS)
    has_special_regime = regime["regEspTrib"] != codes.NO_SPECIAL_REGIME
    if regime["opSimpNac"] == codes.MEI or iss["tribISSQN"] != codes.TAXABLE or has_special_regime:
        return  # E0600, E0602, E0604
    usual = issuer.service_defaults.get("aliquota_iss")
    if pays_iss_in_simples(checked):
        if iss["tpRetISSQN"] == codes.NOT_WITHHELD:
            return  # E0625, E0631
        reason = f"quando o ISS de optante do Simples Nacional é retido; {_WHERE_TO_SAY} (E0621)"
    else:
        city = incidence_city(checked)
        if agreement_active(city):
            return  # the city's own rate applies: E0617, E0635
        if city != issuer.city_code or not is_default_service(checked, issuer):
            usual = None
        reason = f"porque o município {city}, onde o ISS é devido, não tem convênio ativo (E0619)"
    rate = stated or usual
    if rate in (None, ""):
        yield problem(_RATE, "required", f"é obrigatório {reason}")
        return
    put(checked, _RATE, rate)
    rate = Decimal(str(rate))
    if rate > codes.MAX_ISS_RATE:
        yield problem(_RATE, "rule", f"deve ser de no máximo {codes.MAX_ISS_RATE}% (E0595)")
    elif pays_iss_in_simples(checked) and rate < codes.MIN_WITHHELD_SIMPLES_RATE:
        yield problem(_RATE, "rule", "deve ser de no mínimo 1,8% com ISS retido no Simples Nacional (E0621)")


def choose_total_taxes(checked: Tree, stated: object, issuer: Issuer) -> Iterator[Problem]:
    """Sets totTrib: the caller's figures if its regime may use them, else the company's. None is invented."""
    option = get(checked, f"{REGIME}/opSimpNac")
    if option is None:
        return
    stated = stated or {}
    if not isinstance(stated, dict):
        yield problem(TOTAL_TAXES, "format", "deve ser um objeto")
        return
    node = schemas.declaration().find(*TOTAL_TAXES.split("/"))
    assert node
    for tag in stated.keys() - node.children.keys():
        yield Problem((*TOTAL_TAXES.split("/"), tag), "unknown", "não existe no leiaute")
    defaults = issuer.service_defaults
    shares = {tag: defaults.get(f"percentual_tributos_{level}") for level, tag in codes.TAX_SHARES.items()}
    form = next((form for form in _TOTAL_TAX_FORMS[option] if get(stated, form) not in (None, {})), None)
    if form:
        chosen = {form: stated[form]}
    elif option == codes.MEI:
        chosen = {"indTotTrib": "0"}
    elif option == codes.SIMPLES and get(defaults, "percentual_tributos_simples") is not None:
        chosen = {"pTotTribSN": defaults["percentual_tributos_simples"]}
    elif option == codes.SIMPLES and None in shares.values():
        message = f"é obrigatório para optante do Simples Nacional; {_WHERE_TO_SAY} (E0712)"
        yield problem(f"{TOTAL_TAXES}/pTotTribSN", "required", message)
        return
    else:
        chosen = {"pTotTrib": {}}
    if "pTotTrib" in chosen:
        for tag, share in shares.items():
            fill(chosen, f"pTotTrib/{tag}", share)
        if chosen["pTotTrib"] == {}:
            message = f"é obrigatório fora do Simples Nacional; {_WHERE_TO_SAY} (E0713)"
            yield from (problem(f"{TOTAL_TAXES}/pTotTrib/{tag}", "required", message) for tag in shares)
            return
    chosen, faults = inspect(node, chosen)
    yield from (replace(fault, path=(*TOTAL_TAXES.split("/"), *fault.path)) for fault in faults)
    put(checked, TOTAL_TAXES, chosen)


def complete_pis_cofins(checked: Tree) -> Iterator[Problem]:
    """The provider's own PIS and COFINS follow from the rates; amounts that were stated must agree."""
    for tax, rejection in (("Pis", "E0694"), ("Cofins", "E0696")):
        rate = get(checked, f"{PIS_COFINS}/pAliq{tax}")
        if rate is None:
            continue
        usual_base = amount(checked, PRICE) - amount(checked, f"{DISCOUNTS}/vDescIncond")
        fill(checked, f"{PIS_COFINS}/vBCPisCofins", usual_base)
        due = amount(checked, f"{PIS_COFINS}/vBCPisCofins") * Decimal(rate) / 100
        path = f"{PIS_COFINS}/v{tax}"
        fill(checked, path, round_money(due))
        if abs(amount(checked, path) - round_money(due)) > _ARITHMETIC_TOLERANCE:
            yield problem(path, "rule", f"deve ser a base vezes a alíquota: {round_money(due)} ({rejection})")
