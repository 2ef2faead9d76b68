from django.urls import path, re_path
from django.views.generic import RedirectView

from fiscal_project.console.portal.views import (
    batches,
    companies,
    credentials,
    entrance,
    issued,
    people,
    readiness,
    received,
    settings,
    sources,
)

app_name = "portal"
COMPANY = "conta/empresas/<int:profile_id>"
DOCUMENT = "conta/emitidas/<uuid:document_id>"
RECORD = "conta/recebidas/<uuid:record_id>"

urlpatterns = [
    re_path(r"^(?:conta)?\Z", RedirectView.as_view(pattern_name="portal:home")),
    path("conta/", companies.home, name="home"),
    path("conta/entrar", entrance.sign_in, name="sign-in"),
    path("conta/sair", entrance.sign_out, name="sign-out"),
    path("conta/criar", entrance.sign_up, name="sign-up"),
    path("conta/convite/<slug:token>", entrance.invitation, name="invitation"),
    path("conta/senha", entrance.forgot_password, name="forgot-password"),
    path("conta/senha/<int:user_id>/<slug:token>", entrance.new_password, name="new-password"),
    path("conta/pessoas", people.people, name="people"),
    path("conta/pessoas/senha", people.change_password, name="change-password"),
    path("conta/pessoas/<int:user_id>/remover", people.remove, name="remove-person"),
    path("conta/pessoas/convites/<int:invitation_id>/cancelar", people.withdraw, name="withdraw"),
    path("conta/empresas/nova", companies.new_company, name="new-company"),
    path("conta/empresas/sandbox", companies.new_sandbox_company, name="sandbox"),
    path(f"{COMPANY}/certificado", settings.certificate, name="certificate"),
    path(f"{COMPANY}/cadastro", settings.registration, name="registration"),
    path(f"{COMPANY}/documentos", settings.issuing, name="issuing"),
    path(f"{COMPANY}/recebimento", settings.downloading, name="downloading"),
    path(f"{COMPANY}/fontes/nova/<slug:kind>", sources.new_source, name="new-source"),
    path(f"{COMPANY}/fontes/<uuid:source_id>", sources.source, name="source"),
    path(f"{COMPANY}/fontes/<uuid:source_id>/remover", sources.remove, name="remove-source"),
    path(f"{COMPANY}/verificacao", readiness.readiness, name="readiness"),
    path(f"{COMPANY}/teste", readiness.issue_test, name="issue-test"),
    path(f"{COMPANY}/credenciais", credentials.access, name="access"),
    path(f"{COMPANY}/producao", companies.production, name="production"),
    path("conta/credenciais", credentials.credentials, name="credentials"),
    path("conta/credenciais/<int:credential_id>/trocar", credentials.rotate, name="rotate"),
    path("conta/credenciais/<int:credential_id>/revogar", credentials.revocation, name="revoke"),
    path("conta/emitidas", issued.documents, name="issued"),
    path(DOCUMENT, issued.document, name="document"),
    path(f"{DOCUMENT}/xml", issued.document_file, {"extension": "xml"}, name="document-xml"),
    path(f"{DOCUMENT}/pdf", issued.document_file, {"extension": "pdf"}, name="document-pdf"),
    path(f"{DOCUMENT}/eventos/<uuid:event_id>", issued.event_file, name="event-xml"),
    path("conta/recebidas", received.records, name="received"),
    path(RECORD, received.record, name="record"),
    path(f"{RECORD}/xml/<uuid:piece_id>", received.record_xml, name="record-xml"),
    path(f"{RECORD}/pdf", received.record_pdf, name="record-pdf"),
    path("conta/planilhas", batches.batches, name="batches"),
    path("conta/planilhas/modelo.<slug:extension>", batches.template, name="template"),
    path("conta/planilhas/<uuid:batch_id>", batches.batch, name="batch"),
    path("conta/planilhas/<uuid:batch_id>/interromper", batches.stop, name="stop-batch"),
    path("conta/planilhas/<uuid:batch_id>/resultado", batches.results, name="batch-results"),
    # These two belong to the ACBr dialect.
    re_path(r"^conta/(?!(?:cotas|extrato)(?:/|\Z))", entrance.not_found),
]
