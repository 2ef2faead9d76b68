from django.urls import URLPattern

from dfe_sync.dialects import sources

urlpatterns: list[URLPattern] = [*sources.urlpatterns]
