"""OAuth 2.0 client credentials: the token routes, and reading the tokens that they give."""

import base64
from datetime import timedelta
from urllib.parse import unquote_plus

import jwt
from django.http.response import HttpResponseBase
from django.utils import timezone
from django.utils.crypto import salted_hmac
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.credentials import find_credential, usable_credentials
from accounts.models import Credential
from accounts.statements import Select
from accounts.throttling import Allowance, Throttled, client_address
from issuance.dialects.acbr.errors import translated, unauthorized
from issuance.dialects.browsing.visits import CHOICE_HEADER
from issuance.dialects.views import DialectView
from issuance.models import Dialect

# The vendor allows four token requests an hour, so its clients keep a token for weeks.
LIFETIME = timedelta(days=30)
ALGORITHM = "HS256"
SCOPES = ("empresa", "nfe", "nfce", "nfse", "distribuicao-nfe")
# Clients ask for these too. They are granted, and open no route.
IDLE_SCOPES = ("conta", "debug", "cep", "cnpj", "cte", "cteos", "mdfe", "nfcom", "dce", "email")
SPELLINGS = {"distribuicao-nf-e": "distribuicao-nfe"}
NOT_CACHED = {"Cache-Control": "no-store", "Pragma": "no-cache"}
# Only wrong ones are counted or stopped: no secret can be guessed, and a neighbour must not stop a client.
WRONG_SECRETS = Allowance("token", 20)

_by_client_id = Select(lambda label: usable_credentials().filter(label=label, kind=Credential.Kind.ACBR))


def _key() -> jwt.Key:
    return jwt.Key.from_secret(salted_hmac("acbr access token", "", algorithm="sha256").digest(), ALGORITHM)


def make_token(credential: Credential, scope: str) -> str:
    now = timezone.now()
    claims = {"sub": credential.label, "scope": scope, "iat": now, "exp": now + LIFETIME}
    return jwt.encode(claims, _key(), ALGORITHM)


def read_token(token: str) -> tuple[Credential, list[str]]:
    """The credential and the scopes. The credential is read each time, so that revoking it ends its tokens."""
    try:
        # The machines of one installation may disagree on the time by a little.
        claims = jwt.decode(token.encode(), _key(), [ALGORITHM], options={"verify_iat": False})
    except jwt.ExpiredSignatureError:
        raise unauthorized("O token de acesso expirou. Peça outro.") from None
    except jwt.InvalidTokenError:
        raise unauthorized("O token de acesso é inválido.") from None
    credential = _by_client_id(claims["sub"])
    if credential and credential.account.active:
        return credential, claims["scope"].split()
    raise unauthorized("A credencial deste token foi revogada, ou sua conta está bloqueada.")


class TokenError(Exception):
    """RFC 6749, section 5.2."""

    def __init__(self, code: str, description: str, status: int = 400) -> None:
        super().__init__(description)
        self.code, self.status = code, status

    def response(self) -> Response:
        challenge = {"WWW-Authenticate": 'Basic realm="Carimbo"'} if self.status == 401 else {}
        body = {"error": self.code, "error_description": str(self)}
        return Response(body, self.status, headers=NOT_CACHED | challenge)


class TokenView(DialectView):
    dialect = Dialect.ACBR

    def authenticate(self, request: Request) -> None:
        return None

    def serves_browser(self, request: Request) -> bool:
        """A POST brings its own credential in the form, unless it comes from the route's page."""
        from_page = request.method == "GET" or CHOICE_HEADER in request.headers
        return from_page and super().serves_browser(request)

    def error_response(self, error: Exception) -> HttpResponseBase | None:
        if isinstance(error, TokenError):
            return error.response()
        if isinstance(error, Throttled):
            text = f"Tentativas demais com credenciais incorretas. Espere {error.seconds} segundos."
            response = TokenError("invalid_client", text, 429).response()
            response["Retry-After"] = str(error.seconds)
            return response
        known = translated(error)
        return TokenError("invalid_request", str(known), known.status).response() if known else None

    def server_error_response(self) -> HttpResponseBase:
        return TokenError("server_error", "Erro interno. Tente novamente.", 500).response()

    def post(self, request: Request) -> Response:
        form = request._request.POST
        if not form.get("grant_type"):
            raise TokenError("invalid_request", "Envie um formulario (x-www-form-urlencoded) com grant_type.")
        if form["grant_type"] != "client_credentials":
            raise TokenError("unsupported_grant_type", "O grant_type deve ser client_credentials.")
        client_id, secret = self._basic() or (form.get("client_id", ""), form.get("client_secret", ""))
        credential = find_credential(secret, Credential.Kind.ACBR)
        if credential is None or credential.label != client_id:
            WRONG_SECRETS.spend(client_address(request._request))
            raise TokenError("invalid_client", "client_id ou client_secret incorreto.", 401)
        if not credential.account.active:
            raise TokenError("invalid_client", "Conta bloqueada.", 401)
        scopes = [SPELLINGS.get(name, name) for name in form.get("scope", "").split()] or list(SCOPES)
        if not set(scopes) <= {*SCOPES, *IDLE_SCOPES}:
            raise TokenError("invalid_scope", f"Escopo desconhecido. Use: {' '.join(SCOPES)}.")
        scope = " ".join(dict.fromkeys(scopes))
        body = {
            "access_token": make_token(credential, scope),
            "token_type": "bearer",
            "scope": scope,
            "expires_in": int(LIFETIME.total_seconds()),
        }
        return Response(body, headers=NOT_CACHED)

    def _basic(self) -> tuple[str, str] | None:
        scheme, _, encoded = self.request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "basic":
            return None
        try:
            client_id, _, secret = base64.b64decode(encoded).decode().partition(":")
        except ValueError:
            raise TokenError("invalid_client", "Authorization: Basic mal formado.", 401) from None
        return unquote_plus(client_id), unquote_plus(secret)
