"""Uploading an A1 certificate."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from accounts.companies.certificates import LARGEST_FILE, read_certificate, serves
from accounts.forms.fields import Section, TaxIdField
from accounts.forms.uploads import UploadForm
from accounts.models import Certificate, Profile, User
from accounts.templatetags.brazil import tax_id


class CertificateForm(UploadForm):
    largest = LARGEST_FILE
    expected = ("file", "password")

    file = forms.FileField(
        label=_("A1 certificate"),
        help_text=_("The .pfx or .p12 file. A token or smart card (A3) cannot be used."),
        required=False,
        widget=forms.FileInput({"accept": ".pfx,.p12"}),
    )
    password = forms.CharField(
        label=_("Certificate password"),
        help_text=_("Used once to open the file, and not kept."),
        required=False,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "off"}, render_value=True),
    )

    certificate: Certificate | None = None
    # Used when no file is sent.
    fallback: Certificate | None = None

    def clean(self) -> None:
        if "file" in self.errors or "password" in self.errors:
            return
        if not self.upload:
            self.certificate = self.fallback
            if not self.fallback:
                self.add_error("file", _("Choose the certificate's file."))
            return
        try:
            self.certificate = read_certificate(self.upload.content, self.cleaned_data["password"])
        except ValidationError as error:
            self.add_error("password" if error.code == "unreadable" else "file", error)

    def check_holder(self, field: str, company_tax_id: str) -> None:
        if self.certificate and not serves(self.certificate, company_tax_id):
            message = _("This certificate belongs to %(holder)s, not to %(company)s or its head office.")
            names = {"holder": tax_id(self.certificate.tax_id), "company": tax_id(company_tax_id)}
            self.add_error(field, message % names)


class NewCompanyForm(CertificateForm):
    branch = TaxIdField(
        label=_("CNPJ of the branch"),
        help_text=_("Leave it empty to add the company that the certificate names."),
        required=False,
    )

    def sections(self) -> list[Section]:
        return [
            self.section("", "file", "password"),
            self.section(
                _("It is a branch that uses its head office's certificate"),
                "branch",
                folded=not self["branch"].value(),
            ),
        ]

    def clean(self) -> None:
        super().clean()
        if branch := self.cleaned_data.get("branch"):
            self.check_holder("branch", branch)


class CompanyCertificateForm(CertificateForm):
    def __init__(self, user: User, profile: Profile, *args: Any, **options: Any) -> None:
        super().__init__(user, *args, **options)
        self.profile = profile

    def clean(self) -> None:
        super().clean()
        self.check_holder("file", self.profile.company.tax_id)


class RenewalForm(CompanyCertificateForm):
    everywhere = forms.BooleanField(required=False, initial=True)

    def __init__(self, user: User, profile: Profile, *args: Any, **options: Any) -> None:
        super().__init__(user, profile, *args, **options)
        sharing = Profile.objects.filter(
            company__account=profile.company.account_id,
            active=True,
            certificate__fingerprint=profile.certificate.fingerprint if profile.certificate else "",
        )
        self.others = list(sharing.exclude(pk=profile.pk).select_related("company"))
        if self.others:
            self.fields["everywhere"].label = _("Also replace it wherever the current one is used")
            self.fields["everywhere"].help_text = "; ".join(map(str, self.others))
        else:
            del self.fields["everywhere"]

    def profiles(self) -> list[Profile]:
        return [self.profile, *(self.others if self.cleaned_data.get("everywhere") else [])]
