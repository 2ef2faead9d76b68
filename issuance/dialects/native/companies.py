"""Companies, their certificates and what they still lack."""

import base64
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.companies.certificates import install_certificate, read_certificate
from accounts.companies.registry import CompanyExists
from accounts.idempotency.bodies import Upload
from accounts.models import Profile
from issuance.dialects.native.company_changes import STREAMS, change_company, create_company
from issuance.dialects.native.company_fields import CompanyBody
from issuance.dialects.native.errors import ApiError, detail, present_lack
from issuance.dialects.native.idempotency import CreatingView
from issuance.dialects.native.presenters import ENVIRONMENTS, moment
from issuance.dialects.native.serializers import PageQuery, StrictSerializer
from issuance.dialects.native.views import NativeView
from issuance.engine import checklist
from issuance.layouts import tax_ids
from issuance.layouts.drafts import Kind

OTHER_POLLERS = {
    "codigo": "pare_outros_programas",
    "mensagem": "Pare todo outro programa que baixe os documentos deste CNPJ, inclusive o do contador: "
    "com dois ao mesmo tempo, a SEFAZ bloqueia o CNPJ por uma hora (656). "
    "Informe em ultimo_nsu_nfe, ultimo_nsu_cte ou ultimo_nsu_nfse o último NSU que ele recebeu.",
}
NO_HISTORY = {
    "codigo": "sem_historico",
    "mensagem": "Um CNPJ que nunca usou a distribuição da SEFAZ não recebe documentos anteriores: "
    "só os emitidos a partir da primeira consulta.",
}
CERTIFICATE_FAULTS = {
    "unreadable": "certificado_ilegivel",
    "no_holder": "certificado_sem_titular",
    "expired": "certificado_vencido",
    "not_yet_valid": "certificado_ainda_invalido",
    "other_holder": "certificado_de_outro_titular",
}


class CompanyQuery(PageQuery):
    cnpj = serializers.CharField(required=False, help_text="CNPJ ou CPF.")


class FileOrBase64(serializers.CharField):
    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Upload):
            return data
        try:
            return Upload(
                "", base64.b64decode("".join(super().to_internal_value(data).split()), validate=True)
            )
        except ValueError:
            raise serializers.ValidationError("Envie o arquivo .pfx em base64, ou como multipart.") from None


class CertificateBody(StrictSerializer):
    arquivo = FileOrBase64(help_text="O arquivo .pfx ou .p12; em JSON, em base64.")
    senha = serializers.CharField(allow_blank=True, trim_whitespace=False)


class CompanyView(NativeView):
    @property
    def profiles(self) -> QuerySet[Profile]:
        return super().profiles.select_related("certificate").defer("certificate__pem")

    @cached_property
    def serializer(self) -> CompanyBody:
        return CompanyBody()

    def present(self, profile: Profile) -> dict[str, Any]:
        company, certificate = profile.company, profile.certificate
        counters = {(each.realm, each.kind, each.series): each.next_number for each in profile.counters.all()}
        values = {
            **vars(company),
            **vars(profile),
            "cpf" if company.is_person else "cnpj": company.tax_id,
            "technical_contact": profile.technical_contact or None,
            **{f"{stream}_nsu": profile.starting_nsus.get(stream) for stream in STREAMS},
        }
        for kind in Kind:
            values[f"{kind}_next_number"] = counters.get((profile.realm, kind, values[f"{kind}_series"]), 1)
        return {
            "id": company.public_id,
            "ambiente": ENVIRONMENTS[profile.environment],
            **self.serializer.to_representation(values),
            "certificado": certificate
            and {
                "titular": certificate.holder_name,
                "documento": certificate.tax_id,
                "valido_de": moment(certificate.valid_from),
                "valido_ate": moment(certificate.valid_until),
                "aceito_pelo_fisco": profile.proven,
            },
            "criada_em": moment(company.created_at),
        }

    def present_change(self, profile: Profile, values: dict[str, Any]) -> dict[str, Any]:
        downloads = any(values.get(f"sync_{stream}") for stream in STREAMS)
        return {**self.present(profile), "avisos": [OTHER_POLLERS, NO_HISTORY] if downloads else []}


class Companies(CompanyView, CreatingView):
    def get(self, request: Request) -> Response:
        """Lista as empresas da conta neste ambiente."""
        query = self.query(CompanyQuery)
        rows = self.profiles.annotate(uid=F("company__uid")).prefetch_related("counters")
        if "cnpj" in query:
            rows = rows.filter(company__tax_id=tax_ids.clean(query["cnpj"]))
        return self.page(rows, self.present, query, order="uid")

    def create(self) -> Response:
        """Cadastra uma empresa neste ambiente."""
        values = CompanyBody.read(self.body)
        try:
            with transaction.atomic():
                profile = create_company(self.credential, values)
                return self.bind(
                    Response(self.present_change(profile, values), 201), profile.company.public_id
                )
        except CompanyExists as error:
            existing = self.profiles.filter(company__tax_id=str(error)).first()
            raise ApiError(
                409,
                "empresa_duplicada",
                "Esta empresa já está cadastrada nesta conta.",
                field="cpf" if values.get("cpf") else "cnpj",
                remedy="Para alterá-la, use PATCH /v1/companies/{id}.",
                retryable=existing is None,  # the other environment was registering it at that moment
                empresa_id=existing and existing.company.public_id,
            ) from None


class CompanyDetail(CompanyView):
    def get(self, request: Request, company_id: str) -> Response:
        """Mostra uma empresa."""
        return Response(self.present(self.profile_for(company_id, None)))

    def patch(self, request: Request, company_id: str) -> Response:
        """Altera só os campos informados."""
        row = self.profiles.filter(pk=self.profile_for(company_id, None).pk)
        values = CompanyBody.read(self.body, partial=True)
        with transaction.atomic():
            # Groups are merged with what is stored, so two changes must not overlap.
            profile = row.select_for_update(of=["self"], no_key=True).get()
            change_company(profile, values)
        return Response(self.present_change(profile, values))


class CompanyCertificate(CompanyView):
    takes_forms = True

    def post(self, request: Request, company_id: str) -> Response:
        """Instala ou renova o certificado A1 da empresa neste ambiente."""
        profile = self.profile_for(company_id, None)
        body = CertificateBody.read(self.body)
        try:
            certificate = read_certificate(body["arquivo"].content, body["senha"])
            with transaction.atomic():
                install_certificate(profile, certificate)
        except ValidationError as error:
            fault = detail("arquivo", CERTIFICATE_FAULTS[str(error.code)], error.messages[0])
            raise ApiError(422, "validacao", fault["mensagem"], field="arquivo", errors=[fault]) from None
        return Response(self.present(profile))

    put = post

    def _redacted_body(self) -> None:
        """No part of a certificate or its password is kept, under whatever name it was sent."""


class Readiness(CompanyView):
    def get(self, request: Request, company_id: str) -> Response:
        """O que ainda falta à empresa para emitir cada tipo de documento."""
        profile = self.profile_for(company_id, None)
        answer: dict[str, Any] = {"empresa_id": profile.company.public_id}
        for kind in Kind:
            pending = [
                *({**present_lack(lack), "impede": True} for lack in checklist.obstacles(profile, kind)),
                *({**present_lack(lack), "impede": False} for lack in checklist.omissions(profile, kind)),
            ]
            answer[kind] = {"pronta": not pending, "pendencias": pending}
        return Response(answer)
