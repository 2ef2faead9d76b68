from typing import Any

from django import forms
from django.conf import settings
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.forms.uploads import UploadForm
from accounts.models import Profile, User
from fiscal_project.console.portal.forms.searching import CompanyField


class SpreadsheetForm(UploadForm):
    largest = settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0
    expected = ("file",)

    company = CompanyField()
    file = forms.FileField(
        label=_("Spreadsheet"),
        help_text=_("One NFS-e a row, in .xlsx, .xls, .ods or .csv."),
        required=False,
        widget=forms.FileInput({"accept": ".xlsx,.xls,.ods,.csv"}),
    )
    resends = forms.BooleanField(
        label=_("Rows whose reference is of a rejected invoice correct that invoice"), required=False
    )
    repeats = forms.BooleanField(
        label=_("They are new invoices: issue them again"), required=False, widget=forms.HiddenInput
    )

    def __init__(self, user: User, profiles: QuerySet[Profile], *args: Any) -> None:
        super().__init__(user, *args)
        CompanyField.offer(self, profiles.order_by("environment", "company__legal_name"))

    def clean(self) -> None:
        self.require("file", _("Choose the spreadsheet's file."))

    def ask_about_repeats(self, lines: list[int]) -> None:
        self.fields["repeats"].widget = forms.CheckboxInput()
        message = _(
            "%(count)s rows with no reference came in an earlier spreadsheet, and would be issued twice "
            "(lines %(lines)s). Remove them, or tick this box."
        )
        shown = ", ".join(map(str, lines[:10])) + ("…" if len(lines) > 10 else "")
        self.add_error("repeats", message % {"count": len(lines), "lines": shown})
