"""What every Focus NFe route does: tokens, error bodies and references."""

import base64
import re
from typing import Any, NoReturn

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.utils.translation import gettext_lazy as _
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.credentials import find_credential
from accounts.models import Account, Credential, Profile
from issuance.dialects.browsing.visits import Refused, Visit
from issuance.dialects.focus import errors
from issuance.dialects.focus.errors import FocusError
from issuance.dialects.views import DialectView, UnreadableBody
from issuance.engine.accepting import find_reference
from issuance.layouts import tax_ids
from issuance.layouts.drafts import Kind
from issuance.models import Dialect, Document, Reference
from issuance.models.base import KINDS

REF = re.compile(r"[A-Za-z0-9]{1,200}")
WIDE_REF = re.compile(r"[A-Za-z0-9_=-]{1,200}")
# A note under one of these could never be queried: the path belongs to another route.
ROUTE_NAMES = ("inutilizacao", "inutilizacoes", "importacao", "danfe")


class NoToken(Exception):
    pass


class FocusView(DialectView):
    dialect = Dialect.FOCUS
    token_kinds: tuple[str, ...] = (Credential.Kind.FOCUS,)

    @property
    def profile(self) -> Profile:
        """The company and environment of a company token."""
        assert self.credential.profile
        return self.credential.profile

    def authenticate(self, request: Request) -> Credential | None:
        credential = find_credential(self._token(), *self.token_kinds)
        if credential is None or self.host_environment not in (None, credential.environment):
            raise FocusError(401, "permissao_negada", f"Access token inválido (host: {request.get_host()})")
        if not credential.account.active:
            raise FocusError(403, "permissao_negada", "Conta bloqueada. Contate o suporte.")
        if credential.profile and not credential.profile.active:
            raise FocusError(403, "permissao_negada", "A empresa está desativada neste ambiente.")
        return credential

    def session_credential(self, visit: Visit) -> Credential:
        if visit.profile and Credential.Kind.FOCUS in self.token_kinds:
            return visit.credential(Credential.Kind.FOCUS, visit.profile)
        if Credential.Kind.FOCUS_MASTER in self.token_kinds:
            return visit.credential(Credential.Kind.FOCUS_MASTER)
        raise Refused(_("This route serves one company, and your account has none in this environment."))

    def _token(self) -> str:
        scheme, _, encoded = self.request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() == "basic":
            try:
                return base64.b64decode(encoded).decode().partition(":")[0]
            except ValueError:
                raise NoToken from None
        if token := self.request.query_params.get("token"):
            return token
        raise NoToken

    def error_response(self, error: Exception) -> HttpResponseBase | None:
        if isinstance(error, NoToken):
            challenge = {"WWW-Authenticate": 'Basic realm="Carimbo"'}
            return HttpResponse("HTTP Basic: Access denied.\n", status=401, headers=challenge)
        known = errors.translate(error)
        return Response(known.body, known.status, headers=known.headers) if known else None

    def server_error_response(self) -> HttpResponseBase:
        message = "Erro interno. Consulte a referência antes de enviar a nota de novo."
        return Response({"codigo": "erro_interno", "mensagem": message}, 500)

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> NoReturn:
        methods = " ou ".join(name for name in self.allowed_methods if name not in ("HEAD", "OPTIONS"))
        raise errors.not_found(f"Utilize o método {methods}.")

    def options(self, request: Any, *args: Any, **kwargs: Any) -> Response:
        return Response(status=204)

    @property
    def raw_body(self) -> bytes:
        try:
            return self.request.body
        except RequestDataTooBig:
            most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20
            raise UnreadableBody(f"O corpo da requisição passa de {most} MB.") from None

    def flag(self, name: str) -> bool:
        """A switch in the query string, such as `completa=1`."""
        return self.request.query_params.get(name, "").lower() in ("1", "true")

    def check_issuer(self, *named: object, status: int = 422) -> None:
        """A company token serves one company. What the caller left out is that company."""
        own = self.profile.company.tax_id
        if any(tax_ids.clean(str(each)).zfill(len(own)) != own for each in named if each not in (None, "")):
            raise FocusError(status, "permissao_negada", "CNPJ do emitente não autorizado.")


def check_ref(ref: str, account: Account) -> None:
    if not (WIDE_REF if account.wide_focus_refs else REF).fullmatch(ref):
        alphabet = (
            "letras sem acento, dígitos, -, _ e ="
            if account.wide_focus_refs
            else "letras sem acento e dígitos"
        )
        raise errors.invalid("ref", f"A referência deve ter apenas {alphabet}, e no máximo 200 caracteres.")
    if ref in ROUTE_NAMES:
        raise errors.invalid("ref", f"A referência não pode ser '{ref}', que é o nome de uma rota.")


class ReferenceView(FocusView):
    """A route about one `ref` of one kind of document: `as_view(kind=...)`."""

    kind = ""

    def look_up(self, ref: str) -> Reference | None:
        self.reference_value = ref
        check_ref(ref, self.credential.account)
        shows_qr_code = self.kind == Kind.NFCE
        self.reference = found = find_reference(Dialect.FOCUS, self.profile, ref, with_xml=shows_qr_code)
        if found and found.kind != self.kind:
            raise errors.invalid("ref", f"A referência já pertence a uma {dict(KINDS)[found.kind]}.")
        return found

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> NoReturn:
        if "ref" in kwargs:
            self.look_up(kwargs["ref"])
        super().http_method_not_allowed(request)

    def document(self, ref: str) -> Document:
        reference = self.look_up(ref)
        if reference is None:
            raise errors.not_found()
        return reference.document
