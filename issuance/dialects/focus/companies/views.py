from collections.abc import Callable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http.response import HttpResponseBase
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.companies import registry
from accounts.credentials import revoke
from accounts.models import Company, Credential, Profile
from accounts.requests import storable
from issuance.dialects.focus import errors, parameters
from issuance.dialects.focus.companies import changes, fields
from issuance.dialects.focus.companies.changes import Values
from issuance.dialects.focus.companies.fields import HOMOLOGATION, PRODUCTION
from issuance.dialects.focus.companies.presenter import present_company
from issuance.dialects.focus.errors import FocusError
from issuance.dialects.focus.views import FocusView
from issuance.dialects.views import UnreadableBody
from issuance.layouts import tax_ids

PAGE = 50


class MasterView(FocusView):
    token_kinds = (Credential.Kind.FOCUS_MASTER,)

    @property
    def environments(self) -> list[str]:
        """A production token reaches both, as Focus's one master token does."""
        return [HOMOLOGATION, PRODUCTION] if self.credential.production else [HOMOLOGATION]

    def profiles(self) -> QuerySet[Profile]:
        reached = Profile.objects.filter(
            company__account=self.credential.account_id, environment__in=self.environments, active=True
        )
        return (
            reached.select_related("company", "certificate").defer("certificate__pem").order_by("environment")
        )

    def profiles_of(self, company_id: int | str) -> list[Profile]:
        profiles = list(self.profiles().filter(company=int(company_id)))
        if not profiles:
            raise errors.not_found("Empresa não encontrada")
        return profiles

    def save(self, register: Callable[[Values], int]) -> Response:
        """All or nothing. `register` writes the registration and answers the company's id."""
        values = changes.read_values(self.body)
        tax_id_name = "cpf" if values.get("cpf") and not values.get("cnpj") else "cnpj"
        with transaction.atomic():
            with changes.under_focus_names(fields.REGISTRATION | {tax_id_name: "tax_id"}):
                profiles = self.profiles_of(register(values))
            changes.apply_settings(profiles, values)
            body = present_company(profiles, self.credential)
            transaction.set_rollback(self.flag("dry_run"))
        reached = [None, *(profile.environment for profile in profiles)]
        if ignored := [name for name in values if fields.environment_of(name) not in reached]:
            body["campos_ignorados"] = ignored
        return Response(body)

    def error_response(self, error: Exception) -> HttpResponseBase | None:
        if isinstance(error, PermissionDenied):
            error = FocusError(403, "permissao_negada", str(error))
        elif isinstance(error, UnreadableBody):
            detail = {"codigo": "parametros_invalidos", "mensagem": str(error)}
            error = FocusError(400, detail["codigo"], str(error), erros=[detail])
        return super().error_response(error)


class Companies(MasterView):
    def get(self, request: Request) -> Response:
        companies = Company.objects.filter(pk__in=self.profiles().values("company")).order_by("pk")
        for name in ("cnpj", "cpf"):
            if wanted := request.query_params.get(name):
                companies = companies.filter(tax_id=tax_ids.clean(storable(wanted)))
        offset = parameters.optional_number(request.query_params, "offset") or 0
        page: dict[int, list[Profile]] = {
            pk: [] for pk in companies.values_list("pk", flat=True)[offset : offset + PAGE]
        }
        for profile in self.profiles().filter(company__in=page).prefetch_related("counters"):
            page[profile.company_id].append(profile)
        body = [present_company(profiles, self.credential) for profiles in page.values() if profiles]
        return Response(body, headers={"X-Total-Count": str(companies.count())})

    def post(self, request: Request) -> Response:
        response = self.save(self._register)
        if self.flag("dry_run"):
            response.data |= dict.fromkeys(["id", "caminho_logo", *fields.in_both("token")])
        return response

    def _register(self, values: Values) -> int:
        account, tax_id = self.credential.account, values.get("cnpj") or values.get("cpf", "")
        registration = changes.registration_of(values, None)
        try:
            profile = registry.register_company(account, self.credential.environment, tax_id, **registration)
        except registry.CompanyExists:
            raise changes.refusal(
                {"cnpj" if values.get("cnpj") else "cpf": "já está cadastrado nesta conta"}
            ) from None
        if self.credential.production:
            registry.change_settings(profile.company.profiles.get(environment=HOMOLOGATION), active=True)
        return profile.company_id


class OneCompany(MasterView):
    def get(self, request: Request, company_id: str) -> Response:
        return Response(present_company(self.profiles_of(company_id), self.credential))

    def put(self, request: Request, company_id: str) -> Response:
        company = self.profiles_of(company_id)[0].company

        def register(values: Values) -> int:
            registration: dict[str, Any] = changes.registration_of(values, company)
            tax_id = values.get("cnpj") or values.get("cpf") or company.tax_id
            registry.change_registration(company, self.credential.environment, tax_id=tax_id, **registration)
            return company.pk

        return self.save(register)

    def delete(self, request: Request, company_id: str) -> Response:
        """Fiscal records stay, and notes in transit still reach their outcome."""
        profiles = self.profiles_of(company_id)
        with transaction.atomic():
            body = present_company(profiles, self.credential)
            for profile in profiles:
                registry.change_settings(profile, active=False)
                for token in profile.credentials.filter(revoked_at=None):
                    revoke(token)
        return Response(body | dict.fromkeys(fields.in_both("token")))
