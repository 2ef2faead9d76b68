"""Focus NFe's municipal body, which follows the ABRASF model, mapped to the national DPS.

What Sefin computes by itself (the tax base, ISS, IBS and CBS) is not read.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from typing import Any

from issuance.dialects.errors import FieldError
from issuance.dialects.service_tables import Field, Fields, Group, flag, sum_contributions
from issuance.layouts.drafts import Issuer, Tree
from issuance.layouts.money import ZERO, is_zero
from issuance.layouts.nfse import codes
from issuance.layouts.nfse.paths import (
    DISCOUNTS,
    FEDERAL,
    IBS_CBS_CLASS,
    ISS,
    PIS_COFINS,
    PRICE,
    REGIME,
    SERVICE,
    TOTAL_TAXES,
)

_USE_NATIONAL = "envie esta nota por /v2/nfsen"
_OPTION = f"{REGIME}/opSimpNac"
_SPECIAL = f"{REGIME}/regEspTrib"
_SERVICE_CODE = f"{SERVICE}/cTribNac"
# ABRASF numbers the special regimes differently, and counts MEI and ME/EPP among them.
_REGIMES = {
    "0": (_SPECIAL, "0"),
    "1": (_SPECIAL, "3"),
    "2": (_SPECIAL, "2"),
    "3": (_SPECIAL, "6"),
    "4": (_SPECIAL, "1"),
    "5": (_OPTION, codes.MEI),
    "6": (_OPTION, codes.SIMPLES),
}
_LIST_ITEM = re.compile(r"([0-9]{1,2})\.?([0-9]{2})")
_LARGEST_FRACTION = Decimal("0.05")  # ISS goes up to 5%, and is never as low as 0.05%

_IDENTITY = {
    "cnpj": Field("CNPJ"),
    "cpf": Field("CPF"),
    "nif": Field("NIF"),
    "motivo_ausencia_nif": Field("cNaoNIF"),
    "inscricao_municipal": Field("IM"),
    "razao_social": Field("xNome"),
}
_ADDRESS = {
    "logradouro": Field("xLgr"),
    "numero": Field("nro"),
    "complemento": Field("xCpl"),
    "bairro": Field("xBairro"),
    "codigo_municipio": Field("endNac/cMun"),
    "cep": Field("endNac/CEP"),
}
_SERVICE = {
    "valor_servicos": Field(PRICE),
    "discriminacao": Field(f"{SERVICE}/xDescServ"),
    "iss_retido": flag(f"{ISS}/tpRetISSQN", yes=codes.BY_TAKER, no=codes.NOT_WITHHELD),
    "item_lista_servico": Field(answers_for=(_SERVICE_CODE,)),
    "codigo_tributacao_nacional_iss": Field(_SERVICE_CODE),
    "codigo_tributario_municipio": Field(),
    "codigo_municipio": Field("serv/locPrest/cLocPrestacao"),
    "aliquota": Field(kind="number", answers_for=(f"{ISS}/pAliq",)),
    "valor_deducoes": Field("valores/vDedRed/vDR"),
    "valor_inss": Field(f"{FEDERAL}/vRetCP"),
    "valor_ir": Field(f"{FEDERAL}/vRetIRRF"),
    "valor_pis": Field(kind="number"),
    "valor_cofins": Field(kind="number"),
    "valor_csll": Field(kind="number", answers_for=(f"{FEDERAL}/vRetCSLL",)),
    "situacao_tributaria_pis_cofins": Field(f"{PIS_COFINS}/CST"),
    "outras_retencoes": Field(kind="number"),
    "desconto_incondicionado": Field(f"{DISCOUNTS}/vDescIncond"),
    "desconto_condicionado": Field(f"{DISCOUNTS}/vDescCond"),
    "percentual_total_tributos": Field(f"{TOTAL_TAXES}/pTotTribSN"),
    **{
        f"percentual_total_tributos_{level}": Field(f"{TOTAL_TAXES}/pTotTrib/{tag}")
        for level, tag in codes.TAX_SHARES.items()
    },
    "codigo_nbs": Field(f"{SERVICE}/cNBS"),
    "codigo_indicador_operacao": Field("IBSCBS/cIndOp"),
    "ibs_cbs_situacao_tributaria": Field(f"{IBS_CBS_CLASS}/CST"),
    "ibs_cbs_classificacao_tributaria": Field(f"{IBS_CBS_CLASS}/cClassTrib"),
}
_PROVIDER = {
    "cnpj": Field("prest/CNPJ"),
    "cpf": Field("prest/CPF"),
    "inscricao_municipal": Field("prest/IM"),
    "codigo_municipio": Field("cLocEmi"),
}
_REPLACED = ("numero_nfse_substituido", "numero_rps_substituido")
_INVOICE: Fields = {
    "data_emissao": Field("dhEmi"),
    "data_competencia": Field("dCompet"),
    "natureza_operacao": Field(),
    "optante_simples_nacional": flag("", yes=codes.SIMPLES, no=codes.NORMAL, answers_for=(_OPTION,)),
    "regime_especial_tributacao": Field(words={code: code for code in _REGIMES}, answers_for=(_SPECIAL,)),
    "codigo_obra": Field("serv/obra/cObra"),
    "art": Field("serv/infoCompl/idDocTec"),
    **dict.fromkeys(_REPLACED, Field()),
    "prestador": Group("", _PROVIDER),
    "tomador": Group(
        "toma",
        {**_IDENTITY, "telefone": Field("fone"), "email": Field("email"), "endereco": Group("end", _ADDRESS)},
    ),
    "intermediario": Group("interm", _IDENTITY),
}


# The fields alone, without the steps that depend on the company.
MUNICIPAL_TABLE = Group("", {**_INVOICE, "servico": Group("", _SERVICE)})


def municipal_fields(issuer: Issuer) -> Group:
    service = Group("", _SERVICE, finish=partial(_finish_service, issuer))
    return Group("", {**_INVOICE, "servico": service}, finish=partial(_finish_invoice, issuer))


def _finish_invoice(issuer: Issuer, values: dict[str, Any], additions: Tree) -> Iterator[FieldError]:
    # An MEI is in the Simples too.
    if option := values.get("optante_simples_nacional"):
        is_mei = option == codes.SIMPLES and codes.simples_option(issuer) == codes.MEI
        additions[_OPTION] = codes.MEI if is_mei else option
    if "regime_especial_tributacao" in values:
        path, code = _REGIMES[values["regime_especial_tributacao"]]
        if path != _OPTION or option != codes.NORMAL:
            additions[path] = code
    if str(values.get("natureza_operacao", 1)).strip() not in ("1", "2"):
        message = f"deve ser 1 ou 2: isenção, imunidade e suspensão pedem outros dados; {_USE_NATIONAL}"
        yield FieldError("natureza_operacao", "rule", message)
    for name in _REPLACED:
        if name in values and not is_zero(values[name]):
            yield FieldError(name, "rule", f"não basta: a substituição pede a chave da nota; {_USE_NATIONAL}")


def _finish_service(issuer: Issuer, values: dict[str, Any], additions: Tree) -> Iterator[FieldError]:
    if "item_lista_servico" in values and "codigo_tributacao_nacional_iss" not in values:
        additions[_SERVICE_CODE] = _national_code(values["item_lista_servico"], issuer)
    # Longer codes are those of the city's own system, and mean nothing to Sefin.
    if re.fullmatch(r"[0-9]{3}", municipal_code := str(values.get("codigo_tributario_municipio"))):
        additions[f"{SERVICE}/cTribMun"] = municipal_code
    if rate := values.get("aliquota"):
        additions[f"{ISS}/pAliq"] = rate * 100 if rate <= _LARGEST_FRACTION else rate
    pis, cofins, csll = (values.get(f"valor_{tax}", ZERO) for tax in ("pis", "cofins", "csll"))
    sum_contributions(additions, pis, cofins, csll, FEDERAL)
    if values.get("outras_retencoes"):
        yield FieldError("outras_retencoes", "rule", "não tem equivalente na NFS-e nacional")


def _national_code(item: object, issuer: Issuer) -> object:
    """An item of LC 116 lacks the last two digits: the company's own for that item, or else the first."""
    match = _LIST_ITEM.fullmatch(str(item).strip())
    if not match:
        return item
    start = match[1].zfill(2) + match[2]
    usual = str(issuer.service_defaults.get("codigo_tributacao_nacional"))
    return usual if usual.startswith(start) else f"{start}01"
