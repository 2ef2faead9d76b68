from django.urls import path, re_path

from fiscal_project.api_docs import views
from issuance.models import Dialect

DIALECT = f"(?P<dialect>{'|'.join(Dialect.values)})"

app_name = "api"
urlpatterns = [
    path("", views.index, name="index"),
    path("escolha/", views.choose, name="choose"),
    re_path(rf"^{DIALECT}/$", views.index, name="routes"),
    re_path(rf"^{DIALECT}/docs/$", views.reference, name="reference"),
    re_path(rf"^{DIALECT}/openapi\.json$", views.openapi, name="openapi"),
]
