"""The Focus NFe dialect's routes for issuing, companies and hooks, described."""

from collections.abc import Callable
from functools import partial

from django.utils.translation import gettext_lazy as _

from accounts.outbox import event_names
from issuance.dialects import samples
from issuance.dialects.focus import presenters
from issuance.dialects.focus.companies import fields
from issuance.dialects.focus.documents import MOST_ADDRESSES
from issuance.dialects.focus.notes.table import Scope, leaf_node, note_fields
from issuance.dialects.focus.service_municipal import MUNICIPAL_TABLE
from issuance.dialects.focus.service_national import NATIONAL_FIELDS
from issuance.dialects.openapi import examples
from issuance.dialects.openapi.bodies import of_table, of_value
from issuance.dialects.openapi.operations import (
    IMAGE,
    PDF,
    XML,
    ZIP,
    Api,
    Content,
    Json,
    Occasion,
    Operation,
    Topic,
    as_shown,
)
from issuance.dialects.openapi.schemas import (
    CODE,
    DAY,
    INTEGER,
    TEXT,
    Schema,
    choice,
    described,
    extended,
    listed,
    named,
    of_fields,
    record,
    text,
)
from issuance.layouts.drafts import Kind
from issuance.layouts.nfe.schemas import content_node
from issuance.layouts.nfse.schemas import declaration
from issuance.layouts.xsd import Node

SWITCH = choice(["0", "1"])
REF = described(TEXT | {"pattern": "^[A-Za-z0-9]{1,200}$"}, "Identifica a nota no seu sistema.")
ERROR = named("Erro", record("codigo mensagem", "campo?", erros=listed(record("mensagem", "campo? codigo"))))


def _of_scope(scope: Scope, parent: Node) -> Schema:
    members = {}
    for name, field in scope.items():
        if field.paths and field.entries is not None:
            node = parent.find(*field.paths[0])
            assert node
            members[name] = listed(_of_scope(field.entries, node))
        elif field.paths:
            node = leaf_node(parent, field.paths[0])
            # Focus has its own spellings of codes, such as true for 1 and SP for 35.
            schema = of_value(node.value) if node and node.value and not node.value.options else CODE
            members[name] = described(schema, "/".join(field.paths[0]))
    return record(**members)


_NOTE_FIELDS = _of_scope(note_fields(), content_node())
_ITEMS = listed(named("Item", _NOTE_FIELDS["properties"]["itens"]["items"]))
NOTE_REQUEST = named(
    "PedidoDeNota",
    extended(_NOTE_FIELDS, "natureza_operacao", itens=_ITEMS, items=described(_ITEMS, "O mesmo que itens.")),
)
NATIONAL_REQUEST = named(
    "PedidoDeNfseNacional", extended(_of_scope(NATIONAL_FIELDS, declaration()), "descricao_servico")
)
MUNICIPAL_REQUEST = named(
    "PedidoDeNfse", of_table(MUNICIPAL_TABLE, declaration()) | {"required": ["servico"]}
)

_STATUS = choice(presenters.STATUSES.values())
_REJECTIONS = listed(record("codigo mensagem", "correcao?"))
_EVENT_MEMBERS = (
    "status_sefaz mensagem_sefaz caminho_xml_cancelamento numero_protocolo caminho_xml_carta_correcao "
    "caminho_pdf_carta_correcao numero_carta_correcao:int"
)
NOTE = named(
    "Nota",
    record(
        "ref status",
        f"cnpj_emitente cpf_emitente chave_nfe numero serie protocolo caminho_xml_nota_fiscal caminho_danfe "
        f"{_EVENT_MEMBERS} qrcode_url url_consulta_nf contingencia_offline:flag contingencia_offline_efetivada:flag "
        "tentativa_anterior:object requisicao_nota_fiscal:object protocolo_nota_fiscal:object",
        status=_STATUS,
        erros=_REJECTIONS,
    ),
)
SERVICE = named(
    "Nfse",
    record(
        "ref status numero_rps serie_rps tipo_rps",
        "cnpj_prestador cpf_prestador numero codigo_verificacao data_emissao:time url url_danfse "
        "caminho_xml_nota_fiscal caminho_xml_cancelamento numero_nfse_substituida",
        status=_STATUS,
        erros=_REJECTIONS,
    ),
)
EVENT = named("Evento", record("status", _EVENT_MEMBERS, erros=_REJECTIONS))
VOIDING = named(
    "Inutilizacao",
    record(
        "status status_sefaz mensagem_sefaz serie numero_inicial numero_final modelo cnpj",
        "caminho_xml protocolo_sefaz",
    ),
)
IMPORT = named(
    "Importacao",
    record(
        "id status",
        "importados:int ja_existentes:int com_erro:int",
        status=choice(["processando", "concluido"]),
        itens=listed(record("status", "arquivo chave ref? mensagem")),
    ),
)
HOOK = named(
    "Gatilho",
    record(
        "id url? authorization? authorization_header? event",
        "cnpj? cpf count_since:time request_count:int error_count:int success_count:int empresa_id:int? "
        "nome? deleted:flag",
    ),
)
_JUSTIFICATION = record(justificativa=text(15, 255))


def _for_company(make: Callable[..., Json], *arguments: str) -> Callable[[Occasion], Json]:
    return lambda occasion: make(occasion.profile, *arguments)


def _issue(
    name: str, answers: dict[int, Content], body: Schema, sample: Callable[[Occasion], Json], **query: Schema
) -> Operation:
    return Operation(
        f"POST /v2/{name}",
        _("Issues a document under your reference."),
        answers,
        notes=_(
            "A ref can be sent again only after a rejection. On 202, query it until there is an outcome."
        ),
        body=body,
        query=record("ref", ref=REF, **query),
        sample=sample,
        sample_query=lambda occasion: {"ref": samples.new_reference()},
        opens=f"/v2/{name}/{{ref}}",
    )


def _document(name: str, answer: Schema) -> list[Operation]:
    one = f"/v2/{name}/{{ref}}"
    return [
        Operation(
            f"GET {one}",
            _("Shows a document and its status."),
            answer,
            query=record(completa=SWITCH) if answer is NOTE else None,
        ),
        Operation(
            f"DELETE {one}",
            _("Cancels the document. A repeat makes no second event."),
            EVENT,
            refusals=(503,),
            body=_JUSTIFICATION,
            sample={"justificativa": examples.JUSTIFICATION},
        ),
        Operation(
            f"POST {one}/email",
            _("Mails the XML and the PDF."),
            record("emails", emails=listed(TEXT)),
            body=record("emails", emails=listed(TEXT) | {"minItems": 1, "maxItems": MOST_ADDRESSES}),
            sample={"emails": [examples.MAILBOX]},
        ),
        Operation(
            f"POST /v2/{name}/importacao",
            _("Imports a note issued elsewhere: its XML, or a ZIP of many."),
            {200: {"anyOf": [NOTE, IMPORT]}, 202: IMPORT},
            upload=(*XML, *ZIP),
            query=record(ref=REF),
        ),
        Operation(
            f"GET /v2/{name}/importacao",
            _("Shows what became of each file of an imported ZIP."),
            {200: IMPORT, 202: IMPORT},
            refusals=(404,),
            query=record("id"),
        ),
    ]


def _hook(name: str) -> Operation:
    return Operation(
        f"POST /v2/{name}/{{ref}}/hook", _("Sends the document to its webhooks again."), listed(HOOK)
    )


def _voiding(kind: Kind, occasion: Occasion) -> Json:
    return {"cnpj": occasion.profile.company.tax_id, **examples.voiding(occasion, kind)}


def _note(kind: Kind, **query: Schema) -> list[Operation]:
    sample = _for_company(samples.focus_note, kind)
    return [
        _issue(kind, {201: NOTE, 202: NOTE}, NOTE_REQUEST, sample, completa=SWITCH, **query),
        *_document(kind, NOTE),
        Operation(
            f"POST /v2/{kind}/danfe",
            _("Previews a note as a PDF. Spends no number."),
            PDF,
            body=NOTE_REQUEST,
            upload=XML,
            sample=sample,
        ),
        Operation(
            f"POST /v2/{kind}/inutilizacao",
            _("Voids a range of unused numbers."),
            VOIDING,
            refusals=(503,),
            body=extended(
                _JUSTIFICATION,
                "serie:int numero_inicial:int numero_final:int justificativa",
                "cnpj cpf",
                **_JUSTIFICATION["properties"],
            ),
            sample=partial(_voiding, kind),
        ),
        Operation(
            f"GET /v2/{kind}/inutilizacoes",
            _("Lists the voided ranges."),
            listed(VOIDING),
            refusals=(400,),
            query=record(
                "",
                "cnpj cpf numero_inicial:int numero_final:int",
                data_recebimento_inicial=DAY,
                data_recebimento_final=DAY,
            ),
        ),
    ]


def _municipal(occasion: Occasion) -> Json:
    company = occasion.profile.company
    return {
        "prestador": {"cpf" if company.is_person else "cnpj": company.tax_id},
        "tomador": {"cpf": samples.CUSTOMER_CPF, "razao_social": samples.CUSTOMER},
        "servico": {
            "discriminacao": samples.SERVICE,
            "item_lista_servico": samples.SERVICE_CODE,
            "valor_servicos": "100.00",
        },
    }


NFE = [
    *_note(Kind.NFE),
    Operation(
        "POST /v2/nfe/{ref}/carta_correcao",
        _("Files a correction letter, which replaces the earlier ones."),
        EVENT,
        refusals=(503,),
        body=record("correcao", correcao=text(15, 1000)),
        sample={"correcao": examples.CORRECTION},
    ),
    _hook("nfe"),
]
NFCE = [
    *_note(Kind.NFCE, forma_emissao=choice(["normal", "offline"])),
    Operation(
        "POST /v2/nfce/{ref}/correcao",
        _("Corrects an offline NFC-e that was rejected, keeping its key."),
        {200: NOTE, 202: NOTE},
        refusals=(503,),
        body=NOTE_REQUEST,
        sample=_for_company(samples.focus_note, Kind.NFCE),
    ),
]
NATIONAL = [
    _issue("nfsen", {202: SERVICE}, NATIONAL_REQUEST, _for_company(samples.focus_service)),
    *_document("nfsen", SERVICE),
    _hook("nfsen"),
]
MUNICIPAL = [
    _issue("nfse", {202: SERVICE}, MUNICIPAL_REQUEST, _municipal),
    *_document("nfse", SERVICE),
    _hook("nfse"),
]

COMPANY = named(
    "Empresa",
    described(
        record(
            "id:int? cnpj cpf nome token_producao? token_homologacao?",
            "certificado_cnpj? certificado_valido_de:time? certificado_valido_ate:time? "
            "data_ultima_emissao:time? caminho_logo?",
            campos_ignorados=listed(TEXT),
        ),
        "Traz também os campos de CadastroDeEmpresa, menos arquivos e senhas.",
    ),
)
_REGISTRATION = named("CadastroDeEmpresa", of_fields(fields.TYPES))
_DRY_RUN = record(dry_run=SWITCH)
_MASTER = _("Needs the account's master token.")


def _company(occasion: Occasion) -> Json:
    return {
        "cnpj": examples.new_cnpj(),
        "nome": examples.COMPANY_NAME,
        "regime_tributario": 1,
        **examples.ADDRESS,
    }


COMPANIES = [
    Operation(
        "POST /v2/empresas",
        _("Adds a company."),
        COMPANY,
        notes=_MASTER,
        body=_REGISTRATION,
        query=_DRY_RUN,
        sample=_company,
        opens="/v2/empresas/{id}",
    ),
    Operation(
        "GET /v2/empresas",
        _("Lists the companies."),
        listed(COMPANY),
        notes=_MASTER,
        refusals=(400,),
        query=record("", "cnpj cpf", offset=INTEGER | {"minimum": 0}),
        opens="/v2/empresas/{id}",
    ),
    Operation("GET /v2/empresas/{id}", _("Shows a company."), COMPANY, notes=_MASTER),
    Operation(
        "PUT /v2/empresas/{id}",
        _("Changes only the fields given."),
        COMPANY,
        notes=_MASTER,
        body=_REGISTRATION,
        query=_DRY_RUN,
        sample=as_shown("nome", "nome_fantasia"),
    ),
    Operation(
        "DELETE /v2/empresas/{id}",
        _("Deactivates a company. Its fiscal records stay."),
        COMPANY,
        notes=_MASTER,
    ),
]
HOOKS = [
    Operation(
        "POST /v2/hooks",
        _("Subscribes a URL to events."),
        HOOK,
        refusals=(404,),
        body=record(
            "event url", "cnpj cpf authorization authorization_header", event=choice(event_names.FOCUS)
        ),
        sample={"event": "nfe", "url": examples.WEBHOOK_URL},
        opens="/v2/hooks/{id}",
    ),
    Operation("GET /v2/hooks", _("Lists the webhooks."), listed(HOOK), opens="/v2/hooks/{id}"),
    Operation("GET /v2/hooks/{id}", _("Shows a webhook."), HOOK),
    Operation("DELETE /v2/hooks/{id}", _("Deletes a webhook."), HOOK),
]


def file_operations(files: dict[str, Content]) -> list[Operation]:
    summary = _("A file. Use the path as an answer gave it: it holds a secret.")
    return [
        Operation(f"GET /{root}/{{pasta}}/{{mes}}/{name}", summary, content, public=True)
        for root in ("arquivos", "arquivos_development")
        for name, content in files.items()
    ]


_FILES: dict[str, Content] = {
    "XMLs/{arquivo}.xml": XML,
    "XMLsNFSe/{arquivo}.xml": XML,
    "DANFEs/{arquivo}.pdf": PDF,
    "DANFEs/{arquivo}.html": ("text/html",),
    "DANFSEs/{arquivo}.pdf": PDF,
    "XMLs.zip": ZIP,
    "DANFEs.zip": ZIP,
    "logo": IMAGE,
}
FILES = [
    Operation(
        "GET /v2/backups/{cnpj}.json",
        _("Lists each month's ZIP files of XML and DANFEs."),
        record("backups", backups=listed(record("mes danfes xmls"))),
    ),
    *file_operations(_FILES),
]


def _usual_refusals(operation: Operation) -> set[int]:
    if operation.public:
        return {404, 422, 500}
    return {
        *(401, 403, 422, 429, 500),
        *([404] if operation.placeholders else []),
        *([400, 415] if operation.takes_content else []),
        *([503] if operation.method != "GET" else []),
    }


def _error(operation: Operation, status: int) -> Content:
    """With no token at all, the answer is the vendor's line of text."""
    return (ERROR, "text/html") if status == 401 else ERROR


API = Api(
    "Focus NFe",
    _("For clients written for Focus NFe. The token is the HTTP Basic user, with no password."),
    {
        "basic": {"type": "http", "scheme": "basic"},
        "token": {"type": "apiKey", "in": "query", "name": "token"},
    },
    _usual_refusals,
    _error,
)
TOPICS = [
    Topic("NF-e", NFE),
    Topic("NFC-e", NFCE),
    Topic(_("NFS-e, national body"), NATIONAL),
    Topic(_("NFS-e, municipal body"), MUNICIPAL),
    Topic(_("Companies"), COMPANIES),
    Topic("Webhooks", HOOKS),
    Topic(_("Files"), FILES),
]
