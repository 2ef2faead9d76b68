from django.urls import path

from dfe_sync.dialects.native import archive, documents, listing, lookups, queue

urlpatterns = [
    path("v1/recebidas", listing.ReceivedList.as_view()),
    path("v1/recebidas/fila", queue.Queue.as_view()),
    path("v1/recebidas/exportacao", archive.Archive.as_view()),
    path("v1/recebidas/consultas", lookups.KeyLists.as_view()),
    path("v1/recebidas/consultas/<list_id>", lookups.KeyListDetail.as_view()),
    path("v1/recebidas/<key>", documents.ReceivedDetail.as_view()),
    path("v1/recebidas/<key>/xml", documents.ReceivedXml.as_view()),
    path("v1/recebidas/<key>/pdf", documents.ReceivedPdf.as_view()),
    path("v1/recebidas/<key>/manifestacao", documents.Manifestations.as_view()),
    path("v1/recebidas/<key>/eventos", documents.Events.as_view()),
    path("v1/recebidas/<key>/eventos/<event_id>/xml", documents.EventXml.as_view()),
    path("v1/recebidas/<key>/eventos/<event_id>/pdf", documents.EventPdf.as_view()),
]
