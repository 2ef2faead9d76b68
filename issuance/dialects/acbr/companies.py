"""Empresas, with their certificate and logo. A production credential changes both environments."""

import base64
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.http import HttpResponse
from django.utils import timezone
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.companies import certificates, logos, registry
from accounts.models import Certificate, Company, Environment, Logo, Profile
from issuance.dialects.acbr import answers
from issuance.dialects.acbr.errors import AcbrError, bad_field, missing_field, not_found, under_vendor_names
from issuance.dialects.acbr.inputs import Input, Query, TaxIdField, validated
from issuance.dialects.acbr.views import AcbrView
from issuance.dialects.views import file_response
from issuance.layouts import places

# The vendor's names, and Company's.
FIELDS = {
    "cpf_cnpj": "tax_id",
    "nome_razao_social": "legal_name",
    "nome_fantasia": "trade_name",
    "inscricao_estadual": "state_registration",
    "inscricao_municipal": "municipal_registration",
    "fone": "phone",
    "email": "email",
}
ADDRESS_FIELDS = {
    "logradouro": "street",
    "numero": "street_number",
    "complemento": "complement",
    "bairro": "district",
    "codigo_municipio": "city_code",
    "cidade": "city",
    "uf": "state",
    "cep": "postal_code",
}
VENDOR_NAMES = {field: name for name, field in FIELDS.items()} | {
    field: f"endereco.{name}" for name, field in ADDRESS_FIELDS.items()
}
BRAZIL = {"codigo_pais": "1058", "pais": "Brasil"}


def optional_text() -> serializers.CharField:
    return serializers.CharField(allow_blank=True, default="")


class AddressInput(Input):
    logradouro = serializers.CharField()
    numero = serializers.CharField()
    complemento = optional_text()
    bairro = serializers.CharField()
    codigo_municipio = serializers.CharField()
    cidade = optional_text()
    uf = serializers.CharField()
    cep = serializers.CharField()
    codigo_pais = serializers.ChoiceField([BRAZIL["codigo_pais"]], allow_blank=True, required=False)
    pais = optional_text()


class CompanyInput(Input):
    cpf_cnpj = TaxIdField()
    nome_razao_social = serializers.CharField()
    nome_fantasia = optional_text()
    inscricao_estadual = optional_text()
    inscricao_municipal = optional_text()
    fone = optional_text()
    email = serializers.CharField()
    endereco = AddressInput()
    # Clients send back what they read.
    created_at = serializers.ReadOnlyField()
    updated_at = serializers.ReadOnlyField()


class CompaniesQuery(Query):
    cpf_cnpj = TaxIdField(required=False)
    nome_razao_social = serializers.CharField(required=False)


class CertificateInput(Input):
    certificado = serializers.CharField()
    password = serializers.CharField(allow_blank=True, trim_whitespace=False)


class CertificatesQuery(Query):
    expires_in = serializers.IntegerField(required=False, min_value=0, max_value=36_500)
    include_expired = serializers.BooleanField(default=True)


def _registration(body: dict[str, Any]) -> dict[str, str]:
    values = validated(CompanyInput, body)
    address = values["endereco"]
    city = places.municipality(address["codigo_municipio"])
    if city is None:
        raise bad_field("endereco.codigo_municipio", "não é um código de município do IBGE")
    if address["uf"].upper() != city.state:
        raise bad_field("endereco.uf", f"deve ser {city.state}, onde fica {city.name}")
    address["cidade"] = address["cidade"] or city.name
    return {field: values[name] for name, field in FIELDS.items()} | {
        field: address[name] for name, field in ADDRESS_FIELDS.items()
    }


def _describe(company: Company) -> answers.Json:
    def fields(names: dict[str, str], optional: tuple[str, ...]) -> answers.Json:
        values = {name: getattr(company, field) for name, field in names.items()}
        return {name: value for name, value in values.items() if value or name not in optional}

    return {
        **fields(FIELDS, ("nome_fantasia", "inscricao_estadual", "inscricao_municipal", "fone")),
        "endereco": fields(ADDRESS_FIELDS, ("complemento", "cidade")) | BRAZIL,
        "created_at": answers.timestamp(company.created_at),
        "updated_at": answers.timestamp(company.updated_at),
    }


def _describe_certificate(certificate: Certificate) -> answers.Json:
    return {
        "id": f"crt_{certificate.pk.hex}",
        "created_at": answers.timestamp(certificate.created_at),
        "serial_number": certificate.serial_number,
        "issuer_name": certificate.issuer,
        "subject_name": certificate.subject,
        "thumbprint": certificate.fingerprint.upper(),
        "not_valid_before": answers.timestamp(certificate.valid_from),
        "not_valid_after": answers.timestamp(certificate.valid_until),
        "cpf_cnpj": certificate.tax_id,
        "nome_razao_social": certificate.holder_name,
    }


class CompanyRoute(AcbrView):
    scope = "empresa"
    parser_classes = [MultiPartParser]  # for the uploads; JSON is read from `body`

    def own_profile(self, tax_id: str) -> Profile:
        """The company in the credential's own environment."""
        return self.profile(tax_id, self.credential.environment)

    def profiles(self, tax_id: str) -> list[Profile]:
        """The company in every environment that the credential reaches."""
        return list(self.own_profile(tax_id).company.profiles.filter(environment__in=self.environments))

    def uploaded(self, most_bytes: int) -> bytes:
        """The one file of a multipart body, whatever its part is called: `file` and `Input` are both in use."""
        files = [file for _, parts in self.request.FILES.lists() for file in parts]
        if len(files) != 1:
            raise (
                missing_field("file") if not files else bad_field("file", "deve ser o único arquivo enviado")
            )
        return bytes(files[0].read(most_bytes + 1))

    def install(self, profiles: list[Profile], pfx: bytes, password: str, field: str) -> Response:
        with under_vendor_names({"": field}):
            certificate = certificates.read_certificate(pfx, password)
            with transaction.atomic():
                for profile in profiles:
                    certificates.install_certificate(profile, certificate)
        return Response(_describe_certificate(certificate))


class CompaniesView(CompanyRoute):
    def get(self, request: Request) -> Response:
        query = self.query(CompaniesQuery)
        rows = Company.objects.filter(
            account=self.credential.account_id,
            profiles__environment=self.credential.environment,
            profiles__active=True,
        )
        if "cpf_cnpj" in query:
            rows = rows.filter(tax_id=query["cpf_cnpj"])
        elif "nome_razao_social" in query:
            rows = rows.filter(legal_name__istartswith=query["nome_razao_social"])
        return self.page(rows.order_by("-pk"), _describe)

    def post(self, request: Request) -> Response:
        account, registration = self.credential.account, _registration(self.body)
        try:
            with under_vendor_names(VENDOR_NAMES), transaction.atomic():
                profile = registry.register_company(account, self.credential.environment, **registration)
                if self.credential.production:
                    with suppress(registry.CompanyExists):
                        registry.register_company(account, Environment.HOMOLOGATION, **registration)
        except registry.CompanyExists:
            raise AcbrError(
                400, "EmpresaAlreadyExists", "Já existe uma empresa com este CPF ou CNPJ."
            ) from None
        return Response(_describe(profile.company))


class CompanyView(CompanyRoute):
    def get(self, request: Request, tax_id: str) -> Response:
        return Response(_describe(self.own_profile(tax_id).company))

    def put(self, request: Request, tax_id: str) -> Response:
        company = self.own_profile(tax_id).company
        with under_vendor_names(VENDOR_NAMES):
            registry.change_registration(company, self.credential.environment, **_registration(self.body))
        return Response(_describe(company))

    def delete(self, request: Request, tax_id: str) -> Response:
        with transaction.atomic():
            for profile in self.profiles(tax_id):
                registry.change_settings(profile, active=False)
        return Response(status=204)


class CertificatesView(CompanyRoute):
    def get(self, request: Request) -> Response:
        query, now = self.query(CertificatesQuery), timezone.now()
        in_use = registry.profiles_of(self.credential.account, self.credential.environment)
        rows = Certificate.objects.filter(pk__in=in_use.values("certificate")).defer("pem")
        if "expires_in" in query:
            rows = rows.filter(valid_until__lte=now + timedelta(days=query["expires_in"]))
        if not query["include_expired"]:
            rows = rows.filter(valid_until__gt=now)
        return self.page(rows.order_by("-pk"), _describe_certificate)


class CertificateView(CompanyRoute):
    def get(self, request: Request, tax_id: str) -> Response:
        certificate = self.own_profile(tax_id).certificate
        if certificate is None:
            raise not_found("Certificate", "A empresa não tem certificado digital.")
        return Response(_describe_certificate(certificate))

    def put(self, request: Request, tax_id: str) -> Response:
        profiles, values = self.profiles(tax_id), validated(CertificateInput, self.body)
        try:
            pfx = base64.b64decode(values["certificado"])
        except ValueError:
            raise bad_field("certificado", "deve estar em base64") from None
        return self.install(profiles, pfx, values["password"], "certificado")

    def delete(self, request: Request, tax_id: str) -> Response:
        with transaction.atomic():
            for profile in self.profiles(tax_id):
                registry.change_settings(profile, certificate=None)
        return Response(status=204)


class CertificateUploadView(CompanyRoute):
    def put(self, request: Request, tax_id: str) -> Response:
        profiles, pfx = self.profiles(tax_id), self.uploaded(certificates.LARGEST_FILE)
        return self.install(profiles, pfx, request.POST.get("password", ""), "file")


class LogoView(CompanyRoute):
    def get(self, request: Request, tax_id: str) -> HttpResponse:
        for logo in Logo.objects.filter(profile=self.own_profile(tax_id)):
            extension = logo.content_type.removeprefix("image/")
            return file_response(bytes(logo.content), logo.content_type, f"logotipo.{extension}")
        raise not_found("Logotipo", "A empresa não tem logotipo.")

    def put(self, request: Request, tax_id: str) -> Response:
        profiles, content = self.profiles(tax_id), self.uploaded(logos.LARGEST_FILE)
        with under_vendor_names({"": "file"}), transaction.atomic():
            for profile in profiles:
                logos.set_logo(profile, content)
        return Response(status=204)

    def delete(self, request: Request, tax_id: str) -> Response:
        for profile in self.profiles(tax_id):
            logos.remove_logo(profile)
        return Response(status=204)
