"""What every route of the ACBr API dialect has in common."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http.response import HttpResponseBase
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Credential, Environment, Profile
from accounts.requests import request_id, storable
from accounts.statements import Select
from issuance.dialects.acbr.errors import AcbrError, not_found, translated, unauthorized
from issuance.dialects.acbr.inputs import Paging, Query, validated
from issuance.dialects.acbr.tokens import SCOPES, read_token
from issuance.dialects.browsing.visits import Visit
from issuance.dialects.views import DialectView
from issuance.layouts import tax_ids
from issuance.models import Dialect

_profile = Select(
    lambda account, tax_id, environment: Profile.objects.select_related("company").filter(
        company__account=account, company__tax_id=tax_id, environment=environment
    )
)


class AcbrView(DialectView):
    dialect = Dialect.ACBR
    scope = ""  # that the token must have; none when empty

    def authenticate(self, request: Request) -> Credential:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise unauthorized("Envie o token de acesso no cabeçalho Authorization: Bearer.")
        credential, self.scopes = read_token(token.strip())
        if self.host_environment not in (None, credential.environment):
            # The vendor's clients look for these words.
            raise unauthorized(
                "Audience [aud] claim: este token é do outro ambiente, que tem outro endereço."
            )
        return credential

    def session_credential(self, visit: Visit) -> Credential:
        self.scopes = list(SCOPES)
        return super().session_credential(visit)

    def check_permissions(self, request: Request) -> None:
        if self.scope and self.scope not in self.scopes:
            raise AcbrError(
                403, "InsufficientScope", f"Esta rota exige um token com o escopo '{self.scope}'."
            )

    def error_response(self, error: Exception) -> HttpResponseBase | None:
        known = translated(error)
        return known.response() if known else None

    def server_error_response(self) -> HttpResponseBase:
        return AcbrError(500, "InternalError", f"Erro interno na requisição {request_id.get()}.").response()

    @property
    def environments(self) -> list[str]:
        """Those that the credential reaches: like the vendor's production host, a production one takes both."""
        return list(Environment) if self.credential.production else [Environment.HOMOLOGATION]

    def within_reach[Row: Model](self, rows: QuerySet[Row]) -> QuerySet[Row]:
        """The rows, of a model with a `profile`, that the credential may see."""
        rows = rows.filter(profile__company__account=self.credential.account_id)
        return (
            rows if self.credential.production else rows.filter(profile__environment=Environment.HOMOLOGATION)
        )

    def check_environment(self, environment: str) -> None:
        if environment not in self.environments:
            raise PermissionDenied(
                "Esta credencial é de homologação: o campo 'ambiente' deve ser 'homologacao'."
            )

    def profile(self, tax_id: str, environment: str, *, even_inactive: bool = False) -> Profile:
        """A company of the account. `even_inactive` is for reading the records that a deleted one leaves."""
        self.check_environment(environment)
        tax_id = storable(tax_ids.clean(tax_id), 20)
        profile = _profile(self.credential.account_id, tax_id, str(environment))
        if profile and (profile.active or even_inactive):
            return profile
        raise not_found(
            "Empresa", f"Nenhuma empresa com o CPF ou CNPJ {tax_id} está cadastrada neste ambiente."
        )

    def query(self, form: type[Query]) -> dict[str, Any]:
        return validated(form, self.request.query_params)

    def page[Row: Model](self, rows: QuerySet[Row], describe: Callable[[Row], dict[str, Any]]) -> Response:
        """`rows` are in order already, newest first."""
        return self.page_of(rows, lambda chosen: [describe(row) for row in chosen])

    def page_of[Row: Model](
        self,
        rows: QuerySet[Row],
        describe_all: Callable[[list[Row]], list[Any]],
        counting: Callable[[QuerySet[Row]], int] = QuerySet.count,
    ) -> Response:
        paging = self.query(Paging)
        count = {"@count": counting(rows)} if paging["$inlinecount"] else {}
        chosen = rows[paging["$skip"] : paging["$skip"] + paging["$top"]]
        return Response({**count, "data": describe_all(list(chosen))})
