"""A company's settings for each service.

The vendor keeps one set, which names its environment. Carimbo keeps a set for each: PUT changes the one
that it names, and GET shows the one last named.
"""

from typing import Any

from django.db import transaction
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.companies.registry import change_registration, change_settings
from accounts.masking import MASK
from accounts.models import Company, Environment, Profile
from issuance.dialects.acbr import answers
from issuance.dialects.acbr.companies import CompanyRoute
from issuance.dialects.acbr.errors import bad_field, under_vendor_names
from issuance.dialects.acbr.inputs import EnvironmentField, Input, validated
from issuance.dialects.acbr.views import AcbrView
from issuance.engine import numbers
from issuance.engine.refusals import NumberUnavailable
from issuance.layouts.drafts import Kind
from issuance.layouts.nfse.defaults import BY_KEY

Values = dict[str, Any]
Regime = Company.TaxRegime

# opSimpNac, and the tax regimes that it covers.
SIMPLES_OPTIONS = {1: (Regime.NORMAL,), 2: (Regime.MEI,), 3: (Regime.SIMPLES, Regime.SIMPLES_OVER_SUBLIMIT)}
# regTrib's keys, and the service defaults that hold them.
REGIME_DEFAULTS = {"regApTribSN": "regime_apuracao_simples", "regEspTrib": "regime_especial"}
VENDOR_NAMES = {
    "nfe_contingency_series": "serie_contingencia",
    "nfce_contingency_series": "serie_contingencia",
    "nfse_series": "rps.serie",
    "csc_id": "sefaz.id_csc",
    "csc": "sefaz.csc",
}
JUMP_REASON = "Próximo número informado na configuração de NFS-e"


def _remembered(profile: Profile, service: str) -> Values:
    return dict(profile.vendor_settings.get("acbr", {}).get(service, {}))


def _remember(profile: Profile, service: str, **values: Any) -> None:
    """Inside a transaction."""
    locked = Profile.objects.select_for_update(no_key=True)
    profile.refresh_from_db(fields=["vendor_settings"], from_queryset=locked)
    ours = profile.vendor_settings.get("acbr", {}) | {service: _remembered(profile, service) | values}
    change_settings(profile, vendor_settings=profile.vendor_settings | {"acbr": ours})


def configured_profile(view: AcbrView, tax_id: str, service: str) -> Profile:
    """For the routes that name no environment."""
    own = view.profile(tax_id, view.credential.environment)
    if own.production and _remembered(own, service).get("environment") == Environment.HOMOLOGATION:
        return own.company.profiles.filter(environment=Environment.HOMOLOGATION, active=True).first() or own
    return own


class SettingsView(CompanyRoute):
    service: str
    form: type[Input]

    def describe(self, profile: Profile) -> answers.Json:
        raise NotImplementedError

    def apply(self, profile: Profile, values: Values) -> None:
        raise NotImplementedError

    def get(self, request: Request, tax_id: str) -> Response:
        return self._answer(configured_profile(self, tax_id, self.service))

    def put(self, request: Request, tax_id: str) -> Response:
        own, values = self.own_profile(tax_id), validated(self.form, self.body)
        profile = self.profile(tax_id, values["ambiente"])
        with under_vendor_names(VENDOR_NAMES), transaction.atomic():
            self.apply(profile, values)
            _remember(own, self.service, environment=profile.environment)
        return self._answer(profile)

    def _answer(self, profile: Profile) -> Response:
        return Response({"ambiente": answers.ambiente(profile.environment), **self.describe(profile)})

    def set_regime(self, profile: Profile, regime: int) -> None:
        change_registration(profile.company, self.credential.environment, tax_regime=regime)


class NfeInput(Input):
    ambiente = EnvironmentField()
    CRT = serializers.ChoiceField(Regime.values, required=False)
    serie_contingencia = serializers.IntegerField(required=False, allow_null=True, min_value=0)
    contingencia_automatica = serializers.BooleanField(required=False)


class NfeSettingsView(SettingsView):
    """Carimbo's own keys are kept when a PUT omits them, since the vendor's clients never send them."""

    service: str = Kind.NFE
    form: type[Input] = NfeInput

    def own_keys(self) -> dict[str, str]:
        return {
            "serie_contingencia": f"{self.service}_contingency_series",
            "contingencia_automatica": f"{self.service}_contingency",
        }

    def describe(self, profile: Profile) -> answers.Json:
        """They are shown only once they leave their defaults, for clients that refuse a key they do not know."""
        return {"CRT": profile.company.tax_regime} | {
            name: getattr(profile, field)
            for name, field in self.own_keys().items()
            if getattr(profile, field) != getattr(Profile(), field)
        }

    def apply(self, profile: Profile, values: Values) -> None:
        if "CRT" in values:
            self.set_regime(profile, values["CRT"])
        change_settings(
            profile, **{field: values[name] for name, field in self.own_keys().items() if name in values}
        )


class CscInput(Input):
    id_csc = serializers.IntegerField(min_value=0)
    csc = serializers.CharField(allow_blank=True, max_length=50)


class NfceInput(NfeInput):
    sefaz = CscInput(required=False)
    versao_qrcode = serializers.ChoiceField([2, 3], required=False)


class NfceSettingsView(NfeSettingsView):
    service = Kind.NFCE
    form = NfceInput

    def own_keys(self) -> dict[str, str]:
        return super().own_keys() | {"versao_qrcode": "qr_version"}

    def describe(self, profile: Profile) -> answers.Json:
        secret = {"id_csc": int(profile.csc_id or 0), "csc": MASK if profile.csc else ""}
        return super().describe(profile) | {"sefaz": secret}

    def apply(self, profile: Profile, values: Values) -> None:
        super().apply(profile, values)
        if secret := values.get("sefaz"):
            if secret["csc"] == MASK and not profile.csc:
                raise bad_field(
                    "sefaz.csc", "está mascarado, e este ambiente ainda não tem CSC: envie o código"
                )
            csc = profile.csc if secret["csc"] == MASK else secret["csc"]
            change_settings(profile, csc_id=str(secret["id_csc"] or ""), csc=csc)


class NumberingInput(Input):
    lote = serializers.IntegerField(min_value=0, max_value=2**53)
    serie = serializers.IntegerField(min_value=0)
    numero = serializers.IntegerField()


class RegimeInput(Input):
    opSimpNac = serializers.ChoiceField(list(SIMPLES_OPTIONS), required=False)
    regApTribSN = serializers.ChoiceField(list(BY_KEY["regime_apuracao_simples"].choices), required=False)
    regEspTrib = serializers.ChoiceField(list(BY_KEY["regime_especial"].choices), required=False)


class CityLoginInput(Input):
    login = serializers.CharField(allow_blank=True, default="", max_length=255)
    senha = serializers.CharField(allow_blank=True, default="")
    token = serializers.CharField(allow_blank=True, default="")


class NfseInput(Input):
    ambiente = EnvironmentField()
    rps = NumberingInput()
    regTrib = RegimeInput(required=False)
    prefeitura = CityLoginInput(required=False)
    incentivo_fiscal = serializers.BooleanField(default=False)


class NfseSettingsView(SettingsView):
    service = Kind.NFSE
    form = NfseInput

    def describe(self, profile: Profile) -> answers.Json:
        kept, defaults = _remembered(profile, self.service), profile.service_defaults
        option = next(
            each for each, regimes in SIMPLES_OPTIONS.items() if profile.company.tax_regime in regimes
        )
        return answers.present(
            rps={
                "lote": kept.get("lote", 1),
                "serie": str(profile.nfse_series),
                "numero": numbers.next_number(profile, Kind.NFSE, profile.nfse_series),
            },
            regTrib={"opSimpNac": option}
            | {name: int(defaults[key]) for name, key in REGIME_DEFAULTS.items() if key in defaults},
            prefeitura=kept.get("prefeitura") or None,
            incentivo_fiscal=kept.get("incentivo_fiscal", False),
        )

    def apply(self, profile: Profile, values: Values) -> None:
        if "regTrib" in values:
            self._apply_regime(profile, values["regTrib"])
        numbering = values["rps"]
        change_settings(profile, nfse_series=numbering["serie"])
        try:
            if numbering["numero"] != numbers.next_number(profile, Kind.NFSE, profile.nfse_series):
                numbers.set_next_number(
                    profile, Kind.NFSE, profile.nfse_series, numbering["numero"], JUMP_REASON
                )
        except NumberUnavailable as error:
            raise bad_field("rps.numero", f"é inválido: {error}") from None
        # The national system takes no password, so a city's secrets are not kept at all.
        login = {
            name: text if name == "login" else MASK
            for name, text in values.get("prefeitura", {}).items()
            if text
        }
        _remember(
            profile,
            self.service,
            lote=numbering["lote"],
            prefeitura=login,
            incentivo_fiscal=values["incentivo_fiscal"],
        )

    def _apply_regime(self, profile: Profile, regime: Values) -> None:
        if "opSimpNac" in regime and profile.company.tax_regime not in SIMPLES_OPTIONS[regime["opSimpNac"]]:
            self.set_regime(profile, SIMPLES_OPTIONS[regime["opSimpNac"]][0])
        others = {
            key: value
            for key, value in profile.service_defaults.items()
            if key not in REGIME_DEFAULTS.values()
        }
        given = {key: regime[name] for name, key in REGIME_DEFAULTS.items() if name in regime}
        change_settings(profile, service_defaults=others | given)


class DistributionInput(Input):
    ambiente = EnvironmentField()
    distribuicao_automatica = serializers.BooleanField(default=False)
    distribuicao_intervalo_horas = serializers.IntegerField(min_value=1, max_value=24, default=24)
    ciencia_automatica = serializers.BooleanField(default=False)


class DistributionSettingsView(SettingsView):
    service = "distnfe"
    form = DistributionInput

    def describe(self, profile: Profile) -> answers.Json:
        return {
            "distribuicao_automatica": profile.sync_nfe,
            "distribuicao_intervalo_horas": _remembered(profile, self.service).get("hours", 24),
            "ciencia_automatica": profile.automatic_awareness,
        }

    def apply(self, profile: Profile, values: Values) -> None:
        change_settings(
            profile,
            sync_nfe=values["distribuicao_automatica"],
            automatic_awareness=values["ciencia_automatica"],
        )
        _remember(profile, self.service, hours=values["distribuicao_intervalo_horas"])
