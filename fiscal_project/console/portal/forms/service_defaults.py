"""Form fields for a company's service defaults, drawn from the layout's own table."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from accounts.forms.fields import PUNCTUATION
from issuance.layouts.nfse.defaults import Default, clean_defaults
from issuance.layouts.problems import LayoutError

_SHARE = "Approximate tax burden (Law 12.741). Required outside Simples Nacional."
# The table is worded in Portuguese.
IN_ENGLISH = {
    "codigo_tributacao_nacional": (
        "National service code",
        "Six digits: the item and subitem of LC 116, and its subdivision. Item 14.01 is 140101.",
    ),
    "codigo_tributacao_municipal": (
        "Municipal service code",
        "Three digits, if the city subdivides the code.",
    ),
    "codigo_nbs": ("NBS code", "Nine digits. Required with IBS/CBS and for exports."),
    "aliquota_iss": (
        "ISS rate (%)",
        "Sent only when the regime calls for it, as in Simples with ISS withheld.",
    ),
    "percentual_tributos_simples": (
        "Effective Simples Nacional rate (%)",
        "Required of ME and EPP in Simples.",
    ),
    "percentual_tributos_federais": ("Federal taxes (%)", _SHARE),
    "percentual_tributos_estaduais": ("State taxes (%)", _SHARE),
    "percentual_tributos_municipais": ("Municipal taxes (%)", _SHARE),
    "regime_apuracao_simples": (
        "Assessment under Simples Nacional",
        "When empty, it follows the tax regime.",
    ),
    "regime_especial": ("Special tax regime", "Not for a MEI, nor for whoever pays ISS through Simples."),
    "cst_pis_cofins": ("PIS/COFINS CST", "Two digits. Used in invoices that have PIS, COFINS or CSLL."),
    "indicador_operacao": (
        "Operation indicator (IBS/CBS)",
        "Six digits. An ordinary paid service is 100301.",
    ),
    "cst_ibs_cbs": ("IBS/CBS CST", "Three digits. Full taxation is 000."),
    "classificacao_ibs_cbs": ("IBS/CBS tax classification", "Six digits. Full taxation is 000001."),
    "enviar_inscricao_municipal": (
        "Send the municipal registration",
        "When empty, it is sent. Choose no if invoices are rejected with E0120.",
    ),
}


class DefaultField(forms.CharField):
    def __init__(self, default: Default) -> None:
        own = (default.label, default.help)
        self.english = get_language() == "en"
        label, help_text = IN_ENGLISH.get(default.key, own) if self.english else own
        choices = {"True": _("Yes"), "False": _("No")} if default.kind == "flag" else default.choices
        mode = "decimal" if default.kind == "percentage" else "numeric"
        widget = (
            forms.Select(choices=[("", ""), *choices.items()])
            if choices
            else forms.TextInput({"inputmode": mode})
        )
        super().__init__(label=label, help_text=help_text, required=False, widget=widget)
        self.default = default

    def prepare_value(self, value: Any) -> Any:
        return str(value).replace(".", ",") if value and self.default.kind == "percentage" else value

    def clean(self, value: Any) -> Any:
        """What is stored; None when empty."""
        text = super().clean(value)
        typed = {
            "flag": {"True": True, "False": False}.get(text),
            "percentage": text.removesuffix("%").strip().replace(",", "."),
            "code": PUNCTUATION.sub("", text),
        }[self.default.kind]
        try:
            return clean_defaults({self.default.key: typed}).get(self.default.key)
        except LayoutError as error:
            lead = "The NFS-e layout refuses this value:" if self.english else "O valor"
            raise ValidationError(f"{lead} {error.problems[0].message}.") from None
