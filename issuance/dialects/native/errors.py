"""The native API's one error body, and the exceptions that become it."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from django.core.exceptions import PermissionDenied, SuspiciousOperation
from django.http import Http404
from django.utils import timezone
from rest_framework.exceptions import MethodNotAllowed
from rest_framework.response import Response

from accounts.idempotency.keys import KeyTaken, StillRunning
from accounts.requests import request_id, storable
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.rate_limit import RateLimited
from issuance.dialects.views import UnreadableBody
from issuance.engine.refusals import (
    Lack,
    NotReady,
    NumberUnavailable,
    OnHold,
    SeriesUnavailable,
    TooSoon,
    WrongState,
)
from issuance.layouts.nfse.defaults import BY_KEY as SERVICE_DEFAULTS

LONGEST_MESSAGE = 4000
PROBLEM_CODES = {
    "required": "obrigatorio",
    "unknown": "campo_desconhecido",
    "format": "formato",
    "conflict": "incompativel",
    "rule": "regra",
}
# A lack's code in this API, and the company's field that mends it.
LACKS = {
    "disabled": ("emissao_desabilitada", None),
    "certificate": ("certificado_ausente", "certificado"),
    "certificate_expired": ("certificado_vencido", "certificado"),
    "city_code": ("municipio_ausente", "endereco.codigo_municipio"),
    "csc": ("csc_ausente", "nfce.csc"),
    "simulator": ("simulador_ausente", None),
    "own_system": ("municipio_com_sistema_proprio", None),
    "address": ("endereco_incompleto", "endereco"),
    "state_registration": ("inscricao_estadual_ausente", "inscricao_estadual"),
    "technical_contact": ("responsavel_tecnico_ausente", "responsavel_tecnico"),
    "csrt": ("csrt_ausente", "responsavel_tecnico.csrt"),
    **{key: ("padrao_de_servico_ausente", f"nfse.padroes.{key}") for key in SERVICE_DEFAULTS},
}


class ApiError(Exception):
    """`members` are added to the body, after the seven that every error has."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        /,
        *,
        field: str | None = None,
        remedy: str | None = None,
        retryable: bool = False,
        errors: Sequence[dict[str, Any]] = (),
        headers: dict[str, str] | None = None,
        **members: Any,
    ) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers
        self.body = {
            "codigo": code,
            "mensagem": storable(message, LONGEST_MESSAGE),
            "campo": field and storable(field),
            "correcao": remedy,
            "retentavel": retryable,
            "requisicao_id": request_id.get(),
            "erros": list(errors),
            **members,
        }

    def response(self) -> Response:
        return Response(self.body, self.status, headers=self.headers)


def not_found(message: str, field: str | None = None) -> ApiError:
    remedy = "Confira o id, e se a chave de API é da mesma conta e do mesmo ambiente."
    return ApiError(404, "nao_encontrado", message, field=field, remedy=remedy)


def detail(field: str | None, code: str, message: str) -> dict[str, Any]:
    """One entry of `erros`."""
    return {
        "campo": field and storable(field),
        "codigo": code,
        "mensagem": storable(message, LONGEST_MESSAGE),
    }


def present_field_error(error: FieldError) -> dict[str, Any]:
    sentence = f"{storable(error.field)} {error.message}" if error.field else error.message
    return detail(error.field, PROBLEM_CODES[error.code], f"{sentence.removesuffix('.')}.")


def present_lack(lack: Lack) -> dict[str, Any]:
    code, field = LACKS.get(lack.code, (lack.code, None))
    return detail(field, code, lack.message)


def as_api_error(error: Exception) -> ApiError | None:
    match error:
        case ApiError():
            return error
        case InvalidInput():
            return _invalid([present_field_error(each) for each in error.errors])
        case UnreadableBody():
            return ApiError(400, "corpo_invalido", str(error))
        case SuspiciousOperation():
            return ApiError(
                400, "requisicao_invalida", "O host ou os parâmetros da requisição são inválidos."
            )
        case PermissionDenied():
            return ApiError(403, "permissao_negada", str(error))
        case Http404():
            return not_found("Recurso não encontrado.")
        case MethodNotAllowed():
            return ApiError(405, "metodo_nao_permitido", "Esta rota não aceita este método.")
        case RateLimited():
            return ApiError(
                429,
                "limite_de_requisicoes",
                str(error),
                retryable=True,
                headers={"Retry-After": str(error.seconds)},
            )
        case OnHold():
            return ApiError(
                503,
                "producao_suspensa",
                str(error),
                retryable=True,
                headers={"Retry-After": str(error.RETRY_SECONDS)},
            )
        case NotReady():
            return _not_ready([present_lack(lack) for lack in error.lacks])
        case SeriesUnavailable():
            return _not_ready([detail("serie", "serie_indisponivel", str(error))])
        case NumberUnavailable():
            return ApiError(409, "numero_indisponivel", str(error))
        case WrongState():
            return ApiError(409, "estado_invalido", str(error))
        case StillRunning() | KeyTaken():
            return ApiError(
                409,
                "conflito",
                "A primeira requisição com esta Idempotency-Key ainda está em andamento.",
                remedy="Repita esta requisição, sem mudar a chave nem o corpo.",
                retryable=True,
                headers={"Retry-After": "1"},
            )
        case TooSoon():
            seconds = max(ceil((error.until - timezone.now()).total_seconds()), 1)
            headers = {"Retry-After": str(seconds)}
            return ApiError(429, "limite_de_consultas", str(error), retryable=True, headers=headers)
    return None


def _invalid(errors: list[dict[str, Any]]) -> ApiError:
    more = f" Há mais {len(errors) - 1} em 'erros'." if len(errors) > 1 else ""
    return ApiError(
        422,
        "validacao",
        errors[0]["mensagem"] + more,
        field=errors[0]["campo"],
        remedy="Corrija o que está em 'erros' e envie de novo. Nada foi criado nem alterado.",
        errors=errors,
    )


def _not_ready(errors: list[dict[str, Any]]) -> ApiError:
    return ApiError(
        412,
        "empresa_nao_pronta",
        " ".join(each["mensagem"] for each in errors),
        field=errors[0]["campo"],
        remedy="Veja o que falta em GET /v1/companies/{id}/prontidao.",
        errors=errors,
    )
