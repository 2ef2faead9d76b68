"""Reading small bodies and query strings, where an unknown field is an error."""

from collections.abc import Iterator, Mapping
from typing import Any

from rest_framework import serializers
from rest_framework.exceptions import ErrorDetail
from rest_framework.settings import api_settings

from issuance.dialects.errors import FieldError, InvalidInput

PAGE_SIZE = 50
LARGEST_PAGE = 200


class StrictSerializer(serializers.Serializer[Any]):
    def to_internal_value(self, data: Any) -> Any:
        names = data if isinstance(data, Mapping) else ()
        unknown = {name: [ErrorDetail("", "unknown")] for name in names if name not in self.fields}
        try:
            values = super().to_internal_value(data)
        except serializers.ValidationError as error:
            raise serializers.ValidationError(unknown | serializers.as_serializer_error(error)) from None
        if unknown:
            raise serializers.ValidationError(unknown)
        return values

    @classmethod
    def read(cls, data: Mapping[str, Any], **options: Any) -> dict[str, Any]:
        """The validated values. Raises InvalidInput."""
        serializer = cls(data=data, **options)
        if not serializer.is_valid():
            raise InvalidInput(list(_field_errors(serializer.errors, "")))
        return dict(serializer.validated_data)


class PageQuery(StrictSerializer):
    """A list's query string. Subclasses add the filters."""

    limite = serializers.IntegerField(min_value=1, max_value=LARGEST_PAGE, default=PAGE_SIZE)
    cursor = serializers.CharField(required=False, max_length=100)


def _field_errors(errors: Any, path: str) -> Iterator[FieldError]:
    if isinstance(errors, ErrorDetail):
        yield _field_error(errors, path)
    elif isinstance(errors, Mapping):
        for name, inner in errors.items():
            if name == api_settings.NON_FIELD_ERRORS_KEY:
                yield from _field_errors(inner, path)
            else:
                step = f"[{name}]" if isinstance(name, int) else f".{name}" if path else name
                yield from _field_errors(inner, path + step)
    else:
        for index, inner in enumerate(errors):
            yield from _field_errors(inner, path if isinstance(inner, str) else f"{path}[{index}]")


def _field_error(error: ErrorDetail, path: str) -> FieldError:
    if error.code == "unknown":
        return FieldError(path, "unknown", "não existe nesta API")
    if error.code == "required":
        return FieldError(path, "required", "é obrigatório")
    if error.code in ("null", "blank"):
        return FieldError(path, "required", "não pode ficar vazio")
    return invalid_value(path, error)


def invalid_value(field: str, sentence: str) -> FieldError:
    """Django and DRF explain in whole sentences, where a FieldError takes a predicate."""
    return (
        FieldError(field, "format", f"é inválido. {sentence}")
        if field
        else FieldError(None, "format", sentence)
    )
