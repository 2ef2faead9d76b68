"""A Focus NFe client over Django's test client."""

import base64
import json

from django.test import Client

from accounts.work.jobs import finish_running


class Focus:
    """Sends JSON under a form's Content-Type, as the vendor's own samples do."""

    def __init__(self, token, host="127.0.0.1"):
        self.headers = {"Host": host}
        if token is not None:
            self.headers["Authorization"] = "Basic " + base64.b64encode(f"{token}:".encode()).decode()

    def call(self, method, path, body=b"", **query):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        return Client().generic(
            method,
            path,
            content,
            "application/x-www-form-urlencoded",
            headers=self.headers,
            query_params=query or None,
        )

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def post(self, path, body=b"", **query):
        return self.call("POST", path, body, **query)

    def put(self, path, body=b"", **query):
        return self.call("PUT", path, body, **query)

    def delete(self, path, body=b"", **query):
        return self.call("DELETE", path, body, **query)

    def issue(self, route, ref, body, **query):
        """POST to /v2/`route`, let the transmission end, and answer what a query then says."""
        response = self.post(f"/v2/{route}", body, ref=ref, **query)
        assert response.status_code in (201, 202), response.content.decode()
        finish_running()
        return self.get(f"/v2/{route}/{ref}").json()


def download(path):
    """With no credentials."""
    return Focus(None).get(path)
