"""What every view of the native API has."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from django.conf import settings
from django.core.exceptions import SuspiciousOperation, ValidationError
from django.db.models import Model, QuerySet
from django.http.multipartparser import MultiPartParserError
from django.http.response import HttpResponseBase
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.companies.registry import profiles_of
from accounts.credentials import find_credential
from accounts.idempotency.bodies import Upload
from accounts.ids import parse_id
from accounts.models import Credential, Profile
from accounts.statements import Select
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.native.errors import ApiError, as_api_error, not_found
from issuance.dialects.native.presenters import ENVIRONMENTS
from issuance.dialects.native.serializers import PageQuery
from issuance.dialects.views import DialectView, UnreadableBody
from issuance.models import Dialect

_profile = Select(
    lambda account, environment, uid: profiles_of(account, environment).filter(company__uid=uid)
)


class NativeView(DialectView):
    dialect = Dialect.NATIVE
    # Whether `body` may also be a multipart form, whose values are text or Upload.
    takes_forms = False

    def authenticate(self, request: Request) -> Credential | None:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
        bearer = scheme.lower() == "bearer"
        credential = find_credential(secret.strip(), Credential.Kind.NATIVE) if bearer else None
        if credential is None:
            raise ApiError(
                401,
                "nao_autenticado",
                "A chave de API não existe ou foi revogada." if bearer else "Falta a chave de API.",
                remedy="Envie o cabeçalho 'Authorization: Bearer <chave>'.",
                headers={"WWW-Authenticate": "Bearer"},
            )
        if not credential.account.active:
            raise ApiError(403, "conta_suspensa", "Esta conta está suspensa.")
        if (served := self.host_environment) not in (None, credential.environment):
            raise ApiError(
                403,
                "ambiente_incorreto",
                f"Este endereço atende o ambiente '{ENVIRONMENTS[str(served)]}', "
                f"e a chave de API é de '{ENVIRONMENTS[credential.environment]}'.",
            )
        return credential

    def error_response(self, error: Exception) -> HttpResponseBase | None:
        known = as_api_error(error)
        return known.response() if known else None

    def server_error_response(self) -> HttpResponseBase:
        remedy = "Repita a requisição com a mesma Idempotency-Key ou a mesma referência."
        return ApiError(500, "erro_interno", "Erro interno.", remedy=remedy, retryable=True).response()

    @cached_property
    def body(self) -> dict[str, Any]:
        if self.takes_forms and self.request._request.content_type == "multipart/form-data":
            return self._form()
        return super().body

    def _form(self) -> dict[str, Any]:
        request, largest = self.request._request, settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        try:
            if int(request.META.get("CONTENT_LENGTH") or 0) > largest:
                raise UnreadableBody(f"O corpo da requisição passa de {largest // 2**20} MB.")
            fields, files = request.parse_file_upload(request.META, request)
        except MultiPartParserError, SuspiciousOperation, ValueError:
            raise UnreadableBody("O formulário multipart não pôde ser lido.") from None
        form: dict[str, Any] = {}
        parts: list[tuple[str, list[Any]]] = [*fields.lists(), *files.lists()]
        for name, values in parts:
            if name in form or len(values) > 1:
                raise UnreadableBody(f"O campo '{name}' aparece mais de uma vez no formulário.")
            value = values[0]
            form[name] = value if isinstance(value, str) else Upload(value.name, value.read())
        return form

    @property
    def profiles(self) -> QuerySet[Profile]:
        """The companies that this key may use."""
        return profiles_of(self.credential.account, self.credential.environment)

    def profile_for(self, company_id: object, field: str | None = "empresa_id") -> Profile:
        """`field` is None for an id in the path."""
        if company_id in (None, ""):
            raise InvalidInput([FieldError(field, "required", "é obrigatório")])
        if not isinstance(company_id, str):
            raise InvalidInput([FieldError(field, "format", "deve ser o id da empresa, como emp_0a1b...")])
        uid = parse_id(company_id, "emp")
        if uid and (profile := _profile(self.credential.account_id, self.credential.environment, uid)):
            return profile
        raise not_found("Empresa não encontrada.", field)

    def query(self, serializer: type[PageQuery] = PageQuery) -> dict[str, Any]:
        return serializer.read(self.request.query_params.dict())

    def page[Row: Model](
        self,
        rows: QuerySet[Row],
        present: Callable[[Row], dict[str, Any]],
        query: dict[str, Any],
        order: str = "-pk",
    ) -> Response:
        """`query` comes from `self.query`. `order` is one of the rows' own columns, unique among them."""
        column, size = order.removeprefix("-"), query["limite"]
        if "cursor" in query:
            try:
                rows = rows.filter(**{f"{column}__{'gt' if order == column else 'lt'}": query["cursor"]})
            except ValidationError, ValueError:
                raise InvalidInput([FieldError("cursor", "format", "deve vir de 'proximo'")]) from None
        found = list(rows.order_by(order)[: size + 1])
        following = self._url_with(cursor=str(getattr(found[size - 1], column))) if found[size:] else None
        return Response({"dados": [present(row) for row in found[:size]], "proximo": following})

    def _url_with(self, cursor: str) -> str:
        query = self.request.query_params.copy()
        query["cursor"] = cursor
        # Behind a proxy that ends TLS, the request itself looks like plain HTTP.
        scheme = "https" if settings.PUBLIC_URL.startswith("https:") else self.request.scheme
        return f"{scheme}://{self.request.get_host()}{self.request.path}?{query.urlencode()}"
