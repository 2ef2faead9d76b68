import hashlib

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import Group
from django.test import Client

from accounts.admin.display import list_url, page_url
from accounts.models import (
    Account,
    AuditEntry,
    Certificate,
    Credential,
    Delivery,
    Endpoint,
    IdempotencyRecord,
    Mail,
    User,
)
from accounts.outbox.mail import queue_mail
from accounts.work.jobs import run_until_idle
from dfe_sync.models import Source
from fiscal_project.console.groups import OPERATOR, SUPPORT
from issuance.models import Document, Exchange
from tests.console.staff import every_url, make_history, signed_in, text_of
from tests.engine.issuing import issue
from tests.native.client import Native, answered

# Valid for every form of the admin, so that only a permission can be what refuses it.
ANY_FORM = {
    "post": "yes",
    "justification": "Cliente desistiu da compra",
    "reason_code": "1",
    "note": "Done",
    "name": "Changed",
    "email": "someone@example.com",
    "username": "changed",
    "password1": "long enough to pass",
    "password2": "long enough to pass",
}
OWN_PAGES = [
    f"/admin/{path}" for path in ("", "search/", "jsi18n/", "password_change/", "password_change/done/")
]


def contents():
    models = (
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.label != "sessions.Session"
    )
    return {
        model._meta.label: hashlib.sha256(
            repr(list(model._base_manager.order_by("pk").values_list())).encode()
        ).digest()
        for model in models
    }


def test_nobody_and_a_clients_user_get_nothing_and_support_changes_nothing(cast):
    account = make_history(cast)["shop"].account
    outsiders = [
        Client(),
        signed_in(OPERATOR, account=account, is_superuser=True),
        signed_in(OPERATOR, is_staff=False),
    ]
    support, urls, before = signed_in(SUPPORT), every_url(), contents()

    assert len(urls) > 150
    for url in urls:
        for outsider in outsiders:
            for response in (outsider.get(url), outsider.post(url, ANY_FORM)):
                assert (response.status_code, response.content) == (302, b""), url
                assert response.url.startswith("/admin/login/")
        assert support.get(url).status_code in (200, 302, 403, 404), url
        posted = support.post(url, {**ANY_FORM, "action": "delete_selected"}).status_code
        assert posted in (200, 302, 403, 404, 405), url
        assert posted == 403 or "/do/" not in url

    assert contents() == before


def test_staff_without_a_group_see_no_record(shop):
    document, stranger = issue(shop), signed_in()

    assert "sale1" not in text_of(stranger.get("/admin/search/", {"q": document.attempt.key}))
    assert "Needs attention" not in text_of(stranger.get("/admin/"))
    for url in every_url():
        assert stranger.get(url).status_code != 200 or url in OWN_PAGES, url


def test_a_superuser_deletes_nothing_and_edits_only_accounts_and_users(cast):
    make_history(cast)
    root = signed_in(is_superuser=True)
    before = contents()

    for url in every_url():
        if url.endswith("/delete/") or (
            url.endswith(("/add/", "/change/")) and url.split("/")[3] not in ("account", "user")
        ):
            no_such_row = url.endswith("/change/") and root.get(url).get("Location") == "/admin/"
            assert root.post(url, ANY_FORM).status_code == (302 if no_such_row else 403), url
    for model in admin.site._registry:
        chosen = list(model._base_manager.values_list("pk", flat=True))
        root.post(list_url(model), {"action": "delete_selected", "_selected_action": chosen, "post": "yes"})

    assert contents() == before


@pytest.mark.parametrize(
    "path", ["django_q/schedule/add/", "django_q/success/", "django_q/ormq/", "auth/group/"]
)
def test_there_is_no_page_that_schedules_a_function_or_edits_a_group(database, path):
    assert signed_in(is_superuser=True).get(f"/admin/{path}").status_code == 404


def test_the_two_groups_exist_after_migrating(database):
    support, operator = (
        set(Group.objects.get(name=name).permissions.values_list("codename", flat=True))
        for name in (SUPPORT, OPERATOR)
    )

    assert {"view_reference", "view_stream", "view_idempotencyrecord"} <= support
    assert all(name.startswith("view_") for name in support)
    assert operator - support == {
        f"change_{name}" for name in ("reference", "stream", "delivery", "alarm", "account")
    }


def test_a_clients_user_cannot_be_made_staff(shop):
    person = User.objects.create_user("person", account=shop.account)
    wanted = {
        "is_staff": "on",
        "is_superuser": "on",
        "account": "",
        "groups": Group.objects.get(name=OPERATOR).pk,
    }

    response = signed_in(is_superuser=True).post(page_url(User, person.pk), {"username": "renamed", **wanted})

    person.refresh_from_db()
    assert (response.status_code, person.username) == (302, "renamed")
    assert (person.is_staff, person.is_superuser, person.account, person.groups.count()) == (
        False,
        False,
        shop.account,
        0,
    )
    assert AuditEntry.objects.get().action == "user.changed"


def test_a_superuser_adds_an_operator_who_can_sign_in_and_suspend_an_account(shop):
    form = {**ANY_FORM, "groups": Group.objects.get(name=OPERATOR).pk}
    assert signed_in(is_superuser=True).post("/admin/accounts/user/add/", form).status_code == 302
    operator = Client()
    operator.post("/admin/login/", {"username": form["username"], "password": form["password1"]})

    assert operator.post(page_url(Account, shop.account.pk), {"name": "Suspended"}).status_code == 302
    assert not Account.objects.get().active
    assert operator.get("/admin/accounts/user/add/").status_code == 403


def test_no_page_shows_a_secret(cast):
    shop = cast.company(csc_id="1", csc="CSC0123456789SECRETO")
    native, url = Native(shop), "http://erp:SENHADAURL@127.0.0.1:9/hook?t=TOKENDAURL"
    secret = answered(native.post("/v1/webhooks", {"url": url}, key="k1"), 201)["segredo"]
    answered(native.post("/v1/webhooks", {"url": url, "eventos": ["?"], "senha": "SENHARECUSADA"}), 422)
    Endpoint.objects.update(active=False)
    Delivery.objects.create(
        endpoint=Endpoint.objects.get(), account=shop.account, event_id=Endpoint.objects.get().pk, body=b"{}"
    )
    queue_mail(["a@example.com"], "Convite", "LINKSECRETO")
    Source.objects.create(profile=shop.profile, kind="sftp", host="example.com", password="SENHADAFONTE")
    document = issue(shop, kind="nfce")
    run_until_idle()
    root = signed_in(is_superuser=True)
    secrets = [
        *(
            secret,
            native.secret,
            shop.focus_token,
            document.file_token,
            Credential.objects.first().secret_hash,
        ),
        *("SENHADAURL", "TOKENDAURL", "SENHARECUSADA", "LINKSECRETO", "SENHADAFONTE", "CSC0123456789SECRETO"),
        *("PRIVATE KEY", "CSRTDEDEMONSTRACAO", root.user.password.split("$")[1][:6]),
    ]

    shown = "".join(root.get(url, follow=True).content.decode() for url in every_url())

    assert [each for each in secrets if each in shown] == []
    assert '"segredo": "***"' in text_of(
        root.get(page_url(IdempotencyRecord, IdempotencyRecord.objects.get().pk))
    )
    assert not any(map(admin.site.is_registered, (Certificate, Credential)))
    assert root.get(f"/admin/issuance/attempt/{document.attempt_id}/text/source/").status_code == 404
    assert root.get(f"/admin/accounts/mail/{Mail.objects.get().pk}/text/text/").status_code == 404
    assert root.get(list_url(Document, file_token__startswith="a")).status_code == 400


def test_what_an_authority_wrote_is_shown_as_text(shop):
    issue(shop)
    Exchange.objects.update(response=b"<html><script>alert(1)</script></html>", message="<b>bold</b>")
    support, exchange = signed_in(SUPPORT), Exchange.objects.get()
    url = f"/admin/issuance/exchange/{exchange.pk}/text/response/"

    assert b"&lt;script&gt;alert(1)" in support.get(url).content
    assert b"&lt;b&gt;bold" in support.get(page_url(Document, Document.objects.get().pk), follow=True).content
    exact = support.get(url, {"exact": ""})
    assert exact.content == bytes(exchange.response)
    assert (exact["Content-Type"], exact["X-Content-Type-Options"]) == (
        "text/plain; charset=utf-8",
        "nosniff",
    )
