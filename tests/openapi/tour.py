"""One account's use of every described route, with each route's own sample."""

import base64
import io
import json
import re
from dataclasses import dataclass, field, replace
from urllib.parse import urlencode, urlsplit

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from PIL import Image

from accounts.models import User
from issuance.dialects.acbr.tokens import SCOPES, make_token
from issuance.dialects.openapi import catalogue
from issuance.dialects.openapi.operations import PLACEHOLDER, Occasion, made

DIALECTS = ("native", "focus", "acbr")
OPERATIONS = [(dialect, each) for dialect in DIALECTS for each in catalogue.operations(dialect)]
FILE_PATH = re.compile(r'/arquivos[^"]+')
# These show new files after each change.
REREAD = (
    "GET /v2/nfe/{ref}",
    "GET /v2/empresas/{id}",
    "GET /v2/backups",
    "GET /nfe/eventos",
    "GET /nfce/eventos",
)
HUGE = "1e999999"  # in a JSON body, it is sent as a number
PAGE = {"Accept": "text/html", "Upgrade-Insecure-Requests": "1"}


def signed_in(account, **options):
    client = Client(headers=PAGE, **options)
    client.force_login(User.objects.create_user(f"person{User.objects.count()}", account=account))
    return client


def credentials(member):
    """The Authorization header of each kind of credential."""

    def basic(token):
        return "Basic " + base64.b64encode(f"{token}:".encode()).decode()

    return {
        "native": f"Bearer {member.credential('native')[1]}",
        "focus": basic(member.focus_token),
        "master": basic(member.credential("focus_master")[1]),
        "acbr": f"Bearer {make_token(member.credential('acbr')[0], ' '.join(SCOPES))}",
    }


def kind_for(dialect, operation):
    return "master" if operation.path.startswith("/v2/empresas") else dialect


def pinned(body, listener):
    """Whatever names a host now names the tests' own listener."""
    if isinstance(body, list):
        return [pinned(each, listener) for each in body]
    if not isinstance(body, dict):
        return body
    own = {"url": listener, "host": "127.0.0.1", "porta": urlsplit(listener).port}
    named = (
        "bucket",
        "regiao",
        "url_qrcode",
        "url_chave",
        "smtp_endereco",
        "smtp_dominio",
        "qrCode",
        "urlChave",
    )
    kept = {name: pinned(value, listener) for name, value in body.items() if name not in named}
    if "host" in body or "porta" in body:
        return kept | {"host": own["host"], "porta": own["porta"]}
    return kept | ({"url": listener} if "url" in body else {})


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    query: dict = field(default_factory=dict)
    body: object = None  # JSON, or bytes
    form: dict | None = None  # a file is (name, content)
    headers: dict = field(default_factory=dict)

    def send(self, client, authorization=None, **headers):
        content, media_type = self.body, "application/json"
        if self.form is not None:
            parts = {k: SimpleUploadedFile(*v) if isinstance(v, tuple) else v for k, v in self.form.items()}
            content, media_type = encode_multipart(BOUNDARY, parts), MULTIPART_CONTENT
        elif not isinstance(content, bytes):
            content = b"" if content is None else json.dumps(content).replace(f'"{HUGE}"', HUGE)
        if authorization:
            headers["Authorization"] = authorization
        query = urlencode(self.query, doseq=True, errors="surrogatepass")
        return client.generic(
            self.method, self.path, content, media_type, headers=headers | self.headers, QUERY_STRING=query
        )


def shape(path):
    return PLACEHOLDER.sub("{}", path)


def stem(path):
    """Up to its last placeholder."""
    return path[: path.rfind("}") + 1]


def ends_something(operation):
    return operation.method == "DELETE" or (
        operation.method == "POST" and operation.path.endswith("cancelamento")
    )


def logo():
    Image.new("RGB", (40, 20), "navy").save(content := io.BytesIO(), "PNG")
    return content.getvalue()


class Tour:
    """`done` has each operation's call and response. What a sample cannot hold, such as a file, is added here."""

    def __init__(self, member, pfx, listener, settle):
        self.member, self.pfx, self.listener, self.settle = member, pfx, listener, settle
        self.authorizations = credentials(member)
        self.client = member.credential("acbr")
        self.known = {
            "/nfse/cidades/{}": "/nfse/cidades/3550308",
            "/v2/backups/{}": f"/v2/backups/{member.tax_id}",
            "/v1/companies/{}": f"/v1/companies/{member.id}",
            "/v2/empresas/{}": f"/v2/empresas/{member.profile.company_id}",
            "/empresas/{}": f"/empresas/{member.tax_id}",
        }
        self.files, self.done, self.answers = [], {}, []
        self.spare_companies = {}

    def path(self, operation):
        """With real ids; None while there are none."""
        if operation.public and operation.placeholders:
            return next((path for path in self.files if operation.pattern.fullmatch(path)), None)
        start = stem(operation.path)
        known = self.known.get(shape(start)) if start else ""
        return None if known is None else known + operation.path[len(start) :]

    def call(self, dialect, operation):
        """The operation's sample, made afresh."""
        path = self.path(operation)
        shown = {}
        if operation.method in ("PUT", "PATCH") and callable(operation.sample):
            shown = self.send(dialect, operation, Call("GET", path)).json()
        occasion = Occasion(self.member.profile, shown)
        body = pinned(made(operation.sample, occasion), self.listener)
        call = Call(operation.method, path, made(operation.sample_query, occasion))
        if operation.path.endswith("/eventos") and dialect == "acbr":
            document = self.known[operation.path.replace("eventos", "{}")]
            return replace(call, query={"dfe_id": document.rpartition("/")[2]})
        if operation.form and not (operation.body and operation.sample):
            return replace(call, form=body | self._form_of(operation))
        if operation.route == "PUT /empresas/{cpf_cnpj}/certificado":
            body = {"certificado": base64.b64encode(self.pfx[0]).decode(), "password": self.pfx[1]}
        if operation.upload and not operation.body:
            return replace(call, body=self._own_xml())
        return replace(call, body=body if operation.body else None)

    def _form_of(self, operation):
        if operation.public:
            return {"client_id": self.client[0].label, "client_secret": self.client[1]}
        if "certificado" in operation.path:
            return dict(
                zip(operation.form["properties"], (("a1.pfx", self.pfx[0]), self.pfx[1]), strict=True)
            )
        if "logotipo" in operation.path:
            return {"file": ("logo.png", logo())}
        return {"arquivo": ("nota.xml", self._own_xml())}

    def _own_xml(self):
        return Client().get(next(path for path in self.files if path.endswith("-nfe.xml"))).content

    def send(self, dialect, operation, call, **headers):
        authorization = None if operation.public else self.authorizations[kind_for(dialect, operation)]
        return call.send(Client(), authorization, **headers)

    def visit(self, dialect, operation):
        call = self.call(dialect, operation)
        response = self.send(dialect, operation, call)
        self.done[operation] = call, response
        self.answers.append((dialect, operation, response))
        if response.status_code == 202:
            self.settle()
        if response.status_code == 302:
            self.files.append(response["Location"])
        if response.status_code < 300 and response.get("Content-Type") == "application/json":
            self.files += FILE_PATH.findall(response.content.decode())
            if addresses := list(operation.opened(call.path, call.query, response.json()).values()):
                steps = stem(operation.opens.partition("?")[0])
                concrete = addresses[-1].partition("?")[0].split("/")[: steps.count("/") + 1]
                self.known.setdefault(shape(steps), "/".join(concrete))
                if operation.method == "POST" and "empresas" in steps:
                    self.spare_companies[shape(steps)] = "/".join(concrete)

    def run(self):
        """Everything but the cancellations and deletions, which `finish` makes."""
        self._pass(lambda operation: operation.method == "POST" and operation.opens)
        self._pass(
            lambda operation: (
                operation.method == "GET" and not operation.public and "pdf" not in operation.path
            )
        )
        self._pass(lambda operation: not ends_something(operation))
        self._pass(lambda operation: not ends_something(operation))
        return self

    def finish(self):
        self._pass(lambda operation: "cancelamento" in operation.path)
        self._pass(lambda operation: "empresas" not in operation.path)
        self._pass(lambda operation: not ends_something(operation))
        self._pass(lambda operation: operation.path.startswith("/empresas/{cpf_cnpj}/"))
        self.known |= self.spare_companies
        self._pass(lambda operation: operation.method == "DELETE")

    def _pass(self, wanted):
        for dialect, operation in OPERATIONS:
            failed = operation not in self.done or self.done[operation][1].status_code >= 400
            ready = self.path(operation) is not None and (self.files or "importacao" not in operation.path)
            if wanted(operation) and ready and (failed or operation.route.startswith(REREAD)):
                self.visit(dialect, operation)
