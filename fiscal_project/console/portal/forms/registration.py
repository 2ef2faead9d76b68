"""A company's record: who and where it is."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from accounts.forms.fields import (
    CodeField,
    DigitsField,
    PhoneField,
    Section,
    SectionedForm,
    TaxIdField,
    TextField,
)
from accounts.models import Account, Company, Profile
from accounts.validators import STATES
from issuance.layouts import places
from issuance.layouts.text import normalize

CHOOSE = [("", _("Choose"))]


class LayoutTextField(TextField):
    """Text that goes into every note, where the layout would refuse it much later."""

    def validate(self, value: str) -> None:
        super().validate(value)
        try:
            normalize(value)
        except ValueError:
            raise ValidationError(
                _(
                    "Fiscal documents cannot carry emoji or other alphabets. Use letters, digits and punctuation."
                )
            ) from None


def _text(label: Any, longest: int = 60, shortest: int = 2, **options: Any) -> LayoutTextField:
    return LayoutTextField(label=label, min_length=shortest, max_length=longest, **options)


class SandboxForm(SectionedForm):
    legal_name = _text(_("Company name"))
    tax_id = TaxIdField(
        label="CNPJ",
        required=False,
        help_text=_(
            "Give the real one to keep this setup when the certificate arrives. Empty, one is made up."
        ),
    )

    def __init__(self, account: Account, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.account = account

    def clean_tax_id(self) -> str:
        """The simulator vouches for anyone, so here a CNPJ belongs to the first account that uses it."""
        tax_id: str = self.cleaned_data["tax_id"]
        holders = Profile.objects.filter(simulated=True, certificate__tax_id__startswith=tax_id[:8])
        if tax_id and holders.exclude(company__account=self.account).exists():
            raise ValidationError(
                _("This CNPJ is taken in the sandbox. Leave it empty to get a made-up one.")
            )
        return tax_id


class RegistrationForm(SectionedForm):
    legal_name = _text(_("Legal name"), 500, help_text=_("As in the CNPJ register. Certificates shorten it."))
    trade_name = _text(_("Trade name"), 500, 1, required=False)
    tax_regime = forms.TypedChoiceField(
        label=_("Tax regime"),
        coerce=int,
        choices=[*CHOOSE, *((value, capfirst(label)) for value, label in Company.TaxRegime.choices)],
        help_text=_("It goes in every note. Ask your accountant if in doubt."),
    )
    state_registration = CodeField(
        label=_("State registration (IE)"),
        required=False,
        validators=Company._meta.get_field("state_registration").validators,
        help_text=_("Needed for NF-e and NFC-e."),
    )
    municipal_registration = _text(_("Municipal registration (IM)"), 15, 1, required=False)
    cnae = DigitsField(7, label=_("Main CNAE"), required=False)

    postal_code = DigitsField(8, label="CEP")
    street = _text(_("Street"))
    street_number = _text(_("Number"), shortest=1, help_text=_("S/N if there is none."))
    complement = _text(_("Complement"), shortest=1, required=False)
    district = _text(_("District"))
    city = TextField(label=_("City"), help_text=_("Its name, or its IBGE code."))
    state = forms.ChoiceField(label=_("State (UF)"), choices=[*CHOOSE, *((state, state) for state in STATES)])

    phone = PhoneField(label=_("Phone"), required=False)
    email = forms.EmailField(
        label=_("E-mail"),
        required=False,
        max_length=80,
        help_text=_("Also gets the certificate's expiry notices."),
    )

    def __init__(self, company: Company, data: Any) -> None:
        initial = {name: getattr(company, name) for name in self.base_fields}
        if not company.city_code:
            del initial["tax_regime"]  # nobody has chosen it yet, and a wrong one spoils every note
        super().__init__(data, initial=initial)

    def sections(self) -> list[Section]:
        names = list(self.fields)
        address, contact = names.index("postal_code"), names.index("phone")
        return [
            self.section(_("Company"), *names[:address]),
            self.section(_("Address"), *names[address:contact]),
            self.section(_("Contact"), *names[contact:]),
        ]

    def clean(self) -> None:
        typed, state = self.cleaned_data.get("city"), self.cleaned_data.get("state")
        if not (typed and state):
            return
        city = places.municipality(typed) or places.find_municipality(typed, state)
        if city and city.state == state:
            self.cleaned_data |= {"city": city.name, "city_code": city.code}
        else:
            message = _("%(state)s has no such city. Check the spelling and the state, or use the IBGE code.")
            self.add_error("city", message % {"state": state})
