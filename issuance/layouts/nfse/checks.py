"""Rules that Sefin is certain to apply and that need none of its registers. Each cites its rejection."""

import re
from collections.abc import Iterator

from issuance.layouts import tax_ids
from issuance.layouts.drafts import Issuer, Tree
from issuance.layouts.nfse import codes, schemas
from issuance.layouts.nfse.paths import (
    DISCOUNTS,
    FEDERAL,
    ISS,
    PIS_COFINS,
    PRICE,
    REGIME,
    SERVICE,
    amount,
    get,
    problem,
)
from issuance.layouts.nfse.regimes import pays_iss_in_simples
from issuance.layouts.places import municipality
from issuance.layouts.problems import Problem

IDENTITIES = ("CNPJ", "CPF", "NIF", "cNaoNIF")
_PARTIES = ("toma", "interm", "IBSCBS/dest")
_EMAIL = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[\w-]{1,63}(\.[\w-]{1,63}){1,8}")
_MAX_EMAILS = 10
_AT_SEA = "0000000"  # cLocPrestacao
# "Unknown" exists for notes transcribed from other systems (E0333, E0341, E0343, E0345).
_NEVER_UNKNOWN = ("mdPrestacao", "mecAFComexP", "mecAFComexT", "movTempBens")
_REDUCTIONS = (
    f"{DISCOUNTS}/vDescIncond",
    f"{DISCOUNTS}/vDescCond",
    "valores/vDedRed/vDR",
    f"{FEDERAL}/vRetCP",
    f"{FEDERAL}/vRetIRRF",
    f"{FEDERAL}/vRetCSLL",
)


def emails(addresses: list[tuple[str, str]]) -> Iterator[Problem]:
    """Takes each address with the path that it came from."""
    for path in {path: None for path, address in addresses if not _EMAIL.fullmatch(address)}:
        yield problem(path, "format", "deve ser um e-mail válido, ou vários separados por vírgula")
    if len(addresses) > _MAX_EMAILS:
        yield problem(addresses[-1][0], "format", f"aceita no máximo {_MAX_EMAILS} endereços")


def each_value(checked: Tree, issuer: Issuer) -> Iterator[Problem]:
    """Rules about values that are present, which hold whatever else is wrong with the tree."""
    if checked.get("tpAmb") not in (None, schemas.environment(issuer)):
        yield problem("tpAmb", "conflict", "não é o ambiente desta requisição (E0006)")
    if checked.get("tpEmit") not in (None, "1"):
        yield problem("tpEmit", "rule", "deve ser 1: só o prestador pode emitir a DPS (E9996)")
    if int(checked.get("serie", 1)) not in codes.SERIES:
        yield problem("serie", "rule", f"deve estar entre 1 e {codes.SERIES[-1]} (E0010)")
    if checked.get("dCompet", "") > checked.get("dhEmi", "9999")[:10]:
        yield problem("dCompet", "rule", "não pode ser posterior à data de emissão (E0015)")
    for tag in IDENTITIES:
        if get(checked, f"prest/{tag}") not in (None, issuer.tax_id):
            yield problem(f"prest/{tag}", "conflict", f"não é o da empresa emitente, {issuer.tax_id}")
    for party in _PARTIES:
        if party_tree := get(checked, party):
            yield from _party(party, party_tree, issuer)
    for path in ("cLocEmi", "serv/locPrest/cLocPrestacao", *(f"{p}/end/endNac/cMun" for p in _PARTIES)):
        city = get(checked, path)
        if city and not municipality(city) and (city != _AT_SEA or "locPrest" not in path):
            yield problem(path, "rule", "não é um código de município do IBGE")
    for path in ("serv/locPrest/cPaisPrestacao", *(f"{party}/end/endExt/cPais" for party in _PARTIES)):
        if get(checked, path) == "BR":
            yield problem(path, "rule", "não pode ser BR: no Brasil, informe o município")
    service = get(checked, f"{SERVICE}/cTribNac")
    if service and not codes.is_service_code(service):
        yield problem(f"{SERVICE}/cTribNac", "format", codes.NOT_A_SERVICE_CODE)
    if get(checked, PRICE) and not amount(checked, PRICE):
        yield problem(PRICE, "rule", "deve ser maior que zero")
    if get(checked, "valores/vServPrest/vReceb"):
        yield problem("valores/vServPrest/vReceb", "rule", "só vale em DPS do intermediário (E0424)")
    for tag in _NEVER_UNKNOWN:
        if get(checked, f"serv/comExt/{tag}") in ("0", "00"):
            yield problem(f"serv/comExt/{tag}", "rule", "não pode ser zero (desconhecido)")


def _party(path: str, party: Tree, issuer: Issuer) -> Iterator[Problem]:
    for tag in ("CNPJ", "CPF"):
        if tag in party and not tax_ids.is_valid(party[tag]):
            yield problem(f"{path}/{tag}", "format", f"não é um {tag} válido: confira os dígitos")
        elif party.get(tag) == issuer.tax_id and path in ("toma", "interm"):
            yield problem(f"{path}/{tag}", "rule", "não pode ser o do próprio prestador (E0202)")
    if party.get("cNaoNIF") == "0":
        yield problem(f"{path}/cNaoNIF", "rule", "deve ser 1 (dispensado) ou 2 (não exigido) (E0226)")


def across_values(checked: Tree) -> Iterator[Problem]:
    """Rules between the values of a tree that fits the schema."""
    for rule in (_regime, _withheld_iss, _federal, _reductions, _foreign, _required_groups):
        yield from rule(checked)


def _regime(checked: Tree) -> Iterator[Problem]:
    if pays_iss_in_simples(checked) and get(checked, f"{REGIME}/regEspTrib") != codes.NO_SPECIAL_REGIME:
        message = "deve ser 0 para MEI e para quem apura o ISS pelo Simples Nacional (E0174, E0175)"
        yield problem(f"{REGIME}/regEspTrib", "rule", message)


def _withheld_iss(checked: Tree) -> Iterator[Problem]:
    path = f"{ISS}/tpRetISSQN"
    withheld = get(checked, path)
    if withheld == codes.NOT_WITHHELD:
        return
    if get(checked, f"{REGIME}/opSimpNac") == codes.MEI:
        yield problem(path, "rule", "não pode indicar retenção: o ISS de MEI não é retido (E0583)")
    elif get(checked, f"{ISS}/tribISSQN") != codes.TAXABLE:
        yield problem(path, "rule", "não pode indicar retenção quando o ISS não é devido (E0580)")
    elif get(checked, f"{REGIME}/regEspTrib") != codes.NO_SPECIAL_REGIME:
        yield problem(path, "rule", "não pode indicar retenção em regime especial (E0588)")
    else:
        party = "toma" if withheld == codes.BY_TAKER else "interm"
        if not get(checked, f"{party}/CNPJ") and not get(checked, f"{party}/CPF"):
            yield problem(f"{party}/CNPJ", "required", "é obrigatório para quem retém o ISS (E0204, E0264)")
        if not get(checked, f"{party}/end/endNac"):
            message = "é obrigatório: quem retém o ISS precisa de endereço no Brasil (E0237, E0293)"
            yield problem(f"{party}/end", "required", message)


def _federal(checked: Tree) -> Iterator[Problem]:
    federal = get(checked, FEDERAL)
    if not federal:
        return
    if get(checked, f"{REGIME}/opSimpNac") == codes.MEI or get(checked, "prest/CPF"):
        message = "não pode ser informado: MEI e pessoa física não declaram tributos federais (E0675, E0676)"
        yield problem(f"{FEDERAL}/{next(reversed(federal))}", "rule", message)
        return
    withholding = get(checked, f"{PIS_COFINS}/tpRetPisCofins")
    if withholding == "0" and "vRetCSLL" in federal:
        yield problem(f"{FEDERAL}/vRetCSLL", "conflict", "não pode ser informado sem retenção (E0720)")
    elif withholding not in (None, "0", "2") and "vRetCSLL" not in federal:
        message = "é obrigatório, com a soma de PIS, COFINS e CSLL retidos (E0724)"
        yield problem(f"{FEDERAL}/vRetCSLL", "required", message)


def _reductions(checked: Tree) -> Iterator[Problem]:
    price = amount(checked, PRICE)
    too_large = [path for path in _REDUCTIONS if amount(checked, path) >= price > 0]
    for path in too_large:
        yield problem(path, "rule", "deve ser menor que o valor do serviço")
    if price and not too_large and sum(amount(checked, path) for path in _REDUCTIONS) > price:
        yield problem(PRICE, "rule", "é menor que a soma de descontos, deduções e retenções (E0428)")


def _foreign(checked: Tree) -> Iterator[Problem]:
    is_export = get(checked, f"{ISS}/tribISSQN") == codes.EXPORT
    performed_abroad = get(checked, "serv/locPrest/cPaisPrestacao")
    has_foreign_party = get(checked, "toma/end/endExt") or get(checked, "interm/end/endExt")
    if (is_export or performed_abroad or has_foreign_party) and not get(checked, "serv/comExt"):
        message = "é obrigatório na exportação e quando uma parte ou o local fica no exterior (E0330)"
        yield problem("serv/comExt", "required", message)
    if not get(checked, f"{SERVICE}/cNBS"):
        if performed_abroad or has_foreign_party:
            message = "é obrigatório quando uma parte ou o local fica no exterior (E0318)"
            yield problem(f"{SERVICE}/cNBS", "required", message)
        elif "IBSCBS" in checked:
            yield problem(f"{SERVICE}/cNBS", "required", "é obrigatório em nota com IBS/CBS (E0322)")
    path = f"{ISS}/cPaisResult"
    needs_country = is_export and not performed_abroad
    if needs_country and not get(checked, path):
        yield problem(path, "required", "é obrigatório na exportação de serviço prestado no Brasil (E0590)")
    elif get(checked, path) and not needs_country:
        yield problem(path, "conflict", "só vale na exportação de serviço prestado no Brasil (E0591)")


def _required_groups(checked: Tree) -> Iterator[Problem]:
    service = get(checked, f"{SERVICE}/cTribNac")
    if service.startswith(codes.CONSTRUCTION) and not get(checked, "serv/obra"):
        yield problem("serv/obra", "required", f"é obrigatório para o serviço {service} (E0370)")
    if service.startswith(codes.ENTERTAINMENT) and not get(checked, "serv/atvEvento"):
        yield problem("serv/atvEvento", "required", f"é obrigatório para o serviço {service} (E0390)")
    if service.startswith(codes.DUE_AT_TAKER) or get(checked, "IBSCBS/cIndOp") in codes.TAXED_AT_TAKER:
        message = "é obrigatório: neste serviço, o imposto é devido onde fica o tomador (E0187, E0234)"
        if not get(checked, "toma/end"):
            yield problem("toma/end" if "toma" in checked else "toma", "required", message)
    if get(checked, "subst/cMotivo") == "99" and not get(checked, "subst/xMotivo"):
        yield problem("subst/xMotivo", "required", "é obrigatório quando o motivo é 99 (E0078)")
    if get(checked, "IBSCBS/dest") and get(checked, "IBSCBS/indDest") == "0":
        yield problem("IBSCBS/indDest", "conflict", "deve ser 1 quando há um destinatário (E0910)")
