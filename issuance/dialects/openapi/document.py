"""A dialect's OpenAPI document, in the active language."""

import re
from http import HTTPStatus
from typing import Any

from issuance.dialects.openapi import catalogue, examples, schemas
from issuance.dialects.openapi.operations import Api, Content, Json, Operation, made

JSON = "application/json"


def document(dialect: str) -> Json:
    api, topics = catalogue.api(dialect), catalogue.topics(dialect)
    paths: dict[str, Json] = {}
    for topic in topics:
        for operation in topic.operations:
            described = {"tags": [str(topic.title)], **_operation(api, operation)}
            paths.setdefault(operation.path, {})[operation.method.lower()] = described
    components: Json = {}
    return {
        "openapi": "3.0.3",
        "info": {"title": f"Carimbo: {api.title}", "description": str(api.about), "version": "1"},
        "servers": [{"url": "/"}],
        "security": [{name: []} for name in api.security],
        "tags": [{"name": str(topic.title)} for topic in topics],
        "paths": _with_references(paths, components),
        "components": {"schemas": dict(sorted(components.items())), "securitySchemes": api.security},
    }


def _operation(api: Api, operation: Operation) -> Json:
    refusals = api.usual_refusals(operation) | set(operation.refusals)
    answers = {status: api.error(operation, status) for status in refusals} | dict(operation.answers)
    described = {
        "operationId": re.sub(r"[^a-z0-9]+", "_", operation.route.lower()).strip("_"),
        "summary": str(operation.summary),
        "description": str(operation.notes),
        "parameters": _parameters(operation),
        "requestBody": _request_body(operation),
        "responses": {
            str(status): {"description": HTTPStatus(status).phrase}
            | ({"content": _content(content)} if content else {})
            for status, content in sorted(answers.items())
        },
    }
    return {key: value for key, value in described.items() if value} | (
        {"security": []} if operation.public else {}
    )


def _parameters(operation: Operation) -> list[Json]:
    example = made(operation.sample_query, examples.occasion())
    places = {
        "path": schemas.record(" ".join(operation.placeholders)),
        "query": operation.query,
        "header": operation.headers,
    }
    return [
        {"name": name, "in": place, "required": name in group.get("required", ()), "schema": schema}
        | ({"description": schema["description"]} if "description" in schema else {})
        | ({"example": example[name]} if place == "query" and name in example else {})
        for place, group in places.items()
        if group
        for name, schema in group["properties"].items()
    ]


def _request_body(operation: Operation) -> Json | None:
    content = _content(operation.upload)
    if operation.form:
        encoding = "multipart/form-data" if operation.multipart else "application/x-www-form-urlencoded"
        content = {encoding: {"schema": operation.form}} | content
    if operation.body:
        example = made(operation.sample, examples.occasion())
        content = {JSON: {"schema": operation.body} | ({"example": example} if example else {})} | content
    required = operation.body is None or "required" in operation.body or operation.method in ("PUT", "PATCH")
    return {"required": required, "content": content} if content else None


def _content(content: Content) -> Json:
    return dict(
        (each, {"schema": schemas.FILE}) if isinstance(each, str) else (JSON, {"schema": each})
        for each in (content if isinstance(content, tuple) else (content,))
    )


def _with_references(node: Any, components: Json) -> Any:
    """A copy in which each named schema has moved to `components`."""
    if isinstance(node, list):
        return [_with_references(each, components) for each in node]
    if not isinstance(node, dict):
        return node
    copy = {key: _with_references(value, components) for key, value in node.items()}
    if not isinstance(title := copy.get("title"), str):
        return copy
    if components.setdefault(title, copy) != copy:
        raise ValueError(f"Two schemas are named {title}.")
    return {"$ref": f"#/components/schemas/{title}"}
