"""The native API's routes for received documents and their sources, described."""

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from dfe_sync.dialects import sources
from dfe_sync.dialects.examples import newest_key
from dfe_sync.dialects.native import archive, documents, listing, lookups, presenters, queue
from issuance.dialects.native.openapi import KEY, REJECTION, page
from issuance.dialects.openapi.operations import (
    PDF,
    XML,
    ZIP,
    Content,
    Json,
    Occasion,
    Operation,
    Topic,
    Words,
    as_shown,
)
from issuance.dialects.openapi.schemas import (
    FILE,
    OBJECT,
    TEXT,
    choice,
    extended,
    listed,
    named,
    nullable,
    of_serializer,
    optional,
    record,
)

_COMPANY = record("empresa_id")
_PARTY = nullable(record("documento?", "nome? nome_fantasia? inscricao? telefone? email? endereco:object?"))
_PROVENANCE = record("nsu:int? arquivo? assinatura_confere:flag? digest_confere:flag? chave_confere:flag?")
RECEIVED = named(
    "Recebida",
    record(
        "chave tipo empresa_id versao:int situacao confirmada:flag completa:flag origem papeis serie? numero? "
        "operacao? valor? emitente destinatario transportador emitida_em:time? protocolo? autorizada_em:time? "
        "manifestacao? cancelamento:object? carta_correcao:object? eventos:int eventos_nao_confirmados:int "
        "caminho_xml? caminho_pdf? recebida_em:time atualizada_em:time",
        situacao=choice(listing.BY_SITUATION),
        papeis=listed(choice(presenters.ROLES.values())),
        **dict.fromkeys(("emitente", "destinatario", "transportador"), _PARTY),
    ),
)
IN_FULL = named(
    "RecebidaCompleta",
    extended(
        RECEIVED,
        "procedencia identificacao:object? totais:object? itens transporte:object? chaves_relacionadas "
        "observacoes?",
        procedencia=nullable(_PROVENANCE),
        itens=nullable(listed(OBJECT)),
        chaves_relacionadas=nullable(listed(TEXT)),
    ),
)
EVENT = named(
    "EventoRecebido",
    record(
        "id tipo codigo sequencia:int? confirmado:flag completo:flag texto? protocolo? registrado_em:time? origem "
        "procedencia caminho_xml",
        procedencia=_PROVENANCE,
    ),
)
MANIFESTATION = named(
    "Manifestacao",
    record("chave tipo status justificativa? protocolo? registrada_em:time? erro", erro=REJECTION),
)
KEY_LIST = named(
    "Consulta",
    record(
        "id empresa_id status encontradas:int na_fila:int nao_obtidas:int proxima_sincronizacao:time? dados",
        dados=listed(
            record("chave status", "erro:object?", status=choice(["encontrada", "na_fila", "nao_obtida"]))
        ),
    ),
)
STREAM = named(
    "Fila",
    record(
        "tipo situacao motivo? ultimo_nsu:int? max_nsu:int? posicao:int? proxima_sincronizacao:time? "
        "falhas_seguidas:int ultima_resposta:object? consultas_restantes:int? lacunas",
        situacao=choice(queue.STATES.values()),
        lacunas=listed(record("primeiro_nsu:int ultimo_nsu:int restantes:int")),
    ),
)
_MISSES = tuple(status for status, _code, _remedy in lookups.MISSES.values())
_ONE = "/v1/recebidas/{chave}"


def _company(occasion: Occasion) -> Json:
    return {"empresa_id": occasion.profile.company.public_id}


def _this_month(occasion: Occasion) -> Json:
    today = timezone.localdate()
    return _company(occasion) | {"emitida_de": str(today.replace(day=1)), "emitida_ate": str(today)}


def _read(path: str, summary: Words, answer: Content, *refusals: int, opens: str = "") -> Operation:
    return Operation(
        f"GET {path}",
        summary,
        answer,
        refusals=(404, *refusals),
        query=_COMPANY,
        sample_query=_company,
        opens=opens,
    )


DOCUMENTS = [
    Operation(
        "GET /v1/recebidas",
        _("Lists the received documents, in the order they arrived or changed."),
        extended(page(RECEIVED), "", "ultima_versao:int"),
        refusals=(404,),
        query=of_serializer(listing.ReceivedQuery),
        sample_query=_company,
        opens=f"{_ONE}?empresa_id={{empresa_id}}",
    ),
    _read(
        _ONE,
        _("Shows a received document. An NF-e that has not arrived is asked of SEFAZ."),
        IN_FULL,
        *_MISSES,
    ),
    _read(f"{_ONE}/xml", _("The XML, as it was received."), XML, 409, *_MISSES),
    _read(f"{_ONE}/pdf", _("The document as a PDF."), PDF, 409, *_MISSES),
    Operation(
        f"POST {_ONE}/manifestacao",
        _("Files the recipient's manifestation. A repeat makes no second event."),
        {200: MANIFESTATION, 202: MANIFESTATION},
        refusals=(409, 412, 429),
        body=of_serializer(documents.ManifestationBody),
        query=optional(_COMPANY),
        sample={"tipo": "ciencia"},
        sample_query=_company,
    ),
    _read(f"{_ONE}/manifestacao", _("Lists the manifestations that Carimbo sent."), page(MANIFESTATION)),
    _read(
        f"{_ONE}/eventos",
        _("Lists a received document's events."),
        page(EVENT),
        opens=f"{_ONE}/eventos/{{id}}/xml?empresa_id={{empresa_id}}",
    ),
    _read(f"{_ONE}/eventos/{{id}}/xml", _("The event's XML."), XML),
    _read(f"{_ONE}/eventos/{{id}}/pdf", _("The event as a PDF."), PDF),
    Operation(
        "POST /v1/recebidas/consultas",
        _("Answers the keys already stored, and queues the rest for SEFAZ."),
        {200: KEY_LIST, 202: KEY_LIST},
        refusals=(404, 409, 412),
        body=of_serializer(lookups.KeysBody),
        headers=KEY,
        sample=lambda occasion: _company(occasion) | {"chaves": [newest_key(occasion)]},
        opens="/v1/recebidas/consultas/{id}",
    ),
    Operation("GET /v1/recebidas/consultas/{id}", _("Shows how each key of a look-up stands."), KEY_LIST),
    _read("/v1/recebidas/fila", _("Shows how the company's downloads stand."), page(STREAM)),
    Operation(
        "GET /v1/recebidas/exportacao",
        _("A period's issued and received XML, as one ZIP."),
        ZIP,
        refusals=(404,),
        query=of_serializer(archive.ArchiveQuery),
        sample_query=_this_month,
    ),
]

RESULT = named(
    "ArquivoLido",
    record(
        "arquivo resultado chave? mensagem? lido_em:time",
        resultado=choice(names[0] for names in sources.OUTCOMES.values()),
    ),
)
UPLOAD = named(
    "Importacao",
    record(
        "id empresa_id situacao motivo? importados:int ja_existentes:int ignorados:int com_erro:int "
        "arquivos arquivos_url",
        arquivos=listed(RESULT),
    ),
)
SOURCE = named(
    "Fonte",
    record(
        "id empresa_id tipo nome? host porta:int seguranca usuario pasta? bucket? regiao? chave_do_servidor? "
        "pausada:flag situacao motivo? falhas_seguidas:int ultima_leitura_em:time? em_dia_em:time? "
        "proxima_leitura_em:time? criada_em:time",
        situacao=choice(["lendo", *sources.STATES.values()]),
    ),
)
_MAILBOX = {"tipo": "imap", "host": "imap.empresa.example", "usuario": "notas", "senha": "exemplo"}


def _results(path: str) -> Operation:
    return Operation(
        f"GET {path}/{{id}}/arquivos",
        _("Lists what became of each file."),
        page(RESULT),
        query=of_serializer(sources.ResultQuery),
    )


SOURCES = [
    Operation(
        "POST /v1/recebidas/importacao",
        _("Imports XML files, or ZIP files of them."),
        {200: UPLOAD, 202: UPLOAD},
        refusals=(404,),
        form=record("empresa_id arquivo", arquivo=FILE),
        sample=_company,
        opens="/v1/recebidas/importacao/{id}",
    ),
    Operation("GET /v1/recebidas/importacao/{id}", _("Shows an import and its progress."), UPLOAD),
    _results("/v1/recebidas/importacao"),
    Operation(
        "POST /v1/fontes",
        _("Adds a mailbox, FTP or SFTP folder, or S3 bucket to read documents from."),
        {201: SOURCE},
        refusals=(404, 409),
        body=of_serializer(sources.NewSource),
        headers=KEY,
        sample=lambda occasion: _company(occasion) | _MAILBOX,
        opens="/v1/fontes/{id}",
    ),
    Operation(
        "GET /v1/fontes",
        _("Lists the sources."),
        page(SOURCE),
        refusals=(404,),
        query=of_serializer(sources.SourceQuery),
        opens="/v1/fontes/{id}",
    ),
    Operation("GET /v1/fontes/{id}", _("Shows a source."), SOURCE),
    Operation(
        "PATCH /v1/fontes/{id}",
        _("Changes only the fields given."),
        SOURCE,
        body=optional(of_serializer(sources.SourceChanges)),
        sample=as_shown("pausada"),
    ),
    Operation("DELETE /v1/fontes/{id}", _("Removes a source. Its documents stay."), {204: None}),
    Operation("POST /v1/fontes/{id}/teste", _("Tries the connection now."), record("ok:flag mensagem?")),
    _results("/v1/fontes"),
]

TOPICS = [Topic(_("Received documents"), DOCUMENTS), Topic(_("Other sources"), SOURCES)]
