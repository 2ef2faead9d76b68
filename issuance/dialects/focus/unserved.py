"""The answer to the rest of Focus NFe's routes."""

from typing import Any, NoReturn

from django.urls import re_path
from rest_framework.request import Request

from accounts.models import Credential
from accounts.requests import storable
from issuance.dialects.focus import errors
from issuance.dialects.focus.files import FileView, no_such_file
from issuance.dialects.focus.views import FocusView, ReferenceView


def not_served(request: Request) -> errors.FocusError:
    route = f"{request.method} {storable(request.path)}"
    return errors.not_found(f"O Carimbo não atende a rota {route}. Veja as rotas atendidas em docs/focus.md.")


class Unserved(FocusView):
    token_kinds = (Credential.Kind.FOCUS, Credential.Kind.FOCUS_MASTER)

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> NoReturn:
        raise not_served(request)


class UnservedEvent(ReferenceView):
    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> NoReturn:
        self.look_up(kwargs["ref"])
        raise not_served(request)


class UnknownFile(FileView):
    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> NoReturn:
        raise no_such_file()


urlpatterns = [
    re_path(r"^v2(?:/|$)", Unserved.as_view()),
    re_path(r"^arquivos(?:_development)?/", UnknownFile.as_view()),
]
