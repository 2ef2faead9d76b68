"""Choosing a company, and narrowing a list of documents."""

from datetime import date, datetime, timedelta
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Case, Q, QuerySet, When
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from accounts.forms.fields import SectionedForm, TextField
from accounts.models import Profile
from dfe_sync.dialects.native.listing import midnight
from issuance.layouts import tax_ids

EARLIEST, LATEST = date(2000, 1, 1), date(2999, 12, 31)


class CompanyField(forms.ModelChoiceField):
    def __init__(self, **options: Any) -> None:
        super().__init__(Profile.objects.none(), label=_("Company"), empty_label=None, **options)

    def label_from_instance(self, profile: Any) -> str:
        where = _("sandbox") if profile.simulated else profile.get_environment_display()
        return f"{capfirst(where)}: {profile.company}"

    @staticmethod
    def offer(form: forms.Form, profiles: QuerySet[Profile]) -> None:
        form.fields["company"].queryset = profiles  # type: ignore[attr-defined]


def _day(label: Any) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        input_formats=["%Y-%m-%d", "%d/%m/%Y"],
        widget=forms.DateInput({"type": "date"}),
        validators=[MinValueValidator(EARLIEST), MaxValueValidator(LATEST)],
    )


def searched(rows: QuerySet[Any], identified: Q, named: Q) -> QuerySet[Any]:
    """No index finds a part of a name, so names are read only when the text identifies nothing."""
    if (exact := rows.filter(identified)).exists():
        return exact
    # In a CASE, the database expects many matches: it reads the newest first and stops at a full page.
    return rows.filter(Case(When(named, then=True), default=False))


class SearchForm(SectionedForm):
    company = CompanyField()
    q = TextField(
        label=_("Search"), required=False, max_length=200, widget=forms.TextInput({"type": "search"})
    )
    kind = forms.ChoiceField(label=_("Kind"), required=False)
    status = forms.ChoiceField(label=_("Status"), required=False)
    start, end = _day(_("From")), _day(_("Until"))

    def __init__(self, profiles: QuerySet[Profile], query: Any, kinds: Any, statuses: Any, hint: str) -> None:
        data = query.copy()
        data.setdefault("company", str(profiles.values_list("pk", flat=True).first()))
        super().__init__(data)
        CompanyField.offer(self, profiles)
        self.fields["q"].help_text = hint
        for name, choices in (("kind", kinds), ("status", statuses)):
            worded = [(value, capfirst(label)) for value, label in choices]
            self.fields[name].choices = [("", _("All")), *worded]  # type: ignore[attr-defined]

    def clean(self) -> None:
        start, end = self.cleaned_data.get("start"), self.cleaned_data.get("end")
        if start and end and end < start:
            self.add_error("end", _("This day is before the first one."))

    @property
    def period(self) -> tuple[datetime, datetime]:
        """From the first instant until just before the second."""
        first, last = self.cleaned_data["start"] or EARLIEST, self.cleaned_data["end"] or LATEST
        profile = self.cleaned_data["company"]
        return midnight(profile, first), midnight(profile, last + timedelta(days=1))

    @property
    def key(self) -> str:
        """The search box, when it holds an access key."""
        compact = tax_ids.clean(self.cleaned_data["q"])
        return compact if len(compact) in (44, 50) else ""

    def narrow(self, documents: QuerySet[Any]) -> QuerySet[Any]:
        """By everything but the search box."""
        values = self.cleaned_data
        documents = documents.filter(profile=values["company"])
        if values["start"] or values["end"]:
            documents = documents.filter(issued_at__gte=self.period[0], issued_at__lt=self.period[1])
        return documents.filter(**{name: values[name] for name in ("kind", "status") if values[name]})
