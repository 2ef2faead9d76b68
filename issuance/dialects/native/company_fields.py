"""A company in the native API. Each field's `source` is its column in Company or Profile."""

from collections.abc import Iterator
from typing import Any

from rest_framework import serializers

from accounts.models import Company
from issuance.dialects.native.serializers import StrictSerializer
from issuance.layouts import tax_ids
from issuance.layouts.text import normalize

REGIMES: dict[str, int] = {
    "simples": Company.TaxRegime.SIMPLES,
    "simples_excesso": Company.TaxRegime.SIMPLES_OVER_SUBLIMIT,
    "normal": Company.TaxRegime.NORMAL,
    "mei": Company.TaxRegime.MEI,
}
LAST_NSU = 10**15 - 1


class Text(serializers.CharField):
    """Optional. Null clears it, and it reads as null when empty."""

    def __init__(self, source: str | None = None, **options: Any) -> None:
        super().__init__(source=source, required=False, allow_blank=True, allow_null=True, **options)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        return super().run_validation(data) or ""

    def to_representation(self, value: Any) -> Any:
        return value or None


class Regime(serializers.ChoiceField):
    def to_internal_value(self, data: Any) -> Any:
        if str(data) not in REGIMES:
            raise serializers.ValidationError(f"Use um destes: {', '.join(REGIMES)}.")
        return REGIMES[data]

    def to_representation(self, value: Any) -> str:
        return next(name for name, code in REGIMES.items() if code == value)


def _switch(source: str) -> serializers.BooleanField:
    return serializers.BooleanField(source=source, required=False)


def _number(source: str, least: int = 0, **options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(source=source, required=False, min_value=least, **options)


def _fits_the_layout(text: str) -> None:
    """Otherwise it would be accepted here, and then stop every note."""
    try:
        normalize(text)
    except ValueError as error:
        raise serializers.ValidationError(f"O texto {error}.") from None


class Address(StrictSerializer):
    logradouro = Text("street", validators=[_fits_the_layout])
    numero = Text("street_number", validators=[_fits_the_layout])
    complemento = Text("complement", validators=[_fits_the_layout])
    bairro = Text("district", validators=[_fits_the_layout])
    codigo_municipio = Text("city_code", help_text="Código IBGE; dispensa cidade e UF.")
    cidade = Text("city")
    uf = Text("state")
    cep = Text("postal_code")


class NfeSettings(StrictSerializer):
    habilitada = _switch("nfe_enabled")
    serie = _number("nfe_series")
    proximo_numero = _number("nfe_next_number", 1)
    contingencia = _switch("nfe_contingency")
    serie_contingencia = _number("nfe_contingency_series", allow_null=True)


class NfceSettings(StrictSerializer):
    habilitada = _switch("nfce_enabled")
    serie = _number("nfce_series")
    proximo_numero = _number("nfce_next_number", 1)
    contingencia = _switch("nfce_contingency")
    serie_contingencia = _number("nfce_contingency_series", allow_null=True)
    versao_qrcode = _number("qr_version")
    csc_id = Text()
    csc = Text(write_only=True, max_length=100)
    url_qrcode = Text("qr_url")
    url_chave = Text("key_url")


class NfseSettings(StrictSerializer):
    habilitada = _switch("nfse_enabled")
    serie = _number("nfse_series", 1)
    proximo_numero = _number("nfse_next_number", 1, help_text="Da DPS; o número da NFS-e é dado pelo fisco.")
    padroes = serializers.DictField(source="service_defaults", required=False, allow_null=True)


class TechnicalContact(StrictSerializer):
    cnpj = serializers.CharField()
    nome = serializers.CharField(source="name", min_length=2, max_length=60, validators=[_fits_the_layout])
    email = serializers.EmailField(min_length=6, max_length=60)
    telefone = serializers.CharField(source="phone")
    csrt_id = Text()
    csrt = Text(write_only=True, max_length=100)

    def validate_cnpj(self, typed: str) -> str:
        if not tax_ids.is_cnpj(number := tax_ids.clean(typed)):
            raise serializers.ValidationError("Confira os dígitos do CNPJ.")
        return number

    def validate_telefone(self, typed: str) -> str:
        digits = "".join(character for character in typed if character not in " ()+.-")
        if not (digits.isascii() and digits.isdigit() and 6 <= len(digits) <= 14):
            raise serializers.ValidationError("Informe de 6 a 14 dígitos, com o DDD.")
        return digits

    def validate_csrt_id(self, typed: str) -> str:
        if typed and not (typed.isascii() and typed.isdigit() and len(typed) <= 2):
            raise serializers.ValidationError("Informe até 2 dígitos.")
        return typed

    def validate_csrt(self, typed: str) -> str:
        if not (typed.isascii() and typed.isprintable()):
            raise serializers.ValidationError("Use apenas letras e dígitos.")
        return typed


class CompanyBody(StrictSerializer):
    cnpj = Text(help_text="Com ou sem pontuação. Não pode ser alterado.")
    cpf = Text(help_text="Em lugar do CNPJ.")
    razao_social = serializers.CharField(source="legal_name", validators=[_fits_the_layout])
    nome_fantasia = Text("trade_name", validators=[_fits_the_layout])
    regime_tributario = Regime(list(REGIMES), source="tax_regime")
    inscricao_estadual = Text("state_registration")
    inscricao_municipal = Text("municipal_registration", validators=[_fits_the_layout])
    cnae = Text()
    telefone = Text("phone")
    email = Text()
    endereco = Address(source="*", required=False)

    nfe = NfeSettings(source="*", required=False)
    nfce = NfceSettings(source="*", required=False)
    nfse = NfseSettings(source="*", required=False)
    responsavel_tecnico = TechnicalContact(source="technical_contact", required=False, allow_null=True)
    enviar_email = _switch("mail_recipients")

    sincronizar_nfe = _switch("sync_nfe")
    sincronizar_cte = _switch("sync_cte")
    sincronizar_nfse = _switch("sync_nfse")
    ultimo_nsu_nfe = _number("nfe_nsu", max_value=LAST_NSU, allow_null=True)
    ultimo_nsu_cte = _number("cte_nsu", max_value=LAST_NSU, allow_null=True)
    ultimo_nsu_nfse = _number("nfse_nsu", max_value=LAST_NSU, allow_null=True)
    ciencia_automatica = _switch("automatic_awareness")


def field_names(group: serializers.Serializer[Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each column, with the name that callers know it by."""
    for name, field in group.fields.items():
        if isinstance(field, serializers.Serializer) and field.source == "*":
            yield from field_names(field, f"{prefix}{name}.")
        else:
            yield str(field.source), prefix + name
