"""Focus NFe's error bodies."""

from typing import Any

from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.rate_limit import RateLimited
from issuance.dialects.views import UnreadableBody, UnreadableParameter
from issuance.engine.refusals import NotReady, NumberUnavailable, OnHold, Refusal, SeriesUnavailable
from issuance.layouts.printing.options import PrintError
from issuance.layouts.problems import LayoutError

RETRY_SECONDS = 5
LACKS = {
    "disabled": (400, "empresa_nao_habilitada"),
    "certificate_expired": (400, "certificado_vencido"),
    "csc": (422, "erro_validacao"),
}


class FocusError(Exception):
    def __init__(
        self, status: int, code: str, message: str, *, headers: dict[str, str] | None = None, **more: Any
    ) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers
        self.body = {"codigo": code, "mensagem": message, **more}


def bad_request(message: str) -> FocusError:
    return FocusError(400, "requisicao_invalida", message)


def not_found(message: str = "Nota fiscal não encontrada") -> FocusError:
    return FocusError(404, "nao_encontrado", message)


def invalid(field: str | None, message: str) -> FocusError:
    detail = {"mensagem": message, "campo": field}
    return FocusError(422, "erro_validacao", message, campo=field, erros=[detail])


def still_pending(subject: str) -> FocusError:
    """A 2xx would read as done and a 4xx as refused, so this is the status that clients retry."""
    message = f"{subject} ainda está em processamento. Repita a requisição para saber o resultado."
    return FocusError(503, "pending_operation", message, headers={"Retry-After": str(RETRY_SECONDS)})


def details(errors: list[FieldError]) -> list[dict[str, Any]]:
    return [{"mensagem": f"{e.field or ''} {e.message}".strip(), "campo": e.field} for e in errors]


def translate(error: Exception) -> FocusError | None:
    match error:
        case FocusError():
            return error
        case UnreadableBody():
            return FocusError(415, "formato_invalido", str(error))
        case UnreadableParameter():
            return invalid(error.errors[0].field, str(error))
        case InvalidInput():
            message = "Erro na validação do Schema XML, verifique o detalhamento dos erros"
            return FocusError(422, "erro_validacao_schema", message, erros=details(error.errors))
        case RateLimited():
            return FocusError(429, "limite_excedido", str(error), headers={"Retry-After": str(error.seconds)})
        case OnHold():
            return FocusError(
                503, "producao_suspensa", str(error), headers={"Retry-After": str(error.RETRY_SECONDS)}
            )
        case NotReady():
            status, code = LACKS.get(error.lacks[0].code, (422, "empresa_nao_configurada"))
            return FocusError(status, code, str(error))
        case NumberUnavailable():
            return invalid("serie" if isinstance(error, SeriesUnavailable) else "numero", str(error))
        case PrintError():
            return FocusError(422, "erro_validacao_xml", str(error))
        case Refusal() | LayoutError():
            return invalid(None, str(error))
    return None
