"""The ACBr API dialect's routes for tokens, issuing and companies, described."""

from functools import partial

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from issuance.dialects import samples
from issuance.dialects.acbr import (
    answers,
    authorities,
    batches,
    companies,
    company_settings,
    events,
    issuing,
    printing,
    tokens,
    voidings,
)
from issuance.dialects.acbr.envelopes import LONGEST_REFERENCE
from issuance.dialects.acbr.inputs import ENVIRONMENTS, Paging, Query
from issuance.dialects.acbr.service_reader import SUPPLIED_BY_THE_SERVER
from issuance.dialects.openapi import examples
from issuance.dialects.openapi.bodies import of_layout
from issuance.dialects.openapi.operations import (
    IMAGE,
    PDF,
    XML,
    Api,
    Json,
    Occasion,
    Operation,
    Topic,
    as_shown,
)
from issuance.dialects.openapi.schemas import (
    CODE,
    FILE,
    TEXT,
    Schema,
    choice,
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
from issuance.layouts.nfe.schemas import NOTE as NOTE_LAYOUT
from issuance.layouts.nfse.schemas import declaration

ENVIRONMENT = choice(ENVIRONMENTS)
ERROR = named("Erro", record("error", error=record("code message", errors=listed(record("code message")))))
TOKEN_ERROR = named("ErroDeToken", record("error error_description"))
PRINTING = of_serializer(printing.PrintQuery)


def page(entry: Schema) -> Schema:
    return record("data", "@count:int", data=listed(entry))


def paged(query: type[Query]) -> Schema:
    return extended(of_serializer(query), **of_serializer(Paging)["properties"])


def own_company(occasion: Occasion) -> Json:
    return {
        "cpf_cnpj": occasion.profile.company.tax_id,
        "ambiente": answers.ambiente(occasion.profile.environment),
    }


_ENVELOPE = record("ambiente", ambiente=ENVIRONMENT, referencia=nullable(text(1, LONGEST_REFERENCE)))
NOTE_REQUEST = named(
    "PedidoDeNota",
    extended(
        _ENVELOPE,
        "infNFe",
        **{tag: of_layout(NOTE_LAYOUT.node("NFe", tag)) for tag in ("infNFe", "infNFeSupl")},
    ),
)
_DECLARATION = of_layout(declaration())["properties"]
SERVICE_REQUEST = named(
    "PedidoDeNfse",
    extended(
        _ENVELOPE,
        "infDPS",
        provedor=choice(["padrao", "nacional"]),
        infDPS=record(
            **{tag: each for tag, each in _DECLARATION.items() if tag not in SUPPLIED_BY_THE_SERVER}
        ),
    ),
)

_MESSAGE = record(
    "id ambiente status autor data_evento:time tipo_evento",
    "chave_acesso numero_sequencial:int data_recebimento:time codigo_status:int motivo_status "
    "numero_protocolo codigo_mensagem:int mensagem",
    ambiente=ENVIRONMENT,
    status=choice([*answers.EVENT_STATUSES.values(), *answers.AUTHORIZATION_STATUSES.values()]),
    autor=record("cpf_cnpj"),
)
EVENT = named("Evento", extended(_MESSAGE, "", "justificativa correcao"))
VOIDING = named(
    "Inutilizacao",
    extended(_MESSAGE, "cnpj ano:int modelo:int serie:int numero_inicial:int numero_final:int justificativa"),
)
_DOCUMENT = record("id ambiente created_at:time status referencia? data_emissao:time", ambiente=ENVIRONMENT)
NOTE = named(
    "Nota",
    extended(
        _DOCUMENT,
        "modelo:int serie:int numero:int tipo_emissao:int valor_total:number chave autorizacao",
        status=choice(answers.NOTE_STATUSES.values()),
        autorizacao=extended(_MESSAGE, "", "digest_value"),
        tentativas_anteriores=listed(
            record(
                "serie:int numero:int tipo_emissao:int chave situacao",
                "numero_protocolo",
                situacao=choice(answers.EARLIER_ATTEMPTS.values()),
            )
        ),
    ),
)
_SAID = listed(record("codigo", "descricao correcao"))
SERVICE_CANCELLATION = named(
    "CancelamentoDeNfse", record("id status data_hora:time", "codigo motivo", mensagens=_SAID)
)
SERVICE = named(
    "Nfse",
    extended(
        _DOCUMENT,
        "DPS",
        "numero codigo_verificacao",
        status=choice(answers.SERVICE_STATUSES.values()),
        DPS=record("serie nDPS"),
        cancelamento=SERVICE_CANCELLATION,
        mensagens=_SAID,
    ),
)
_BATCH = record("id created_at:time status ambiente referencia?", "id_lote", ambiente=ENVIRONMENT)
NOTE_BATCH = named("Lote", extended(_BATCH, "documentos", documentos=listed(NOTE)))
SERVICE_BATCH = named("LoteDeNfse", extended(_BATCH, "notas", notas=listed(SERVICE)))
_SYNCHRONIZATION = record(
    "status", "codigo_status:int motivo_status data_recebimento:time chave", mensagens=_SAID
)


def _request(kind: Kind, occasion: Occasion) -> Json:
    profile = occasion.profile
    return samples.acbr_service(profile) if kind == Kind.NFSE else samples.acbr_note(profile, kind)


def _batch(kind: Kind, occasion: Occasion) -> Json:
    document = _request(kind, occasion)
    label = {} if kind == Kind.NFSE else {"id_lote": "1"}
    return {
        "ambiente": document["ambiente"],
        "referencia": samples.new_reference(),
        **label,
        "documentos": [document],
    }


def _every_kind(kind: Kind) -> list[Operation]:
    service = kind == Kind.NFSE
    issue, one, one_batch = "/nfse/dps" if service else f"/{kind}", f"/{kind}/{{id}}", f"/{kind}/lotes/{{id}}"
    request, document = (SERVICE_REQUEST, SERVICE) if service else (NOTE_REQUEST, NOTE)
    batch, cancellation = (SERVICE_BATCH, SERVICE_CANCELLATION) if service else (NOTE_BATCH, EVENT)
    batch_request = of_serializer(batches.ServiceBatchInput if service else batches.NoteBatchInput)
    documents = listed(request) | {"minItems": 1, "maxItems": batches.MOST_DOCUMENTS}
    return [
        Operation(
            f"POST {issue}",
            _("Issues a document under your reference."),
            document,
            notes=_("A known referencia answers its document as it stands, and issues nothing."),
            refusals=(422,),
            body=request,
            sample=partial(_request, kind),
            opens=one,
        ),
        Operation(
            f"GET /{kind}",
            _("Lists a company's documents, newest first."),
            page(document),
            query=paged(issuing.ListQuery),
            sample_query=own_company,
            opens=one,
        ),
        Operation(f"GET {one}", _("Shows a document and its status."), document),
        Operation(f"GET {one}/xml", _("The authorized XML."), XML),
        Operation(f"GET {one}/xml/{'dps' if service else 'nota'}", _("The signed XML, as it was sent."), XML),
        Operation(f"GET {one}/pdf", _("The document as a PDF."), PDF, query=PRINTING),
        Operation(
            f"POST {one}/sincronizar",
            _("Asks the authority about the document now."),
            _SYNCHRONIZATION,
            refusals=(429,),
        ),
        Operation(
            f"POST {one}/cancelamento",
            _("Cancels the document. A repeat makes no second event."),
            cancellation,
            body=of_serializer(events.ServiceCancellationInput if service else events.CancellationInput),
            sample={"motivo" if service else "justificativa": examples.JUSTIFICATION},
        ),
        Operation(f"GET {one}/cancelamento", _("Shows the cancellation."), cancellation),
        Operation(f"GET {one}/cancelamento/xml", _("The cancellation's XML."), XML),
        Operation(
            f"POST {issue}/lotes",
            _("Issues a batch of one company's documents: all are accepted, or none."),
            batch,
            refusals=(422,),
            body=extended(batch_request, documentos=documents),
            sample=partial(_batch, kind),
            opens=one_batch,
        ),
        Operation(
            f"GET /{kind}/lotes",
            _("Lists the batches, newest first."),
            page(batch),
            query=paged(batches.BatchQuery),
            sample_query=own_company,
            opens=one_batch,
        ),
        Operation(f"GET {one_batch}", _("Shows a batch and its progress."), batch),
    ]


def _voiding(kind: Kind, occasion: Occasion) -> Json:
    company = own_company(occasion)
    return {
        "ambiente": company["ambiente"],
        "cnpj": company["cpf_cnpj"],
        "ano": timezone.localdate().year,
        **examples.voiding(occasion, kind),
    }


def _event_files(path: str) -> list[Operation]:
    return [
        Operation(f"GET {path}/xml", _("The event's XML."), XML),
        Operation(f"GET {path}/pdf", _("The event as a PDF."), PDF),
    ]


def _notes(kind: Kind) -> list[Operation]:
    one, event, voiding = f"/{kind}/{{id}}", f"/{kind}/eventos/{{id}}", f"/{kind}/inutilizacoes/{{id}}"
    sample = partial(_request, kind)
    return [
        *_every_kind(kind),
        Operation(f"GET {one}/cancelamento/pdf", _("The event as a PDF."), PDF),
        Operation(f"GET {one}/xml/protocolo", _("The authority's protocol, as XML."), XML),
        Operation(
            f"POST {one}/email",
            _("Mails the XML and the PDF."),
            record("id status status_message"),
            body=of_serializer(printing.MailInput),
            query=PRINTING,
            sample={"destinatarios": [{"email": examples.MAILBOX}]},
        ),
        Operation(
            f"POST /{kind}/previa/xml",
            _("Previews a note as unsigned XML. Spends no number."),
            XML,
            refusals=(422,),
            body=NOTE_REQUEST,
            sample=sample,
        ),
        Operation(
            f"POST /{kind}/previa/pdf",
            _("Previews a note as a PDF. Spends no number."),
            PDF,
            refusals=(422,),
            body=NOTE_REQUEST,
            query=PRINTING,
            sample=sample,
        ),
        Operation(
            f"GET /{kind}/eventos",
            _("Lists a document's cancellations and letters."),
            page(EVENT),
            query=paged(events.EventsQuery),
            opens=event,
        ),
        Operation(f"GET {event}", _("Shows an event."), EVENT),
        *_event_files(event),
        Operation(
            f"POST /{kind}/inutilizacoes",
            _("Voids a range of unused numbers."),
            VOIDING,
            body=of_serializer(voidings.VoidingInput),
            sample=partial(_voiding, kind),
            opens=voiding,
        ),
        Operation(f"GET {voiding}", _("Shows a voided range."), VOIDING),
        *_event_files(voiding),
        Operation(
            f"GET /{kind}/sefaz/status",
            _("Whether the company's authorizer is working."),
            record("autorizador ambiente data_hora_consulta:time", "codigo_status:int motivo_status"),
            refusals=(429,),
            query=of_serializer(authorities.StatusQuery),
            sample_query=lambda occasion: {"cpf_cnpj": occasion.profile.company.tax_id},
        ),
    ]


NFE = [
    *_notes(Kind.NFE),
    Operation(
        "POST /nfe/{id}/carta-correcao",
        _("Files a correction letter, which replaces the earlier ones."),
        EVENT,
        body=of_serializer(events.LetterInput),
        sample={"correcao": examples.CORRECTION},
    ),
    Operation("GET /nfe/{id}/carta-correcao", _("Shows the correction letter that prevails."), EVENT),
    *_event_files("/nfe/{id}/carta-correcao"),
]
NFCE = [
    *_notes(Kind.NFCE),
    Operation(
        "POST /nfce/{id}/correcao-offline",
        _("Corrects an offline NFC-e that was rejected, keeping its key."),
        NOTE,
        refusals=(422,),
        body=NOTE_REQUEST,
        sample=lambda occasion: _request(Kind.NFCE, occasion) | {"referencia": None},
    ),
]
NFSE = [
    *_every_kind(Kind.NFSE),
    Operation(
        "GET /nfse/cidades/{codigo_ibge}",
        _("How a city's NFS-e is issued."),
        record(
            "codigo_ibge uf municipio provedor ambientes credenciais",
            "observacao",
            ambientes=listed(ENVIRONMENT),
            credenciais=listed(TEXT),
        ),
    ),
]

_REGISTRATION = of_serializer(companies.CompanyInput)
COMPANY = named(
    "Empresa", extended(optional(_REGISTRATION), "cpf_cnpj nome_razao_social created_at:time updated_at:time")
)
CERTIFICATE = named(
    "Certificado",
    record(
        "id created_at:time serial_number issuer_name subject_name thumbprint not_valid_before:time "
        "not_valid_after:time cpf_cnpj nome_razao_social"
    ),
)
_ONE = "/empresas/{cpf_cnpj}"
_SETTINGS = {
    "nfe": company_settings.NfeInput,
    "nfce": company_settings.NfceInput,
    "nfse": company_settings.NfseInput,
    "distnfe": company_settings.DistributionInput,
}


def _company(occasion: Occasion) -> Json:
    return {
        "cpf_cnpj": examples.new_cnpj(),
        "nome_razao_social": examples.COMPANY_NAME,
        "email": examples.MAILBOX,
        "endereco": examples.ADDRESS | {"uf": "SP"},
    }


def _settings(service: str) -> list[Operation]:
    schema = of_serializer(_SETTINGS[service])
    if service == "nfse":  # the vendor writes the series as text
        schema = extended(schema, rps=extended(schema["properties"]["rps"], serie=CODE))
    schema = named(f"Configuracao{service.capitalize()}", schema)
    return [
        Operation(f"GET {_ONE}/{service}", _("Shows the company's settings for this service."), schema),
        Operation(
            f"PUT {_ONE}/{service}",
            _("Changes the settings of the environment that it names."),
            schema,
            body=schema,
            sample=as_shown(),
        ),
    ]


_INSTALL = _("Installs or renews the A1 certificate.")
COMPANIES = [
    Operation(
        "POST /empresas", _("Adds a company."), COMPANY, body=_REGISTRATION, sample=_company, opens=_ONE
    ),
    Operation(
        "GET /empresas",
        _("Lists the companies."),
        page(COMPANY),
        query=paged(companies.CompaniesQuery),
        opens=_ONE,
    ),
    Operation(
        "GET /empresas/certificados",
        _("Lists the certificates in use."),
        page(CERTIFICATE),
        query=paged(companies.CertificatesQuery),
    ),
    Operation(f"GET {_ONE}", _("Shows a company."), COMPANY),
    Operation(
        f"PUT {_ONE}",
        _("Replaces the company's registration."),
        COMPANY,
        body=_REGISTRATION,
        sample=as_shown(),
    ),
    Operation(f"DELETE {_ONE}", _("Deactivates a company. Its fiscal records stay."), {204: None}),
    Operation(f"GET {_ONE}/certificado", _("Shows the certificate's holder and dates."), CERTIFICATE),
    Operation(
        f"PUT {_ONE}/certificado",
        _INSTALL,
        CERTIFICATE,
        body=of_serializer(companies.CertificateInput),
        sample={"certificado": "", "password": ""},
    ),
    Operation(f"DELETE {_ONE}/certificado", _("Removes the certificate."), {204: None}),
    Operation(
        f"PUT {_ONE}/certificado/upload", _INSTALL, CERTIFICATE, form=record("file password", file=FILE)
    ),
    Operation(f"GET {_ONE}/logotipo", _("The company's logo."), IMAGE),
    Operation(
        f"PUT {_ONE}/logotipo",
        _("Sets the logo, a PNG or a JPEG."),
        {204: None},
        form=record("file", file=FILE),
    ),
    Operation(f"DELETE {_ONE}/logotipo", _("Removes the logo."), {204: None}),
    *(operation for service in _SETTINGS for operation in _settings(service)),
]
TOKENS = [
    Operation(
        f"POST {path}",
        _("Exchanges a client's id and secret for an access token."),
        record("access_token token_type scope expires_in:int"),
        form=record("grant_type", "client_id client_secret scope", grant_type=choice(["client_credentials"])),
        sample={"grant_type": "client_credentials"},
        public=True,
    )
    for path in ("/oauth/token", "/realms/ACBrAPI/protocol/openid-connect/token")
]

API = Api(
    "ACBr API",
    _("For clients written for ACBr API or Nuvem Fiscal, with OAuth 2.0 client credentials."),
    {
        "oauth2": {
            "type": "oauth2",
            "flows": {
                "clientCredentials": {"tokenUrl": "/oauth/token", "scopes": dict.fromkeys(tokens.SCOPES, "")}
            },
        }
    },
    lambda operation: {400, 401, 429, 500} | (set() if operation.public else {403, 404, 503}),
    lambda operation, status: TOKEN_ERROR if operation.public else ERROR,
)
TOPICS = [
    Topic("NF-e", NFE),
    Topic("NFC-e", NFCE),
    Topic("NFS-e", NFSE),
    Topic(_("Companies"), COMPANIES),
    Topic("Tokens", TOKENS),
]
