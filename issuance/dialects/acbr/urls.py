from django.urls import URLPattern, path

from issuance.dialects.acbr import documents, issuing
from issuance.dialects.acbr.documents import KindView
from issuance.dialects.acbr.tokens import TokenView
from issuance.layouts.drafts import Kind

Routes = dict[str, type[KindView]]

# Fixed names come before those that start with an id.
NOTES: Routes = {
    "": issuing.NotesView,
    "/<id>": documents.DocumentView,
    "/<id>/xml": documents.XmlView,
    "/<id>/xml/nota": documents.SentXmlView,
    "/<id>/xml/protocolo": documents.ProtocolXmlView,
}


def under(kind: Kind, routes: Routes) -> list[URLPattern]:
    return [path(f"{kind}{route}", view.as_view(kind=kind)) for route, view in routes.items()]


urlpatterns = [
    path("oauth/token", TokenView.as_view()),
    path("realms/ACBrAPI/protocol/openid-connect/token", TokenView.as_view()),
    *under(Kind.NFE, NOTES),
    *under(Kind.NFCE, NOTES),
]
