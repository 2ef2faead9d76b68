"""The Focus NFe dialect's routes for received documents, described."""

from django.utils.translation import gettext_lazy as _

from dfe_sync.dialects.focus import presenters, views
from issuance.dialects.focus.openapi import HOOK, SWITCH, file_operations
from issuance.dialects.openapi.operations import PDF, XML, Operation, Topic
from issuance.dialects.openapi.schemas import (
    INTEGER,
    Schema,
    choice,
    described,
    extended,
    listed,
    named,
    record,
    text,
)

_COMMON = record("valor_total? data_emissao:time? situacao versao:int data_cancelamento:time?")
_GOODS = extended(
    _COMMON,
    "nome_emitente documento_emitente cnpj_destinatario? digest_value carta_correcao? "
    "data_carta_correcao:time?",
    "justificativa_cancelamento?",
)
NOTE = named(
    "NfeRecebida",
    extended(
        _GOODS, "chave_nfe manifestacao_destinatario? nfe_completa:flag tipo_nfe numero_carta_correcao?"
    ),
)
FREIGHT = named("CteRecebido", extended(_GOODS, "chave tipo_cte"))
SERVICE = named(
    "NfseRecebida",
    extended(
        _COMMON,
        "chave_nfse id_tag numero? nome_prestador documento_prestador data_geracao:time? chave_nfse_substituida?",
    ),
)
MANIFESTATION = named(
    "Manifesto",
    record("tipo justificativa? protocolo? data_manifesto:time? status status_sefaz? mensagem_sefaz?"),
)
_VERSION = described(INTEGER | {"minimum": 0}, "O cabeçalho X-Max-Version da leitura anterior.")


def _collection(name: str, entry: Schema, key: str, **filters: Schema) -> list[Operation]:
    one = f"/v2/{name}/{{chave}}"
    return [
        Operation(
            f"GET /v2/{name}",
            _("Lists the received documents, in the order they arrived or changed."),
            listed(entry),
            refusals=(400,),
            query=record("", "cnpj cpf", versao=_VERSION, **filters),
            opens=f"/v2/{name}/{{{key}}}",
        ),
        Operation(
            f"GET {one}",
            _("Shows a received document."),
            entry,
            refusals=(400,),
            query=None if entry is FREIGHT else record(completa=SWITCH),
        ),
        Operation(f"GET {one}.xml", _("The XML, as it was received."), XML, refusals=(400,)),
        Operation(f"GET {one}.pdf", _("Redirects to the document's PDF."), {302: None}, refusals=(400,)),
        Operation(
            f"POST {one}/hook", _("Sends the document to its webhooks again."), listed(HOOK), refusals=(400,)
        ),
        *(
            Operation(f"GET {one}/{event}.xml", _("The event's XML."), XML, refusals=(400,))
            for event in presenters.EVENT_TYPES
            if entry is not SERVICE
        ),
    ]


_MANIFESTO = "/v2/nfes_recebidas/{chave}/manifesto"
TOPICS = [
    Topic(
        _("Received documents"),
        [
            *_collection("nfes_recebidas", NOTE, "chave_nfe", pendente=SWITCH, pendente_ciencia=SWITCH),
            Operation(
                f"POST {_MANIFESTO}",
                _("Files the recipient's manifestation. A repeat makes no second event."),
                MANIFESTATION,
                refusals=(503,),
                body=record("tipo", tipo=choice(views.TYPES), justificativa=text(15, 255)),
                sample={"tipo": "ciencia"},
            ),
            Operation(f"GET {_MANIFESTO}", _("Shows a manifestation."), MANIFESTATION, refusals=(400, 503)),
            *_collection("ctes_recebidas", FREIGHT, "chave"),
            *_collection("nfsens_recebidas", SERVICE, "chave_nfse", completa=SWITCH),
            *file_operations({"Recebidas/{arquivo}.pdf": PDF}),
        ],
    )
]
