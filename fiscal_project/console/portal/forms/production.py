from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from accounts.forms.fields import CodeField, SectionedForm
from accounts.models import Company


class ProductionConfirmation(SectionedForm):
    confirmation = CodeField(label=_("Type the company's CNPJ to confirm"))

    def __init__(self, company: Company, data: Any) -> None:
        super().__init__(data)
        self.company = company
        if company.is_person:
            self.fields["confirmation"].label = _("Type the CPF to confirm")

    def clean_confirmation(self) -> None:
        if self.cleaned_data["confirmation"] != self.company.tax_id:
            raise ValidationError(_("Type %(tax_id)s.") % {"tax_id": self.company.formatted_tax_id})
