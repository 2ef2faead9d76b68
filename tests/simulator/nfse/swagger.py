import json
import re

from jsonschema import Draft4Validator

from tests.shared_files import reference_file


def departures(name, route, response):
    """Where an answer departs from the official swagger, as `path: keyword`. Unknown members count."""
    swagger = _strict(json.loads(reference_file(f"nfse/samples/swagger-{name}.json").read_bytes()))
    declared = swagger["paths"][route][response.request.method.lower()]["responses"][
        str(response.status_code)
    ]
    schema = declared.get("schema") or declared["content"]["application/json"]["schema"]
    errors = Draft4Validator(swagger | schema).iter_errors(response.json())
    return {re.sub(r"\[\d+]", "[]", f"{error.json_path}: {error.validator}") for error in errors}


def _strict(node):
    if isinstance(node, list):
        return [_strict(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {name: _strict(item) for name, item in node.items()}
    if "properties" in node:
        node["additionalProperties"] = False
    return {"anyOf": [{"type": "null"}, node]} if node.get("nullable") else node
