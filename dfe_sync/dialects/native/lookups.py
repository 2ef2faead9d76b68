"""Look-ups by key: why one missed, and many at once."""

from datetime import datetime
from math import ceil

from django.db import transaction
from django.utils import timezone
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.ids import parse_id
from accounts.models import Profile
from accounts.requests import storable
from dfe_sync.dialects.native.presenters import Json, present
from dfe_sync.documents.reading import kind_of
from dfe_sync.lookups.by_key import Result, clean_key, look_up_many, progress
from dfe_sync.models import KeyList, LookupOutcome, Service
from dfe_sync.streams.status import next_sync
from issuance.dialects.native.errors import ApiError, not_found
from issuance.dialects.native.idempotency import CreatingView
from issuance.dialects.native.presenters import moment
from issuance.dialects.native.serializers import StrictSerializer
from issuance.dialects.native.views import NativeView

MOST_KEYS = 500
ASK_THE_ISSUER = "Peça o XML ao emitente e envie-o a POST /v1/recebidas/importacao."
# The HTTP status, the code and the remedy of each miss.
MISSES: dict[str, tuple[int, str, str | None]] = {
    LookupOutcome.INVALID_KEY: (422, "chave_invalida", "Confira os 44 caracteres da chave (50, numa NFS-e)."),
    LookupOutcome.NOT_FOUND: (
        404,
        "nao_encontrada_na_sefaz",
        "Uma nota recém-emitida pode levar minutos para constar.",
    ),
    LookupOutcome.NOT_BY_KEY: (
        404,
        "aguardando_sincronizacao",
        "Ligue sincronizar_cte ou sincronizar_nfse, ou importe o XML.",
    ),
    LookupOutcome.TOO_OLD: (410, "fora_do_prazo", ASK_THE_ISSUER),
    LookupOutcome.NOT_A_PARTY: (403, "empresa_nao_participa", ASK_THE_ISSUER),
    LookupOutcome.ISSUER: (403, "emitida_pela_empresa", "Obtenha o XML no sistema que a emitiu."),
    LookupOutcome.QUOTA: (429, "limite_de_consultas", "POST /v1/recebidas/consultas põe a chave na fila."),
    LookupOutcome.BLOCKED: (
        429,
        "consumo_indevido",
        "Pare todo outro programa que baixe os documentos deste CNPJ.",
    ),
    LookupOutcome.UNAVAILABLE: (
        503,
        "sefaz_indisponivel",
        "POST /v1/recebidas/consultas põe a chave na fila.",
    ),
    LookupOutcome.CERTIFICATE: (412, "empresa_nao_pronta", "Confira o certificado e o cadastro da empresa."),
    LookupOutcome.REJECTED: (502, "consulta_rejeitada", None),
}
PASSING = (LookupOutcome.QUOTA, LookupOutcome.BLOCKED, LookupOutcome.UNAVAILABLE)


def invalid_key() -> ApiError:
    status, code, remedy = MISSES[LookupOutcome.INVALID_KEY]
    return ApiError(status, code, "A chave de acesso é inválida.", field="chave", remedy=remedy)


def next_sync_at(profile: Profile, key: str = "") -> str | None:
    """Of the stream that would bring this key. None while that stream is off or paused."""
    kind = kind_of(key)
    return moment(next_sync(profile, kind if kind in Service.values else Service.NFE))


def seconds_until(at: datetime | None) -> str:
    return str(max(ceil((at - timezone.now()).total_seconds()), 1) if at else 30)


def miss(profile: Profile, result: Result) -> ApiError:
    status, code, remedy = MISSES[result.outcome]
    passing = result.outcome in PASSING
    return ApiError(
        status,
        code,
        result.message,
        remedy=remedy,
        retryable=passing,
        headers={"Retry-After": seconds_until(result.retry_at)} if passing else None,
        codigo_sefaz=result.code or None,
        proxima_sincronizacao=next_sync_at(profile, result.key),
    )


def present_result(result: Result, profile: Profile) -> Json:
    shown: Json = {"chave": result.key, "status": "na_fila", "recebida": None, "erro": None}
    if result.record:
        shown["recebida"] = present(result.record, profile.company.public_id)
    if result.outcome == LookupOutcome.FOUND:
        shown["status"] = "encontrada"
    elif result.outcome != LookupOutcome.QUEUED:
        _, code, remedy = MISSES[result.outcome]
        error = {
            "codigo": code,
            "mensagem": result.message,
            "correcao": remedy,
            "codigo_sefaz": result.code or None,
        }
        shown |= {"status": "nao_obtida", "erro": error}
    return shown


def present_list(asked: KeyList, results: list[Result]) -> Json:
    profile = asked.profile
    rows = [
        present_result(result, profile) | {"chave": result.key or typed}
        for typed, result in zip(asked.keys, results, strict=True)
    ]
    statuses = [row["status"] for row in rows]
    return {
        "id": asked.public_id,
        "empresa_id": profile.company.public_id,
        "status": "em_andamento" if "na_fila" in statuses else "concluida",
        "encontradas": statuses.count("encontrada"),
        "na_fila": statuses.count("na_fila"),
        "nao_obtidas": statuses.count("nao_obtida"),
        "proxima_sincronizacao": next_sync_at(profile),
        "dados": rows,
    }


def standing(asked: KeyList) -> list[Result]:
    results = progress(asked.profile, [clean_key(typed) for typed in asked.keys])
    for place, (typed, result) in enumerate(zip(asked.keys, results, strict=True)):
        if result.outcome in MISSES and typed in asked.misses:
            outcome, code, message = asked.misses[typed]
            results[place] = Result(result.key, LookupOutcome(outcome), None, code, message)
    return results


class KeysBody(StrictSerializer):
    empresa_id = serializers.CharField()
    chaves = serializers.ListField(
        child=serializers.CharField(max_length=200, allow_blank=True), allow_empty=False, max_length=MOST_KEYS
    )


class KeyLists(CreatingView):
    def create(self) -> Response:
        """Responde as chaves já guardadas e põe as demais na fila de consulta à SEFAZ."""
        body = KeysBody.read(self.body)
        profile, keys = self.profile_for(body["empresa_id"]), [storable(key, 200) for key in body["chaves"]]
        results = look_up_many(profile, keys)
        misses = {
            typed: [result.outcome, result.code, result.message]
            for typed, result in zip(keys, results, strict=True)
            if result.outcome in MISSES
        }
        with transaction.atomic():
            asked = KeyList.objects.create(profile=profile, keys=keys, misses=misses)
            shown = present_list(asked, results)
            return self.bind(Response(shown, 202 if shown["na_fila"] else 200), asked.public_id)


class KeyListDetail(NativeView):
    def get(self, request: Request, list_id: str) -> Response:
        """Mostra como está cada chave de uma consulta. Nada é pedido à SEFAZ."""
        lists = KeyList.objects.filter(profile__in=self.profiles).select_related("profile__company")
        for asked in lists.filter(pk=pk) if (pk := parse_id(list_id, "con")) else ():
            return Response(present_list(asked, standing(asked)))
        raise not_found("Consulta não encontrada.")
