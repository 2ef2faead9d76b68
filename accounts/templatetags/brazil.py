"""Brazilian formats, the same in every language: {% load brazil %}."""

from datetime import datetime
from decimal import Decimal
from textwrap import wrap

from django import template
from django.utils import numberformat, timezone
from stdnum.br import cnpj, cpf

register = template.Library()


@register.filter
def tax_id(number: str | None) -> str:
    """A CNPJ or CPF with its punctuation. Anything else, such as a foreigner's id, stays as it is."""
    if number and cnpj.is_valid(number):
        return str(cnpj.format(number))
    return str(cpf.format(number)) if number and len(number) == 11 and number.isdigit() else number or ""


@register.filter
def reais(amount: Decimal | int | None) -> str:
    """R$ 1.234,50, never broken across lines."""
    if amount is None:
        return ""
    digits = numberformat.format(f"{amount:.2f}", ",", 2, 3, ".", force_grouping=True, use_l10n=True)
    return f"R$\N{NO-BREAK SPACE}{digits}"


@register.filter
def access_key(key: str | None) -> str:
    """In groups of four, as on a DANFE."""
    return " ".join(wrap(key or "", 4))


@register.filter
def cep(code: str) -> str:
    return f"{code[:5]}-{code[5:]}" if len(code) == 8 else code


@register.filter
def day(moment: datetime | None) -> str:
    return f"{timezone.localtime(moment):%d/%m/%Y}" if moment else ""


@register.filter
def day_and_time(moment: datetime | None) -> str:
    return f"{timezone.localtime(moment):%d/%m/%Y %H:%M}" if moment else ""
