"""The dialect's error body, and what each refusal becomes in it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import PermissionDenied, SuspiciousOperation, ValidationError
from django.http.multipartparser import MultiPartParserError
from django.utils import timezone
from rest_framework import exceptions
from rest_framework.response import Response

from accounts.requests import storable
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.rate_limit import RateLimited
from issuance.dialects.views import UnreadableBody
from issuance.engine.refusals import NotReady, OnHold, Refusal, TooSoon, WrongState
from issuance.layouts.printing import PrintError
from issuance.layouts.problems import LayoutError

INVALID = "ValidationFailed"
INNER_CODES = {"required": "ValueRequired", "unknown": "InvalidJsonProperty", "format": "InvalidFormat"}
# What a caller wrote, by the tag in which the layout found it wrong.
FIELDS_BY_TAG = {
    "xJust": "justificativa",
    "xCorrecao": "correcao",
    "cMotivo": "codigo",
    "xMotivo": "motivo",
    "nNFIni": "numero_inicial",
    "nNFFin": "numero_final",
}


class AcbrError(Exception):
    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        errors: list[dict[str, str]] | None = None,
        headers: dict[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.errors, self.headers = status, code, errors, headers

    def response(self) -> Response:
        error: dict[str, Any] = {"code": self.code, "message": _sendable(str(self))}
        if self.errors:
            error["errors"] = self.errors
        return Response({"error": error}, self.status, headers=self.headers)


def _sendable(text: str) -> str:
    """Messages quote the caller, whose text may not survive encoding."""
    return storable(text, len(text))


def validation_failed(errors: list[FieldError], status: int = 400) -> AcbrError:
    inner = [
        {
            "code": INNER_CODES.get(error.code, "InvalidValue"),
            "message": _sendable(
                f"O campo '{error.field}' {error.message}" if error.field else error.message
            ),
        }
        for error in errors
    ]
    return AcbrError(
        status, INVALID, "Validation failed: " + "; ".join(each["message"] for each in inner), inner
    )


def bad_field(field: str, message: str, status: int = 400) -> AcbrError:
    return validation_failed([FieldError(field, "format", message)], status)


@contextmanager
def under_vendor_names(names: Mapping[str, str]) -> Iterator[None]:
    """Turns a model's faults into the dialect's. `names` maps its fields to the caller's; "" is for no field."""
    try:
        yield
    except ValidationError as error:
        faults = error.message_dict if hasattr(error, "error_dict") else {"": error.messages}
        raise InvalidInput(
            [
                FieldError(names.get(field, field), "format", f"é inválido: {' '.join(messages)}")
                for field, messages in faults.items()
            ]
        ) from None


def missing_field(field: str) -> AcbrError:
    return validation_failed([FieldError(field, "required", "é obrigatório")])


def not_found(subject: str, message: str) -> AcbrError:
    return AcbrError(404, f"{subject}NotFound", message)


def unauthorized(message: str) -> AcbrError:
    return AcbrError(401, "Unauthorized", message, headers={"WWW-Authenticate": "Bearer"})


def translated(error: Exception) -> AcbrError | None:
    match error:
        case AcbrError():
            return error
        case InvalidInput():
            return validation_failed(error.errors)
        case LayoutError():
            tags = [str(problem.path[-1]) if problem.path else "" for problem in error.problems]
            return validation_failed(
                [
                    FieldError(FIELDS_BY_TAG.get(tag, tag), problem.code, problem.message)
                    for tag, problem in zip(tags, error.problems, strict=True)
                ]
            )
        case UnreadableBody():
            return AcbrError(400, "InvalidJson", str(error))
        case RateLimited():
            return AcbrError(429, "TooManyRequests", str(error), headers={"Retry-After": str(error.seconds)})
        case OnHold():
            return AcbrError(
                503, "ServiceUnavailable", str(error), headers={"Retry-After": str(error.RETRY_SECONDS)}
            )
        case NotReady():
            has_no_certificate = any(lack.code == "certificate" for lack in error.lacks)
            return AcbrError(400, "CertificateNotFound" if has_no_certificate else INVALID, str(error))
        case TooSoon():
            seconds = max(math.ceil((error.until - timezone.now()).total_seconds()), 1)
            return AcbrError(429, "TooManyRequests", str(error), headers={"Retry-After": str(seconds)})
        case WrongState():
            return AcbrError(
                400, INVALID, f"Operação não permitida para a situação atual do documento. {error}"
            )
        case Refusal() | PrintError():
            return AcbrError(400, INVALID, str(error))
        case PermissionDenied():
            return AcbrError(403, "Forbidden", str(error))
        case exceptions.MethodNotAllowed():
            return AcbrError(405, "MethodNotAllowed", str(error.detail))
        case exceptions.ParseError() | SuspiciousOperation() | MultiPartParserError():
            return AcbrError(400, "InvalidRequest", f"Não foi possível ler a requisição: {error}")
    return None
