from django.urls import URLPattern, re_path

from issuance.dialects.focus import (
    backups,
    documents,
    files,
    hooks,
    imports,
    issuing,
    printouts,
    services,
    unserved,
    voidings,
)
from issuance.dialects.focus.companies.views import Companies, OneCompany
from issuance.dialects.focus.views import FocusView
from issuance.layouts.drafts import Kind

# Any text at all, so that a bad reference is refused as one, even with a slash in it.
REF = r"(?P<ref>[\s\S]+)"
TOKEN = r"(?P<token>(?:[0-9]{1,18}-)?[0-9a-f]{32})"
FOLDER = rf"^arquivos(?P<test>_development)?/(?P<tax_id>[0-9A-Z]{{11,14}})_{TOKEN}/(?P<month>[0-9]{{6}})"
KEY = r"(?P<key>[0-9A-Z]{44})"
SERVICE_KEY = r"NFS(?P<key>[0-9A-Z]{50})"
LETTER = r"cce-(?P<sequence>[0-9]{2})"
OTHER_EVENTS = r"(?:danfe_etiqueta|ator_interessado|insucesso_entrega|evento|econf(?:/[0-9]+)?)"


def route(pattern: str, view: type[FocusView], **options: str) -> URLPattern:
    return re_path(rf"^v2/{pattern}\Z", view.as_view(**options))


def file_route(pattern: str, view: type[FocusView]) -> URLPattern:
    return re_path(rf"{FOLDER}/{pattern}\Z", view.as_view())


def note_routes(prefix: str, kind: Kind) -> list[URLPattern]:
    return [
        route(f"{prefix}/?", issuing.IssueNote, kind=kind),
        route(f"{prefix}/danfe", printouts.Preview, kind=kind),
        route(f"{prefix}/inutilizacao", voidings.Void, kind=kind),
        route(f"{prefix}/inutilizacoes", voidings.VoidingList, kind=kind),
        route(f"{prefix}/{REF}/{OTHER_EVENTS}", unserved.UnservedEvent, kind=kind),
        *document_routes(prefix, kind),
    ]


def document_routes(prefix: str, kind: Kind) -> list[URLPattern]:
    return [
        route(f"{prefix}/importacao", imports.Import),
        route(f"{prefix}/{REF}/email", documents.Email, kind=kind),
        route(f"{prefix}/{REF}", documents.DocumentView, kind=kind),
    ]


urlpatterns = [
    *hooks.urlpatterns,
    route(f"nfe/{REF}/carta_correcao", documents.CorrectionLetter, kind=Kind.NFE),
    route(f"nfce/{REF}/correcao", issuing.OfflineCorrection, kind=Kind.NFCE),
    *note_routes("nfe2?", Kind.NFE),  # the `focusnfe` package calls /v2/nfe2
    *note_routes("nfce", Kind.NFCE),
    route("nfsen/?", services.IssueNational, kind=Kind.NFSE),
    route("nfse/?", services.IssueMunicipal, kind=Kind.NFSE),
    *document_routes("nfsen?", Kind.NFSE),
    route("empresas/?", Companies),
    route("empresas/(?P<company_id>[0-9]{1,18})", OneCompany),
    route(r"backups/(?P<tax_id>[0-9A-Za-z]+)(?:\.json)?", backups.BackupList),
    file_route(r"(?P<content>XMLs|DANFEs)\.zip", backups.Backup),
    file_route(rf"DANFEs/{KEY}\.(?P<extension>pdf|html)", printouts.Printout),
    file_route(rf"DANFSEs/{SERVICE_KEY}\.(?P<extension>pdf)", printouts.Printout),
    file_route(rf"DANFEs/{KEY}-{LETTER}\.pdf", printouts.LetterPdf),
    file_route("logo", files.LogoFile),
    file_route(rf"XMLs/{KEY}-nfe\.xml", files.NoteXml),
    file_route(rf"XMLs/{KEY}-(?:can|{LETTER})\.xml", files.EventXml),
    file_route(r"XMLs/[0-9A-Z]{21}(?P<first>[0-9]{9})(?P<last>[0-9]{9})-inu\.xml", files.VoidingXml),
    file_route(rf"XMLsNFSe/{SERVICE_KEY}-nfse\.xml", files.NoteXml),
    file_route(rf"XMLsNFSe/{SERVICE_KEY}-can\.xml", files.EventXml),
]
