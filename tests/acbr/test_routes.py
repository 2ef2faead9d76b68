import re

import pytest

from tests.acbr import swagger
from tests.acbr.client import refused
from tests.shared_files import reference_file


@pytest.mark.parametrize(
    "route",
    [
        "POST /cte",
        "GET /cep/01001000",
        "POST /nfse",
        "POST /nfse/lotes",
        "GET /nfse/cidades",
        "GET /empresas/1/mdfe",
    ],
)
def test_a_route_that_is_not_served_says_so(api, route):
    error = refused(api.call(*route.split()), 404)
    assert (error["code"], route in error["message"]) == ("RouteNotServed", True)


def test_a_wrong_method_gets_the_dialects_error(api):
    assert refused(api.delete("/nfe"), 405)["code"] == "MethodNotAllowed"


def test_every_operation_of_the_swagger_answers_in_the_dialects_format(api):
    reference_file(f"acbr/{swagger.FILE.name}")
    for template, operations in swagger.swagger()["paths"].items():
        for method in operations:
            response = api.call(method.upper(), re.sub(r"\{\w+\}", "1", template))
            assert response.status_code in (200, 400, 404), (method, template)
            assert response.status_code == 200 or response.json()["error"]["code"]
