from django.urls import path

from issuance.dialects.native import batches, companies, invoice_actions, invoices, webhooks

urlpatterns = [
    *webhooks.urlpatterns,
    path("v1/nfse", invoices.Invoices.as_view()),
    path("v1/nfse/validacoes", invoices.Validations.as_view()),
    path("v1/nfse/<invoice_id>", invoices.InvoiceDetail.as_view()),
    path("v1/nfse/<invoice_id>/reenvio", invoices.Resending.as_view()),
    path("v1/nfse/<invoice_id>/xml", invoice_actions.InvoiceXml.as_view()),
    path("v1/nfse/<invoice_id>/pdf", invoice_actions.InvoicePdf.as_view()),
    path("v1/nfse/<invoice_id>/email", invoice_actions.InvoiceMail.as_view()),
    path("v1/nfse/<invoice_id>/cancelamento", invoice_actions.Cancellation.as_view()),
    path("v1/nfse/<invoice_id>/cancelamento/xml", invoice_actions.CancellationXml.as_view()),
    *batches.urlpatterns,
    path("v1/companies", companies.Companies.as_view()),
    path("v1/companies/<company_id>", companies.CompanyDetail.as_view()),
    path("v1/companies/<company_id>/certificado", companies.CompanyCertificate.as_view()),
    path("v1/companies/<company_id>/prontidao", companies.Readiness.as_view()),
]
