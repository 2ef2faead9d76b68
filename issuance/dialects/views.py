"""What the three dialects' views have in common."""

import json
import logging
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any, NoReturn

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import DatabaseError, connection, transaction
from django.http import HttpResponse
from django.http.request import RawPostDataException, split_domain_port
from django.http.response import HttpResponseBase
from django.utils import translation
from django.utils.http import content_disposition_header
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.models import Credential, Environment, RefusedRequest
from accounts.requests import UNREADABLE, redacted, request_id, storable, unreadable_parameter
from accounts.statements import insert
from issuance.dialects.browsing.visits import Answered, Visit, from_browser
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.rate_limit import count_request
from issuance.models import HistoryEntry, Reference
lazy from issuance.dialects.browsing.serving import admit, as_page  # most processes never serve a page

READING = ("GET", "HEAD", "OPTIONS")
MOST_VALUES = 1_000_000  # parsed, a value can take forty times the bytes that spell it
MOST_MEMBERS = 1000  # of one object
DEEPEST = 32  # the layouts go down about ten levels
TOO_DEEP = f"O JSON recebido tem níveis demais: o limite é {DEEPEST}."

logger = logging.getLogger(__name__)


class UnreadableBody(Exception):
    """The message is a Portuguese sentence."""


class EmptyBody(UnreadableBody):
    pass


class UnreadableParameter(InvalidInput):
    pass


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} não é um número")


def parse_json_object(raw: bytes) -> dict[str, Any]:
    if not raw.strip():
        raise EmptyBody("Recebida requisição vazia quando eram esperados dados.")
    if sum(map(raw.count, (b",", b"[", b"{"))) > MOST_VALUES:
        raise UnreadableBody(f"O JSON recebido tem mais de {MOST_VALUES} valores. Divida a requisição.")
    try:
        body = json.loads(raw, parse_float=Decimal, parse_constant=_refuse_constant)
    except UnicodeDecodeError:
        raise UnreadableBody("O corpo da requisição deve estar em UTF-8.") from None
    except RecursionError:
        raise UnreadableBody(TOO_DEEP) from None
    except InvalidOperation:
        raise UnreadableBody("O JSON recebido tem um número grande demais.") from None
    except ValueError as error:
        raise UnreadableBody(f"Existe um problema no JSON recebido: {error}") from None
    if not isinstance(body, dict):
        raise UnreadableBody("O corpo da requisição deve ser um objeto JSON.")
    _check_shape(body)
    return body


def _check_shape(body: dict[str, Any]) -> None:
    level: list[Any] = [body]
    for _ in range(DEEPEST):
        if any(type(each) is dict and len(each) > MOST_MEMBERS for each in level):
            raise UnreadableBody(f"O JSON recebido tem um objeto com mais de {MOST_MEMBERS} campos.")
        level = [
            inner
            for outer in level
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) in (dict, list)
        ]
        if not level:
            return
    raise UnreadableBody(TOO_DEEP)


def file_response(content: bytes, content_type: str, name: str) -> HttpResponse:
    headers = {
        "Content-Disposition": content_disposition_header(False, name) or "",
        "Cache-Control": "private",
    }
    if content_type == "application/xml":  # it may be a stranger's, and browsers run an XML file's scripts
        headers["Content-Security-Policy"] = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
    return HttpResponse(content, content_type, headers=headers)


class AlwaysJson(BaseContentNegotiation):
    """The vendors answer JSON whatever `Accept` says, and their clients send all sorts."""

    def select_parser(self, request: Request, parsers: Any) -> Any:
        return next(iter(parsers))

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class DialectView(APIView):
    """Authenticates, turns exceptions into the dialect's errors, and leaves a trace of each write."""

    dialect: str
    content_negotiation_class = AlwaysJson
    # Set by a view once it knows them: the reference that the request is about, or just the text that was sent.
    reference: Reference | None = None
    reference_value = ""
    # Set for a browser, which the browsable API serves.
    visit: Visit | None = None
    only_forms = False
    # Set once a note is committed: the answer if anything fails later. An error would have the caller issue again.
    standby: Response | None = None
    _traced = False

    def authenticate(self, request: Request) -> Credential | None:
        """The caller's credential, or raise. None on the routes that need none."""
        raise NotImplementedError

    def session_credential(self, visit: Visit) -> Credential:
        """What a signed-in person acts as. Raises Refused."""
        return visit.credential(self.dialect)

    def error_response(self, error: Exception) -> HttpResponseBase | None:
        """None for an exception that the dialect has no answer for."""
        raise NotImplementedError

    def server_error_response(self) -> HttpResponseBase:
        raise NotImplementedError

    @property
    def credential(self) -> Credential:
        assert isinstance(self.request.auth, Credential)
        return self.request.auth

    @cached_property
    def body(self) -> dict[str, Any]:
        """JSON, whatever Content-Type says: the vendors' own samples send it as a form."""
        try:
            return parse_json_object(self.request.body)
        except RequestDataTooBig:
            raise UnreadableBody(
                f"O corpo da requisição passa de {settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20} MB."
            ) from None

    @property
    def optional_body(self) -> dict[str, Any]:
        try:
            return self.body
        except EmptyBody:
            return {}

    @property
    def host_environment(self) -> str | None:
        """The environment that the operator gave this host name, if any."""
        host = split_domain_port(self.request.get_host())[0]
        if host in settings.PRODUCTION_HOSTS:
            return Environment.PRODUCTION
        return Environment.HOMOLOGATION if host in settings.HOMOLOGATION_HOSTS else None

    def perform_authentication(self, request: Request) -> None:
        translation.activate("pt-br")  # API messages are in Portuguese, whatever the client's language
        request.auth = None
        if self.serves_browser(request):
            admit(self, request)
        elif credential := self.authenticate(request):
            count_request(credential, self.headers)  # first, so that a flood leaves no traces to store
            request.auth = credential

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if name := unreadable_parameter(request._request):
            raise UnreadableParameter([FieldError(name, "format", UNREADABLE)])

    def serves_browser(self, request: Request) -> bool:
        return from_browser(request._request)

    def check_permissions(self, request: Request) -> None:
        """A credential reaches only its own account's rows, through each view's queries."""

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, Answered):
            return exc.response  # type: ignore[return-value]
        if self.standby is not None:
            logger.error("%s failed after its commit", request_id.get(), exc_info=exc)
            return self.standby
        response = self.error_response(exc)
        if response is None:
            logger.error("%s %s failed", self.request.method, request_id.get(), exc_info=exc)
            response = self.server_error_response()
        return response  # type: ignore[return-value]

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        writes = request.method not in READING and isinstance(getattr(request, "_auth", None), Credential)
        if writes and not self._traced:
            try:
                self._leave_trace(response)
            except DatabaseError:
                logger.exception("The trace of %s was not saved", request_id.get())
        if self.visit:
            response = as_page(self, self.visit, response)  # type: ignore[assignment]
        return super().finalize_response(request, response, *args, **kwargs)

    def traced(self, response: Any) -> Any:
        """The final response. Inside a transaction, its trace shares that commit."""
        if connection.in_atomic_block:
            self._leave_trace(response)
            transaction.on_commit(lambda: setattr(self, "_traced", True))
        return response

    def _leave_trace(self, response: Response) -> None:
        facts = {
            "method": self.request.method,
            "path": storable(self.request.path),
            "status": response.status_code,
        }
        answer = redacted(getattr(response, "data", None))
        refused = response.status_code >= 400
        if self.reference is not None:
            detail = {**facts, "response": answer, **({"body": self._redacted_body()} if refused else {})}
            insert(
                HistoryEntry(
                    reference=self.reference, what="request", detail=detail, request_id=request_id.get()
                )
            )
        elif refused:
            RefusedRequest.objects.create(
                **facts,
                request_id=request_id.get(),
                account_id=self.credential.account_id,
                environment=self.credential.environment,
                dialect=self.dialect,
                reference=storable(self.reference_value, 255),
                request_body=self._redacted_body(),
                response_body=answer,
            )

    def _redacted_body(self) -> Any:
        with suppress(UnreadableBody, RawPostDataException):
            return redacted(self.body)
        return None
