"""A secret of every kind goes in by the ordinary doors, by good requests and by bad ones."""

import base64
import io
from dataclasses import dataclass

import paramiko
import pytest
from cryptography.fernet import Fernet
from django.core.management import CommandError, call_command
from django.db import connection
from django.test import Client
from django_q.models import Schedule

from accounts import invitations, second_factors
from accounts.encryption import encrypted_columns, unreadable_columns
from accounts.models import Certificate, User
from accounts.work.jobs import Sweep, run_sweep, run_until_idle
from fiscal_project.operations.logs import JsonFormatter
from fiscal_project.processes import services
from issuance.dialects.focus.views import ReferenceView
from tests.acbr.client import Acbr
from tests.bodies import focus_note
from tests.focus.client import Focus, download
from tests.native.client import Native, answered
from tests.outbox.subscribing import announce
from tests.portal.visitor import mailed_link

MARK = "Planted"  # in every secret that the test chooses


@dataclass
class Planting:
    secrets: list[str]
    error_pages: list[str]

    def refused(self, response):
        assert response.status_code >= 400, response.text
        self.error_pages.append(response.text)


def plant_company_secrets(planting, shop, cast, native):
    company = f"/v1/companies/{shop.id}"
    settings = {"nfce": {"csc_id": "1", "csc": f"{MARK}Csc0123456789"}}
    settings["responsavel_tecnico"] = {"csrt_id": "01", "csrt": f"{MARK}Csrt0123456789"}
    answered(native.patch(company, settings), 200)
    planting.refused(native.patch(company, settings | {"regime_tributario": "none"}))
    pfx, password = cast.pfx(shop.tax_id)
    upload = {"arquivo": base64.b64encode(pfx).decode(), "senha": password}
    assert native.post(f"{company}/certificado", upload, key="certificate").status_code < 300
    planting.refused(native.post(f"{company}/certificado", upload | {"senha": f"{MARK}Pfx"}))
    focus_upload = {"arquivo_certificado_base64": upload["arquivo"], "senha_certificado": f"{MARK}Pfx"}
    planting.refused(Focus(master := shop.credential("focus_master")[1]).post("/v2/empresas", focus_upload))
    private_key = Certificate.objects.first().pem.decode().splitlines()[2]
    planting.secrets += [upload["arquivo"][200:240], password, private_key, master]


def plant_webhooks(planting, shop, native, receiver):
    receiver.status, url = 500, f"{receiver.url}/{MARK}Path?key={MARK}Query"
    hook = answered(native.post("/v1/webhooks", {"url": url}, key="hook"), 201)
    renewed = answered(native.post(f"/v1/webhooks/{hook['id']}/segredo", {}, key="secret"), 200)
    planting.refused(native.post("/v1/webhooks", {"url": url, "eventos": ["unknown"]}))
    planting.refused(native.post("/v1/webhooks", {"url": f"{url}2"}, key="hook"))
    focus, fields = Focus(shop.focus_token), {"cnpj": shop.tax_id, "authorization": f"{MARK}Header"}
    assert focus.post("/v2/hooks", {"event": "nfe", "url": url, **fields}).status_code < 300
    planting.refused(focus.post("/v2/hooks", {"event": "nfe", "url": f"ftp://u:{MARK}@127.0.0.1/", **fields}))
    announce(shop)
    planting.secrets += [hook["segredo"], renewed["segredo"]]


def plant_sources(planting, shop, native, receiver):
    paramiko.ECDSAKey.generate().write_private_key(key := io.StringIO(), f"{MARK}Phrase")
    source = {"empresa_id": shop.id, "host": "127.0.0.1", "porta": receiver.server_port, "usuario": "xml"}
    sftp = source | {
        "tipo": "sftp",
        "senha": f"{MARK}Phrase",
        "chave_privada": key.getvalue(),
    }
    added = answered(native.post("/v1/fontes", sftp, key="source"), 201)
    answered(native.patch(f"/v1/fontes/{added['id']}", {"pausada": True}), 200)
    planting.refused(native.post("/v1/fontes", sftp | {"tipo": "unknown"}))
    planting.secrets.append(key.getvalue().splitlines()[4])


def plant_peoples_secrets(planting, shop):
    user = User.objects.create_superuser("ana", "ana@example.com", f"{MARK}Password")
    for page in ("/admin/login/", "/conta/entrar"):
        for form in (
            {"username": "ana", "password": f"{MARK}Typo"},
            {"username": "ana", "password": f"{MARK}Password"},
        ):
            Client().post(page, form)
        Client().post(page, {"username": f"{MARK}Password", "password": "ana"})
    Client().post("/conta/senha", {"email": user.email})
    invitations.invite(shop.account, "bia@example.com")
    for link in map(mailed_link, (user.email, "bia@example.com")):
        assert Client().get(link).status_code == 200
        planting.refused(Client(enforce_csrf_checks=True).post(link))
        planting.secrets.append(link.rpartition("/")[2])
    planting.secrets.append(second_factors.typed_key(second_factors.factor_of(user)))


def plant_credentials(planting, shop, monkeypatch):
    acbr, focus = Acbr(shop), Focus(shop.focus_token)
    planting.refused(acbr.post("/nfe", {"infNFe": {"infRespTec": {"CSRT": f"{MARK}Csrt"}}}))
    planting.refused(
        Client().post("/oauth/token", {"grant_type": "client_credentials", "client_secret": MARK})
    )
    assert download(focus.issue("nfe", "sale1", focus_note(shop.tax_id))["caminho_danfe"]).status_code == 200
    planting.refused(Focus(None).post("/v2/nfe", {}, ref="sale2", token=shop.focus_token))
    monkeypatch.setattr(ReferenceView, "document", lambda view, ref: int(view.request.GET["token"]))
    planting.refused(Focus(None).get("/v2/nfe/sale1", token=shop.focus_token))
    planting.secrets += [acbr.secret, acbr.token, shop.focus_token]


@pytest.fixture
def planting(shop, cast, receiver, smtp, settings, monkeypatch, caplog):
    caplog.set_level("INFO")
    native = Native(shop)
    planting = Planting([MARK, native.secret, settings.SECRET_KEY, *settings.ENCRYPTION_KEYS], [])
    plant_company_secrets(planting, shop, cast, native)
    plant_webhooks(planting, shop, native, receiver)
    plant_sources(planting, shop, native, receiver)
    plant_peoples_secrets(planting, shop)
    plant_credentials(planting, shop, monkeypatch)
    run_until_idle()
    return planting


def tables():
    """As they are stored, django-q2's tasks and the sessions included."""
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            yield table, repr(cursor.fetchall())


def test_none_is_in_a_log_an_error_page_or_any_table(planting, caplog):
    log = "\n".join(map(JsonFormatter().format, caplog.get_records("setup")))
    places = {"log": log, **{page: page for page in planting.error_pages}, **dict(tables())}

    found = [
        (place, secret) for place, text in places.items() for secret in planting.secrets if secret in text
    ]

    assert found == []
    assert "builtins.ValueError" in log
    assert "***" in places["accounts_refusedrequest"]


def test_rotation_rewrites_every_encrypted_column(planting, settings):
    def values():
        return {(rows.model, name): dict(rows.values_list("pk", name)) for rows, name in encrypted_columns()}

    before, old, new = values(), settings.ENCRYPTION_KEYS, [Fernet.generate_key().decode()]
    assert [column for column, rows in before.items() if not rows] == []

    settings.ENCRYPTION_KEYS = new
    with pytest.raises(CommandError, match="Add the old key"):
        call_command("rotate_encryption")
    settings.ENCRYPTION_KEYS = new + old
    call_command("rotate_encryption")

    settings.ENCRYPTION_KEYS = new
    assert values() == before
    settings.ENCRYPTION_KEYS = old
    assert len(unreadable_columns()) == len(before)


def failing_sweep():
    int(MARK)


def test_a_task_carries_only_a_name_and_its_failure_quotes_nothing(database, monkeypatch, caplog):
    caplog.handler.setFormatter(JsonFormatter())
    monkeypatch.setattr(services, "all_sweeps", lambda: [Sweep(failing_sweep, minutes=1)])
    services._schedule_sweeps()
    name = f"{__name__}.failing_sweep"

    run_sweep(name)

    assert Schedule.objects.values_list("args", "kwargs").get(name=name) == (repr((name,)), None)
    assert ("failing_sweep" in caplog.text, MARK in caplog.text) == (True, False)
