"""A caller of the ACBr API dialect. Each successful answer is checked against the vendor's Swagger."""

import json
from itertools import count

from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from lxml import etree

from tests import service_bodies
from tests.acbr import swagger
from tests.bodies import acbr_note
from tests.calling import answered

TOKEN_PATH = "/realms/ACBrAPI/protocol/openid-connect/token"
NUMBERS = count(1)


class Acbr:
    """`Acbr(shop).issue(reference="a1")`, `.get("/nfe", top=5, ...)`. Safe to share among threads."""

    def __init__(self, member, environment=None, scope=""):
        self.member = member
        self.credential, self.secret = member.credential("acbr", environment)
        form = {"client_id": self.credential.label, "client_secret": self.secret, "scope": scope}
        granted = Client().post(TOKEN_PATH, {"grant_type": "client_credentials", **form})
        self.token = answered(granted)["access_token"]

    def call(self, method, path, body=None, *, content_type="application/json", headers=None, **query):
        """`body` is JSON, or bytes to send as they are. `top`, `skip` and `inlinecount` get their `$`."""
        response = Client().generic(
            method,
            path,
            b"" if body is None else body if isinstance(body, bytes) else json.dumps(body),
            content_type,
            headers={"Authorization": f"Bearer {self.token}", **(headers or {})},
            query_params={
                f"${name}" if name in ("top", "skip", "inlinecount") else name: value
                for name, value in query.items()
            },
        )
        swagger.check(method, path, response)
        return response

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def put(self, path, body, **options):
        return self.call("PUT", path, body, **options)

    def delete(self, path, **options):
        return self.call("DELETE", path, **options)

    def upload(self, path, **form):
        """A multipart PUT. Files are SimpleUploadedFile."""
        return self.put(path, encode_multipart(BOUNDARY, form), content_type=MULTIPART_CONTENT)

    def issue(self, kind="nfe", **options):
        """Issue a valid document of this company, and answer its description."""
        if kind == "nfse":
            return answered(self.post("/nfse/dps", service(self.member, **options)))
        return answered(self.post(f"/{kind}", note(self.member, kind=kind, **options)))

    def listed(self, path, **query):
        query = {"cpf_cnpj": self.member.tax_id, "ambiente": "homologacao", **query}
        return answered(self.get(path, **query))["data"]


def note(member, number=None, **options):
    return acbr_note(member.tax_id, number or next(NUMBERS), **member.place, **options)


def service(member, reference=None, **changes):
    return service_bodies.acbr(member.tax_id, **changes) | {"referencia": reference}


def refused(response, status=400):
    return answered(response, status)["error"]


def root_tag(response):
    assert response.status_code == 200, response.content
    return etree.QName(etree.fromstring(response.content)).localname
