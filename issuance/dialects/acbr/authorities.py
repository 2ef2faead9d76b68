"""What the authorities say of themselves: SEFAZ's status, and a city's NFS-e system."""

from datetime import timedelta

from django.utils import timezone
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.companies.registry import profiles_of
from accounts.models import Profile
from issuance.authority.answers import Verdict
from issuance.authority.endpoints import Target
from issuance.dialects.acbr import answers
from issuance.dialects.acbr.company_settings import configured_profile
from issuance.dialects.acbr.documents import KindView
from issuance.dialects.acbr.errors import bad_field, not_found
from issuance.dialects.acbr.inputs import ENVIRONMENTS, Query, TaxIdField
from issuance.engine import cities
from issuance.engine.issuers import home_of
from issuance.engine.probes import ask_status
from issuance.engine.readiness import ensure_ready
from issuance.layouts import places
from issuance.models import StatusReading
from issuance.models.base import MODELS

STATUS_KEPT = timedelta(minutes=5)
OWN_SYSTEM = (
    "Este município usa um sistema próprio de NFS-e. "
    "O Carimbo só emite pelo sistema nacional, que aqui atende apenas MEI e Simples Nacional."
)


class StatusQuery(Query):
    cpf_cnpj = TaxIdField()
    autorizador = serializers.CharField(default="")


class StatusView(KindView):
    def get(self, request: Request) -> Response:
        query = self.query(StatusQuery)
        profile = configured_profile(self, query["cpf_cnpj"], self.kind)
        ensure_ready(profile, self.kind)
        authorizer = query["autorizador"].replace("SVC", "SVC-") or home_of(profile, self.kind)
        if not Target(profile.production).sefaz_url(authorizer, MODELS[self.kind], "NFeStatusServico4"):
            raise bad_field("autorizador", "não tem serviço de status para este tipo de documento")
        reading = self._reading(profile, authorizer)
        return Response(
            answers.present(
                autorizador=authorizer.replace("-", ""),
                ambiente=answers.ambiente(profile.environment),
                data_hora_consulta=answers.timestamp(reading.asked_at),
                codigo_status=answers.status_code(reading.code),
                motivo_status=reading.message,
            )
        )

    def _reading(self, profile: Profile, authorizer: str) -> StatusReading:
        subject = f"{profile.pk}:{profile.realm}:{self.kind}:{authorizer}"
        for recent in StatusReading.objects.filter(
            subject=subject, asked_at__gt=timezone.now() - STATUS_KEPT
        ):
            return recent
        answer = ask_status(profile, self.kind, authorizer)
        reading = StatusReading(subject, timezone.now(), answer.code, answer.message)
        # A company that replaces a refused certificate wants to know at once whether the new one works.
        if answer.verdict != Verdict.CERTIFICATE:
            StatusReading.objects.bulk_create(
                [reading],
                update_conflicts=True,
                unique_fields=["subject"],
                update_fields=["asked_at", "code", "message"],
            )
        return reading


class CityView(KindView):
    def get(self, request: Request, code: str) -> Response:
        city = places.municipality(code)
        if city is None:
            raise not_found("Cidade", "Nenhum município tem este código do IBGE.")
        # The national system answers only to a certificate, so any of the account's companies asks.
        profiles = profiles_of(self.credential.account, self.credential.environment)
        asker = profiles.filter(certificate__valid_until__gt=timezone.now()).first()
        agreement = cities.agreement_of(asker, code) if asker else None
        return Response(
            answers.present(
                codigo_ibge=city.code,
                uf=city.state,
                municipio=city.name,
                provedor="PadraoNacional",
                ambientes=list(ENVIRONMENTS),
                credenciais=["certificado"],
                observacao=OWN_SYSTEM if agreement and not agreement.national_issuer else None,
            )
        )
