"""OpenAPI 3.0 schemas, in few words."""

from collections.abc import Iterable
from typing import Any

from rest_framework import serializers
from rest_framework.schemas.openapi import AutoSchema

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
INTEGER: Schema = {"type": "integer"}
FLAG: Schema = {"type": "boolean"}
DAY: Schema = {"type": "string", "format": "date"}
MOMENT: Schema = {"type": "string", "format": "date-time"}
FILE: Schema = {"type": "string", "format": "binary"}
OBJECT: Schema = {"type": "object"}
AMOUNT: Schema = {"anyOf": [{"type": "number"}, {"type": "string", "pattern": r"^[0-9]+(\.[0-9]+)?$"}]}
CODE: Schema = {"anyOf": [TEXT, INTEGER]}
_TYPES = {
    "": TEXT,
    "int": INTEGER,
    "number": {"type": "number"},
    "flag": FLAG,
    "time": MOMENT,
    "object": OBJECT,
}


def record(always: str = "", sometimes: str = "", /, **others: Schema) -> Schema:
    """Members are written `id total:int chave? criada_em:time?`: text by default, and `?` may be null.

    `others` gives the schema of a listed member, or adds one that is sometimes there.
    """
    required = dict(map(_member, always.split()))
    properties = required | dict(map(_member, sometimes.split())) | others
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def _member(word: str) -> tuple[str, Schema]:
    name, _, kind = word.removesuffix("?").partition(":")
    return name, nullable(_TYPES[kind]) if word.endswith("?") else _TYPES[kind]


def extended(base: Schema, always: str = "", sometimes: str = "", /, **others: Schema) -> Schema:
    more = record(always, sometimes, **others)
    required = list(dict.fromkeys([*base.get("required", ()), *more.get("required", ())]))
    merged = _unnamed(base) | {"properties": base["properties"] | more["properties"]}
    return merged | ({"required": required} if required else {})


def named(title: str, schema: Schema) -> Schema:
    """The document keeps it among its components."""
    return schema | {"title": title}


def _unnamed(schema: Schema) -> Schema:
    return {key: value for key, value in schema.items() if key != "title"}


def nullable(schema: Schema) -> Schema:
    return (
        _unnamed(schema)
        | {"nullable": True}
        | ({"enum": [*schema["enum"], None]} if "enum" in schema else {})
    )


def described(schema: Schema, description: str) -> Schema:
    return schema | {"description": description} if description else schema


def listed(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def choice(values: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(dict.fromkeys(map(str, values)))}


def text(shortest: int, longest: int) -> Schema:
    return TEXT | {"minLength": shortest, "maxLength": longest}


def optional(schema: Schema) -> Schema:
    """The same members with none required, at any depth, as a PATCH takes them."""
    kept = {key: value for key, value in schema.items() if key not in ("required", "title", "default")}
    if "properties" in schema:
        kept["properties"] = {name: optional(inner) for name, inner in schema["properties"].items()}
    return kept


class _Mapper(AutoSchema):
    def map_field_validators(self, field: Any, schema: Schema) -> None:
        super().map_field_validators(field, schema)
        if "pattern" in schema:
            schema["pattern"] = schema["pattern"].replace(r"\z", "$")


def of_serializer(form: type[serializers.Serializer[Any]]) -> Schema:
    return dict(_Mapper().map_serializer(form()))


def of_fields(fields: dict[str, Any]) -> Schema:
    """Of DRF fields that belong to no serializer."""
    return record(**{name: dict(_Mapper().map_field(field)) for name, field in fields.items()})
