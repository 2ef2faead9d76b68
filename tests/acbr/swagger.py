"""Checks answers against the vendor's Swagger, when that file is beside the checkout."""

import json
import re
from datetime import datetime
from functools import cache

from jsonschema import Draft4Validator, FormatChecker

from tests.shared_files import REFERENCE

FILE = REFERENCE / "acbr" / "acbr-api-swagger-3.1.7.json"
# Carimbo's own keys. The Swagger allows any; the tests allow only these, to catch a misspelt one.
ADDITIONS = {
    "Dfe": ["tentativas_anteriores"],
    "NfseCidadeMetadados": ["observacao"],
    "DfeEvento": ["justificativa", "correcao"],
    "EmpresaConfigNfe": ["serie_contingencia", "contingencia_automatica"],
    "EmpresaConfigNfce": ["serie_contingencia", "contingencia_automatica", "versao_qrcode"],
}
FORMATS = FormatChecker(formats=())


@FORMATS.checks("date-time", raises=ValueError)
def _has_a_zone(value):
    return not isinstance(value, str) or datetime.fromisoformat(value).tzinfo is not None


@cache
def swagger():
    document = json.loads(FILE.read_text(encoding="utf-8"))
    for name, definition in document["definitions"].items():
        definition.setdefault("properties", {}).update({key: {} for key in ADDITIONS.get(name, ())})
        definition["additionalProperties"] = False
        if reference := definition["properties"].get("referencia"):
            reference["type"] = ["string", "null"]
    return document


def operation(method, path):
    for template in sorted(swagger()["paths"], key=lambda each: each.count("{")):
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path):
            return swagger()["paths"][template].get(method.lower())
    return None


def check(method, path, response):
    described = FILE.exists() and response.status_code < 400 and operation(method, path)
    if not described:
        return
    schema = described["responses"][str(response.status_code)].get("schema", {})
    if "$ref" in schema:
        whole = {**schema, "definitions": swagger()["definitions"]}
        Draft4Validator(whole, format_checker=FORMATS).validate(response.json())
