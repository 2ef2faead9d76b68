from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.forms.fields import SectionedForm
from accounts.models import Credential, Profile
from fiscal_project.console.portal.forms.searching import CompanyField


class CredentialForm(SectionedForm):
    company = CompanyField(
        help_text=_("A Focus company token opens only this company. The others open all in its environment.")
    )
    kind = forms.ChoiceField(label=_("Kind"), choices=Credential.Kind.choices)

    def __init__(self, profiles: QuerySet[Profile], data: Any) -> None:
        super().__init__(data)
        CompanyField.offer(self, profiles.order_by("environment", "company__legal_name"))


class RotationForm(SectionedForm):
    old = forms.ChoiceField(
        label=_("What happens to the current one?"),
        widget=forms.RadioSelect,
        choices=[
            ("keep", _("It keeps working until I revoke it, so that my systems can switch over")),
            ("revoke", _("It stops working now, because it may have leaked")),
        ],
    )
