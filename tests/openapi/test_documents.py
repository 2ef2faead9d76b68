import subprocess
import warnings

import pytest
from django.test import Client
from django.urls import is_valid_path, resolve
from openapi_spec_validator import validate

from issuance.dialects.openapi import catalogue
from tests.openapi.conformance import described, faults, surprises
from tests.openapi.routes import all_routes, served_methods
from tests.openapi.tour import DIALECTS, OPERATIONS
from tests.running_demo import carimbo

KEY, SERVICE_KEY = "1" * 44, "NFS" + "1" * 50
FILES = [
    KEY,
    SERVICE_KEY,
    f"{KEY}-nfe",
    f"{KEY}-can",
    f"{KEY}-cce-01",
    f"{'1' * 39}-inu",
    f"{SERVICE_KEY}-nfse",
    f"{SERVICE_KEY}-can",
]
# These need a document in a state that no sample leaves it in, or a note issued elsewhere.
NEED_MORE = ("/reenvio", "/correcao", "/correcao-offline", "/importacao", "/interrupcao")


def concrete_paths(operation):
    values = dict.fromkeys(operation.placeholders, "1") | {"pasta": f"{'1' * 14}_{'a' * 32}", "mes": "202701"}
    return {operation.path.format(**values | {"arquivo": name}) for name in FILES}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_document_is_valid_in_both_languages(database, dialect):
    english, portuguese = (
        Client().get(f"/api/{dialect}/openapi.json", headers={"Accept-Language": language}).json()
        for language in ("en", "pt-BR")
    )
    with warnings.catch_warnings(action="error"):
        validate(english)
    assert english["paths"].keys() == portuguese["paths"].keys()
    for path, methods in english["paths"].items():
        for method, operation in methods.items():
            assert operation["summary"] != portuguese["paths"][path][method]["summary"]


def test_the_documents_have_every_route_and_method_and_no_other():
    reached = set()
    for dialect, operation in OPERATIONS:
        views = {resolve(path).func for path in concrete_paths(operation) if is_valid_path(path)}
        serving = {view for view in views if operation.method in served_methods(view)}
        assert {view.view_class.dialect for view in serving} == {dialect}, operation.route
        assert operation in catalogue.operations_at(dialect, min(concrete_paths(operation)))
        reached |= {(view, operation.method) for view in serving}
    missing = [
        f"{method} {patterns[-1]}"
        for patterns, view in all_routes()
        for method in served_methods(view)
        if (view, method) not in reached
    ]
    assert not missing


def test_every_sample_fits_its_schema_succeeds_and_is_answered_as_described(tour):
    tour.finish()
    found = [fault for answer in tour.answers for fault in surprises(*answer)]
    for dialect, operation in OPERATIONS:
        call, response = tour.done.get(operation, (None, None))
        if call and isinstance(call.body, dict):
            schema = described(dialect, operation)["requestBody"]["content"]["application/json"]["schema"]
            found += [f"{operation.route} sample {fault}" for fault in faults(dialect, schema, call.body)]
        failed = response is None or response.status_code >= 400
        if failed and operation.method != "GET" and not operation.path.endswith(NEED_MORE):
            found.append(f"{operation.route} failed: {response and response.content[:300]}")
    assert not found, "\n".join(dict.fromkeys(found))


def test_no_description_is_loaded_until_someone_asks_for_it(tmp_path):
    script = (
        "import sys; from django.test import Client; Client(SERVER_NAME='localhost').get('/v1/nfse');"
        "print([name for name in sys.modules if 'dialects' in name and name.endswith(('.openapi', '.pages'))])"
    )
    command = carimbo("shell", "--no-imports", "-c", script, DATA_DIR=str(tmp_path))
    assert subprocess.run(**command, capture_output=True, text=True, check=True).stdout.strip() == "[]"
