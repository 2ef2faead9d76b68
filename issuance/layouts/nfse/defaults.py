"""A company's service defaults: what a request may leave out. The keys are those of the native API."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from issuance.layouts.drafts import Issuer
from issuance.layouts.nfse import amounts, codes, schemas
from issuance.layouts.nfse.clock import SEFIN_ZONE
from issuance.layouts.nfse.paths import IBS_CBS_CLASS, ISS, PIS_COFINS, REGIME, SERVICE, TOTAL_TAXES
from issuance.layouts.problems import LayoutError, Problem
from issuance.layouts.xsd.values import Style


@dataclass(frozen=True)
class Default:
    """Enough to draw a form field. Values are stored as text, and flags as booleans."""

    key: str
    path: str
    label: str
    help: str
    kind: Literal["code", "percentage", "flag"] = "code"
    choices: Mapping[str, str] = field(default_factory=dict)


_SHARE = "Carga tributária aproximada (Lei 12.741). Obrigatória fora do Simples Nacional."
DEFAULTS = (
    Default(
        "codigo_tributacao_nacional",
        f"{SERVICE}/cTribNac",
        "Código de tributação nacional",
        "Seis dígitos: item e subitem da LC 116 e o desdobro. O item 14.01 é 140101.",
    ),
    Default(
        "codigo_tributacao_municipal",
        f"{SERVICE}/cTribMun",
        "Código de tributação municipal",
        "Três dígitos, se o município desdobra o código nacional.",
    ),
    Default(
        "codigo_nbs", f"{SERVICE}/cNBS", "Código NBS", "Nove dígitos. Exigido com IBS/CBS e no exterior."
    ),
    Default(
        "aliquota_iss",
        f"{ISS}/pAliq",
        "Alíquota do ISS (%)",
        "Só vai na nota quando o regime a exige, como no Simples Nacional com ISS retido.",
        "percentage",
    ),
    Default(
        "percentual_tributos_simples",
        f"{TOTAL_TAXES}/pTotTribSN",
        "Alíquota efetiva do Simples Nacional (%)",
        "Obrigatória para ME e EPP do Simples Nacional.",
        "percentage",
    ),
    *(
        Default(
            f"percentual_tributos_{level}",
            f"{TOTAL_TAXES}/pTotTrib/{tag}",
            f"Tributos {level} (%)",
            _SHARE,
            "percentage",
        )
        for level, tag in codes.TAX_SHARES.items()
    ),
    Default(
        "regime_apuracao_simples",
        f"{REGIME}/regApTribSN",
        "Apuração no Simples Nacional",
        "Em branco, segue o regime tributário da empresa.",
        choices={
            "1": "Tributos federais e ISS pelo Simples",
            "2": "Tributos federais pelo Simples, ISS por fora",
            "3": "Tributos federais e ISS por fora do Simples",
        },
    ),
    Default(
        "regime_especial",
        f"{REGIME}/regEspTrib",
        "Regime especial de tributação",
        "Não se aplica ao MEI nem a quem apura o ISS pelo Simples.",
        choices={
            "0": "Nenhum",
            "1": "Ato cooperado",
            "2": "Estimativa",
            "3": "Microempresa municipal",
            "4": "Notário ou registrador",
            "5": "Profissional autônomo",
            "6": "Sociedade de profissionais",
            "9": "Outros",
        },
    ),
    Default(
        "cst_pis_cofins",
        f"{PIS_COFINS}/CST",
        "CST do PIS/COFINS",
        "Dois dígitos. Usado nas notas que trazem PIS, COFINS ou CSLL.",
    ),
    Default(
        "indicador_operacao",
        "IBSCBS/cIndOp",
        "Indicador da operação (IBS/CBS)",
        "Seis dígitos. Um serviço oneroso comum é 100301.",
    ),
    Default(
        "cst_ibs_cbs", f"{IBS_CBS_CLASS}/CST", "CST do IBS/CBS", "Três dígitos. A tributação integral é 000."
    ),
    Default(
        "classificacao_ibs_cbs",
        f"{IBS_CBS_CLASS}/cClassTrib",
        "Classificação tributária do IBS/CBS",
        "Seis dígitos. A tributação integral é 000001.",
    ),
    Default(
        "enviar_inscricao_municipal",
        "prest/IM",
        "Enviar a inscrição municipal",
        "Em branco, envia. Escolha não se as notas forem rejeitadas com E0120.",
        "flag",
    ),
)
BY_KEY = {default.key: default for default in DEFAULTS}
IBS_CBS_KEYS = ("indicador_operacao", "cst_ibs_cbs", "classificacao_ibs_cbs")
SHARE_KEYS = tuple(f"percentual_tributos_{level}" for level in codes.TAX_SHARES)


def clean_defaults(data: object) -> dict[str, Any]:
    """The object to store, without blanks. Raises LayoutError, whose paths are the keys."""
    if not isinstance(data, Mapping):
        raise LayoutError([Problem((), "format", "deve ser um objeto")])
    cleaned, problems = {}, []
    for key, value in data.items():
        if key not in BY_KEY:
            problems.append(Problem((key,), "unknown", "não é um padrão de serviço"))
        elif value is not None and str(value).strip():
            try:
                cleaned[key] = _clean(BY_KEY[key], value)
            except ValueError as error:
                problems.append(Problem((key,), "format", str(error)))
    if problems:
        raise LayoutError(problems)
    return cleaned


def _clean(default: Default, value: object) -> str | bool:
    if default.kind == "flag":
        if not isinstance(value, bool):
            raise ValueError("deve ser true ou false")
        return value
    node = schemas.declaration().find(*default.path.split("/"))
    assert node
    assert node.value
    if default.kind == "percentage":
        value = amounts.exact(value)
        ceiling = codes.MAX_ISS_RATE if default.key == "aliquota_iss" else Decimal(100)
        if value > ceiling:
            raise ValueError(f"deve ser de no máximo {ceiling}%")
    text = node.value.format(value, Style(SEFIN_ZONE, fold=False))
    if default.key == "codigo_tributacao_nacional" and not codes.is_service_code(text):
        raise ValueError(codes.NOT_A_SERVICE_CODE)
    return text


def missing_defaults(issuer: Issuer) -> list[str]:
    """The keys without which the shortest request fails. A request may still bring these values itself."""
    present = {key for key, value in issuer.service_defaults.items() if value not in (None, "")}
    needed = ["codigo_tributacao_nacional"]
    option = codes.simples_option(issuer)
    if option == codes.NORMAL:
        needed += SHARE_KEYS
    elif option == codes.SIMPLES and not present.issuperset(SHARE_KEYS):
        needed.append("percentual_tributos_simples")
    if present.intersection(IBS_CBS_KEYS):
        needed += ["codigo_nbs", *IBS_CBS_KEYS]
    return [key for key in needed if key not in present]
