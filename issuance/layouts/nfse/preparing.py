"""From a caller's tree to a checked draft."""

import re
from collections.abc import Iterator
from datetime import datetime

from issuance.layouts import tax_ids
from issuance.layouts.drafts import Issuer, Tree
from issuance.layouts.money import is_zero
from issuance.layouts.nfse import checks, clock, codes, regimes, schemas
from issuance.layouts.nfse.defaults import BY_KEY, IBS_CBS_KEYS
from issuance.layouts.nfse.drafts import ServiceDraft
from issuance.layouts.nfse.paths import (
    DEDUCTIONS,
    DISCOUNTS,
    FEDERAL,
    IBS_CBS_CLASS,
    ISS,
    PIS_COFINS,
    SERVICE,
    TOTAL_TAXES,
    fill,
    get,
    problem,
    put,
    take,
)
from issuance.layouts.nfse.regimes import AgreementCheck, assume_active
from issuance.layouts.problems import LayoutError, Problem
from issuance.layouts.times import parse_timestamp, zone_of
from issuance.layouts.xsd import check, inspect

# Stand-ins until the draft is sealed, so that the schema can judge the rest.
_UNNUMBERED = {"Id": f"DPS{'0' * 7}2{'0' * 34}", "serie": "1", "nDPS": "1"}
# Sefin wants these left out rather than zero (E0315, E0431, E0432, E0453, E0699 to E0701).
_NEVER_ZERO = (
    f"{SERVICE}/cTribMun",
    f"{DISCOUNTS}/vDescIncond",
    f"{DISCOUNTS}/vDescCond",
    "valores/vServPrest/vReceb",
    "valores/vDedRed/pDR",
    "valores/vDedRed/vDR",
    f"{FEDERAL}/vRetCP",
    f"{FEDERAL}/vRetIRRF",
    f"{FEDERAL}/vRetCSLL",
)
# Clients written for layout B send these as zero on every note, with or without IBS/CBS.
_ALWAYS_SENT = {"finNFSe", "indDest", "indFinal"}
_EMAIL_SEPARATOR = re.compile(r"[,;\s]+")


def prepare(tree: Tree, issuer: Issuer, *, agreement_active: AgreementCheck = assume_active) -> ServiceDraft:
    """`tree` is the content of infDPS in layout A, and is left unchanged. Raises LayoutError.

    `agreement_active(city_code)` is called only when its answer decides whether the ISS rate is sent.
    """
    tree = dict(tree)
    has_series, has_number = get(tree, "serie") is not None, get(tree, "nDPS") is not None
    put(tree, "Id", None)
    for tag, stand_in in _UNNUMBERED.items():
        fill(tree, tag, stand_in)
    problems = list(_fill_dates(tree, issuer))
    _fill_provider(tree, issuer)
    regimes.fill_regime(tree, issuer)
    _drop_zeros(tree)
    _pad_document_numbers(tree)
    _fill_service(tree, issuer)
    _fill_ibs_cbs(tree, issuer)
    emails = _split_emails(tree, "toma/email") + _split_emails(tree, "IBSCBS/dest/email")
    problems += checks.emails(emails)
    stated_taxes = take(tree, TOTAL_TAXES)
    put(tree, TOTAL_TAXES, {"indTotTrib": "0"})

    node = schemas.declaration()
    checked, faults = inspect(node, tree, zone=clock.SEFIN_ZONE)
    problems += faults
    problems += regimes.choose_total_taxes(checked, stated_taxes, issuer)
    problems += checks.each_value(checked, issuer)
    if not faults:  # a faulty value would pass for a missing one
        problems += regimes.complete_pis_cofins(checked)
        problems += checks.across_values(checked)
        problems += regimes.choose_iss_rate(checked, issuer, agreement_active)
    if problems:
        raise LayoutError(problems)
    checked = check(node, checked, zone=clock.SEFIN_ZONE)
    return ServiceDraft(
        checked,
        emails=tuple(dict.fromkeys(address for _, address in emails)),
        series=int(checked["serie"]) if has_series else None,
        number=int(checked["nDPS"]) if has_number else None,
    )


def _fill_dates(tree: Tree, issuer: Issuer) -> Iterator[Problem]:
    # The competence is the company's own day: late on the 31st in Manaus, Brasília is in the next month.
    moment = now = datetime.now(zone_of(issuer.state))
    if (stated := get(tree, "dhEmi")) is not None:
        try:
            moment = parse_timestamp(stated, zone_of(issuer.state))
        except ValueError as error:
            yield problem("dhEmi", "format", str(error))
        if moment > now + clock.CALLER_CLOCK_TOLERANCE:
            yield problem("dhEmi", "rule", "está no futuro; confira o relógio e o fuso horário (E0008)")
    tree["dhEmi"] = min(moment, clock.backdate(now))
    fill(tree, "dCompet", min(moment, now).date())


def _fill_provider(tree: Tree, issuer: Issuer) -> None:
    fill(tree, "tpAmb", schemas.environment(issuer))
    fill(tree, "verAplic", schemas.APPLICATION)
    fill(tree, "tpEmit", "1")
    fill(tree, "cLocEmi", issuer.city_code)
    if all(get(tree, f"prest/{tag}") is None for tag in checks.IDENTITIES):
        put(tree, f"prest/{tax_ids.tag_of(issuer.tax_id)}", issuer.tax_id)
    # Sefin takes these from its register, and refuses them from the provider itself (E0121, E0128).
    take(tree, "prest/xNome")
    take(tree, "prest/end")
    if issuer.service_defaults.get("enviar_inscricao_municipal") is False:
        take(tree, "prest/IM")
    else:
        fill(tree, "prest/IM", issuer.municipal_registration)


def _drop_zeros(tree: Tree) -> None:
    for path in _NEVER_ZERO:
        if (value := get(tree, path)) is not None and is_zero(value):
            take(tree, path)
    group = get(tree, PIS_COFINS)
    has_no_class = isinstance(group, dict) and get(group, "CST") is None
    if has_no_class and all(value in (None, "") or is_zero(value) for value in group.values()):
        take(tree, PIS_COFINS)


def _pad_document_numbers(tree: Tree) -> None:
    """The layout wants these at full width, and the dialects take them as integers."""
    documents = get(tree, DEDUCTIONS)
    if not isinstance(documents, list):
        return
    documents = [dict(document) if isinstance(document, dict) else document for document in documents]
    for document in documents:
        for path, width in (("NFSeMun/nNFSeMun", 15), ("NFNFS/nNFS", 7), ("NFNFS/modNFS", 15)):
            if (number := str(get(document, path))).isdigit():
                put(document, path, number.zfill(width))
    put(tree, DEDUCTIONS, documents)


def _fill_default(tree: Tree, issuer: Issuer, key: str) -> None:
    fill(tree, BY_KEY[key].path, issuer.service_defaults.get(key))


def _fill_service(tree: Tree, issuer: Issuer) -> None:
    _fill_default(tree, issuer, "codigo_tributacao_nacional")
    if get(tree, "serv/locPrest/cPaisPrestacao") is None:
        fill(tree, "serv/locPrest/cLocPrestacao", issuer.city_code or get(tree, "cLocEmi"))
    if regimes.is_default_service(tree, issuer):
        _fill_default(tree, issuer, "codigo_nbs")
        is_taxed_at_home = str(regimes.incidence_city(tree)) == issuer.city_code
        if is_taxed_at_home and not is_zero(issuer.service_defaults.get("codigo_tributacao_municipal")):
            _fill_default(tree, issuer, "codigo_tributacao_municipal")
    fill(tree, f"{ISS}/tribISSQN", codes.TAXABLE)
    fill(tree, f"{ISS}/tpRetISSQN", codes.NOT_WITHHELD)
    if get(tree, PIS_COFINS):
        _fill_default(tree, issuer, "cst_pis_cofins")


def _fill_ibs_cbs(tree: Tree, issuer: Issuer) -> None:
    group = get(tree, "IBSCBS")
    is_empty = not group or (is_zero(group) and isinstance(group, dict) and group.keys() <= _ALWAYS_SENT)
    if is_empty and not any(issuer.service_defaults.get(key) for key in IBS_CBS_KEYS):
        take(tree, "IBSCBS")
        return
    _fill_default(tree, issuer, "indicador_operacao")
    # An export or an immune service is not classified like the company's usual one.
    is_usual = str(get(tree, f"{ISS}/tribISSQN")) == codes.TAXABLE
    if is_usual and get(tree, f"{IBS_CBS_CLASS}/cClassTrib") is None:
        _fill_default(tree, issuer, "classificacao_ibs_cbs")
    # The default CST goes with the default class only.
    tax_class = get(tree, f"{IBS_CBS_CLASS}/cClassTrib")
    if is_usual and tax_class == issuer.service_defaults.get("classificacao_ibs_cbs"):
        _fill_default(tree, issuer, "cst_ibs_cbs")
    fill(tree, IBS_CBS_CLASS, {})
    fill(tree, "IBSCBS/finNFSe", "0")
    fill(tree, "IBSCBS/indDest", "1" if get(tree, "IBSCBS/dest") else "0")


def _split_emails(tree: Tree, path: str) -> list[tuple[str, str]]:
    """The layout holds one address; the invoice is mailed to all of them."""
    listed = get(tree, path)
    if not isinstance(listed, str):
        return []
    addresses = [address for address in _EMAIL_SEPARATOR.split(listed) if address]
    put(tree, path, addresses[0] if addresses else None)
    return [(path, address) for address in addresses]
