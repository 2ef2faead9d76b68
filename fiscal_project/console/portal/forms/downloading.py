"""Which documents addressed to a company are downloaded."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.companies.registry import change_settings
from accounts.forms.fields import Section, SectionedForm, WholeNumberField
from accounts.models import Profile
from issuance.dialects.native.company_changes import STREAMS
from issuance.dialects.native.company_fields import LAST_NSU

SWITCHES = ("sync_nfe", "sync_cte", "sync_nfse", "automatic_awareness")


def _last_nsu(label: str) -> WholeNumberField:
    return WholeNumberField(label=label, required=False, max_value=LAST_NSU)


class DownloadingForm(SectionedForm):
    sync_nfe = forms.BooleanField(
        label=_("NF-e addressed to the company, or that it carries"), required=False
    )
    sync_cte = forms.BooleanField(label=_("CT-e that name the company"), required=False)
    sync_nfse = forms.BooleanField(label=_("NFS-e of the national system"), required=False)
    automatic_awareness = forms.BooleanField(
        label=_("File “ciência da operação” for each NF-e received"),
        required=False,
        help_text=_(
            "Until then SEFAZ gives the recipient only a summary. It is a fiscal statement in the company's "
            "name, and obliges it to confirm or disown the operation later."
        ),
    )
    nfe_nsu, cte_nsu, nfse_nsu = _last_nsu("NF-e"), _last_nsu("CT-e"), _last_nsu("NFS-e")

    def __init__(self, profile: Profile, data: Any) -> None:
        initial = {name: getattr(profile, name) for name in SWITCHES}
        initial |= {f"{stream}_nsu": profile.starting_nsus.get(stream) for stream in STREAMS}
        super().__init__(data, initial=initial)
        self.profile = profile

    def sections(self) -> list[Section]:
        return [
            self.section(_("Download from the authorities"), *SWITCHES),
            self.section(
                _("Last NSU of the previous program"),
                *(f"{stream}_nsu" for stream in STREAMS),
                note=_("Downloading resumes after these. They count only the first time that it starts."),
                folded=True,
            ),
        ]

    def save(self) -> None:
        values = self.cleaned_data
        nsus = {stream: values[f"{stream}_nsu"] for stream in STREAMS if values[f"{stream}_nsu"] is not None}
        change_settings(self.profile, starting_nsus=nsus, **{name: values[name] for name in SWITCHES})
