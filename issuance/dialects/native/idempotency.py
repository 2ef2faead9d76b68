"""The Idempotency-Key header, for the routes that create something."""

import json
import logging
from typing import Any

from django.db import transaction
from django.http import HttpResponse
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.idempotency.keys import KeyConflict, KeyedRequest, Snapshot
from accounts.models.idempotency import LONGEST_KEY
from accounts.requests import request_id
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.native.errors import ApiError, detail
from issuance.dialects.native.views import NativeView

HEADER = "Idempotency-Key"

logger = logging.getLogger(__name__)


class SnapshotResponse(HttpResponse):
    def __init__(self, snapshot: Snapshot, *, replayed: bool) -> None:
        headers = {"Idempotent-Replayed": "true"} if replayed else {}
        super().__init__(snapshot.content, "application/json", snapshot.status, headers=headers)

    @property
    def data(self) -> Any:
        return json.loads(self.content)


class CreatingView(NativeView):
    """A view whose POST honours Idempotency-Key. It implements `create`, which ends its transaction with `bind`:

    with transaction.atomic():
        thing = make_thing(self.body)
        return self.bind(Response(present(thing), 201), thing.public_id)
    """

    _keyed: KeyedRequest | None = None
    _committed: Response | None = None

    def create(self) -> Response:
        """Raises, rather than returns, any error that created nothing."""
        raise NotImplementedError

    def bind(self, response: Response, resource_id: str, final_within: float | None = None) -> Response:
        """With `final_within` seconds, `response` stands only if `create` has not returned another by then."""
        if self._keyed:
            self._keyed.bind(_snapshot(response), resource_id, final_within)
        transaction.on_commit(lambda: setattr(self, "_committed", response))
        return response

    def post(self, request: Request) -> HttpResponse:
        self._keyed = self._keyed_request()
        if replay := self._replay():
            return replay
        try:
            response = self.create()
        except Exception:
            if self._committed is None:
                # A twin that committed meanwhile may be the cause: it took the key, or the reference.
                if replay := self._replay():
                    return replay
                raise
            logger.exception("%s failed after its commit", request_id.get())
            return self.traced(self._committed)
        return response if self._traced else self.traced(response)

    def _keyed_request(self) -> KeyedRequest | None:
        header = self.request.META.get("HTTP_IDEMPOTENCY_KEY")
        if header is None:
            return None
        key = header.encode("latin-1").decode(errors="backslashreplace")  # WSGI hands bytes over as Latin-1
        if not 0 < len(key) <= LONGEST_KEY or "\0" in key:
            raise InvalidInput([FieldError(HEADER, "format", f"deve ter de 1 a {LONGEST_KEY} caracteres")])
        return KeyedRequest(
            self.credential.account_id, self.credential.environment, key, self._route, self.body
        )

    @property
    def _route(self) -> str:
        return f"POST {self.request.path}"

    def _replay(self) -> HttpResponse | None:
        try:
            snapshot = self._keyed and self._keyed.earlier_response()
        except KeyConflict as conflict:
            other_route = conflict.route != self._route
            raise ApiError(
                409,
                "idempotencia_conflito",
                f"Esta {HEADER} já foi usada {f'em {conflict.route}' if other_route else 'com outro corpo'}.",
                field=HEADER,
                remedy="Use uma chave nova para outra requisição. Para obter a primeira resposta, repita-a igual.",
                errors=[
                    detail(field, "diferente", f"{field} difere da primeira requisição.")
                    for field in (() if other_route else conflict.fields)
                ],
            ) from None
        return SnapshotResponse(snapshot, replayed=True) if snapshot else None

    def traced(self, response: Any) -> Any:
        """A provisional snapshot becomes final along with the trace."""
        if not (self._keyed and self._keyed.provisional):
            return super().traced(response)
        with transaction.atomic(savepoint=False):
            return super().traced(SnapshotResponse(self._keyed.finalize(_snapshot(response)), replayed=False))


def _snapshot(response: Response) -> Snapshot:
    return Snapshot(response.status_code, JSONRenderer().render(response.data))
