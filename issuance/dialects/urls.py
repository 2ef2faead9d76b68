from django.urls import include, path

urlpatterns = [path("", include(f"issuance.dialects.{name}.urls")) for name in ("focus", "acbr", "native")]
# Last of all routes: each dialect's answer to a path of its own that nothing serves.
unserved = [path("", include(f"issuance.dialects.{name}.unserved")) for name in ("focus", "acbr", "native")]
