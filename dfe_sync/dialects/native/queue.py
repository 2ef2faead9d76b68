"""GET /v1/recebidas/fila"""

from rest_framework.request import Request
from rest_framework.response import Response

from dfe_sync.dialects.native.presenters import Json
from dfe_sync.streams.status import StreamStatus, status_of
from issuance.dialects.native.presenters import moment
from issuance.dialects.native.views import NativeView

STATES = {
    "off": "desligada",
    "starting": "iniciando",
    "queued": "na_fila",
    "running": "baixando",
    "resting": "em_espera",
    "blocked": "bloqueada",
    "paused": "pausada",
    "held": "pausada_pelo_operador",
}


def present_status(status: StreamStatus) -> Json:
    answer = {"codigo": status.code or None, "mensagem": status.message, "em": moment(status.answered_at)}
    return {
        "tipo": status.service,
        "situacao": STATES[status.state],
        "motivo": status.reason or None,
        "ultimo_nsu": status.cursor,
        "max_nsu": status.max_nsu,
        "posicao": status.position,
        "proxima_sincronizacao": moment(status.next_at),
        "falhas_seguidas": status.failures,
        "ultima_resposta": answer if status.answered_at else None,
        "consultas_restantes": status.lookups_left,
        "lacunas": [
            {"primeiro_nsu": gap.first, "ultimo_nsu": gap.last, "restantes": gap.remaining}
            for gap in status.gaps
        ],
    }


class Queue(NativeView):
    def get(self, request: Request) -> Response:
        """Mostra como está o download de NF-e, CT-e e NFS-e da empresa."""
        profile = self.profile_for(request.query_params.get("empresa_id"))
        return Response({"dados": [present_status(each) for each in status_of(profile)], "proximo": None})
