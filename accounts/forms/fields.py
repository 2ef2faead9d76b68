"""Fields that take values as people type them, and forms laid out in sections."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from accounts.validators import compact_tax_id, digits, validate_tax_id

PUNCTUATION = re.compile(r"[\s()./+\N{EN DASH}-]")


class TextField(forms.CharField):
    """One line."""

    def to_python(self, value: Any) -> str:
        text = " ".join((super().to_python(value) or "").split())
        if not text.isprintable():
            raise ValidationError(_("This text has characters that cannot be printed."))
        return text


class CodeField(forms.CharField):
    """Loses its punctuation, and has its letters in capitals."""

    def to_python(self, value: Any) -> str:
        return PUNCTUATION.sub("", super().to_python(value) or "").upper()


class DigitsField(CodeField):
    def __init__(self, least: int, most: int | None = None, **options: Any) -> None:
        widget = forms.TextInput({"inputmode": "numeric"})
        super().__init__(validators=[digits(least, most)], widget=widget, **options)


class PhoneField(DigitsField):
    def __init__(self, **options: Any) -> None:
        super().__init__(6, 14, **options)

    def to_python(self, value: Any) -> str:
        return super().to_python(value and value.strip().removeprefix("+55"))


class TaxIdField(CodeField):
    default_validators = [validate_tax_id]

    def to_python(self, value: Any) -> str:
        return compact_tax_id(super().to_python(value))


class WholeNumberField(forms.IntegerField):
    """In any language 1.000 is a thousand, as on a DANFE (000.001.000), and never one."""

    widget = forms.TextInput({"inputmode": "numeric"})
    default_error_messages = {"invalid": _("Enter a whole number, such as 1250 or 1.250.")}

    def to_python(self, value: Any) -> int | None:
        text = "" if value is None else str(value).strip()
        if text and not re.fullmatch(r"[0-9]{1,20}|[0-9]{1,3}([. ][0-9]{3}){1,6}", text):
            raise ValidationError(self.error_messages["invalid"], "invalid")
        return int(PUNCTUATION.sub("", text)) if text else None


class SecretField(forms.CharField):
    """Comes back when the form has an error. Give it no initial value: what is stored is never shown."""

    widget = forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)


@dataclass
class Section:
    title: str | Promise
    fields: Sequence[forms.BoundField]
    note: str | Promise = ""
    folded: bool = False
    switch: forms.BoundField | None = None  # a checkbox that the rest depends on

    @property
    def has_errors(self) -> bool:
        return any(field.errors for field in self.fields)


class SectionedForm(forms.Form):
    # Fields that `clean` requires, and that the page must not call optional.
    expected: Sequence[str] = ()

    def sections(self) -> list[Section]:
        return [Section("", self.visible_fields())]

    def section(self, title: str | Promise, *names: str, **options: Any) -> Section:
        return Section(title, [self[name] for name in names], **options)

    def require(self, name: str, message: str | Promise = "") -> None:
        """For a field that only some answers make necessary."""
        if name not in self.errors and self.cleaned_data.get(name) in (None, ""):
            self.add_error(name, str(message or self.fields[name].error_messages["required"]))
