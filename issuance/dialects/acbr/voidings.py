"""Inutilizações."""

from django.http import HttpResponse
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from issuance.dialects.acbr import answers
from issuance.dialects.acbr.documents import KindView, xml_response
from issuance.dialects.acbr.errors import not_found
from issuance.dialects.acbr.inputs import EnvironmentField, Input, TaxIdField, validated
from issuance.engine import dispatch, file_names, files, voidings
from issuance.engine.numbers import LAST_NUMBER
from issuance.layouts.drafts import Kind
from issuance.models import Voiding


class VoidingInput(Input):
    ambiente = EnvironmentField()
    cnpj = TaxIdField()
    ano = serializers.IntegerField(min_value=0, max_value=2099)
    serie = serializers.IntegerField(min_value=0, max_value=999)
    numero_inicial = serializers.IntegerField(min_value=1, max_value=LAST_NUMBER[Kind.NFE])
    numero_final = serializers.IntegerField(min_value=1, max_value=LAST_NUMBER[Kind.NFE])
    justificativa = serializers.CharField()

    def validate_ano(self, year: int) -> int:
        if 100 <= year < 2000:
            raise serializers.ValidationError("Informe um ano deste século, com dois ou quatro dígitos.")
        return 2000 + year % 100


class VoidingsView(KindView):
    def post(self, request: Request) -> Response:
        values = validated(VoidingInput, self.body)
        voiding = voidings.void(
            self.profile(values["cnpj"], values["ambiente"]),
            self.kind,
            values["serie"],
            values["numero_inicial"],
            values["numero_final"],
            values["justificativa"],
            values["ano"],
        )
        return Response(answers.describe_voiding(dispatch.send_voiding(voiding)))


class VoidingView(KindView):
    def voiding(self, public_id: str) -> Voiding:
        if voiding := self.find(Voiding.objects.select_related("counter"), public_id, answers.VOIDING_PREFIX):
            return voiding
        raise not_found("Inutilizacao", "Nenhuma inutilização tem este id.")

    def get(self, request: Request, id: str) -> HttpResponse:
        return Response(answers.describe_voiding(self.voiding(id)))


class VoidingXmlView(VoidingView):
    def get(self, request: Request, id: str) -> HttpResponse:
        voiding = self.voiding(id)
        return xml_response(files.voiding_xml(voiding), file_names.of_voiding(voiding))
