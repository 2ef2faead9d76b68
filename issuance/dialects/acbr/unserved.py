"""The answer to the rest of the vendor's routes."""

from typing import Any, NoReturn

from django.urls import re_path

from issuance.dialects.acbr.errors import AcbrError
from issuance.dialects.acbr.views import AcbrView

FAMILIES = "nfe|nfce|nfse|empresas|distribuicao|cte|cteos|mdfe|nfcom|dce|cep|cnpj|conta|emails|debug"


class Unserved(AcbrView):
    """Answers every method that it does not define."""

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> NoReturn:
        route = f"{request.method} {request.path}"
        raise AcbrError(
            404,
            "RouteNotServed",
            f"O Carimbo não atende a rota {route}. Veja as rotas atendidas em docs/acbr.md.",
        )


urlpatterns = [re_path(rf"^(?:{FAMILIES})(?:/|$)", Unserved.as_view())]
