"""A caller of the native API."""

import json

from django.test import Client

from tests.calling import answered

__all__ = ["Native", "answered", "invoice"]


class Native:
    """`Native(shop).post("/v1/nfse", body, key="k1", wait=0)`. Safe to share among threads."""

    def __init__(self, member, environment=None):
        self.credential, self.secret = member.credential("native", environment)

    def call(self, method, path, body=None, *, key=None, wait=None, headers=None):
        """`body` is JSON, or bytes to send as they are."""
        content = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body)
        return Client().generic(
            method, path, content, "application/json", headers=self.headers(key, wait, headers)
        )

    def get(self, path, **query):
        return Client().get(path, query_params=query, headers=self.headers())

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def patch(self, path, body, **options):
        return self.call("PATCH", path, body, **options)

    def delete(self, path, **options):
        return self.call("DELETE", path, **options)

    def upload(self, path, form, *, key=None):
        """A multipart POST. Files are SimpleUploadedFile."""
        return Client().post(path, form, headers=self.headers(key))

    def headers(self, key=None, wait=None, others=None):
        return {
            "Authorization": f"Bearer {self.secret}",
            **({} if key is None else {"Idempotency-Key": key}),
            **({} if wait is None else {"Prefer": f"wait={wait}"}),
            **(others or {}),
        }


def invoice(member, **changes):
    """The shortest NFS-e request."""
    return {
        "empresa_id": member.id,
        "valor": "150.00",
        "tomador": {"documento": "11444777000161", "nome": "Cliente de Teste Ltda"},
        "servico": {"descricao": "Suporte técnico"},
        **changes,
    }
