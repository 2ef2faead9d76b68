from typing import Any, NoReturn

from django.urls import re_path
from rest_framework.request import Request

from issuance.dialects.native.errors import ApiError
from issuance.dialects.native.views import NativeView


class UnservedView(NativeView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> NoReturn:
        super().initial(request, *args, **kwargs)
        remedy = "Confira o caminho. As rotas não terminam em barra."
        raise ApiError(404, "nao_encontrado", "Esta rota não existe.", remedy=remedy)


urlpatterns = [re_path(r"^v1(?:/|$)", UnservedView.as_view())]
