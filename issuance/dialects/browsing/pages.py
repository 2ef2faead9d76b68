"""Django REST framework's browsable renderer, fed by the routes' descriptions."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from django.utils import translation
from rest_framework.renderers import BrowsableAPIRenderer, JSONRenderer

from issuance.dialects.browsing import answers
from issuance.dialects.browsing.forms import Form, address
from issuance.dialects.browsing.visits import Visit
from issuance.dialects.openapi import catalogue
from issuance.dialects.openapi.operations import Json, Operation

_PAGE_HEADERS = ("Content-Type", "Cache-Control", "Expires", "Content-Language")


class PageRenderer(BrowsableAPIRenderer):
    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> Any:
        assert renderer_context
        # The answer is what a client would get, in Portuguese; the page around it is in the browser's language.
        plain = answers.masked(json.loads(JSONRenderer().render(data) or "null"))
        language = renderer_context["response"]["Content-Language"] = renderer_context[
            "request"
        ].LANGUAGE_CODE
        with translation.override(language):
            return super().render(plain, accepted_media_type, renderer_context)

    def get_context(
        self, data: Any, accepted_media_type: str | None, renderer_context: Mapping[str, Any]
    ) -> Json:
        view, response = renderer_context["view"], renderer_context["response"]
        request, visit = view.request._request, view.visit
        operations = catalogue.operations_at(view.dialect, request.path)
        called = next((each for each in operations if each.method == request.method), None)
        succeeded = response.status_code < 300 and not view.only_forms
        opened = called.opened(request.path, request.GET.dict(), data) if called and succeeded else {}
        shown = data if succeeded and request.method != "POST" and isinstance(data, dict) else {}
        return {
            "visit": visit,
            "dialect": view.dialect,
            "name": operations[0].path if operations else request.path,
            "forms": [Form(each, visit, request, shown) for each in operations],
            "related": list(_related(view.dialect, visit, request.path, operations[0])) if operations else [],
            "response": None if view.only_forms else response,
            "response_headers": {
                name: value for name, value in response.items() if name not in _PAGE_HEADERS
            },
            "content": "" if data is None else answers.with_links(data, opened, view.dialect, request),
            "made": next(iter(opened.values()), None) if request.method == "POST" else None,
        }


def _related(dialect: str, visit: Visit, path: str, here: Operation) -> Iterator[tuple[Operation, str]]:
    """The routes above and below this one that its path has all the ids for."""
    given = here.values_in(path)
    for other in catalogue.operations(dialect):
        shorter, longer = sorted((here.path, other.path), key=len)
        if longer.startswith((f"{shorter}/", f"{shorter}.")) and set(other.placeholders) <= set(given):
            yield other, address(other, visit, other.path.format(**given))
