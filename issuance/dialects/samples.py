"""Made-up request bodies that the authority accepts from a given company. For homologation only.

The rates in them are examples, as are the customer and the goods.
"""

import secrets
from typing import Any

from django.utils import timezone

from accounts.models import Company, Profile
from issuance.engine.issuers import issuer_of
from issuance.layouts import places, tax_ids
from issuance.layouts.drafts import Kind
from issuance.layouts.nfse.defaults import SHARE_KEYS, missing_defaults
from issuance.models.base import MODELS

Body = dict[str, Any]

CUSTOMER_CPF, CUSTOMER = "11144477735", "Cliente de Exemplo"
SERVICE_CODE, SERVICE = "010701", "Suporte técnico"
USES_CSOSN = (Company.TaxRegime.SIMPLES, Company.TaxRegime.MEI)
# "Not taxed" needs no rate, and satisfies the rule that a normal-regime item has the IBS/CBS group (1115).
IBS_CBS = {"CST": "410", "cClassTrib": "410999"}
ZERO_TOTALS = (
    "vICMSDeson vFCP vBCST vST vFCPST vFCPSTRet vFrete vSeg vDesc vII vIPI vIPIDevol vPIS vCOFINS vOutro"
)


def new_reference() -> str:
    return f"exemplo{secrets.token_hex(4)}"


def enabled_kinds(profile: Profile) -> list[Kind]:
    return [kind for kind in (Kind.NFE, Kind.NFCE, Kind.NFSE) if getattr(profile, f"{kind}_enabled")]


def native_service(profile: Profile) -> Body:
    """POST /v1/nfse"""
    return {
        "empresa_id": profile.company.public_id,
        "referencia": new_reference(),
        "valor": "100.00",
        "tomador": {"documento": CUSTOMER_CPF, "nome": CUSTOMER},
        "servico": {"descricao": SERVICE, "codigo_tributacao_nacional": SERVICE_CODE, **_tax_shares(profile)},
    }


def focus_note(profile: Profile, kind: str = Kind.NFE) -> Body:
    """POST /v2/nfe or /v2/nfce, dated now: an NFC-e is refused five minutes later."""
    company = profile.company
    item: Body = {
        "numero_item": 1,
        "codigo_produto": "P1",
        "descricao": "Caderno",
        "codigo_ncm": "48202000",
        "cfop": "5102",
        "unidade_comercial": "UN",
        "quantidade_comercial": 2,
        "valor_unitario_comercial": "10.50",
        "icms_origem": 0,
        "icms_situacao_tributaria": "102",
        "pis_situacao_tributaria": "07",
        "cofins_situacao_tributaria": "07",
    }
    if company.tax_regime not in USES_CSOSN:
        item |= {
            "icms_situacao_tributaria": "00",
            "icms_modalidade_base_calculo": 3,
            "icms_base_calculo": "21.00",
            "icms_aliquota": "18",
            "ibs_cbs_situacao_tributaria": IBS_CBS["CST"],
            "ibs_cbs_classificacao_tributaria": IBS_CBS["cClassTrib"],
        }
    body: Body = {
        f"{_tag(company).lower()}_emitente": company.tax_id,
        "natureza_operacao": "Venda",
        "data_emissao": _now(),
        "presenca_comprador": 1,
        "modalidade_frete": 9,
        "local_destino": 1,
    }
    if kind == Kind.NFE:
        body |= {
            "tipo_documento": 1,
            "finalidade_emissao": 1,
            "cpf_destinatario": CUSTOMER_CPF,
            "nome_destinatario": CUSTOMER,
            "logradouro_destinatario": "Rua de Exemplo",
            "numero_destinatario": "10",
            "bairro_destinatario": "Centro",
            "municipio_destinatario": company.city,
            "uf_destinatario": company.state,
        }
    return body | {
        "items": [item],
        "formas_pagamento": [{"forma_pagamento": "01", "valor_pagamento": "21.00"}],
    }


def focus_service(profile: Profile) -> Body:
    """POST /v2/nfsen"""
    shares = {
        key.replace("percentual_", "percentual_total_").replace("_simples", "_simples_nacional"): value
        for key, value in _tax_shares(profile).items()
    }
    return {
        f"{_tag(profile.company).lower()}_prestador": profile.company.tax_id,
        "cpf_tomador": CUSTOMER_CPF,
        "razao_social_tomador": CUSTOMER,
        "codigo_tributacao_nacional_iss": SERVICE_CODE,
        "descricao_servico": SERVICE,
        "valor_servico": "100.00",
        "tributacao_iss": 1,
        "tipo_retencao_iss": 1,
        **shares,
    }


def acbr_note(profile: Profile, kind: str = Kind.NFE) -> Body:
    """POST /nfe or /nfce, dated now."""
    company = profile.company
    series, number = spare_number(profile, kind)
    taxes: Body = {
        "ICMS": {"ICMSSN102": {"orig": 0, "CSOSN": "102"}},
        "PIS": {"PISNT": {"CST": "07"}},
        "COFINS": {"COFINSNT": {"CST": "07"}},
    }
    totals: Body = {"vBC": 0, "vICMS": 0, **dict.fromkeys(ZERO_TOTALS.split(), 0), "vProd": 21, "vNF": 21}
    total = {"ICMSTot": totals}
    if company.tax_regime not in USES_CSOSN:
        icms = {"orig": 0, "CST": "00", "modBC": 3, "vBC": 21, "pICMS": 18, "vICMS": 3.78}
        taxes |= {"ICMS": {"ICMS00": icms}, "IBSCBS": dict(IBS_CBS)}
        totals |= {"vBC": 21, "vICMS": 3.78}
        total["IBSCBSTot"] = {"vBCIBSCBS": 0}
    ide = {
        "cUF": int(places.STATE_CODES.get(company.state, 0)),
        "natOp": "Venda",
        "mod": MODELS[kind],
        "serie": series,
        "nNF": number,
        "dhEmi": _now(),
        "tpNF": 1,
        "idDest": 1,
        "cMunFG": company.city_code,
        "tpImp": 1 if kind == Kind.NFE else 4,
        "tpEmis": 1,
        "finNFe": 1,
        "indFinal": 1,
        "indPres": 1,
        "procEmi": 0,
        "verProc": "exemplo",
    }
    product = {
        **{"cProd": "P1", "cEAN": "SEM GTIN", "xProd": "Caderno", "NCM": "48202000", "CFOP": "5102"},
        **{"uCom": "UN", "qCom": 2, "vUnCom": 10.5, "vProd": 21},
        **{"cEANTrib": "SEM GTIN", "uTrib": "UN", "qTrib": 2, "vUnTrib": 10.5, "indTot": 1},
    }
    content: Body = {"versao": "4.00", "ide": ide, "emit": {_tag(company): company.tax_id}}
    if kind == Kind.NFE:
        address = {"xLgr": "Rua de Exemplo", "nro": "10", "xBairro": "Centro"}
        address |= {"cMun": company.city_code, "xMun": company.city, "UF": company.state}
        content["dest"] = {"CPF": CUSTOMER_CPF, "xNome": CUSTOMER, "enderDest": address, "indIEDest": 9}
    content |= {
        "det": [{"nItem": 1, "prod": product, "imposto": taxes}],
        "total": total,
        "transp": {"modFrete": 9},
        "pag": {"detPag": [{"tPag": "01", "vPag": 21}]},
    }
    return {"ambiente": "homologacao", "referencia": new_reference(), "infNFe": content}


def acbr_service(profile: Profile) -> Body:
    """POST /nfse/dps"""
    taxes: Body = {"tribMun": {"tribISSQN": 1}}
    if shares := _tax_shares(profile):
        simples = shares.get("percentual_tributos_simples")
        by_level = dict.fromkeys(("pTotTribFed", "pTotTribEst", "pTotTribMun"), 5)
        taxes["totTrib"] = {"pTotTribSN": 5} if simples else {"pTotTrib": by_level}
    return {
        "provedor": "nacional",
        "ambiente": "homologacao",
        "referencia": new_reference(),
        "infDPS": {
            "prest": {_tag(profile.company): profile.company.tax_id},
            "toma": {"CPF": CUSTOMER_CPF, "xNome": CUSTOMER},
            "serv": {"cServ": {"cTribNac": SERVICE_CODE, "xDescServ": SERVICE}},
            "valores": {"vServPrest": {"vServ": 100}, "trib": taxes},
        },
    }


def _now() -> str:
    return timezone.localtime().isoformat(timespec="seconds")


def _tag(company: Company) -> str:
    return tax_ids.tag_of(company.tax_id)


def _tax_shares(profile: Profile) -> Body:
    """The approximate tax burden, where the regime demands it and the company has no default."""
    missing = set(missing_defaults(issuer_of(profile)))
    if "percentual_tributos_simples" in missing:
        return {"percentual_tributos_simples": "5.00"}
    return dict.fromkeys(SHARE_KEYS, "5.00") if missing.intersection(SHARE_KEYS) else {}


def spare_number(profile: Profile, kind: str) -> tuple[int, int]:
    """ACBr's caller numbers its notes. In the last series, the counter cannot get to the number first."""
    series = 969 if profile.company.is_person else 889
    counter = profile.counters.filter(realm=profile.realm, kind=kind, series=series).first()
    return series, max(counter.next_number, counter.highest_taken + 1) if counter else 1
