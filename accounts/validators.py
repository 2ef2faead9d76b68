from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from stdnum.br import cnpj, cpf

STATES = "AC AL AM AP BA CE DF ES GO MA MG MS MT PA PB PE PI PR RJ RN RO RR RS SC SE SP TO".split()  # noqa: SIM905


def digits(least: int, most: int | None = None) -> RegexValidator:
    message = (
        format_lazy(_("Enter {least} to {most} digits."), least=least, most=most)
        if most
        else format_lazy(_("Enter {count} digits."), count=least)
    )
    return RegexValidator(rf"^[0-9]{{{least},{most or least}}}\Z", message)


def compact_tax_id(text: str) -> str:
    """A CNPJ or CPF without its punctuation, letters in capitals."""
    return str(cnpj.compact(text)).upper()


def validate_tax_id(value: str) -> None:
    if not (
        value.isascii() and value == compact_tax_id(value) and (cnpj.is_valid(value) or cpf.is_valid(value))
    ):
        raise ValidationError(_("This is not a valid CNPJ or CPF: check its digits."), code="invalid")
