"""The ACBr API dialect's routes for received documents, described."""

from django.utils.translation import gettext_lazy as _

from dfe_sync.dialects.acbr import views
from dfe_sync.dialects.examples import newest_key
from issuance.dialects.acbr.inputs import CompanyQuery
from issuance.dialects.acbr.openapi import own_company, page, paged
from issuance.dialects.openapi.operations import PDF, XML, Operation, Topic
from issuance.dialects.openapi.schemas import extended, listed, named, of_serializer, record

_HEADER = record(
    "",
    "chave_acesso numero_protocolo tipo_nfe:int valor_nfe:number digest_value emitente_cpf_cnpj "
    "emitente_nome_razao_social emitente_inscricao_estadual",
)
PIECE = named(
    "DocumentoDistribuido",
    extended(
        _HEADER,
        "id created_at:time schema resumo:flag",
        "nsu:int tipo_documento tipo_evento numero_sequencial:int data_evento:time data_recebimento:time",
    ),
)
RUN = named(
    "Distribuicao",
    record(
        "id created_at:time status ambiente tipo_consulta documentos",
        "uf_autor dist_nsu:int cons_nsu:int cons_chave codigo_status:int motivo_status data_hora_resposta:time "
        "ultimo_nsu:int max_nsu:int",
        documentos=listed(PIECE),
    ),
)
MANIFESTATION = named(
    "Manifestacao",
    record(
        "id created_at:time ambiente status cpf_cnpj_autor chave_acesso tipo_evento data_evento:time",
        "numero_sequencial:int justificativa data_registro:time codigo_status:int motivo_status numero_protocolo",
    ),
)
_ROOT = "/distribuicao/nfe"
_RUN, _PIECE, _MANIFESTATION = (f"{_ROOT}{name}/{{id}}" for name in ("", "/documentos", "/manifestacoes"))

OPERATIONS = [
    Operation(
        f"POST {_ROOT}",
        _("Asks for documents by NSU or by key."),
        RUN,
        refusals=(429,),
        body=of_serializer(views.RunInput),
        sample=lambda occasion: own_company(occasion) | {"tipo_consulta": "dist-nsu", "dist_nsu": 0},
        opens=_RUN,
    ),
    Operation(
        f"GET {_ROOT}",
        _("Lists the requests for documents."),
        page(RUN),
        query=paged(CompanyQuery),
        sample_query=own_company,
        opens=_RUN,
    ),
    Operation(f"GET {_RUN}", _("Shows a request for documents."), RUN),
    Operation(
        f"GET {_ROOT}/documentos",
        _("Lists the notes and events received."),
        page(PIECE),
        query=paged(views.PieceQuery),
        sample_query=own_company,
        opens=_PIECE,
    ),
    Operation(f"GET {_PIECE}", _("Shows a received document."), PIECE),
    Operation(f"GET {_PIECE}/xml", _("The XML, as it was received."), XML),
    Operation(f"GET {_PIECE}/pdf", _("The document as a PDF."), PDF),
    Operation(
        f"GET {_ROOT}/notas-sem-manifestacao",
        _("Lists the notes that await a manifestation."),
        page(extended(_HEADER, "", "data_emissao:time")),
        query=paged(views.UnmanifestedQuery),
        sample_query=own_company,
    ),
    Operation(
        f"POST {_ROOT}/manifestacoes",
        _("Files the recipient's manifestation. A repeat makes no second event."),
        MANIFESTATION,
        refusals=(429,),
        body=of_serializer(views.ManifestationInput),
        sample=lambda occasion: (
            own_company(occasion) | {"chave_acesso": newest_key(occasion), "tipo_evento": "210210"}
        ),
        opens=_MANIFESTATION,
    ),
    Operation(
        f"GET {_ROOT}/manifestacoes",
        _("Lists the manifestations that Carimbo sent."),
        page(MANIFESTATION),
        query=paged(CompanyQuery),
        sample_query=own_company,
        opens=_MANIFESTATION,
    ),
    Operation(f"GET {_MANIFESTATION}", _("Shows a manifestation."), MANIFESTATION),
]
TOPICS = [Topic(_("Received documents"), OPERATIONS)]
