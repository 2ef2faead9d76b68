"""Reading the small bodies and the query strings."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.http import QueryDict
from rest_framework import serializers

from accounts.models import Environment
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.layouts import tax_ids

ENVIRONMENTS = {"homologacao": Environment.HOMOLOGATION, "producao": Environment.PRODUCTION}
MOST_PER_PAGE = 100


class Input(serializers.Serializer[Any]):
    """A body. Unknown keys are refused, and null means absent, as the vendor's .NET client writes it."""

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, Mapping):
            raise serializers.ValidationError({"": ["deve ser um objeto"]})
        fields = self.fields
        errors: dict[str, Any] = {
            name: [serializers.ErrorDetail("", "unknown")] for name in data if name not in fields
        }
        given = {
            name: value
            for name, value in data.items()
            if name in fields and (value is not None or fields[name].allow_null)
        }
        try:
            values = super().to_internal_value(given)
        except serializers.ValidationError as error:
            errors.update(error.detail)  # type: ignore[arg-type]
        if errors:
            raise serializers.ValidationError(errors)
        return values


class Query(serializers.Serializer[Any]):
    """A query string. Unknown and empty parameters are ignored."""


class EnvironmentField(serializers.ChoiceField):
    def __init__(self, **options: Any) -> None:
        super().__init__(list(ENVIRONMENTS), **options)

    def to_internal_value(self, data: Any) -> str:
        return ENVIRONMENTS[super().to_internal_value(str(data) or "vazio")]


class TaxIdField(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        return tax_ids.clean(super().to_internal_value(data))


class CompanyQuery(Query):
    cpf_cnpj = TaxIdField()
    ambiente = EnvironmentField()


class Paging(Query):
    def get_fields(self) -> dict[str, Any]:
        return {
            "$top": serializers.IntegerField(min_value=1, max_value=MOST_PER_PAGE, default=10),
            "$skip": serializers.IntegerField(min_value=0, max_value=2**31, default=0),
            "$inlinecount": serializers.BooleanField(default=False),
        }


def validated(form: type[serializers.Serializer[Any]], data: Mapping[str, Any]) -> dict[str, Any]:
    """Raises InvalidInput."""
    if isinstance(data, QueryDict):
        data = {name: value for name, value in data.items() if value != ""}
    serializer = form(data=data)
    if not serializer.is_valid():
        raise InvalidInput(list(_field_errors(serializer.errors, "")))
    return dict(serializer.validated_data)


def _field_errors(detail: Any, name: str) -> Iterator[FieldError]:
    if isinstance(detail, Mapping):
        for key, inner in detail.items():
            step = (
                f"[{key}]" if isinstance(key, int) else "" if key in ("", "non_field_errors") else f".{key}"
            )
            yield from _field_errors(inner, (name + step).removeprefix("."))
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from _field_errors(inner, name if isinstance(inner, str) else f"{name}[{index}]")
    elif detail.code in ("required", "blank", "null"):
        yield FieldError(name, "required", "é obrigatório")
    elif detail.code == "unknown":
        yield FieldError(name, "unknown", "não é um campo conhecido")
    else:
        yield FieldError(name, "format", f"é inválido: {detail}")
