"""The native API's routes for issuing, companies and webhooks, described."""

from django.utils.translation import gettext_lazy as _

from accounts.models.idempotency import LONGEST_KEY
from issuance.batches import presenters as batch_presenters
from issuance.batches import spreadsheets
from issuance.dialects import samples
from issuance.dialects.native import batches, companies, invoice_actions, presenters, webhooks
from issuance.dialects.native.company_fields import CompanyBody
from issuance.dialects.native.invoice_queries import InvoiceQuery
from issuance.dialects.native.invoices import LONGEST_WAIT
from issuance.dialects.native.service_fields import SERVICE_INVOICE
from issuance.dialects.openapi import examples
from issuance.dialects.openapi.bodies import of_table
from issuance.dialects.openapi.operations import PDF, XML, Api, Json, Occasion, Operation, Topic, as_shown
from issuance.dialects.openapi.schemas import (
    FILE,
    TEXT,
    Schema,
    choice,
    described,
    extended,
    listed,
    named,
    nullable,
    of_serializer,
    optional,
    record,
    text,
)
from issuance.layouts.drafts import Kind
from issuance.layouts.nfse.schemas import declaration

KEY = record(
    **{"Idempotency-Key": described(text(1, LONGEST_KEY), "Repetir o pedido devolve a primeira resposta.")}
)
WAIT = record(Prefer=described(TEXT, f"wait=N: espera o desfecho por até N segundos, de 0 a {LONGEST_WAIT}."))
ENVIRONMENT = choice(presenters.ENVIRONMENTS.values())
DETAIL = named("Detalhe", record("campo? codigo mensagem", "impede:flag"))
REJECTION = nullable(record("codigo? mensagem explicacao? correcao?"))
NOTICE = record("codigo mensagem")
SPREADSHEET = tuple(each.partition(";")[0] for each in spreadsheets.CONTENT_TYPES.values())


def page(entry: Schema) -> Schema:
    return record("dados proximo?", dados=listed(entry))


INVOICE = named(
    "Nfse",
    record(
        "id tipo status empresa_id ambiente referencia? origem chave? serie:int numero? numero_dps competencia? "
        "tomador chave_substituida? caminho_xml? caminho_pdf? valor emitida_em:time autorizada_em:time? erro "
        "alertas cancelamento criada_em:time atualizada_em:time",
        status=choice(batch_presenters.INVOICE_STATUSES.values()),
        ambiente=ENVIRONMENT,
        origem=choice(presenters.ORIGINS.values()),
        tomador=nullable(record("documento? nome?")),
        erro=REJECTION,
        alertas=listed(NOTICE),
        cancelamento=nullable(
            record(
                "status justificativa? registrado_em:time? erro",
                status=choice(presenters.OUTCOMES.values()),
                erro=REJECTION,
            )
        ),
    ),
)
ERROR = named(
    "Erro",
    record(
        "codigo mensagem campo? correcao? retentavel:flag requisicao_id erros",
        "nfse_id status empresa_id? lote_id",
        erros=listed(DETAIL),
        nfse=INVOICE,
    ),
)
REQUEST = named(
    "PedidoDeNfse",
    extended(of_table(SERVICE_INVOICE, declaration()), empresa_id=described(TEXT, "A empresa que emite.")),
)
# In a batch or a resend, the company is known already.
ITEM = named(
    "NotaSemEmpresa", REQUEST | {"required": [name for name in REQUEST["required"] if name != "empresa_id"]}
)


def _invoice(occasion: Occasion) -> Json:
    return samples.native_service(occasion.profile)


def _resend(occasion: Occasion) -> Json:
    return {
        name: value for name, value in _invoice(occasion).items() if name not in ("empresa_id", "referencia")
    }


INVOICES = [
    Operation(
        "POST /v1/nfse",
        _("Issues an NFS-e."),
        {201: INVOICE, 202: INVOICE},
        notes=_("202 means that the outcome is not known yet: poll, and do not issue it again."),
        refusals=(404, 409, 412),
        body=REQUEST,
        headers=extended(KEY, **WAIT["properties"]),
        sample=_invoice,
        opens="/v1/nfse/{id}",
    ),
    Operation(
        "GET /v1/nfse",
        _("Lists the account's NFS-e from all three APIs, newest first."),
        page(INVOICE),
        refusals=(404,),
        query=of_serializer(InvoiceQuery),
        opens="/v1/nfse/{id}",
    ),
    Operation(
        "POST /v1/nfse/validacoes",
        _("Checks a request and shows its unsigned DPS. Creates nothing."),
        record(
            "valida:flag empresa_id referencia? serie:int numero_dps valor competencia? tomador:object? xml"
        ),
        refusals=(404, 409, 412),
        body=REQUEST,
        sample=_invoice,
    ),
    Operation("GET /v1/nfse/{id}", _("Shows an NFS-e."), INVOICE, headers=WAIT),
    Operation("GET /v1/nfse/{id}/xml", _("The authorized XML."), XML, refusals=(409,)),
    Operation("GET /v1/nfse/{id}/pdf", _("The document as a PDF."), PDF, refusals=(409,)),
    Operation(
        "POST /v1/nfse/{id}/email",
        _("Mails the XML and the PDF."),
        {202: record("nfse_id emails", emails=listed(TEXT))},
        refusals=(409,),
        body=of_serializer(invoice_actions.MailBody),
        sample={"emails": [examples.MAILBOX]},
    ),
    Operation(
        "POST /v1/nfse/{id}/reenvio",
        _("Replaces a rejected or failed NFS-e with the whole corrected request."),
        {201: INVOICE, 202: INVOICE},
        refusals=(409, 412),
        body=ITEM,
        headers=WAIT,
        sample=_resend,
    ),
    Operation(
        "POST /v1/nfse/{id}/cancelamento",
        _("Cancels the document. A repeat makes no second event."),
        {200: INVOICE, 202: INVOICE},
        refusals=(409, 412),
        body=of_serializer(invoice_actions.CancellationBody),
        headers=WAIT,
        sample={"justificativa": examples.JUSTIFICATION, "codigo_motivo": "1"},
    ),
    Operation("GET /v1/nfse/{id}/cancelamento/xml", _("The cancellation's XML."), XML, refusals=(409,)),
]

_BRIEF_BATCH = record(
    "id status empresa_id ambiente arquivo? somente_validar:flag reenviar_rejeitadas:flag total:int "
    "pendencias "
    "criado_em:time interrompido_em:time? concluido_em:time?",
    status=choice(["processando", "aguardando_empresa", "concluido", "interrompido"]),
    ambiente=ENVIRONMENT,
    pendencias=listed(DETAIL),
)
BATCH = named(
    "Lote", extended(_BRIEF_BATCH, "processados:int contagens:object ja_existentes:object divergentes:int")
)
ROW = named(
    "LinhaDeLote",
    record(
        "linha:int referencia? status",
        "nfse_id? nfse_status? numero? chave? reenvio:flag repete_linha:int? divergente:flag",
        status=choice(batch_presenters.ROW_STATUSES),
        divergencias=listed({}),
        erros=listed(DETAIL),
    ),
)
_OPTIONS = of_serializer(batches.BatchOptions)


def _batch(occasion: Occasion) -> Json:
    return {
        "empresa_id": occasion.profile.company.public_id,
        "itens": [_invoice(occasion), _invoice(occasion)],
    }


BATCHES = [
    Operation(
        "POST /v1/lotes",
        _("Takes many NFS-e, as JSON or a spreadsheet, and issues them in the background."),
        {202: BATCH},
        refusals=(404, 409, 412),
        body=extended(
            _OPTIONS,
            "empresa_id itens",
            itens=listed(ITEM) | {"minItems": 1, "maxItems": spreadsheets.MAX_ROWS},
        ),
        form=extended(_OPTIONS, "empresa_id planilha", planilha=FILE),
        headers=KEY,
        sample=_batch,
        opens="/v1/lotes/{id}",
    ),
    Operation(
        "GET /v1/lotes",
        _("Lists the batches, newest first."),
        page(_BRIEF_BATCH),
        refusals=(404,),
        query=of_serializer(batches.BatchQuery),
        opens="/v1/lotes/{id}",
    ),
    Operation(
        "GET /v1/lotes/modelo",
        _("The empty spreadsheet to fill in."),
        SPREADSHEET,
        query=of_serializer(batches.TemplateQuery),
    ),
    Operation("GET /v1/lotes/{id}", _("Shows a batch and its progress."), BATCH),
    Operation(
        "GET /v1/lotes/{id}/itens",
        _("Lists a batch's rows, or gives them as a spreadsheet."),
        (page(ROW), *SPREADSHEET),
        query=of_serializer(batches.RowQuery),
        opens="/v1/nfse/{nfse_id}",
    ),
    Operation(
        "POST /v1/lotes/{id}/interrupcao",
        _("Stops a batch. Invoices already made go on to their outcome."),
        BATCH,
        refusals=(409, 422),
    ),
]

_REGISTRATION = of_serializer(CompanyBody)
COMPANY = named(
    "Empresa",
    extended(
        optional(_REGISTRATION),
        "id ambiente certificado criada_em:time",
        ambiente=ENVIRONMENT,
        certificado=nullable(
            record("titular documento valido_de:time valido_ate:time aceito_pelo_fisco:flag")
        ),
        avisos=listed(NOTICE),
    ),
)
_READINESS = record("pronta:flag pendencias", pendencias=listed(DETAIL))
_CERTIFICATE = of_serializer(companies.CertificateBody)


def _company(occasion: Occasion) -> Json:
    return {
        "cnpj": examples.new_cnpj(),
        "razao_social": examples.COMPANY_NAME,
        "regime_tributario": "simples",
        "endereco": examples.ADDRESS,
    }


COMPANIES = [
    Operation(
        "POST /v1/companies",
        _("Adds a company."),
        {201: COMPANY},
        refusals=(409, 412),
        body=named("CadastroDeEmpresa", _REGISTRATION),
        headers=KEY,
        sample=_company,
        opens="/v1/companies/{id}",
    ),
    Operation(
        "GET /v1/companies",
        _("Lists the companies."),
        page(COMPANY),
        query=of_serializer(companies.CompanyQuery),
        opens="/v1/companies/{id}",
    ),
    Operation("GET /v1/companies/{id}", _("Shows a company."), COMPANY),
    Operation(
        "PATCH /v1/companies/{id}",
        _("Changes only the fields given."),
        COMPANY,
        refusals=(409, 412),
        body=named("AlteracaoDeEmpresa", optional(_REGISTRATION)),
        sample=as_shown("nome_fantasia", "enviar_email"),
    ),
    *(
        Operation(
            f"{method} /v1/companies/{{id}}/certificado",
            _("Installs or renews the A1 certificate."),
            COMPANY,
            body=_CERTIFICATE,
            form=extended(_CERTIFICATE, arquivo=FILE),
        )
        for method in ("POST", "PUT")
    ),
    Operation(
        "GET /v1/companies/{id}/prontidao",
        _("What the company still lacks to issue each kind of document."),
        record("empresa_id nfe nfce nfse", **dict.fromkeys(map(str, Kind), _READINESS)),
    ),
]

WEBHOOK = named(
    "Webhook",
    record(
        "id url eventos empresa_id? ambiente descricao? ativo:flag falhando_desde:time? "
        "segredo_anterior_ate:time? criado_em:time",
        eventos=listed(TEXT),
        ambiente=ENVIRONMENT,
        segredo=described(TEXT, "Só aparece quando é criado."),
    ),
)
DELIVERY = named(
    "Entrega",
    record(
        "id evento evento_id status criada_em:time proxima_tentativa_em:time? tentativas corpo:object",
        status=choice(webhooks.STATES.values()),
        tentativas=listed(record("em:time duracao_ms:int? status_http:int? resposta? erro?")),
    ),
)
_DELIVERY_PATH = "/v1/webhooks/{webhook_id}/entregas/{id}"
WEBHOOKS = [
    Operation(
        "POST /v1/webhooks",
        _("Subscribes a URL to events."),
        {201: WEBHOOK},
        refusals=(404, 409),
        body=of_serializer(webhooks.NewWebhook),
        headers=KEY,
        sample={"url": examples.WEBHOOK_URL, "eventos": ["nfse.*"]},
        opens="/v1/webhooks/{id}",
    ),
    Operation(
        "GET /v1/webhooks",
        _("Lists the webhooks."),
        page(WEBHOOK),
        refusals=(404,),
        query=of_serializer(webhooks.WebhookQuery),
        opens="/v1/webhooks/{id}",
    ),
    Operation("GET /v1/webhooks/{webhook_id}", _("Shows a webhook."), WEBHOOK),
    Operation(
        "PATCH /v1/webhooks/{webhook_id}",
        _("Changes only the fields given."),
        WEBHOOK,
        body=optional(of_serializer(webhooks.WebhookChanges)),
        sample=as_shown("eventos", "ativo"),
    ),
    Operation("DELETE /v1/webhooks/{webhook_id}", _("Deletes a webhook."), {204: None}),
    Operation(
        "POST /v1/webhooks/{webhook_id}/teste",
        _("Sends a test event, and answers with the result."),
        {200: DELIVERY, 202: DELIVERY},
        refusals=(409,),
        opens=_DELIVERY_PATH,
    ),
    Operation(
        "POST /v1/webhooks/{webhook_id}/segredo",
        _("Makes a new secret. The previous one also signs for a while."),
        WEBHOOK,
        refusals=(409,),
        body=of_serializer(webhooks.Rotation),
        headers=KEY,
        sample={"sobreposicao_horas": 24},
    ),
    Operation(
        "GET /v1/webhooks/{webhook_id}/entregas",
        _("Lists the deliveries of the last 30 days."),
        page(DELIVERY),
        query=of_serializer(webhooks.DeliveryQuery),
        opens=_DELIVERY_PATH,
    ),
    Operation(f"GET {_DELIVERY_PATH}", _("Shows a delivery, with its body and its tries."), DELIVERY),
    Operation(
        f"POST {_DELIVERY_PATH}/reenvio",
        _("Delivers the same event again."),
        {202: DELIVERY},
        refusals=(409,),
    ),
]


def _usual_refusals(operation: Operation) -> set[int]:
    return {
        *(400, 401, 403, 422, 429, 500),
        *([404] if operation.placeholders else []),
        *([503] if operation.method != "GET" else []),
    }


API = Api(
    _("Native API"),
    _("Carimbo's own API. A key belongs to one account and one environment."),
    {"chave": {"type": "http", "scheme": "bearer"}},
    _usual_refusals,
    lambda operation, status: ERROR,
)
TOPICS = [
    Topic("NFS-e", INVOICES),
    Topic(_("Batches"), BATCHES),
    Topic(_("Companies"), COMPANIES),
    Topic("Webhooks", WEBHOOKS),
]
