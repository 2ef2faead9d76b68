"""Holding a response to the OpenAPI document."""

from functools import cache

from openapi_schema_validator import OAS30Validator, oas30_format_checker

from issuance.dialects.openapi.document import document

published = cache(document)


def faults(dialect, schema, value):
    rooted = {"allOf": [schema], "components": published(dialect)["components"]}
    errors = OAS30Validator(rooted, format_checker=oas30_format_checker).iter_errors(value)
    return [f"{error.json_path}: {error.message[:200]}" for error in errors]


def described(dialect, operation):
    return published(dialect)["paths"][operation.path][operation.method.lower()]


def surprises(dialect, operation, response):
    """How the response departs from what the document says."""
    status = response.status_code
    answer = described(dialect, operation)["responses"].get(str(status))
    if answer is None or status == 500:
        return [f"{operation.route}: {status} {response.content[:200]}"]
    if "content" not in answer:
        return [f"{operation.route}: {status} has a body"] if response.content else []
    media_type = response["Content-Type"].partition(";")[0]
    if media_type not in answer["content"]:
        return [f"{operation.route}: {status} is {media_type}"]
    if media_type != "application/json":
        return []
    found = faults(dialect, answer["content"][media_type]["schema"], response.json())
    return [f"{operation.route}: {status} {fault}" for fault in found]
