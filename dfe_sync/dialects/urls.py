from dfe_sync.dialects import sources
from dfe_sync.dialects.acbr import views as acbr
from dfe_sync.dialects.focus import views as focus
from dfe_sync.dialects.native import urls as native

# /v1/recebidas/importacao would pass for a key, so the sources' routes come first.
urlpatterns = [*sources.urlpatterns, *native.urlpatterns, *focus.urlpatterns, *acbr.urlpatterns]
