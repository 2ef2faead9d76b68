from django.contrib import admin
from django.urls import include, path

from fiscal_project import health
from fiscal_project.operations import entrance, metrics
from issuance.dialects import urls as issuing

urlpatterns = [
    *issuing.urlpatterns,
    path("", include("dfe_sync.dialects.urls")),
    path("", include("fiscal_project.console.portal.urls")),
    path("api/", include("fiscal_project.api_docs.urls")),
    path("healthz", health.alive),
    path("healthz/workers", health.workers),
    path("readyz", health.ready),
    path("metrics", metrics.metrics),
    path("admin/totp/", entrance.totp, name="totp"),
    path("admin/", admin.site.urls),
    *issuing.unserved,
]
