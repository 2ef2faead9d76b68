"""An operation as a form, filled in with a request that succeeds."""

import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from django.http import HttpRequest

from issuance.dialects.browsing.visits import Visit
from issuance.dialects.openapi.operations import Json, Occasion, Operation, Sample, made
from issuance.dialects.openapi.schemas import Schema

TALLEST_BODY = 20  # rows


@dataclass(frozen=True)
class Input:
    place: str  # path, query, header or form
    name: str
    value: Any
    required: bool
    schema: Schema

    @property
    def options(self) -> list[Any]:
        return ["true", "false"] if self.schema.get("type") == "boolean" else self.schema.get("enum", [])

    @property
    def type(self) -> str:
        if self.schema.get("format") == "binary":
            return "file"
        return "password" if self.name in ("senha", "password", "client_secret") else "text"


def _inputs(place: str, group: Schema | None, values: Json) -> list[Input]:
    group = group or {"properties": {}}
    return [
        Input(place, name, values.get(name, ""), name in group.get("required", ()), schema)
        for name, schema in group["properties"].items()
    ]


def _sample(sample: Sample, visit: Visit, shown: Json | None = None) -> Json:
    return made(sample, Occasion(visit.profile, shown or {})) if visit.profile else {}


def _query(operation: Operation, visit: Visit) -> Json:
    """The company that the present page's address names prevails over the chosen one."""
    sample = _sample(operation.sample_query, visit)
    return sample | {name: value for name, value in visit.request.GET.items() if name in sample}


def address(operation: Operation, visit: Visit, path: str | None = None) -> str:
    """Of the operation's page, with the query that it needs. A new `ref` is for the page itself to make."""
    query = {name: value for name, value in _query(operation, visit).items() if name != "ref"}
    return quote(path or operation.path) + (f"?{urlencode(query)}" if query else "")


class Form:
    def __init__(self, operation: Operation, visit: Visit, request: HttpRequest, shown: Json) -> None:
        self.operation = operation
        # A made-up note, sent to production, would be a real one. Edits start from real values.
        self.withheld = (
            visit.production and operation.method not in ("PUT", "PATCH") and bool(operation.sample)
        )
        sample = {} if self.withheld else _sample(operation.sample, visit, shown)
        query = _query(operation, visit)
        if operation.method == request.method == "GET":
            query = query | request.GET.dict()
        given = operation.values_in(request.path)
        as_form = operation.form and not (operation.body and operation.sample)
        inputs = [
            *(Input("path", name, given.get(name, ""), True, {}) for name in operation.placeholders),
            *_inputs("query", operation.query, query),
            # A GET is a plain visit, which carries no header.
            *_inputs("header", None if operation.method == "GET" else operation.headers, {}),
            *_inputs("form", operation.form if as_form else None, sample),
        ]
        self.inputs = [each for each in inputs if each.required or each.value or each.place == "form"]
        self.optional_inputs = [each for each in inputs if each not in self.inputs]
        self.body = json.dumps(sample, indent=2, ensure_ascii=False) if operation.body and not as_form else ""
        self.rows = min(self.body.count("\n") + 3, TALLEST_BODY)
        self.takes_file = bool(operation.upload and not operation.body)
        self.asks_first = operation.method == "DELETE" or (visit.production and operation.method != "GET")
