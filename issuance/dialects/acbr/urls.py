from django.urls import URLPattern, path

from issuance.dialects.acbr import (
    authorities,
    batches,
    companies,
    company_settings,
    documents,
    events,
    issuing,
    printing,
    voidings,
)
from issuance.dialects.acbr.documents import KindView
from issuance.dialects.acbr.tokens import TokenView
from issuance.dialects.acbr.unserved import Unserved
from issuance.layouts.drafts import Kind

Routes = dict[str, type[KindView]]


# A POST to these two is the deprecated RPS form.
class ServicesView(issuing.ListView, Unserved):
    pass


class ServiceBatchesView(batches.BatchListView, Unserved):
    pass


# In each table, fixed names come before the routes that start with an id.
EVERY_KIND: Routes = {
    "/lotes/<id>": batches.BatchView,
    "/<id>": documents.DocumentView,
    "/<id>/xml": documents.XmlView,
    "/<id>/pdf": printing.PdfView,
    "/<id>/cancelamento": events.CancellationView,
    "/<id>/cancelamento/xml": events.CancellationXmlView,
    "/<id>/sincronizar": events.SynchronizationView,
}
NOTES: Routes = {
    "": issuing.NotesView,
    "/lotes": batches.BatchesView,
    "/eventos": events.EventListView,
    "/eventos/<id>": events.EventView,
    "/eventos/<id>/xml": events.EventXmlView,
    "/eventos/<id>/pdf": printing.EventPdfView,
    "/inutilizacoes": voidings.VoidingsView,
    "/inutilizacoes/<id>": voidings.VoidingView,
    "/inutilizacoes/<id>/xml": voidings.VoidingXmlView,
    "/inutilizacoes/<id>/pdf": printing.VoidingPdfView,
    "/previa/xml": printing.PreviewXmlView,
    "/previa/pdf": printing.PreviewPdfView,
    "/sefaz/status": authorities.StatusView,
    **EVERY_KIND,
    "/<id>/xml/nota": documents.SentXmlView,
    "/<id>/xml/protocolo": documents.ProtocolXmlView,
    "/<id>/cancelamento/pdf": printing.CancellationPdfView,
    "/<id>/email": printing.MailView,
}
NFE: Routes = {
    **NOTES,
    "/<id>/carta-correcao": events.LetterView,
    "/<id>/carta-correcao/xml": events.LetterXmlView,
    "/<id>/carta-correcao/pdf": printing.LetterPdfView,
}
NFCE: Routes = {**NOTES, "/<id>/correcao-offline": events.OfflineCorrectionView}
NFSE: Routes = {
    "": ServicesView,
    "/dps": issuing.IssueView,
    "/dps/lotes": batches.BatchIssueView,
    "/lotes": ServiceBatchesView,
    "/cidades/<code>": authorities.CityView,
    **EVERY_KIND,
    "/<id>/xml/dps": documents.SentXmlView,
}


def under(kind: Kind, routes: Routes) -> list[URLPattern]:
    return [path(f"{kind}{route}", view.as_view(kind=kind)) for route, view in routes.items()]


urlpatterns = [
    # These two would pass for ids.
    path("nfe/cadastro-contribuinte", Unserved.as_view()),
    path("nfse/cidades", Unserved.as_view()),
    *under(Kind.NFE, NFE),
    *under(Kind.NFCE, NFCE),
    *under(Kind.NFSE, NFSE),
    path("empresas", companies.CompaniesView.as_view()),
    path("empresas/certificados", companies.CertificatesView.as_view()),
    path("empresas/<tax_id>", companies.CompanyView.as_view()),
    path("empresas/<tax_id>/certificado", companies.CertificateView.as_view()),
    path("empresas/<tax_id>/certificado/upload", companies.CertificateUploadView.as_view()),
    path("empresas/<tax_id>/logotipo", companies.LogoView.as_view()),
    path("empresas/<tax_id>/nfe", company_settings.NfeSettingsView.as_view()),
    path("empresas/<tax_id>/nfce", company_settings.NfceSettingsView.as_view()),
    path("empresas/<tax_id>/nfse", company_settings.NfseSettingsView.as_view()),
    path("empresas/<tax_id>/distnfe", company_settings.DistributionSettingsView.as_view()),
    path("oauth/token", TokenView.as_view()),
    path("realms/ACBrAPI/protocol/openid-connect/token", TokenView.as_view()),
]
