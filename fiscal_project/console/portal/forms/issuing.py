"""Which documents a company issues, and how they are numbered."""

from dataclasses import replace
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.utils.translation import gettext_lazy as _

from accounts.companies.registry import change_settings
from accounts.forms.fields import (
    DigitsField,
    PhoneField,
    SecretField,
    Section,
    SectionedForm,
    TaxIdField,
    WholeNumberField,
)
from accounts.models import Profile
from fiscal_project.console.portal.forms.registration import LayoutTextField
from fiscal_project.console.portal.forms.service_defaults import DefaultField
from issuance.engine import checklist, numbers
from issuance.engine.issuers import issuer_of
from issuance.engine.refusals import NumberUnavailable, SeriesUnavailable
from issuance.layouts import tax_ids
from issuance.layouts.drafts import Kind
from issuance.layouts.nfse import codes
from issuance.layouts.nfse.defaults import BY_KEY, DEFAULTS, missing_defaults

JUMP_REASON = "Próximo número informado nas páginas do cliente."
CONTACT = ("cnpj", "name", "email", "phone", "csrt_id", "csrt")
SWITCHES = {
    Kind.NFE: _("NF-e, for goods"),
    Kind.NFCE: _("NFC-e, for sales at the till"),
    Kind.NFSE: _("NFS-e, for services (national system)"),
}
STORED = _("One is stored, and is never shown. Leave this empty to keep it.")
plain_code = RegexValidator(r"^[!-~]+\Z", _("Copy it exactly, with no spaces or accents."))


class IssuingForm(SectionedForm):
    mail_recipients = forms.BooleanField(
        label=_("Mail each authorized document to its recipient"), required=False
    )
    qr_version = forms.TypedChoiceField(
        label=_("QR code version"),
        coerce=int,
        required=False,
        choices=[(3, _("3, which needs no CSC")), (2, _("2, with a CSC"))],
    )
    csc_id = DigitsField(1, 6, label=_("CSC id"), required=False)
    csc = SecretField(
        label="CSC",
        required=False,
        max_length=100,
        validators=[plain_code],
        help_text=_("From your state's SEFAZ site. Each environment has its own."),
    )
    contact_cnpj = TaxIdField(label=_("Software house's CNPJ"), required=False)
    contact_name = LayoutTextField(label=_("Contact's name"), required=False, min_length=2, max_length=60)
    contact_email = forms.EmailField(label=_("Contact's e-mail"), required=False, min_length=6, max_length=60)
    contact_phone = PhoneField(label=_("Contact's phone"), required=False)
    contact_csrt_id = DigitsField(1, 2, label=_("CSRT id"), required=False)
    contact_csrt = SecretField(label="CSRT", required=False, max_length=100, validators=[plain_code])

    def __init__(self, profile: Profile, data: Any, like: Profile | None = None) -> None:
        """`like` lends its settings to a company that is entering production: never numbers or secrets."""
        super().__init__(data)
        self.profile, source = profile, like or profile
        for kind in Kind:
            self.fields |= self._numbering_fields(kind)
        self.settings = [name for name in self.fields if hasattr(profile, name) and name != "csc"]
        self.fields |= {default.key: DefaultField(default) for default in DEFAULTS}
        self.initial = {
            **{name: getattr(source, name) for name in self.settings},
            **source.service_defaults,
            **{f"contact_{name}": source.technical_contact.get(name) for name in CONTACT if name != "csrt"},
            "csc_id": profile.csc_id,
        }
        for kind in Kind:
            if self.initial[f"{kind}_series"] not in self._series(kind):
                self.initial[f"{kind}_series"] = 920 if kind != Kind.NFSE and source.company.is_person else 1
            if not like:
                series = self.initial[f"{kind}_series"]
                self.initial[f"{kind}_next"] = numbers.next_number(profile, kind, series)
                # Notes may be issued while the page is open; only a number that was typed moves the counter.
                self.fields[f"{kind}_next"].show_hidden_initial = True
        self.needed_defaults = missing_defaults(replace(issuer_of(profile), service_defaults={}))
        numbering = [f"{kind}_{each}" for kind in Kind for each in ("series", "next")]
        self.expected = [*numbering, "qr_version", *self.needed_defaults]
        if profile.csc:
            self.fields["csc"].help_text = STORED
        if profile.technical_contact.get("csrt"):
            self.fields["contact_csrt"].help_text = STORED

    def _series(self, kind: Kind) -> range:
        if kind == Kind.NFSE:
            return codes.SERIES
        return range(920, 970) if self.profile.company.is_person else range(890)

    def _numbering_fields(self, kind: Kind) -> dict[str, forms.Field]:
        allowed = self._series(kind)
        series: dict[str, Any] = {"required": False, "min_value": allowed[0], "max_value": allowed[-1]}
        fields = {
            f"{kind}_enabled": forms.BooleanField(label=SWITCHES[kind], required=False),
            f"{kind}_series": WholeNumberField(label=_("Series"), **series),
            f"{kind}_next": WholeNumberField(
                label=_("Next number"),
                required=False,
                min_value=1,
                max_value=numbers.LAST_NUMBER[kind],
                help_text=_("Of the DPS. The authority numbers the NFS-e itself.")
                if kind == Kind.NFSE
                else _("The last one used in this series, plus one."),
            ),
        }
        if kind != Kind.NFSE:
            fields[f"{kind}_contingency_series"] = WholeNumberField(
                label=_("Contingency series"),
                help_text=_("A series that nothing else uses, for notes issued while SEFAZ is down."),
                **series,
            )
        return fields

    def sections(self) -> list[Section]:
        lacks_contact = any(
            lack.code in ("technical_contact", "csrt") for lack in checklist.omissions(self.profile, Kind.NFE)
        )
        return [
            self._kind_section(Kind.NFE, "nfe_contingency_series"),
            self._kind_section(Kind.NFCE, "nfce_contingency_series", "qr_version", "csc_id", "csc"),
            self._kind_section(
                Kind.NFSE,
                *self.needed_defaults,
                note=_("The code and rates are defaults: a request or spreadsheet may state others."),
            ),
            self.section(
                _("More service defaults"),
                *(key for key in BY_KEY if key not in self.needed_defaults),
                folded=True,
            ),
            self.section(
                _("Technical contact (infRespTec)"),
                *(f"contact_{name}" for name in CONTACT),
                note=_("Your state requires one in NF-e and NFC-e, and this installation does not supply it.")
                if lacks_contact
                else _("Only if your notes must name a software house of your own."),
                folded=not lacks_contact,
            ),
            self.section("", "mail_recipients"),
        ]

    def _kind_section(self, kind: Kind, *more: str, **options: Any) -> Section:
        names = (f"{kind}_series", f"{kind}_next", *more)
        return self.section("", *names, switch=self[f"{kind}_enabled"], **options)

    def clean(self) -> None:
        values = self.cleaned_data
        for kind in Kind:
            if not values[f"{kind}_enabled"]:
                continue
            self.require(f"{kind}_series")
            self.require(f"{kind}_next", _("Enter the next number: 1 if this series was never used."))
            contingency = values.get(f"{kind}_contingency_series")
            if contingency is not None and contingency == values.get(f"{kind}_series"):
                self.add_error(
                    f"{kind}_contingency_series", _("The contingency series must differ from the normal one.")
                )
        if values["nfce_enabled"] and values.get("qr_version") == 2:
            for name in ("csc_id",) if self.profile.csc else ("csc_id", "csc"):
                self.require(name, _("Version 2 needs the CSC and its id. Enter them, or choose version 3."))
        if values["nfse_enabled"]:
            for key in missing_defaults(replace(issuer_of(self.profile), service_defaults=self._defaults())):
                self.require(key, _("Enter this to issue NFS-e, or untick NFS-e."))
        self._check_contact()

    def _defaults(self) -> dict[str, Any]:
        return {key: self.cleaned_data[key] for key in BY_KEY if self.cleaned_data.get(key) is not None}

    def _contact(self) -> dict[str, str]:
        contact = {name: value for name in CONTACT if (value := self.cleaned_data.get(f"contact_{name}"))}
        stored = self.profile.technical_contact
        # A CSRT is issued to one software house, so it never passes to another CNPJ.
        if stored.get("csrt") and contact.get("csrt_id") and contact.get("cnpj") == stored["cnpj"]:
            contact.setdefault("csrt", stored["csrt"])
        return contact

    def _check_contact(self) -> None:
        contact = self._contact()
        if "cnpj" in contact and not tax_ids.is_cnpj(contact["cnpj"]):
            self.add_error("contact_cnpj", _("Enter a CNPJ, not a CPF."))
        needed = CONTACT if contact.keys() & {"csrt_id", "csrt"} else CONTACT[:4] if contact else ()
        for name in needed:
            if name not in contact:
                self.require(f"contact_{name}")

    def save(self) -> None:
        """Call inside a transaction. Raises ValidationError, keyed by this form's fields."""
        values, profile = self.cleaned_data, self.profile
        changes = {
            name: values[name]
            for name in self.settings
            if values[name] not in (None, "") or name.endswith(("contingency_series", "csc_id"))
        }
        changes |= {"service_defaults": self._defaults(), "technical_contact": self._contact()}
        changes["csc"] = values["csc"] or profile.csc
        change_settings(profile, **changes)
        for kind in Kind:
            if values[f"{kind}_enabled"] and {f"{kind}_next", f"{kind}_series"} & set(self.changed_data):
                self._move_counter(kind, values[f"{kind}_series"], values[f"{kind}_next"])

    def _move_counter(self, kind: Kind, series: int, number: int) -> None:
        try:
            numbers.set_next_number(self.profile, kind, series, number, JUMP_REASON)
        except SeriesUnavailable:
            message = _(
                "Another account of this installation numbers this series for this CNPJ. Use another."
            )
            raise ValidationError({f"{kind}_series": message}) from None
        except NumberUnavailable:
            message = _("This series has already gone past that number. Its next one is %(number)s.")
            following = numbers.next_number(self.profile, kind, series)
            raise ValidationError({f"{kind}_next": message % {"number": following}}) from None
