"""The ADN's municipal parameters: the agreement and the ISS rate."""

import re
from datetime import datetime

from ..host import Host
from ..states import STATES
from ..web import Request, Response, json_response

BASE = "/parametrizacao"


def _is_active(host: Host, city: str) -> bool:
    return len(city) == 7 and city[:2] in STATES and city not in host.settings["nfse_inactive"]


def agreement(host: Host, request: Request) -> Response:
    city = request.params["city"]
    if not _is_active(host, city):
        message = "O município não possui convênio ativo com o Sistema Nacional NFS-e."
        return json_response({"parametrosConvenio": None, "mensagem": message}, 404)
    national = int(city not in host.settings["nfse_own_system"])
    parameters = {
        "aderenteAmbienteNacional": 1,
        # São Paulo reports the national issuer, but opens it only to taxpayers that it has registered.
        "aderenteEmissorNacional": 1 if city == "3550308" else national,
        "situacaoEmissaoPadraoContribuintesRFB": national,
        "aderenteMAN": 0,
        "permiteAproveitametoDeCreditos": True,  # misspelt at the source
    }
    message = "Parâmetros do convênio recuperados com sucesso."
    return json_response({"parametrosConvenio": parameters, "mensagem": message})


def rate(host: Host, request: Request) -> Response:
    service = request.params["service"]
    try:
        datetime.fromisoformat(request.params["date"])
    except ValueError:
        errors = {"competencia": [f"The value '{request.params['date']}' is not valid."]}
        problem = {"title": "One or more validation errors occurred.", "status": 400, "errors": errors}
        return Response(json_response(problem).body, "application/problem+json; charset=utf-8", 400)
    if not re.fullmatch(r"[0-9]{2}\.[0-9]{2}\.[0-9]{2}\.[0-9]{3}", service):
        message = "Chamada mal formada. O código do serviço deve ser composto por nove dígitos."
        return json_response({"aliquotas": None, "mensagem": message}, 400)
    if not _is_active(host, request.params["city"]):
        return json_response({"aliquotas": None, "mensagem": "Alíquotas não encontradas."}, 404)
    period = {
        "Incidencia": "SIM",
        "Aliq": float(host.settings["nfse_rates"]["iss"]),
        "DtIni": "2023-01-02T00:00:00",
        "DtFim": None,
    }
    return json_response({"aliquotas": {service: [period]}, "mensagem": "Alíquotas recuperadas com sucesso."})
