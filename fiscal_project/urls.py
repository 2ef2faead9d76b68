from django.contrib import admin
from django.urls import include, path

from fiscal_project import health
from issuance.dialects import urls as issuing

urlpatterns = [
    *issuing.urlpatterns,
    path("", include("dfe_sync.dialects.urls")),
    path("", include("fiscal_project.console.portal.urls")),
    path("api/", include("fiscal_project.api_docs.urls")),
    path("healthz", health.alive),
    path("readyz", health.ready),
    path("admin/", admin.site.urls),
    *issuing.unserved,
]
