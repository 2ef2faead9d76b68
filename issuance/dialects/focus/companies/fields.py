"""Focus's company fields, and where Carimbo keeps each."""

from typing import Any

from rest_framework.fields import BooleanField, CharField, Field, IntegerField

from accounts.models import Environment

PRODUCTION, HOMOLOGATION = Environment.PRODUCTION, Environment.HOMOLOGATION
SUFFIXES: dict[str, str] = {PRODUCTION: "producao", HOMOLOGATION: "homologacao"}
CERTIFICATE, LOGO = "arquivo_certificado_base64", "arquivo_logo_base64"


def in_both(name: str) -> list[str]:
    return [f"{name}_{suffix}" for suffix in SUFFIXES.values()]


# Fields of Company.
REGISTRATION = {
    "nome": "legal_name",
    "nome_fantasia": "trade_name",
    "inscricao_estadual": "state_registration",
    "inscricao_municipal": "municipal_registration",
    "regime_tributario": "tax_regime",
    "logradouro": "street",
    "numero": "street_number",
    "complemento": "complement",
    "bairro": "district",
    "codigo_municipio": "city_code",
    "municipio": "city",
    "uf": "state",
    "cep": "postal_code",
    "telefone": "phone",
    "email": "email",
}
# Production's switch has no suffix at Focus.
_PAIRS = {
    "synchronous_nfe": ("nfe_sincrono", "nfe_sincrono_homologacao"),
    "mail_recipients": ("enviar_email_destinatario", "enviar_email_homologacao"),
    "sync_nfe": ("habilita_manifestacao", "habilita_manifestacao_homologacao"),
    "sync_cte": ("habilita_manifestacao_cte", "habilita_manifestacao_cte_homologacao"),
}
# Fields of Profile.
SWITCHES = {
    "habilita_nfe": "nfe_enabled",
    "habilita_nfce": "nfce_enabled",
    "habilita_contingencia_offline_nfce": "nfce_contingency",
    **{name: field for field, names in _PAIRS.items() for name in names},
    **dict.fromkeys(in_both("habilita_nfsen_recebidas"), "sync_nfse"),
}
CSC = {**dict.fromkeys(in_both("csc_nfce"), "csc"), **dict.fromkeys(in_both("id_token_nfce"), "csc_id")}
# Both service routes issue national invoices, so they share one counter: the later name prevails.
NUMBERED = {"nfe": "nfe", "nfce": "nfce", "nfse": "nfse", "nfsen": "nfse"}
SERIES = {name: f"{kind}_series" for route, kind in NUMBERED.items() for name in in_both(f"serie_{route}")}
NEXT_NUMBERS = {name: kind for route, kind in NUMBERED.items() for name in in_both(f"proximo_numero_{route}")}
SERVICE_SWITCHES = ["habilita_nfse", *in_both("habilita_nfsen")]
SETTINGS = SWITCHES | CSC | SERIES

# Kept only to be answered again, each with the value that Focus starts with.
REMEMBERED: dict[str, Any] = {
    **dict.fromkeys(
        [
            "certificado_especifico",
            "discrimina_impostos",
            "exibe_composicao_carga_mdfe",
            "exibe_desconto_itens",
            "exibe_fatura_danfe",
            "exibe_impostos_adicionais_danfe",
            "exibe_issqn_danfe",
            "exibe_sempre_ipi_danfe",
            "exibe_sempre_volumes_danfe",
            "exibe_unidade_tributaria_danfe",
            "habilita_contingencia_epec_nfce",
            "habilita_cte",
            "habilita_mdfe",
            "mdfe_sincrono",
            "mdfe_sincrono_homologacao",
            "reaproveita_numero_nfce_contingencia",
            "smtp_ssl",
            "smtp_tls",
        ],
        False,
    ),
    **dict.fromkeys(
        ["habilita_csrt_nfe", "mostrar_danfse_badge", "recibo_danfe", "smtp_habilita_starttlls"], True
    ),
    **dict.fromkeys(
        ["cpf_cnpj_contabilidade", "cpf_responsavel", "login_responsavel", "nome_responsavel"], ""
    ),
    **dict.fromkeys(
        [
            "cargo_responsavel",
            *(f"data_inicio_recebimento_{kind}" for kind in ("nfe", "cte", "nfsen")),
            *(
                f"smtp_{name}"
                for name in ("endereco", "dominio", "autenticacao", "porta", "login", "remetente")
            ),
            "smtp_responder_para",
            "smtp_modo_verificacao_openssl",
            *(
                name
                for kind in ("cte", "cte_os", "mdfe")
                for name in (*in_both(f"serie_{kind}"), *in_both(f"proximo_numero_{kind}"))
            ),
        ]
    ),
    "orientacao_danfe": "portrait",
}

_TEXT = CharField(allow_blank=True, max_length=500)
TYPES: dict[str, Field[Any, Any, Any, Any]] = {
    **dict.fromkeys([*REGISTRATION, *CSC, "cnpj", "cpf"], _TEXT),
    **dict.fromkeys([*SWITCHES, *SERVICE_SWITCHES, "delete_logo"], BooleanField()),
    **dict.fromkeys(
        [*SERIES, *NEXT_NUMBERS, "regime_tributario"], IntegerField(min_value=0, max_value=10**15)
    ),
    **{name: BooleanField() if isinstance(value, bool) else _TEXT for name, value in REMEMBERED.items()},
    **dict.fromkeys([CERTIFICATE, LOGO], CharField(allow_blank=True)),
    "senha_certificado": CharField(allow_blank=True, trim_whitespace=False),
}


def environment_of(name: str) -> str | None:
    """None for a field that both environments share."""
    if name.endswith("_homologacao"):
        return HOMOLOGATION
    unsuffixed = (names[0] for names in _PAIRS.values())
    return PRODUCTION if name.endswith("_producao") or name in unsuffixed else None
