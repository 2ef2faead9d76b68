"""Throttling, the second factor and HTTPS."""

import re
import subprocess
from base64 import b32decode
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network

import pytest
from django.core.management import call_command
from django.db import connection
from django.test import Client, RequestFactory
from django_otp.oath import totp

from accounts.models import User
from accounts.throttling import Allowance, Throttled, client_address
from fiscal_project.operations import checks
from tests.acbr.client import Acbr
from tests.native.client import Native
from tests.running_demo import carimbo

PASSWORD = "uma frase comprida"
SIGN_IN_PAGES = ["/admin/login/", "/conta/entrar"]


@pytest.fixture
def staff(database):
    return User.objects.create_superuser("ana", "ana@example.com", PASSWORD)


def sign_in(browser, password=PASSWORD, page=SIGN_IN_PAGES[0], username="ana"):
    return browser.post(page, {"username": username, "password": password}).status_code


def enrol(browser):
    """Answers a function that gives the app's present code."""
    key = b32decode(re.search(r'id="key">(\w+)', browser.get("/admin/totp/").text)[1])

    def code():
        return {"code": f"{totp(key):06}"}

    assert browser.post("/admin/totp/", code()).status_code == 302
    return code


@pytest.mark.parametrize("page", SIGN_IN_PAGES)
def test_wrong_passwords_stop_that_address_for_a_while_and_nobody_else(staff, clock, page):
    known = Client(REMOTE_ADDR="192.0.2.1")
    assert sign_in(known, page=page) == 302
    known.post("/admin/logout/")
    guesser = Client(REMOTE_ADDR="192.0.2.1")

    assert [sign_in(guesser, "wrong", page, name) for name in ["ana", " ANA "] * 5] == [200] * 10

    assert [sign_in(guesser, page=each) for each in SIGN_IN_PAGES] == [429, 429]
    assert sign_in(Client(REMOTE_ADDR="192.0.2.2"), page=page) == sign_in(known, page=page) == 302
    clock.skip(minutes=16)
    assert sign_in(guesser, page=page) == 302


def test_one_address_cannot_try_many_names_and_right_passwords_do_not_count(staff):
    assert {sign_in(Client()) for _ in range(12)} == {302}

    answers = [sign_in(Client(), username=f"user{number}") for number in range(101)]

    assert answers == [200] * 100 + [429]


def test_many_addresses_cannot_share_the_guessing_of_one_password(staff):
    sign_in(known := Client())
    known.post("/admin/logout/")

    answers = [sign_in(Client(REMOTE_ADDR=f"192.0.2.{number}"), "wrong") for number in range(51)]

    assert (answers, sign_in(known)) == ([200] * 50 + [429], 302)


def test_simultaneous_tries_cannot_pass_the_limit_together(database):
    def attempt(_):
        try:
            Allowance("test", 5).spend("subject")
            return True
        except Throttled:
            return False
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(attempt, range(24))) == 5


def test_requests_for_a_reset_link_are_throttled(database):
    answers = [Client().post("/conta/senha", {"email": f"{n}@example.com"}).status_code for n in range(21)]

    assert answers == [200] * 20 + [429]


def test_wrong_client_secrets_are_throttled_and_the_right_one_still_works(shop):
    credential, secret = shop.credential("acbr")

    def ask(client_secret):
        form = {"grant_type": "client_credentials", "client_id": credential.label}
        return Client().post("/oauth/token", {**form, "client_secret": client_secret})

    assert [ask("wrong").status_code for _ in range(21)] == [401] * 20 + [429]
    assert 0 < int(ask("wrong")["Retry-After"]) <= 900
    assert ask(secret).status_code == 200


@pytest.mark.parametrize(
    "caller",
    [lambda shop: (Native(shop), "/v1/companies"), lambda shop: (Acbr(shop), "/empresas")],
    ids=["native", "acbr"],
)
def test_each_credential_has_its_own_requests_a_minute(shop, settings, clock, caller):
    (first, path), (second, _) = caller(shop), caller(shop)
    clock.skip(seconds=int(first.get(path)["Rate-Limit-Reset"]))
    settings.RATE_LIMIT = 2

    assert [first.get(path).status_code for _ in range(3)] == [200, 200, 429]
    assert (int(first.get(path)["Retry-After"]) > 0, second.get(path).status_code) == (True, 200)


@pytest.mark.parametrize(
    ("trusted", "peer", "forwarded", "client"),
    [
        ([], "10.0.0.1", "192.0.2.1", "10.0.0.1"),
        (["10.0.0.0/8"], "198.51.100.1", "192.0.2.1", "198.51.100.1"),
        (["10.0.0.0/8"], "10.0.0.1", "192.0.2.9, 192.0.2.1, 10.0.0.2", "192.0.2.1"),
        (["10.0.0.0/8"], "::ffff:10.0.0.1", "2001:db8::1:2", "2001:db8::/64"),
        (["10.0.0.0/8"], "10.0.0.1", "unknown", "10.0.0.1"),
    ],
)
def test_a_forwarded_address_counts_only_from_a_trusted_proxy(settings, trusted, peer, forwarded, client):
    settings.TRUSTED_PROXIES = [ip_network(each) for each in trusted]

    assert (
        client_address(RequestFactory().get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)) == client
    )


@pytest.mark.parametrize("page", SIGN_IN_PAGES)
def test_once_enrolled_a_password_opens_nothing_without_a_new_code(staff, clock, page):
    first, second = Client(), Client()
    sign_in(first)
    code = enrol(first)
    assert first.get("/admin/").status_code == 200

    sign_in(second, page=page)

    assert second.get("/admin/accounts/user/").url == "/admin/totp/?next=/admin/accounts/user/"
    assert 'id="key"' not in second.get("/admin/totp/").text
    clock.skip(seconds=30)
    used = code()
    assert second.post("/admin/totp/?next=https://example.com/", used).url == "/admin/totp/"
    assert second.get("/admin/").status_code == 200
    sign_in(third := Client())
    assert third.post("/admin/totp/", used).status_code == 200
    assert third.get("/admin/").status_code == 302


def test_codes_cannot_be_guessed_and_a_lost_app_can_be_removed(staff):
    browser = Client()
    sign_in(browser)
    enrol(browser)
    sign_in(browser := Client())

    answers = [browser.post("/admin/totp/", {"code": "\0x"}).status_code for _ in range(6)]

    assert answers == [200] * 5 + [429]
    call_command("remove_totp", "ana")
    assert browser.get("/admin/").status_code == 200


def test_the_operator_can_require_enrolment(staff, settings):
    settings.REQUIRE_TOTP, browser = True, Client()
    assert browser.get("/admin/totp/").url.startswith("/admin/login/")
    sign_in(browser)

    assert browser.get("/admin/").status_code == 302
    enrol(browser)
    assert browser.get("/admin/").status_code == 200


HTTPS = """
from django.test import Client
def ask(path, **meta):
    answer = Client().get(path, HTTP_HOST="localhost", **meta)
    print(answer.status_code, answer.get("Location"), answer.get("Strict-Transport-Security"))
ask("/v1/companies", HTTP_X_FORWARDED_PROTO="https")
ask("/v1/companies")
ask("/v1/companies", HTTP_X_FORWARDED_PROTO="http")
ask("/v1/companies", HTTP_X_FORWARDED_PROTO="https", REMOTE_ADDR="192.0.2.1")
ask("/healthz", REMOTE_ADDR="192.0.2.1")
"""


def test_with_an_https_address_the_deployment_check_is_clean_and_plain_requests_are_redirected(tmp_path):
    def run(*arguments):
        command = carimbo(*arguments, PUBLIC_URL="https://notas.example.com", TRUSTED_PROXIES="127.0.0.1")
        return subprocess.run(**command, cwd=tmp_path, capture_output=True, text=True)

    checked = run("check", "--deploy", "--fail-level", "WARNING")

    assert checked.returncode == 0, checked.stderr
    assert run("shell", "-v0", "-c", HTTPS).stdout.splitlines() == [
        *["401 None max-age=31536000"] * 2,
        *["301 https://localhost/v1/companies None"] * 2,
        "200 None None",
    ]


def test_an_openssl_without_dhe_is_warned_of(monkeypatch, caplog):
    monkeypatch.setattr(checks, "CIPHERS", "ECDHE+AESGCM")

    checks.warn_without_dhe()

    assert "Goiás" in caplog.text


def test_a_form_larger_than_any_upload_is_refused_unread(database):
    form = {"username": "ana", "password": "x"}

    assert Client().post("/admin/login/", form, CONTENT_LENGTH=str(65 * 2**20)).status_code == 400
